package dev.berm.backend.bubblewrap;

import dev.berm.BermException;
import dev.berm.backend.engine.ContainerEngine;
import dev.berm.backend.engine.SubordinateIds;
import dev.berm.core.linux.HelperProcess;
import dev.berm.core.linux.Namespaces;
import dev.berm.core.os.ChildProcess;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.os.Threads;
import dev.berm.state.HostEnvironment;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Starts the next sandbox's {@link Namespaces} before its policy is known, so that the kernel makes
 * them on another processor meanwhile.
 */
public final class NamespacePrefork {
  /** The only bwrap that is safe to start before the policy is known: no sandbox can replace it. */
  private static final FilePath PROGRAM = FilePath.of("/usr/bin/bwrap");

  /** Completes namespaces on a thread of its own. */
  private final class Attempt extends Thread {
    private final @Nullable HostEnvironment host;
    private final boolean containers;
    private @Nullable Attempt replaced;
    private int inheritedPid;
    private List<String> inheritedOuter = List.of();
    private @Nullable Namespaces space;

    /** The command line that made the namespaces, once they are ready. */
    private List<String> command = List.of();

    Attempt(HostEnvironment host, boolean containers, @Nullable Attempt replaced) {
      this.host = host;
      this.containers = containers;
      this.replaced = replaced;
    }

    Attempt(Namespaces inherited, int bubblewrap, List<String> outer) {
      host = null;
      containers = !outer.isEmpty();
      inheritedOuter = outer;
      space = inherited;
      inheritedPid = bubblewrap;
    }

    @Override
    public void run() {
      try {
        if (host != null) {
          Optional<SubordinateIds> ids = containers ? SubordinateIds.find() : Optional.empty();
          List<String> outer = ids.isPresent() ? ids.get().withIds(host.init()) : List.of();
          space = Namespaces.start(outer, PROGRAM, host.init(), asRoot);
          command = Namespaces.command(outer, PROGRAM, host.init(), asRoot);
        } else if (space != null && space.enter()) {
          FilePath file = FilePath.of("/proc/" + inheritedPid + "/cmdline");
          command = new ArrayList<>(inheritedOuter);
          command.addAll(OsText.words(NoFollowFiles.readIfPossible(file, 1 << 14)));
        } else {
          return;
        }
        further.accept(space);
        if (containers) {
          ContainerEngine.preload();
        }
      } catch (BermException | IOException | Namespaces.UnavailableException _) {
        // The build tries again, and says what is wrong.
      } finally {
        Namespaces unwanted = replaced == null ? null : replaced.result().orElse(null);
        if (unwanted != null) {
          unwanted.close();
        }
      }
    }

    Optional<Namespaces> result() {
      Threads.awaitEnd(this);
      return Optional.ofNullable(space);
    }
  }

  private final boolean asRoot;
  private final Consumer<Namespaces> further;
  private @Nullable Attempt next;

  /** With {@code asRoot}, the user is 0 inside. */
  public NamespacePrefork(boolean asRoot) {
    this(asRoot, _ -> {});
  }

  /** Also runs {@code further} ahead. The caller of {@link #take} must repeat it if it failed. */
  NamespacePrefork(boolean asRoot, Consumer<Namespaces> further) {
    this.asRoot = asRoot;
    this.further = further;
  }

  public void begin(HostEnvironment host) {
    begin(host, false);
  }

  synchronized void begin(HostEnvironment host, boolean containers) {
    // The launcher sees the flag, but not the policy's key.
    if (next == null || (containers && !next.containers)) {
      begin(new Attempt(host, containers, next));
    }
  }

  /**
   * Takes over what the launcher's prefork.c started before this process became a JVM.
   *
   * @param property the process id and the socket of bubblewrap, then those of the mount helper,
   *     and then any prefix of bubblewrap's command
   */
  synchronized void inherit(String property) {
    List<String> numbers = OsText.split(property, ',');
    int bubblewrap = Integer.parseInt(numbers.get(0));
    ChildProcess helper = new ChildProcess(Integer.parseInt(numbers.get(2)));
    List<String> outer = numbers.subList(4, numbers.size());
    Namespaces space =
        new Namespaces(
            new ChildProcess(bubblewrap),
            inheritedSocket(numbers.get(1)),
            new HelperProcess(helper, inheritedSocket(numbers.get(3))),
            !outer.isEmpty());
    begin(new Attempt(space, bubblewrap, outer));
  }

  /** A program that inherited it in turn would keep the sandbox alive after Berm's end. */
  private static Fd inheritedSocket(String number) {
    Fd socket = new Fd(Integer.parseInt(number));
    socket.closeOnExec();
    return socket;
  }

  private void begin(Attempt attempt) {
    next = attempt;
    attempt.setDaemon(true);
    attempt.start();
  }

  /** Ends namespaces that no sandbox has taken, and waits for their processes. */
  void discard() {
    claim().flatMap(Attempt::result).ifPresent(Namespaces::close);
  }

  private synchronized Optional<Attempt> claim() {
    Optional<Attempt> claimed = Optional.ofNullable(next);
    next = null;
    return claimed;
  }

  /** Returns the preforked namespaces if they are alive and as wanted, or else new ones. */
  public Namespaces take(HostEnvironment host, FilePath bubblewrap) {
    return take(host, bubblewrap, List.of());
  }

  /** See {@link Namespaces#start} for {@code outer}. */
  Namespaces take(HostEnvironment host, FilePath bubblewrap, List<String> outer) {
    List<String> wanted = Namespaces.command(outer, bubblewrap, host.init(), asRoot);
    Optional<Attempt> attempt = claim();
    Optional<Namespaces> early = attempt.flatMap(Attempt::result);
    try {
      if (early.isEmpty()
          || !attempt.orElseThrow().command.equals(wanted)
          || !early.get().areWaiting()) {
        early.ifPresent(Namespaces::close);
        early = Optional.of(Namespaces.start(outer, bubblewrap, host.init(), asRoot));
      }
      early.get().copyHostMounts();
      return early.get();
    } catch (Namespaces.UnavailableException e) {
      throw UserNamespaceDiagnosis.explain(host, String.valueOf(e.getMessage()));
    }
  }
}
