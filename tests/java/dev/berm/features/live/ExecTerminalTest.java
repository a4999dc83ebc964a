package dev.berm.features.live;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.LiveFixture;
import dev.berm.harness.RunningCommand;
import dev.berm.harness.TmuxSession;
import java.io.IOException;
import java.nio.file.Files;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** berm exec in a real terminal. */
class ExecTerminalTest extends LiveFixture {
  private TmuxSession session;

  @BeforeEach
  void open() throws Exception {
    up();
    session = closing(new TmuxSession(this));
  }

  private void script(String text) throws IOException {
    write("job", "#!/bin/bash\n" + text + "\n");
  }

  @Test
  void sizeModesAndCtrlCArriveOnATerminalOfItsOwn() throws Exception {
    script(
        "stty -g >inside; stat -Lc %d /dev/stdin >device; trap 'stty size' WINCH; stty size; while :; do sleep 0.1; done");
    session.enter(
        "stat -Lc %d /dev/stdin >own; stty erase ^H; stty -g >before; berm exec box ./job");
    session.awaitLine("30 100").resize(90, 25).awaitLine("25 90");
    assertThat(session.press("C-c").status()).isEqualTo(130);
    session
        .enter("stty -g >after; berm exec box ./job | cat")
        .awaitLine("25 90")
        .resize(80, 20)
        .awaitLine("20 80");
    assertThat(read("before")).isEqualTo(read("after"));
    assertThat(read("device")).isNotEqualTo(read("own"));
    session.press("C-c").status();

    script("echo asking; read -r line; echo \"got $line\"");
    session
        .enter("berm exec box ./job | cat")
        .awaitLine("asking")
        .enter("word")
        .awaitLine("got word");
  }

  @Test
  void vimFillsTheScreenSuspendsAndSaves() throws Exception {
    session.enter("berm exec box vim -u NONE -N note").awaitFullScreen(true).awaitLine("~");
    session.enter("ihello").press("C-c").awaitLine("hello").press("C-z");
    session.awaitFullScreen(false).awaitLine(".*Stopped.*").status();
    session.enter("fg").awaitFullScreen(true).awaitLine("hello").enter(":wq");
    assertThat(session.awaitFullScreen(false).status()).isZero();
    assertThat(read("note")).isEqualTo("hello\n\n");
  }

  @Test
  void aServerThatPrintsOutlivesItsTerminalButACommandDoesNot() throws Exception {
    script("(until [ -e go ]; do sleep 0.02; done; seq 100000 && touch printed) &");
    assertThat(session.enter("berm exec box ./job").status()).isZero();
    write("go", "");
    RunningCommand.until("all is printed", () -> Files.exists(path("printed")));

    session.enter("berm exec box sh -c 'echo ready; exec sleep 600'").awaitLine("ready").hangUp();
    RunningCommand.until("it ends", () -> sleeping().isEmpty());
  }
}
