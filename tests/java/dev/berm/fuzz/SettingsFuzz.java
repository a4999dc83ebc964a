package dev.berm.fuzz;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.BermException;
import dev.berm.config.LimitSettings;
import dev.berm.config.MergedSettings;
import dev.berm.config.NetworkSettings;
import dev.berm.config.PolicyWriter;
import dev.berm.config.Setting;
import java.util.List;
import java.util.Optional;

/** A policy is refused with a message, or reads the same again once written. See scripts/fuzz. */
public final class SettingsFuzz {
  private SettingsFuzz() {}

  public static void fuzzerTestOneInput(byte[] input) {
    List<Setting> settings;
    try {
      settings = MergedSettings.parse(input, "fuzz.toml");
      LimitSettings.all(settings);
      NetworkSettings.rules(new MergedSettings(settings, List.of(), List.of(), Optional.empty()));
    } catch (BermException e) {
      assertThat(e.getMessage()).startsWith("fuzz.toml");
      return;
    }
    List<String> lines = PolicyWriter.lines(settings);
    assertThat(PolicyWriter.lines(MergedSettings.parse(String.join("\n", lines), "again.toml")))
        .isEqualTo(lines);
  }
}
