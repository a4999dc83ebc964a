package dev.berm.backend.engine;

import dev.berm.BermException;
import dev.berm.backend.Reaper;
import dev.berm.backend.RunningSandbox;
import dev.berm.backend.StderrTail;
import dev.berm.backend.cgroup.CgroupLimiter;
import dev.berm.core.linux.ControlChannel;
import dev.berm.core.linux.HelperProcess;
import dev.berm.core.linux.Namespaces;
import dev.berm.core.linux.SeccompFilter;
import dev.berm.core.os.DataFile;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Poll;
import dev.berm.core.plan.Plan;
import dev.berm.os.Diagnostics;
import dev.berm.state.HostEnvironment;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/**
 * The container engine from one start to its end: native/engine's launcher outside, and the file
 * server, which is an ordinary command inside.
 */
final class EngineInstance implements AutoCloseable {
  static final FilePath FILE_SERVER = FilePath.of("/.berm/berm-fuse");

  private static final int PIPE_BUF = 4096;
  private static final int MAX_NOTICES = 100;

  private final Namespaces space;
  private final CgroupLimiter limiter;
  private final Diagnostics diagnostics;
  private final Reaper fileServer;
  private final StderrTail errors = new StderrTail();
  private final HelperProcess launcher;
  private final ControlChannel channel;

  EngineInstance(
      HostEnvironment host,
      Namespaces space,
      CgroupLimiter limiter,
      RunningSandbox sandbox,
      Diagnostics diagnostics)
      throws IOException {
    this.space = space;
    this.limiter = limiter;
    this.diagnostics = diagnostics;
    Thread.ofPlatform().daemon().name("berm-engine-errors").start(errors::collect);
    Reaper reaper = null;
    try {
      fileServer = reaper = sandbox.newReaper();
      launcher = new HelperProcess(host.init(), "engine");
    } catch (IOException e) {
      errors.sink().close();
      if (reaper != null) {
        reaper.close();
      }
      throw e;
    }
    channel = launcher.channel();
  }

  static String cannotStart(IOException failure) {
    return new BermException("start the container engine", failure, "run: berm doctor")
        .getMessage();
  }

  /** Returns why the engine has ended, with the last lines that it wrote. */
  String run(
      SubordinateIds ids,
      FilePath store,
      FilePath socket,
      Fd listener,
      PodmanSettings podman,
      Plan plan) {
    String cause;
    try {
      limiter.admit(launcher.pid());
      sendFilter();
      try (Fd fuse = enter(ids, store, socket)) {
        startFileServer(fuse, plan);
      }
      start(listener, podman, plan);
      cause = "the container engine has ended, as " + awaitEnd() + "; its next use starts it again";
    } catch (IOException e) {
      cause = cannotStart(e);
    }
    close();
    List<String> lines = errors.lines();
    List<String> last = lines.subList(Math.max(0, lines.size() - 2), lines.size());
    return last.isEmpty()
        ? cause
        : cause + ". It last wrote:" + String.join(";", last).replace("  ", " ");
  }

  private void sendFilter() throws Errno {
    Set<String> replaced = new HashSet<>();
    List<DataFile.Row> rows = new ArrayList<>();
    for (DataFile.Row row : DataFile.rows(EngineInstance.class, "filter.txt")) {
      replaced.add(row.word(0));
      if (!row.from(1).isEmpty()) {
        rows.add(row);
      }
    }
    List<Object> request = new ArrayList<>(List.of("filter"));
    SeccompFilter.compile(
            SeccompFilter.Machine.current(), space.limiter().usesAffinity(), replaced, rows)
        .forEach(step -> request.add(step.packed()));
    channel.send(List.of(), request.toArray());
  }

  /** Returns /dev/fuse. */
  private Fd enter(SubordinateIds ids, FilePath store, FilePath socket) throws IOException {
    List<Fd> namespaces;
    synchronized (space.mountHelper()) {
      namespaces = space.mountHelper().ask(List.of(), "namespaces");
    }
    try {
      List<Fd> fds = new ArrayList<>(namespaces);
      fds.add(errors.sink());
      fds.addAll(space.cgroups().procsFiles());
      IdRange uids = ids.uids();
      IdRange gids = ids.gids();
      return channel
          .ask(fds, "enter", uids.start(), uids.count(), gids.start(), gids.count(), store, socket)
          .getFirst();
    } finally {
      namespaces.forEach(Fd::close);
    }
  }

  private void startFileServer(Fd fuse, Plan plan) throws IOException {
    Plan bare = plan.withFolders(FilePath.ROOT, plan.stateFolder()).withVariables(new TreeMap<>());
    Fd.Pair pipe = Fd.pipe();
    Thread.ofPlatform().daemon().name("berm-fuse").start(() -> passNotices(pipe.first()));
    try (Fd sink = pipe.second()) {
      fileServer
          .job()
          .start(bare, List.of(FILE_SERVER.toString()), List.of(fuse, sink, sink), false);
    }
  }

  /** The write gate explains a held or refused write on its caller's standard error. */
  private void passNotices(Fd source) {
    byte[] piece = new byte[PIPE_BUF];
    int left = MAX_NOTICES;
    try (source) {
      for (int count; (count = source.read(piece, 0, piece.length)) > 0; ) {
        for (String line : OsText.split(OsText.decode(piece, 0, count), '\n')) {
          if (left > 0) {
            left--;
            diagnostics.report(line.replaceFirst("^berm: ", ""));
          }
        }
      }
    } catch (Errno _) {
      // A failed read ends the notices.
    }
  }

  private void start(Fd listener, PodmanSettings podman, Plan plan) throws IOException {
    Map<String, String> ofCommands = new TreeMap<>();
    plan.variables().forEach((name, variable) -> ofCommands.put(name, variable.value()));
    List<Object> request =
        new ArrayList<>(List.of("start", podman.store(), podman.run(), podman.socket()));
    podman.environment(ofCommands).forEach((name, value) -> request.add(name + "=" + value));
    request.add("");
    request.addAll(podman.command());
    if (space.limiter().watchesMemory()) {
      try (Fd.Pair reports = Fd.pipe()) {
        space.init().send(List.of(reports.first()), "count-engine");
        channel.ask(List.of(listener, reports.second()), request.toArray());
      }
    } else {
      channel.ask(List.of(listener), request.toArray());
    }
    space.init().send(List.of(channel.frames().socket()), "engine");
  }

  private String awaitEnd() throws IOException {
    List<Fd> both = List.of(channel.frames().socket(), fileServer.socket());
    while (Poll.readable(both, Poll.FOREVER)[0] == 0) {
      if (fileServer.next().kind() != Reaper.EventKind.STOPPED) {
        return "its file server, berm-fuse, was ended";
      }
      fileServer.job().resume(false); // the engine would hang
    }
    return channel
        .receive()
        .map(end ->
            (end.name().equals("exited")
                    ? "podman exited with status "
                    : "podman was killed by signal ")
                + end.value())
        .orElse("it was killed");
  }

  /** Kills the file server first, which aborts every call that waits for it. */
  @Override
  public void close() {
    if (errors.sink().isOpen()) {
      errors.sink().close();
      fileServer.endTree();
      channel.hangUp(); // init has this socket too, so closing it would not be noticed
      launcher.close();
      fileServer.close();
    }
  }
}
