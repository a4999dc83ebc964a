package dev.berm.features.cli;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.KernelFixture;
import java.io.OutputStream;
import java.util.List;
import org.junit.jupiter.api.Test;

/** In these texts, ^ stands for ESC and ! for BEL. */
class EscapeFilterTest {
  private static byte[] bytes(String text) {
    return text.replace('^', '\033').replace('!', '\007').getBytes(ISO_8859_1);
  }

  /** It also checks that the size of the reads makes no difference. */
  private static String shown(String text) throws Exception {
    String whole = filtered(text, 1 << 16);
    assertThat(filtered(text, 1)).isEqualTo(whole);
    return whole.replace('\033', '^').replace('\007', '!');
  }

  private static String filtered(String text, int readSize) throws Exception {
    Process filter =
        new ProcessBuilder(KernelFixture.TOOLS.resolve("filter-escapes").toString(), "" + readSize)
            .start();
    try (OutputStream input = filter.getOutputStream()) {
      input.write(bytes(text));
    }
    String output = new String(filter.getInputStream().readAllBytes(), ISO_8859_1);
    assertThat(filter.waitFor()).isZero();
    return output;
  }

  @Test
  void whatProgramsDrawWithPassesUnchanged() throws Exception {
    for (String text :
        List.of(
            "plain\r\n\t!",
            "^[1;38;2;1;2;3mred^[m^[?1049h^7^(B^M^[6n in",
            new String("Ýœ ┐╝ “А” 日本 😝".getBytes(UTF_8), ISO_8859_1),
            "caf\351 \205",
            "^]0;title!^]8;;http://a.test^\\link^]8;;^\\^]11;?^\\^]104!^]112^\\^kname^\\",
            "^]9;4;1;50!^]777;notify;a;b!^]133;A!^]1337;File=inline=1:AAAA!",
            "^P+q544e^\\^P$qm^\\^P0;1;0q#0~~^\\^_Ga=T;AAAA^\\^P=1s^\\",
            "^Ptmux;^^]9;done!^\\^P^]9;done!^\\",
            "long ^[1m".repeat(2000))) {
      assertThat(shown(text)).isEqualTo(text);
    }
    assertThat(shown("^Ptmux;^^]9;done^^\\^\\")).isEqualTo("^Ptmux;^^]9;done!^\\^\\");
  }

  @Test
  void noWayToTheClipboardPasses() throws Exception {
    for (String text :
        List.of(
            "^]52;c;QQ==!",
            "^]52;c;?^\\",
            "^]052;c;QQ==!",
            "^]5\0002;c;QQ==!",
            "^] 52;c;QQ==!",
            "^^]52;c;QQ==!",
            "^]" + "0".repeat(100) + "52;c;QQ==!",
            "^]52;c;" + "QUFB\n".repeat(5000) + "!",
            "^]5522;type=read;Lg==^\\",
            "^]1337;Copy=:QQ==!",
            "^]1337;CopyToClipboard=!",
            "^]50;CopyToClipboard=!",
            "^]777;clipboard;QQ==!",
            "^_far2l:QQ==!",
            "^P@kitty-cmd{}^\\",
            "^Ptmux;^^]52;c;QQ==!^\\",
            "^Ptmux;^^Ptmux;^^^^]52;c;QQ==!^^\\^\\",
            "^P^]52;c;QUFB^\\^PQQ==!^\\",
            "^P^^\\^P]5^\\^P2;c;QQ==!^\\")) {
      assertThat(shown("a" + text + "b").replace("^\\", "")).as(text).isEqualTo("ab");
    }
    assertThat(shown("^\n]52;c;QQ==!")).isEqualTo("\n");
    assertThat(shown("^]0;a^]52;c;QQ==!")).isEqualTo("^]0;a");
    assertThat(shown("^Ptmux;^^]0;a!^^]52;c;QQ==!^\\")).isEqualTo("^Ptmux;^^]0;a!^\\");
    assertThat(shown("^[5iprinted")).isEqualTo("^[5\030printed");
    assertThat(shown("\23552;\302\23552;\300\233]52;")).isEqualTo("\27752;\302\27752;\300\277]52;");
    assertThat(shown("\342\200\23552;")).isEqualTo("\342\200\235^\\52;");
  }
}
