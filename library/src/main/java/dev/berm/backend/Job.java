package dev.berm.backend;

import dev.berm.BermException;
import dev.berm.plan.Plan;
import dev.berm.sys.Errno;
import dev.berm.sys.Fd;
import dev.berm.sys.Stat;
import dev.berm.sys.UnixSockets;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** One command, as seen through its parent: the sandbox's first process, or a warden. */
public final class Job {
  private final Channel parent;
  private final Interceptor interceptor;
  private final Cgroups cgroups;
  private final Runnable endSandbox;
  private boolean wantsPid;
  private int pid;

  Job(Channel parent, Interceptor interceptor, Cgroups cgroups, Runnable endSandbox) {
    this.parent = parent;
    this.interceptor = interceptor;
    this.cgroups = cgroups;
    this.endSandbox = endSandbox;
  }

  /** A terminal of the sandbox's own: the first end is the supervisor's. */
  public Fd.Pair terminal() throws IOException {
    List<Fd> ends = parent.ask(List.of(), "terminal");
    return new Fd.Pair(ends.get(0), ends.get(1));
  }

  /** Makes {@link #pid} known once the command has started. Only a warden can do that. */
  public void identify() {
    wantsPid = true;
    tell("identify");
  }

  /** The command's process id on the host. */
  public int pid() {
    return pid;
  }

  /** With {@code foreground}, the command gets its terminal at once. */
  public void start(Plan plan, List<String> command, List<Fd> streams, boolean foreground)
      throws IOException {
    for (Fd stream : streams) {
      if (Stat.of(stream).kind() == Stat.Kind.FOLDER) {
        throw new BermException(
            "a standard stream is a folder, which would lead out of the sandbox; redirect it from a file");
      }
    }
    List<Object> request = new ArrayList<>(List.of("start", plan.folder(), foreground ? 1 : 0));
    plan.variables().forEach((name, variable) -> request.add(name + "=" + variable.value()));
    request.add("");
    request.addAll(command);
    List<Fd> fds = new ArrayList<>(streams);
    fds.addAll(cgroups.entrances());
    parent.send(fds, request.toArray());
    if (wantsPid) {
      try (Fd socket = parent.answer().getFirst()) {
        pid = UnixSockets.peer(socket).pid();
      }
    }
    interceptor.listen(parent, endSandbox);
    parent.answer();
  }

  /** Signals the command, or its whole process group as a terminal or a shell would. */
  public void signal(int number, boolean wholeJob) {
    tell("signal", number, wholeJob ? "group" : "command");
  }

  public void resume(boolean foreground) {
    tell("resume", foreground ? 1 : 0);
  }

  private void tell(Object... words) {
    try {
      parent.send(List.of(), words);
    } catch (Errno e) {
      parent.frames().endOutput(); // it has ended already, or can no longer be steered
    }
  }
}
