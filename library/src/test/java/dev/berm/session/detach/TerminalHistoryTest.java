package dev.berm.session.detach;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;

/** A caret stands for ESC. */
class TerminalHistoryTest {
  private final TerminalHistory history = new TerminalHistory();

  private String add(String output) {
    return history.add(output.replace('^', '\033')).replace('\033', '^');
  }

  private String replay() {
    return history.replay().replace('\033', '^');
  }

  private static String resetAfter(String output) {
    TerminalModes modes = new TerminalModes();
    new EscapeParser(modes).feed(output.replace('^', '\033'));
    return modes.reset().replace('\033', '^');
  }

  @Test
  void keepsWhatDrawsAndNothingThatWouldActOrBeAnsweredAgain() {
    String drawing = "a\r\n^[1;38:5:2mb^[2;3H^[K^7^(0q^(B^]8;;http://a.test\007";
    String answers =
        add(
            drawing
                + "\007^[6n^[c^[>q^[?u^[14t^[?2004$p^]11;?^\\^]52;c;eA==\007^]9;hi\007^P+q544e^\\^[?1004h^[?1004lend");
    assertThat(replay()).isEqualTo(drawing + "end");
    assertThat(answers).isEqualTo("^[1;1R^[?62;22c");
    assertThat(add(answers)).isEmpty();
  }

  @Test
  void modesOutliveTheOutputThatSetThem() {
    add("^[>1u^[?1049;1002h^[?25l^[?2004h^[>4;2m^=^[>5u^[=2;2u^[5 q");
    add("line\n".repeat(TerminalHistory.HALF) + "last^[3");
    assertThat(replay())
        .startsWith("^[>1u^[?1049h^[?25lline\n")
        .endsWith("last^[?1002h^[?2004h^[>4;2m^=^[5 q^[>7u^[3")
        .hasSizeBetween(TerminalHistory.HALF, 2 * TerminalHistory.HALF + 100);
    assertThat(resetAfter(replay()))
        .isEqualTo("^[<u^[0 q^>^[>4m^[?2004l^[?1002l^[?25h^[?1049l^[<u");
  }

  @Test
  void aProgramThatTidiesUpLeavesNothingToReset() {
    assertThat(resetAfter("^[?47h^[>1u^[?1000h^[2;9r^[4h^[4l^[r^[?1000l^[<u^[?1049l")).isEmpty();
    assertThat(resetAfter("^[?1049h^[>1u^[?2004h^c")).isEmpty();
  }

  @Test
  void anyOutputInAnyPiecesGivesTheSameReplayOfBoundedSize() {
    List<String> parts =
        List.of(
            "^ [ ] ? > < = ; 1 1049 99999999999 h l u m r q P \\ \007 \030 \n \0 ^[>1u".split(" "));
    Random random = new Random(1);
    StringBuilder all = new StringBuilder("^]0;" + "x".repeat(1 << 20));
    add(all.toString());
    for (int i = 0; i < 400_000; i++) {
      String part = parts.get(random.nextInt(parts.size()));
      all.append(part);
      add(part);
    }
    TerminalHistory atOnce = new TerminalHistory();
    atOnce.add(all.toString().replace('^', '\033'));
    assertThat(history.replay())
        .isEqualTo(atOnce.replay())
        .hasSizeLessThan(3 * TerminalHistory.HALF);
  }
}
