package dev.berm.backend.qemu;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.BermException;
import dev.berm.audit.AuditLog;
import dev.berm.backend.Reaper;
import dev.berm.backend.RunningSandbox;
import dev.berm.backend.SandboxSpec;
import dev.berm.backend.engine.EngineStore;
import dev.berm.backend.engine.ExitCodeRepair;
import dev.berm.backend.engine.PodmanSettings;
import dev.berm.backend.guest.Guest;
import dev.berm.backend.guest.GuestMounts;
import dev.berm.core.os.DataFile;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ScmRights;
import dev.berm.core.os.Sockets;
import dev.berm.core.os.Stat;
import dev.berm.core.plan.Mount;
import dev.berm.core.plan.Plan;
import dev.berm.os.Diagnostics;
import dev.berm.os.OpenFiles;
import dev.berm.os.Threads;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Json;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Podman in the guest, which starts on first use. Its store is a second disk, whose file only the
 * confined QEMU opens.
 */
final class VmContainerEngine implements AutoCloseable {
  /** Where QEMU finds the disk, and where the engine mounts it. */
  private static final FilePath STORE = FilePath.of("/.berm/store");

  static final FilePath DISK = STORE.child("disk");

  private static final long DISK_BYTES = 128L << 30;
  private static final FilePath SCRIPT = FilePath.of("/.berm/namespaces.sh");
  private static final FilePath FILE_SERVER = FilePath.of("/.berm/berm-fuse");
  private static final String REASON = "the guest has a container engine";
  private static final PodmanSettings PODMAN =
      new PodmanSettings(
          FilePath.of("/usr/bin/podman"),
          STORE,
          FilePath.of("/run/engine"),
          FilePath.of("/run/docker.sock"));
  private static final int MAX_LINE = 2000;

  /** Podman's own socket. Clients reach it through {@link #relay}. */
  private static final FilePath ENGINE_SOCKET = FilePath.of("/run/engine.sock");

  private final List<String> notices = new ArrayList<>();
  private final EngineStore store;
  private @Nullable Reaper reaper;
  private @Nullable Fd socket;
  private @Nullable Thread follower;

  /** Takes the store at once, since QEMU opens its disks as it starts. */
  VmContainerEngine(SandboxSpec spec) {
    store = EngineStore.take(spec.host(), spec.project(), "qemu", notices::add);
    FilePath disk = store.data().child(DISK.name());
    try {
      if (!Stat.exists(disk)) {
        NoFollowFiles.replace(disk, file -> OpenFiles.truncate(file, DISK_BYTES));
      }
    } catch (IOException e) {
      store.close();
      throw new BermException("make " + disk, e, "make room there, or set XDG_STATE_HOME");
    }
  }

  /** Adds the files that the engine reads in the guest, and the variables that lead to it. */
  static Plan addTo(Plan plan, HostEnvironment host) {
    String script = DataFile.text(VmContainerEngine.class, "engine/namespaces.sh").orElseThrow();
    FilePath server = host.program().getFirst().child(FILE_SERVER.name());
    List<Mount> mounts =
        List.of(
            Mount.own(Mount.Kind.GENERATED, SCRIPT, script, REASON),
            Mount.own(Mount.Kind.OWN_FILE, FILE_SERVER, server, REASON));
    return PODMAN.addTo(plan).plus(mounts, Map.of());
  }

  /** For QEMU's sandbox alone: it is not shared with the guest. */
  Mount storeMount() {
    return Mount.own(Mount.Kind.PRIVATE, STORE, store.data(), REASON);
  }

  /** Returns once the engine's socket listens. activation.h has the protocol. */
  void listen(
      Guest guest, Plan plan, RunningSandbox sandbox, AuditLog log, Diagnostics diagnostics) {
    notices.forEach(diagnostics::report);
    List<String> command = new ArrayList<>(List.of(Guest.INIT.toString(), "activate"));
    command.addAll(List.of(ENGINE_SOCKET.toString(), "/bin/sh", SCRIPT.toString()));
    command.add(String.valueOf(guest.openRedirectPort()));
    command.addAll(List.of(STORE.toString(), PODMAN.run().toString()));
    for (FilePath path : Qemu.shared(plan)) {
      if (!path.within(Guest.INIT.parent()) && !GuestMounts.isSystem(path)) {
        command.add(path.toString());
      }
    }
    command.add("--");
    command.addAll(PODMAN.command());
    Map<String, String> ofCommands = new HashMap<>();
    plan.variables().forEach((name, variable) -> ofCommands.put(name, variable.value()));
    Plan own =
        plan.withFolders(FilePath.ROOT, plan.stateFolder())
            .withVariables(new TreeMap<>())
            .with(PODMAN.environment(ofCommands));
    try {
      Reaper started = sandbox.newReaper();
      reaper = started;
      Fd.Pair ends = ScmRights.socketPair();
      socket = ends.first();
      try (Fd theirs = ends.second()) {
        started.job().start(own, command, List.of(theirs, theirs, theirs), false);
      }
      String failure = readLine(ends.first());
      if (!failure.isEmpty()) {
        throw new IOException(failure);
      }
      guest.listen(PODMAN.socket(), client -> relay(client, guest));
      follower =
          Thread.ofPlatform().daemon().start(() -> follow(ends.first(), guest, log, diagnostics));
    } catch (IOException e) {
      throw new BermException(
          "listen at " + PODMAN.socket() + " in the guest", e, "grant no path above it");
    }
  }

  private static void relay(Fd client, Guest guest) {
    try (client;
        Fd server = guest.connect(ENGINE_SOCKET)) {
      client.setNonBlocking();
      server.setNonBlocking();
      new ExitCodeRepair(() -> guest.connect(ENGINE_SOCKET)).relay(client, server);
    } catch (IOException _) {
      // One side has hung up, and closing tells the other.
    }
  }

  /** An empty line is from namespaces.sh, and any other tells why the engine has ended. */
  private static void follow(Fd socket, Guest guest, AuditLog log, Diagnostics diagnostics) {
    try {
      for (String last = ""; ; ) {
        String line = readLine(socket);
        if (line.isEmpty()) {
          log.record("engine", Json.object("action", "start", "program", PODMAN.podman()));
          guest.useRedirectPort();
          socket.write("\n".getBytes(UTF_8));
        } else {
          log.record("engine", Json.object("action", "end", "error", line));
          if (!line.equals(last)) {
            diagnostics.report(line + "; its next use starts it again");
          }
          last = line;
        }
      }
    } catch (Errno | BermException _) {
      // The guest has ended. A log that has failed says so when the run ends.
    }
  }

  private static String readLine(Fd socket) throws Errno {
    byte[] line = new byte[MAX_LINE];
    int size = 0;
    for (; size < MAX_LINE; size++) {
      if (socket.read(line, size, 1) == 0) {
        throw new Errno(Errno.EPIPE);
      } else if (line[size] == '\n') {
        break;
      }
    }
    return OsText.decode(line, 0, size);
  }

  @Override
  public void close() {
    Optional.ofNullable(socket).ifPresent(Sockets::end);
    Optional.ofNullable(follower).ifPresent(Threads::awaitEnd);
    Optional.ofNullable(socket).ifPresent(Fd::close);
    Optional.ofNullable(reaper).ifPresent(Reaper::close);
    store.close();
  }
}
