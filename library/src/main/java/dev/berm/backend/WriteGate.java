package dev.berm.backend;

import dev.berm.BermException;
import dev.berm.core.linux.ControlChannel;
import dev.berm.core.linux.Landlock;
import dev.berm.core.linux.MessageFraming;
import dev.berm.core.os.CurrentProcess;
import dev.berm.core.os.DataFile;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ScmRights;
import dev.berm.os.HostProcess;
import dev.berm.os.SeccompNotification;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** The supervisor's connections to the write gate in a sandbox's first process. See gate.h. */
public final class WriteGate implements AutoCloseable {
  private final Project project;
  private volatile GateTable table;
  private final Landlock landlock;
  private final Fd questions;

  /** The gate's end of {@link #questions}. Empty if the gate has connected by itself. */
  private final List<Fd> toSend;

  private final Fd.Pair requestEnds;
  private final MessageFraming requests;
  private Optional<FilePath> servedView = Optional.empty();

  /** In the order of journal/log.h, until they are sent. */
  private final List<Fd> journal = new ArrayList<>();

  private Optional<Fd> store = Optional.empty();
  private Optional<FilePath> storePath = Optional.empty();
  private boolean started;

  /** The connection is that of an init which has connected by itself. This owns it. */
  public WriteGate(Project project, GateTable table, Landlock landlock, Optional<Fd> connection) {
    this.project = project;
    this.table = table;
    this.landlock = landlock;
    if (connection.isPresent()) {
      questions = connection.get();
      toSend = List.of();
    } else {
      Fd.Pair ends = socketPair();
      questions = ends.first();
      toSend = List.of(ends.second());
    }
    requestEnds = socketPair();
    requests = new MessageFraming(requestEnds.first());
  }

  private static Fd.Pair socketPair() {
    try {
      return ScmRights.socketPair();
    } catch (Errno e) {
      throw new BermException("make the write gate's sockets", e, "raise ulimit -n");
    }
  }

  /** The command is a guest's file server, and finds the roots in a folder. See file_server.h. */
  public void expectFileServer(FilePath view) {
    servedView = Optional.of(view);
  }

  public boolean servesFileServer() {
    return servedView.isPresent();
  }

  /**
   * Makes the gate keep a journal, and returns the socket on which it asks for help with that. A
   * gate in a container gets no way to the host's files, and so has every version saved for it.
   */
  public Fd useJournal(Fd log, FilePath savedVersions) throws Errno {
    if (started) {
      throw new IllegalStateException("a gate that has started can take no journal");
    }
    Fd.Pair ends = ScmRights.socketPair();
    journal.addAll(List.of(log.duplicate(), ends.second()));
    if (!toSend.isEmpty()) {
      table.addJournal(savedVersions);
      storePath = Optional.of(savedVersions);
      store = Optional.of(NoFollowFiles.open(savedVersions));
      journal.addAll(List.of(NoFollowFiles.open(FilePath.ROOT), store.get()));
    }
    return ends.first();
  }

  /** The folder of saved versions, if the gate links files into it by itself. */
  public Optional<Fd> savedVersions() {
    return store;
  }

  /** Whether a sandbox that this process starts can have a gate. */
  public static boolean isPossible(HostEnvironment host) {
    String scope = OsText.ofFile(FilePath.of("/proc/sys/kernel/yama/ptrace_scope")).strip();
    return Landlock.probe().abi() > 0
        && !scope.equals("2")
        && !scope.equals("3")
        && (!CurrentProcess.hasSeccompFilter() || probe(host));
  }

  private static boolean probe(HostEnvironment host) {
    try {
      return HostProcess.banner(List.of(host.init().toString(), "try-gate"), 100).equals("yes\n");
    } catch (Errno e) {
      throw new BermException("start " + host.init(), e, "install Berm again");
    }
  }

  public GateTable table() {
    return table;
  }

  /** A socket of the caller's own, on which the gate asks. Questions wait until it is served. */
  public Fd questions() throws Errno {
    return questions.duplicate();
  }

  /** The rows of gated.txt that apply to this sandbox and kernel. */
  List<DataFile.Row> rows() {
    List<DataFile.Row> rows = new ArrayList<>();
    for (DataFile.Row row : DataFile.rows(WriteGate.class, "gated.txt")) {
      if (applies(row.word(0))) {
        rows.add(new DataFile.Row(row.from(1), ""));
      }
    }
    return rows;
  }

  private boolean applies(String when) {
    if (when.startsWith("host-")) {
      return !table.hasOwnDevices() && applies(when.substring("host-".length()));
    }
    return switch (when) {
      case "always" -> true;
      case "roots" -> table.makesCalls();
      case "server" -> servedView.isPresent();
      default -> landlock.abi() < Integer.parseInt(when);
    };
  }

  /** For a first process that is confined. If {@code forwarded}, it gets no listener of its own. */
  void start(ControlChannel init, boolean forwarded) throws IOException {
    started = true;
    try (Fd lock = openLock();
        Fd theirs = requestEnds.second()) {
      long rights = table.makesCalls() ? landlock.gatedRights() : 0;
      if (servedView.isPresent()) {
        init.ask(List.of(), "file-server", servedView.get());
      }
      init.send(toSend, "gate", rights, forwarded ? "forwarded" : "own");
      List<Fd> fds = new ArrayList<>(List.of(lock, theirs));
      fds.addAll(journal);
      new MessageFraming(questions).send(fds, table.words(List.of(), List.of()).toArray());
    } finally {
      journal.forEach(Fd::close);
      toSend.forEach(Fd::close);
    }
    init.answer();
  }

  /** The gates of a project's runs share one lock. A gate with no root needs only its own. */
  private Fd openLock() throws IOException {
    if (!table.hasGatedRoots()) {
      return requestEnds.second().duplicate();
    }
    FilePath folder = project.shared().state().child("gate");
    NoFollowFiles.makeFolders(folder);
    return NoFollowFiles.open(folder);
  }

  /** Passes on a call that the supervisor's own listener has received. */
  void forward(SeccompNotification call) {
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

  /** Call this while the gate waits for the answer that will carry the table. */
  public void setTable(GateTable next) {
    storePath.ifPresent(next::addJournal);
    table = next;
  }

  /** Has the gate stop all calls and ask for the table, and returns once it has the answer. */
  public void reload() throws IOException {
    request(List.of(), "reload");
  }

  /** Tells the gate of a mount in a gated root, which it must never take for the sandbox's own. */
  void noteMount(Fd mount) throws IOException {
    request(List.of(mount), "gated-mount");
  }

  private synchronized void request(List<Fd> fds, String name) throws IOException {
    requests.send(fds, name);
    if (requests.receive(100).filter(reply -> reply.words().equals(List.of("ok"))).isEmpty()) {
      throw new IOException("the write gate has ended");
    }
  }

  /** Returns once every finished file has been filtered and journaled, or the sandbox has ended. */
  public void flush() {
    try {
      request(List.of(), "flush");
    } catch (IOException _) {
      // Init has exited, and it flushes the gate before it does.
    }
  }

  /** Call this once the first process has ended. */
  @Override
  public void close() {
    journal.forEach(Fd::close);
    toSend.forEach(Fd::close);
    requestEnds.second().close();
    requests.hangUp();
    synchronized (this) {
      requests.close();
    }
    questions.close();
  }
}
