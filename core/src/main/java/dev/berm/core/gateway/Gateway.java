package dev.berm.core.gateway;

import dev.berm.BermException;
import dev.berm.core.os.Fd;
import dev.berm.core.os.Poll;
import dev.berm.core.os.Sockets;
import dev.berm.core.rules.Endpoint;
import dev.berm.core.rules.NetworkRules;
import dev.berm.core.rules.RuleDecision;
import dev.berm.core.rules.RuleSource;
import dev.berm.core.rules.RuntimeRule;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Function;

/**
 * The sandbox's only way out. One thread polls the listeners. When it accepts a connection, it
 * serves that itself and another thread takes over the polling, which saves the client a wake-up.
 */
public final class Gateway {
  private static final int MAX_CONNECTIONS = 2048;

  private final GatewayLog log;
  private final DnsServer dns;
  private final OutboundRelay outbound;
  private final Semaphore slots = new Semaphore(MAX_CONNECTIONS);
  private final Map<Connection, Listener> connections = new ConcurrentHashMap<>();
  private final ExecutorService threads =
      Executors.newCachedThreadPool(Thread.ofPlatform().daemon().stackSize(512 << 10).factory());
  private final Queue<Runnable> changes = new ConcurrentLinkedQueue<>();

  /** Gets a byte for each of the changes, and is closed to stop the polling. */
  private final Fd.Pair wakeUp;

  private final CompletableFuture<Boolean> stopped = new CompletableFuture<>();

  // Only the polling thread uses these.
  private final List<Listener> listeners;
  private int roundsAfterStop = 500;
  private int turn;

  /** Starts at once. The listeners stay the caller's to close. */
  public Gateway(
      List<Listener> listeners,
      LiveRules rules,
      GatewayLog log,
      Approver approver,
      Upstream upstream,
      Inspector inspector)
      throws IOException {
    this.listeners = new ArrayList<>(listeners);
    this.log = log;
    this.dns = new DnsServer(rules, log);
    this.outbound = new OutboundRelay(new Dialer(rules, approver, log, upstream), log, inspector);
    this.wakeUp = Fd.pipe();
    threads.execute(this::poll);
  }

  public GatewayLog log() {
    return log;
  }

  public DnsServer dns() {
    return dns;
  }

  public OutboundRelay outbound() {
    return outbound;
  }

  /** The handler of a listener whose clients believe that they reach the server itself. */
  public void relay(Connection connection, Endpoint to) throws IOException {
    outbound.dialAndRelay(connection, to);
  }

  private void poll() {
    // After stopAccepting(), what is already queued is still served, so that the log has it.
    while (roundsAfterStop > 0) {
      try {
        List<Fd> polled = new ArrayList<>();
        for (Listener listener : listeners) {
          polled.add(listener.socket());
        }
        polled.add(wakeUp.first());
        int[] ready = Poll.readable(polled, Poll.FOREVER);
        if (ready[listeners.size()] != 0 && wakeUp.first().read(new byte[1], 0, 1) == 1) {
          changes.remove().run();
          continue;
        } else if (listeners.isEmpty()) {
          break; // only the stop can have woken this thread
        }
        int tried = 0;
        do {
          turn = (turn + 1) % listeners.size();
        } while (ready[turn] == 0 && ++tried < listeners.size());
        if (ready[listeners.size()] != 0) {
          roundsAfterStop = ready[turn] == 0 ? 0 : roundsAfterStop - 1;
        }
        if (ready[turn] != 0 && serve(listeners.get(turn))) {
          return;
        }
      } catch (IOException e) {
        LockSupport.parkNanos(10_000_000); // EMFILE, until a connection ends
      } catch (BermException logFailure) {
        roundsAfterStop = 0; // the log has stopped the run, and reports why
      }
    }
    stopped.complete(true);
  }

  /** Returns whether another thread has taken over the polling. */
  private boolean serve(Listener ready) throws IOException {
    if (!(ready instanceof Listener.Stream listener)) {
      ((Listener.Datagram) ready).reader().read(this);
      return false;
    }
    Optional<Fd> accepted = Sockets.accept(listener.socket());
    if (accepted.isEmpty()) {
      return false;
    }
    Fd client = accepted.get();
    if (!slots.tryAcquire()) {
      refuseOverLimit(listener, client);
      return false;
    }
    Connection connection = new Connection(client, this::forget);
    connections.put(connection, listener);
    threads.execute(this::poll);
    connection.serve(this, listener);
    return true;
  }

  private void refuseOverLimit(Listener.Stream listener, Fd client) {
    RuleSource limit =
        RuleSource.mandatory("at most " + MAX_CONNECTIONS + " connections may be open at once");
    try {
      log.connection("connect", listener.destination().of(this, client), RuleDecision.deny(limit));
    } catch (IOException | BermException _) {
      // The connection is refused whether or not that could be logged.
    } finally {
      Sockets.abort(client);
    }
  }

  private void forget(Connection connection) {
    connections.remove(connection);
    slots.release();
  }

  /**
   * Resets the open connections that a denial matches, and returns how many. Add the denial to the
   * rules first: a connection that is still being dialled then refuses itself.
   */
  public int reset(RuntimeRule denial) {
    return reset(
        route -> route.endpoints().filter(denial::matches).findAny().map(_ -> denial.rule()));
  }

  /** The same for the connections that the present rules no longer allow. */
  public int resetRevoked(NetworkRules now) {
    return reset(route -> route.revocation(now));
  }

  private int reset(Function<Route, Optional<RuleSource>> denials) {
    int count = 0;
    for (Connection connection : connections.keySet()) {
      Optional<Route> route = connection.route();
      Optional<RuleSource> denial = route.flatMap(denials);
      if (denial.isPresent()) {
        log.connection("close", route.orElseThrow().to(), RuleDecision.deny(denial.get()));
        connection.reset();
        count++;
      }
    }
    return count;
  }

  public void add(Listener listener) throws IOException {
    betweenPolls(() -> listeners.add(listener));
  }

  /**
   * Stops polling a listener, resets the connections that it has accepted, and returns how many.
   */
  public int remove(Listener listener) throws IOException {
    betweenPolls(() -> listeners.remove(listener));
    int count = 0;
    for (Map.Entry<Connection, Listener> open : connections.entrySet()) {
      if (open.getValue().equals(listener) && open.getKey().reset()) {
        count++;
      }
    }
    return count;
  }

  /** A socket stays bound while poll(2) waits for it, even if its descriptor is closed. */
  private void betweenPolls(Runnable change) throws IOException {
    CompletableFuture<Void> done = CompletableFuture.runAsync(change, changes::add);
    wakeUp.second().write(new byte[1]);
    CompletableFuture.anyOf(done, stopped).join();
  }

  /** The first step once the sandbox has ended. */
  public void stopAccepting() {
    wakeUp.second().close();
    stopped.join();
    wakeUp.close();
  }

  /**
   * Gives the sandbox's last bytes 200 ms to leave. Since Berm may be a library whose process lives
   * on, what is still open 5 s later is reset in the background, and {@code afterwards} runs.
   */
  public void drain(Runnable afterwards) {
    boolean idle = awaitIdle(200);
    threads.execute(() -> {
      if (!idle && !awaitIdle(5000)) {
        connections.keySet().forEach(Connection::reset);
      }
      afterwards.run();
    });
    threads.shutdown();
  }

  private boolean awaitIdle(long millis) {
    try {
      return slots.tryAcquire(MAX_CONNECTIONS, millis, TimeUnit.MILLISECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      return false;
    }
  }
}
