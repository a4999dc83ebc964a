package dev.berm.session.exec;

import dev.berm.BermException;
import dev.berm.core.linux.MessageFraming;
import dev.berm.core.os.Fd;
import dev.berm.core.os.Sockets;
import dev.berm.core.os.UnixSockets;
import dev.berm.os.Diagnostics;
import dev.berm.session.RunResult;
import dev.berm.state.HostEnvironment;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** The socket at which {@code berm exec} and {@code berm down} reach a live sandbox by name. */
public final class ExecServer {
  private static final int MAX_WORDS_BACK = 1 << 16;

  private final LiveSandbox sandbox;
  private final SandboxNameLock name;
  private final Fd listener;
  private final Supplier<List<String>> lastWords;
  private final CompletableFuture<Boolean> shut = new CompletableFuture<>();
  private final ReadWriteLock visitors = new ReentrantReadWriteLock();

  private ExecServer(
      LiveSandbox sandbox, SandboxNameLock name, Fd listener, Supplier<List<String>> lastWords) {
    this.sandbox = sandbox;
    this.name = name;
    this.listener = listener;
    this.lastWords = lastWords;
  }

  /** It shuts when the sandbox ends. Whoever ends that by name is told the last words. */
  public static ExecServer open(
      LiveSandbox sandbox, String name, Supplier<List<String>> lastWords) {
    sandbox.requireOpen();
    HostEnvironment host = sandbox.site().setup().host();
    try {
      SandboxNameLock taken = SandboxNameLock.take(host, name);
      ExecServer server;
      try {
        server =
            new ExecServer(
                sandbox, taken, UnixSockets.listen(SandboxNameLock.socket(host, name)), lastWords);
      } catch (IOException e) {
        taken.close();
        throw e;
      }
      sandbox.threads().execute(server::watch);
      sandbox.whenEnded(server::shut);
      return server;
    } catch (IOException e) {
      throw new BermException(
          "listen at " + SandboxNameLock.socket(host, name),
          e,
          "make room there, or set XDG_STATE_HOME");
    }
  }

  /** The thread that accepts a client serves it. Waking another for that would delay it. */
  private void watch() {
    Optional<Fd> client = Optional.empty();
    while (client.isEmpty() && !shut.isDone()) {
      try {
        Sockets.awaitClient(listener);
        client = Sockets.acceptBlocking(listener);
      } catch (IOException e) {
        LockSupport.parkNanos(10_000_000); // out of descriptors, until a call ends
      }
    }
    if (client.isEmpty()) {
      listener.close();
      return;
    }
    visitors.readLock().lock();
    try (MessageFraming framing = new MessageFraming(client.get())) {
      try {
        sandbox.threads().execute(this::watch);
      } catch (RejectedExecutionException ended) {
        listener.close();
      }
      new ExecConnection(sandbox, framing, this::down).serve();
    } finally {
      visitors.readLock().unlock();
    }
  }

  private List<String> down() {
    sandbox.stop("berm down ended it");
    RunResult result = sandbox.outcome();
    shut.join();
    return Stream.concat(lastWords.get().stream(), result.lastLine().stream()).toList();
  }

  private void shut() {
    try {
      name.close();
    } catch (IOException e) {
      sandbox
          .site()
          .diagnostics()
          .report("cannot remove the sandbox's name: " + BermException.reason(e));
    } finally {
      synchronized (listener) {
        shut.complete(true);
        Sockets.end(listener); // wakes the thread, which closes it
      }
    }
  }

  /** Waits a moment until the last clients have been told how their commands ended. */
  public void awaitVisitors() {
    shut.join();
    try {
      if (visitors.writeLock().tryLock(2, TimeUnit.SECONDS)) {
        visitors.writeLock().unlock();
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  /** Ends a sandbox by its name, and returns once that is done. */
  public static void end(HostEnvironment host, String name, Diagnostics diagnostics) {
    try (MessageFraming framing =
        new MessageFraming(UnixSockets.connect(SandboxNameLock.socket(host, name)))) {
      framing.send(List.of(), "down");
      List<String> said = new ArrayList<>();
      while (true) {
        List<String> words =
            framing.receive(MAX_WORDS_BACK).orElseThrow(() -> new IOException("it died")).words();
        if (words.getFirst().equals("say")) {
          said.add(words.getLast());
        } else if (words.getFirst().equals("exit")) {
          if (!words.get(1).equals("0")) {
            throw new BermException(String.join("; ", said));
          }
          said.forEach(diagnostics::report);
          return;
        }
      }
    } catch (IOException e) {
      throw new BermException(
          "end the sandbox \"" + name + '"', e, "see what it did with: berm log");
    }
  }
}
