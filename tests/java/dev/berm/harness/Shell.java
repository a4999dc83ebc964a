package dev.berm.harness;

import dev.berm.audit.RunLog;
import dev.berm.core.os.FilePath;
import dev.berm.session.control.RunControl;
import java.io.IOException;
import java.nio.file.Path;
import java.util.concurrent.Callable;

/** A live run of sh, which a test gives one command at a time. */
public final class Shell {
  private final KernelFixture test;
  private final RunningCommand run;
  private int commands;

  public Shell(KernelFixture test, String... options) throws Exception {
    this.test = test;
    this.run = test.startConfined("echo ready; exec sh", options).awaitOutput("ready");
  }

  /**
   * Starts a command in the background. The result waits for it, and returns all that it printed.
   */
  public Callable<String> start(String command) throws IOException {
    String file = "output-" + run.handle().pid() + "-" + ++commands;
    run.type("{ { %s; } >%s 2>&1; echo %s.; } &\n".formatted(command, file, file));
    return () -> {
      run.awaitOutput(file + ".");
      return test.read(file).strip();
    };
  }

  public String execute(String command) throws Exception {
    return start(command).call();
  }

  public String id() throws Exception {
    return execute("echo $BERM_RUN");
  }

  /** Steers the run without the cost of starting Berm. */
  public RunControl control() throws Exception {
    Path log = test.path("~/.local/state/berm/runs/" + id() + "/audit.jsonl");
    return new RunControl(new RunLog(id(), FilePath.of(log.toString())));
  }

  public RunningCommand running() {
    return run;
  }
}
