package dev.berm.fuzz;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.core.os.OsText;
import dev.berm.tools.ShellWords;
import java.util.List;

/** A model's shell script. See scripts/fuzz. */
public final class ToolsFuzz {
  private ToolsFuzz() {}

  public static void fuzzerTestOneInput(byte[] input) {
    assertThat(ShellWords.commands(OsText.decode(input))).noneMatch(List::isEmpty);
  }
}
