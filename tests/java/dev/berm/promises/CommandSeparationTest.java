package dev.berm.promises;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.LiveFixture;
import dev.berm.harness.RunningCommand;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Promise 13: in a live sandbox, no command reaches another's pipes or the control socket. */
class CommandSeparationTest extends LiveFixture {

  @Test
  void oneCommandCannotReachAnothersStreamsMemoryOrChannel() throws Exception {
    write(
        "reach.py",
        """
        import os, sys
        def attempt(path, flags):
            try:
                os.close(os.open(path, flags))
                return "open"
            except PermissionError:
                return "denied"
        victim, parent = open("victim").read().split()
        print(attempt(f"/proc/{victim}/fd/1", os.O_WRONLY), attempt(f"/proc/{victim}/mem", os.O_RDONLY))
        if sys.argv[1:]:
            print(*(attempt(f"/proc/{pid}/{name}", os.O_RDONLY) for pid in (1, parent, os.getppid()) for name in ("fd/3", "mem")))
        """);
    String victim = "echo $$ $PPID >victim; { echo up; read line; exit 7; }";
    // The controls: a process reaches itself, and a sibling of the same command.
    assertThat(unconfined("sh -c 'echo $$ 0 >victim; exec python3 reach.py' | cat").ok())
        .isEqualTo("open open");
    up();
    assertThat(
            exec("sh -c 'echo $$ 0 >victim; while echo; do sleep 0.02; done' | { read l; python3 reach.py; }")
                .ok())
        .startsWith("open");

    RunningCommand other =
        start(
            List.of(
                "sh", "-c", "{ " + BERM + " exec box sh -c '" + victim + "'; echo $?; } | cat"));
    other.awaitOutput("up");
    assertThat(exec("exec python3 reach.py all").ok().split("\\s+"))
        .hasSize(8)
        .containsOnly("denied");
    assertThat(other.finish().ok()).isEqualTo("up\n7");
  }

  @Test
  void aSandboxCannotReachTheDoor() throws Exception {
    up();
    String knock =
        "python3 -c \"import socket; socket.socket(socket.AF_UNIX).connect('$HOME/.local/state/berm/live/v1/box/socket')\"";
    unconfined(knock).ok();
    exec(knock).failsWith("No such file");
    confined(knock, "--read", "~").failsWith("Error");
  }

  @Test
  void commandsAreKeptApartOnAnOldKernelToo() throws Exception {
    without("after-5.15");
    up();
    wrapper.clear();
    exec("mkdir a && touch f && ln f a/f || exit; sleep 600 >/dev/null 2>&1 & echo $! >pid; readlink /proc/$!/cwd")
        .ok();
    exec("readlink -v /proc/$(cat pid)/cwd").failsWith("Permission denied");
  }
}
