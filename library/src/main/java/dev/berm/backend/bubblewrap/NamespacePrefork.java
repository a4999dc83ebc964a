package dev.berm.backend.bubblewrap;

import dev.berm.BermException;
import dev.berm.backend.engine.SubordinateIds;
import dev.berm.core.linux.Namespaces;
import dev.berm.core.os.FilePath;
import dev.berm.os.Threads;
import dev.berm.state.HostEnvironment;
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

  private final class Attempt extends Thread {
    private final HostEnvironment host;
    private final boolean containers;
    private List<String> outer = List.of();
    private @Nullable Namespaces space;

    Attempt(HostEnvironment host, boolean containers) {
      this.host = host;
      this.containers = containers;
      setDaemon(true);
    }

    @Override
    public void run() {
      try {
        Optional<SubordinateIds> ids = containers ? SubordinateIds.find() : Optional.empty();
        if (ids.isPresent()) {
          outer = ids.get().withIds(host.init());
        }
        space = Namespaces.start(outer, PROGRAM, host.init(), asRoot);
        further.accept(space);
      } catch (BermException | Namespaces.UnavailableException _) {
        // The build tries again, and says what is wrong.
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
    if (next == null) {
      next = new Attempt(host, containers);
      next.start();
    }
  }

  private synchronized Optional<Attempt> claim() {
    Optional<Attempt> claimed = Optional.ofNullable(next);
    next = null;
    return claimed;
  }

  /** Returns the preforked namespaces if they are alive and from this bwrap, or else new ones. */
  public Namespaces take(HostEnvironment host, FilePath bubblewrap) {
    return take(host, bubblewrap, List.of());
  }

  /** See {@link Namespaces#start} for {@code outer}. */
  Namespaces take(HostEnvironment host, FilePath bubblewrap, List<String> outer) {
    Optional<Attempt> attempt = claim();
    Optional<Namespaces> early = attempt.flatMap(Attempt::result);
    try {
      if (early.isEmpty()
          || !bubblewrap.equals(PROGRAM)
          || !attempt.orElseThrow().outer.equals(outer)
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
