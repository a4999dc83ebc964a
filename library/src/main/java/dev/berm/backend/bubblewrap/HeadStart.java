package dev.berm.backend.bubblewrap;

import dev.berm.BermException;
import dev.berm.host.Host;
import dev.berm.text.FilePath;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Starts the next sandbox's {@link Founders} before its policy is known. */
public final class HeadStart {
  /** The one copy that no policy can let a sandbox replace. */
  private static final FilePath PROGRAM = FilePath.of("/usr/bin/bwrap");

  private final class Attempt extends Thread {
    private final Host host;
    private @Nullable Founders founders;

    Attempt(Host host) {
      this.host = host;
      setDaemon(true);
    }

    @Override
    public void run() {
      try {
        founders = Founders.start(host, PROGRAM, asRoot);
      } catch (BermException _) {
        // The build tries again, and says what is wrong.
      }
    }

    Optional<Founders> result() {
      try {
        join();
      } catch (InterruptedException e) {
        Optional<Founders> late = result();
        Thread.currentThread().interrupt();
        return late;
      }
      return Optional.ofNullable(founders);
    }
  }

  private final boolean asRoot;
  private @Nullable Attempt next;

  /** With {@code asRoot}, the user is 0 inside. */
  public HeadStart(boolean asRoot) {
    this.asRoot = asRoot;
  }

  public synchronized void begin(Host host) {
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

  /** Those that were started ahead if they will do, or else new ones. */
  public Namespaces take(Host host, FilePath bubblewrap) {
    Optional<Founders> early = claim().flatMap(Attempt::result);
    if (early.isPresent() && bubblewrap.equals(PROGRAM) && early.get().areWaiting()) {
      return Namespaces.of(host, early.get());
    }
    early.ifPresent(Founders::dismiss);
    return Namespaces.create(host, bubblewrap, asRoot);
  }
}
