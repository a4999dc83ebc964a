package dev.berm.toolchain;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.text.OsText;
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
      case 'l' -> Login.inNetrc(text, "allowed.test");
      default -> {
        Optional<Address> found;
        try {
          found = Address.of(text, "file");
        } catch (IllegalArgumentException refused) {
          return;
        }
        // What the sandbox is shown leads to the same place, and holds no other login.
        Login placeholder = new Login("user", "placeholder");
        found.ifPresent(at ->
            assertThat(Address.of(at.with(placeholder), "file"))
                .hasValueSatisfying(again -> {
                  assertThat(again.endpoint()).isEqualTo(at.endpoint());
                  assertThat(again.login()).contains(placeholder);
                }));
      }
    }
  }
}
