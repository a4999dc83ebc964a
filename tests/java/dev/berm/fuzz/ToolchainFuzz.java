package dev.berm.fuzz;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.core.os.OsText;
import dev.berm.policy.toolchain.Ini;
import dev.berm.policy.toolchain.RegistryCredentials;
import dev.berm.policy.toolchain.RegistryUrl;
import java.util.Arrays;
import java.util.Optional;

/** Other tools' settings. See scripts/fuzz. */
public final class ToolchainFuzz {
  private ToolchainFuzz() {}

  /** The first byte chooses the parser. */
  public static void fuzzerTestOneInput(byte[] input) throws Exception {
    if (input.length == 0) {
      return;
    }
    byte[] bytes = Arrays.copyOfRange(input, 1, input.length);
    String text = OsText.decode(bytes);
    switch (input[0]) {
      case 'n' -> Ini.npm(text, "file");
      case 'p' -> Ini.python(text, "file");
      case 'l' -> RegistryCredentials.inNetrc(text, "allowed.test");
      default -> {
        Optional<RegistryUrl> found;
        try {
          found = RegistryUrl.of(text, "file");
        } catch (IllegalArgumentException refused) {
          return;
        }
        // What the sandbox is shown leads to the same place, and holds no other login.
        RegistryCredentials placeholder = new RegistryCredentials("user", "placeholder");
        found.ifPresent(at ->
            assertThat(RegistryUrl.of(at.with(placeholder), "file"))
                .hasValueSatisfying(again -> {
                  assertThat(again.endpoint()).isEqualTo(at.endpoint());
                  assertThat(again.login()).contains(placeholder);
                }));
      }
    }
  }
}
