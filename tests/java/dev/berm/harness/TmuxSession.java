package dev.berm.harness;

import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/** A terminal window with an interactive bash in it: a tmux server of the test's own. */
public final class TmuxSession implements AutoCloseable {
  private static final String PROMPT = "host>";

  private final KernelFixture test;
  private final ProcessHandle server;

  public TmuxSession(KernelFixture test) throws Exception {
    this.test = test;
    test.env.put("SHELL", "/bin/bash");
    String path = KernelFixture.TOOLS.resolve("bin") + ":" + test.env.get("PATH");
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
  public TmuxSession enter(String line) throws Exception {
    tmux("send-keys", "-l", line + "\r");
    return this;
  }

  /** Presses a key, by tmux's name for it. */
  public TmuxSession press(String key) throws Exception {
    tmux("send-keys", key);
    return this;
  }

  public TmuxSession resize(int columns, int rows) throws Exception {
    tmux("resize-window", "-x" + columns, "-y" + rows);
    return this;
  }

  public List<String> lines() throws Exception {
    return tmux("capture-pane", "-pJ").lines().map(String::stripTrailing).toList();
  }

  /** Waits for a line that matches as a whole, apart from an echoed control key before it. */
  public TmuxSession awaitLine(String pattern) throws Exception {
    return await(
        pattern, () -> lines().stream().anyMatch(line -> line.matches("(\\^.)?" + pattern)));
  }

  public TmuxSession awaitPrompt() throws Exception {
    return await("the prompt", () -> String.join("\n", lines()).endsWith(PROMPT));
  }

  /** Waits for the prompt, and returns the last status as the shell sees it. */
  public int status() throws Exception {
    awaitPrompt().enter("status=$?; clear; echo status $status").awaitLine("status \\d+");
    int status = Integer.parseInt(lines().getFirst().substring("status ".length()));
    enter("clear").await("a clear screen", () -> lines().equals(List.of(PROMPT)));
    return status;
  }

  public TmuxSession awaitFullScreen(boolean wanted) throws Exception {
    return await(
        "full screen: " + wanted, () -> display("#{alternate_on}").equals(wanted ? "1" : "0"));
  }

  /** Expands a format of tmux's, such as #{cursor_flag}. */
  public String display(String format) throws Exception {
    return tmux("display", "-p", format);
  }

  public String device() throws Exception {
    return display("#{pane_tty}");
  }

  public TmuxSession await(String what, Callable<Boolean> condition) throws Exception {
    long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(RunningCommand.PATIENCE_SECONDS);
    while (!condition.call()) {
      if (System.nanoTime() > deadline) {
        throw new AssertionError("waiting for " + what + " in:\n" + String.join("\n", lines()));
      }
      Thread.sleep(20);
    }
    return this;
  }

  /** Everything that runs in the window. */
  public List<ProcessHandle> processes() {
    return server.descendants().toList();
  }

  /** Closes the window as its user would: the terminal hangs up. */
  public void hangUp() {
    server.destroyForcibly();
  }

  @Override
  public void close() {
    processes().forEach(ProcessHandle::destroyForcibly);
    hangUp();
  }
}
