package dev.berm.promises;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.core.os.OsText;
import dev.berm.harness.CommandResult;
import dev.berm.harness.KernelFixture;
import dev.berm.harness.OneUser;
import dev.berm.state.Json;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Promise 11: a sandbox's text is escaped wherever Berm shows it, and bytes survive. */
@OneUser
class EscapedTextTest extends KernelFixture {
  private static final String TRICKS = "a\033[2J\r\n\u009b\u202eb";

  @Test
  void namesAndArgumentsAreEscapedWhereverTheyAreShown() throws Exception {
    write(
        "job",
        "#!/bin/sh\nmkdir \"$T\" && cd \"$T\" && " + BERM + " \"$@\" \"$T\"; cd ..; rmdir \"$T\"");
    String tricks = "export T=\"$(printf 'a\\033[2J\\r\\n\\302\\233\\342\\200\\256b')\"; ";
    for (String words : List.of("run", "plan", "log", "")) {
      CommandResult result = unconfined(tricks + "./job " + words);
      checkEscaped(result.out() + result.err());
    }
    checkEscaped(berm("runs", "--all").ok());
    String id = berm("runs", "--all").ok().substring(0, 22);
    checkEscaped(berm("log", id).ok());
    checkEscaped(berm("log", "--all", id).ok());
    String start = berm("log", id, "--json").ok().lines().findFirst().orElseThrow();
    assertThat(start).matches("[ -~]*");
    assertThat(Json.readObject(start.getBytes(UTF_8))).containsEntry("command", List.of(TRICKS));
  }

  private static void checkEscaped(String text) {
    assertThat(text)
        .contains("a\\x1b[2J\\x0d\\x0a\\xc2\\x9b\\xe2\\x80\\xaeb")
        .doesNotContain("\033", "\r", "\u009b", "\u202e");
  }

  @ParameterizedTest
  @ValueSource(strings = {"C", "C.UTF-8", "xx_XX.ISO-8859-1"})
  void bytesSurviveInEveryLocale(String locale) throws Exception {
    env.put("LC_ALL", locale);
    String script =
        "B=$(printf 'x\\377\\303\\251'); export B; mkdir $B && cd $B && "
            + BERM
            + " run --env B sh -c"
            + " 'echo $1 $B ${PWD##*/} $LC_ALL; : >$1' sh $B && test -e $B && "
            + BERM
            + " runs";
    String bytes = OsText.decode(new byte[] {'x', (byte) 0xff, (byte) 0xc3, (byte) 0xa9});
    assertThat(unconfined(script).ok())
        .startsWith(String.join(" ", bytes, bytes, bytes, locale) + "\n")
        .contains("x\\xff\u00e9");
  }
}
