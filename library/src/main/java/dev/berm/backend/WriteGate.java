package dev.berm.backend;

import dev.berm.BermException;
import dev.berm.host.Host;
import dev.berm.host.Project;
import dev.berm.sys.Child;
import dev.berm.sys.Errno;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Fd;
import dev.berm.sys.Rights;
import dev.berm.sys.Self;
import dev.berm.sys.WaitingCall;
import dev.berm.text.DataFile;
import dev.berm.text.FilePath;
import dev.berm.text.OsText;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** The supervisor's connections to the write gate in a sandbox's first process. See gate.h. */
public final class WriteGate implements AutoCloseable {
  private final Project project;
  private final GateTable table;
  private final Landlock landlock;
  private final Fd.Pair questions;
  private final Fd.Pair requestEnds;
  private final Frames requests;

  public WriteGate(Project project, GateTable table, Landlock landlock) {
    this.project = project;
    this.table = table;
    this.landlock = landlock;
    try {
      questions = Rights.socketPair();
      requestEnds = Rights.socketPair();
    } catch (Errno e) {
      throw new BermException("make the write gate's sockets", e, "raise ulimit -n");
    }
    requests = new Frames(requestEnds.first());
  }

  /** Whether a sandbox that this process starts can have a gate. */
  public static boolean isPossible(Host host) {
    String scope = Host.textOf(FilePath.of("/proc/sys/kernel/yama/ptrace_scope")).strip();
    return !scope.equals("2") && !scope.equals("3") && (!Self.hasSeccompFilter() || tryIt(host));
  }

  private static boolean tryIt(Host host) {
    try (Fd.Pair output = Fd.pipe()) {
      Fd sink = output.second();
      Child trial =
          Child.start(List.of(host.init().toString(), "try-gate"), List.of(sink, sink, sink));
      sink.close();
      boolean works = OsText.decode(output.first().readUpTo(100)).equals("yes\n");
      trial.await();
      return works;
    } catch (Errno e) {
      throw new BermException("start " + host.init(), e, "install Berm again");
    }
  }

  public GateTable table() {
    return table;
  }

  /** A socket of the caller's own, on which the gate asks. Questions wait until it is served. */
  public Fd questions() throws Errno {
    return questions.first().duplicate();
  }

  /** The rows of gated.txt that apply. */
  List<DataFile.Row> rows() {
    List<DataFile.Row> rows = new ArrayList<>();
    for (DataFile.Row row : DataFile.rows(WriteGate.class, "gated.txt")) {
      String when = row.word(0);
      if (when.equals("always")
          || (table.hasGatedRoots()
              && (when.equals("roots") || landlock.abi() < Integer.parseInt(when)))) {
        rows.add(new DataFile.Row(row.from(1), ""));
      }
    }
    return rows;
  }

  /** For a first process that is confined. If {@code forwarded}, it gets no listener of its own. */
  void start(Channel init, boolean forwarded) throws IOException {
    try (Fd lock = openLock();
        Fd judge = questions.second();
        Fd theirs = requestEnds.second()) {
      long rights = table.hasGatedRoots() ? landlock.gatedRights() : 0;
      init.send(List.of(judge), "gate", rights, forwarded ? "forwarded" : "own");
      new Frames(questions.first()).send(List.of(lock, theirs), table.words(List.of()).toArray());
    }
    init.answer();
  }

  /** The gates of a project's runs share one lock. A gate with no root needs only its own. */
  private Fd openLock() throws IOException {
    if (!table.hasGatedRoots()) {
      return requestEnds.second().duplicate();
    }
    FilePath folder = project.state().child("gate");
    ExactFiles.makeFolders(folder);
    return ExactFiles.open(folder);
  }

  /** Passes on a call that the supervisor's own listener has received. */
  void forward(WaitingCall call) {
    List<Object> request = new ArrayList<>(List.of("call", call.number(), call.id()));
    request.add(call.innerThread());
    for (int i = 0; i < 6; i++) {
      request.add(call.argument(i));
    }
    try {
      requests.send(List.of(call.listener()), request.toArray());
    } catch (Errno e) {
      call.fail(Errno.EIO);
    }
  }

  /** Returns once every staged file that is finished has been judged, or the sandbox has ended. */
  public synchronized void flush() {
    try {
      requests.send(List.of(), "flush");
      requests.receive(100);
    } catch (IOException _) {
      // The first process has had them all judged as it ended.
    }
  }

  /** Call this once the first process has ended. */
  @Override
  public void close() {
    questions.second().close();
    requestEnds.second().close();
    requests.hangUp();
    synchronized (this) {
      requests.close();
    }
    questions.first().close();
  }
}
