package dev.berm.e2e;

import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/** A terminal window with an interactive bash in it: a tmux server of the test's own. */
final class Window implements AutoCloseable {
  private static final String PROMPT = "host>";

  private final KernelTest test;
  private final ProcessHandle server;

  Window(KernelTest test) throws Exception {
    this.test = test;
    test.env.put("SHELL", "/bin/bash");
    String path = KernelTest.TOOLS.resolve("bin") + ":" + test.env.get("PATH");
    String shell = "exec env PATH=" + path + " PS1='" + PROMPT + " ' HISTFILE= bash --norc";
    String pid = tmux("new-session", "-dP", "-F#{pid}", "-x100", "-y30", shell);
    server = ProcessHandle.of(Long.parseLong(pid)).orElseThrow();
    awaitPrompt();
  }

  private String tmux(String... words) throws Exception {
    Stream<String> program = Stream.of("tmux", "-f/dev/null", "-S" + test.base.resolve("tmux"));
    return test.start(Stream.concat(program, Stream.of(words)).toList()).finish().ok();
  }

  /** Types a line. */
  Window enter(String line) throws Exception {
    tmux("send-keys", "-l", line + "\r");
    return this;
  }

  /** Presses a key, by tmux's name for it. */
  Window press(String key) throws Exception {
    tmux("send-keys", key);
    return this;
  }

  Window resize(int columns, int rows) throws Exception {
    tmux("resize-window", "-x" + columns, "-y" + rows);
    return this;
  }

  List<String> lines() throws Exception {
    return tmux("capture-pane", "-pJ").lines().map(String::stripTrailing).toList();
  }

  /** Waits for a line that matches as a whole, apart from an echoed control key before it. */
  Window awaitLine(String pattern) throws Exception {
    return await(
        pattern, () -> lines().stream().anyMatch(line -> line.matches("(\\^.)?" + pattern)));
  }

  Window awaitPrompt() throws Exception {
    return await("the prompt", () -> String.join("\n", lines()).endsWith(PROMPT));
  }

  /** Waits for the prompt, and returns the last status as the shell sees it. */
  int status() throws Exception {
    awaitPrompt().enter("status=$?; clear; echo status $status").awaitLine("status \\d+");
    int status = Integer.parseInt(lines().getFirst().substring("status ".length()));
    enter("clear").await("a clear screen", () -> lines().equals(List.of(PROMPT)));
    return status;
  }

  Window awaitFullScreen(boolean wanted) throws Exception {
    return await(
        "full screen: " + wanted,
        () -> tmux("display", "-p", "#{alternate_on}").equals(wanted ? "1" : "0"));
  }

  String device() throws Exception {
    return tmux("display", "-p", "#{pane_tty}");
  }

  Window await(String what, Callable<Boolean> condition) throws Exception {
    long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(Running.PATIENCE_SECONDS);
    while (!condition.call()) {
      if (System.nanoTime() > deadline) {
        throw new AssertionError("waiting for " + what + " in:\n" + String.join("\n", lines()));
      }
      Thread.sleep(20);
    }
    return this;
  }

  /** Everything that runs in the window. */
  List<ProcessHandle> processes() {
    return server.descendants().toList();
  }

  /** Closes the window as its user would: the terminal hangs up. */
  void hangUp() {
    server.destroyForcibly();
  }

  @Override
  public void close() {
    processes().forEach(ProcessHandle::destroyForcibly);
    hangUp();
  }
}
