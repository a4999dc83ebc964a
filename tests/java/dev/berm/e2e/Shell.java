package dev.berm.e2e;

import dev.berm.audit.PastRun;
import dev.berm.control.RunControl;
import dev.berm.text.FilePath;
import java.io.IOException;
import java.nio.file.Path;
import java.util.concurrent.Callable;

/** A live run of sh, which a test gives one command at a time. */
final class Shell {
  private final KernelTest test;
  private final Running run;
  private int commands;

  Shell(KernelTest test, String... options) throws Exception {
    this.test = test;
    this.run = test.startConfined("echo ready; exec sh", options).awaitOutput("ready");
  }

  /**
   * Starts a command in the background. The result waits for it, and returns all that it printed.
   */
  Callable<String> start(String command) throws IOException {
    String file = "output-" + run.handle().pid() + "-" + ++commands;
    run.type("{ { %s; } >%s 2>&1; echo %s.; } &\n".formatted(command, file, file));
    return () -> {
      run.awaitOutput(file + ".");
      return test.read(file).strip();
    };
  }

  String execute(String command) throws Exception {
    return start(command).call();
  }

  String id() throws Exception {
    return execute("echo $BERM_RUN");
  }

  /** Steers the run without the cost of starting Berm. */
  RunControl control() throws Exception {
    Path log = test.path("~/.local/state/berm/runs/" + id() + "/audit.jsonl");
    return new RunControl(new PastRun(id(), FilePath.of(log.toString())));
  }

  Running running() {
    return run;
  }
}
