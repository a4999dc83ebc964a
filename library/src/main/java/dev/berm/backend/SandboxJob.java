package dev.berm.backend;

import dev.berm.BermException;
import dev.berm.core.linux.ControlChannel;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.Stat;
import dev.berm.core.plan.Plan;
import dev.berm.os.UnixSockets;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** One command, as seen through its parent: init, or a reaper. */
public final class SandboxJob {
  private final ControlChannel parent;
  private final SandboxHandle handle;
  private final Runnable endSandbox;
  private boolean wantsPid;
  private int pid;
  private int innerPid;

  SandboxJob(ControlChannel parent, SandboxHandle handle, Runnable endSandbox) {
    this.parent = parent;
    this.handle = handle;
    this.endSandbox = endSandbox;
  }

  /** A new terminal inside the sandbox. The first end is the master. */
  public Fd.Pair terminal() throws IOException {
    return terminal(parent, handle);
  }

  static Fd.Pair terminal(ControlChannel parent, SandboxHandle handle) throws IOException {
    List<Fd> given = handle.terminal();
    try {
      List<Fd> ends = parent.ask(given, "terminal");
      return new Fd.Pair(ends.get(0), ends.get(1));
    } finally {
      given.forEach(Fd::close);
    }
  }

  /** Makes {@link #pid} known once the command has started. Only a reaper can do that. */
  public void identify() {
    wantsPid = handle.pidNamespace() != SandboxHandle.PidNamespace.OPAQUE;
    if (wantsPid) {
      send("identify");
    }
  }

  /** The command's process id on the host, or 0 if it has none there. */
  public int pid() {
    return pid;
  }

  /** The id that the command has inside, or 0 if its parent does not report one. */
  public int innerPid() {
    return innerPid;
  }

  /** With {@code foreground}, the command gets its terminal at once. */
  public void start(Plan plan, List<String> command, List<Fd> streams, boolean foreground)
      throws IOException {
    for (Fd stream : streams) {
      if (Stat.of(stream).isFolder()) {
        throw new BermException(
            "a standard stream is a folder, which would lead out of the sandbox; redirect it from a file");
      }
    }
    Plan inside = handle.forCommand(plan);
    List<Object> request = new ArrayList<>(List.of("start", inside.folder(), foreground ? 1 : 0));
    inside.variables().forEach((name, variable) -> request.add(name + "=" + variable.value()));
    request.add("");
    request.addAll(command);
    List<Fd> fds = new ArrayList<>(streams);
    fds.addAll(handle.cgroups());
    parent.send(fds, request.toArray());
    if (wantsPid) {
      try (Fd socket = parent.answer().getFirst()) {
        pid = UnixSockets.peer(socket).pid();
      }
    }
    handle.interceptor().listen(parent, endSandbox);
    // The command runs before its parent answers. If it kills the parent first, the wait says so.
    innerPid =
        handle.pidNamespace() == SandboxHandle.PidNamespace.HOST
            ? parent.replyIfAny().map(ControlChannel.Message::value).orElse(0)
            : parent.reply().value();
  }

  /** Signals the command, or its whole process group as a terminal or a shell would. */
  public void signal(int number, boolean wholeJob) {
    send("signal", number, wholeJob ? "group" : "command");
  }

  public void resume(boolean foreground) {
    send("resume", foreground ? 1 : 0);
  }

  private void send(Object... words) {
    try {
      parent.send(List.of(), words);
    } catch (Errno e) {
      parent.frames().endOutput(); // it has ended already, or can no longer be steered
    }
  }
}
