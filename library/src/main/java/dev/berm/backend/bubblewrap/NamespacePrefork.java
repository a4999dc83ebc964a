package dev.berm.backend.bubblewrap;

import dev.berm.BermException;
import dev.berm.core.linux.Namespaces;
import dev.berm.core.os.FilePath;
import dev.berm.os.Threads;
import dev.berm.state.HostEnvironment;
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
    private @Nullable Namespaces space;

    Attempt(HostEnvironment host) {
      this.host = host;
      setDaemon(true);
    }

    @Override
    public void run() {
      try {
        space = Namespaces.start(PROGRAM, host.init(), asRoot);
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

  public synchronized void begin(HostEnvironment host) {
    if (next == null) {
      next = new Attempt(host);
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
    Optional<Namespaces> early = claim().flatMap(Attempt::result);
    try {
      if (early.isEmpty() || !bubblewrap.equals(PROGRAM) || !early.get().areWaiting()) {
        early.ifPresent(Namespaces::close);
        early = Optional.of(Namespaces.start(bubblewrap, host.init(), asRoot));
      }
      early.get().copyHostMounts();
      return early.get();
    } catch (Namespaces.UnavailableException e) {
      throw UserNamespaceDiagnosis.explain(host, String.valueOf(e.getMessage()));
    }
  }
}
