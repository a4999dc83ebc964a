package dev.berm.core.gateway;

import static java.util.Objects.requireNonNull;

import dev.berm.BermException;
import dev.berm.config.SavedApprovals;
import dev.berm.core.os.Fd;
import dev.berm.core.os.Poll;
import dev.berm.core.os.Sockets;
import dev.berm.core.os.Splice;
import dev.berm.core.rules.Endpoint;
import dev.berm.core.rules.HostName;
import dev.berm.core.rules.NetworkRules;
import dev.berm.core.rules.RuleDecision;
import dev.berm.core.rules.RuleSource;
import dev.berm.network.LiveRuleEditor;
import dev.berm.network.LoopbackListener;
import dev.berm.network.NetworkAudit;
import dev.berm.network.RefusedPortMonitor;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;

/**
 * The sandbox's only way out. Threads take turns to watch the entrances, and each connection has
 * one.
 */
public final class Gateway implements AutoCloseable {
  /** Below 1024, where nothing inside can listen anyway. */
  static final int PORT = 1019;

  private static final int MAX_CONNECTIONS = 2048;
  private static final int LAST_ROUNDS = 500;

  private final Listeners listeners;
  private final NetworkRules rules;
  private final NetworkAudit audit;
  private final OutboundRelay outbound;
  private final FakeIpPool pool = new FakeIpPool();
  private final DnsServer dns;
  private final RefusedPortMonitor monitor;
  private final Semaphore room = new Semaphore(MAX_CONNECTIONS);
  private final Set<Connection> links = ConcurrentHashMap.newKeySet();
  private final Consumer<Connection> leave = this::leave;
  private final ExecutorService threads =
      Executors.newCachedThreadPool(Thread.ofPlatform().daemon().stackSize(512 << 10).factory());
  private final Fd.Pair stop;
  private final CompletableFuture<Boolean> stopped = new CompletableFuture<>();
  private final List<Listeners.Entrance> all;
  private final List<Fd> sockets = new ArrayList<>();

  // Only the thread whose turn it is to watch uses these.
  private int lastRounds = LAST_ROUNDS;
  private int turn;

  public Gateway(
      Listeners listeners, NetworkRules rules, NetworkAudit audit, OutboundRelay outbound)
      throws IOException {
    this.listeners = listeners;
    this.rules = rules;
    this.audit = audit;
    this.outbound = outbound;
    this.dns = new DnsServer(outbound.rules(), pool, audit);
    this.monitor = new RefusedPortMonitor(rules, audit);
    listeners.reception().ifPresent(listener -> listener.follow(outbound.rules()::current));
    this.stop = Fd.pipe();
    this.all = listeners.all();
    all.forEach(entrance -> sockets.add(entrance.socket()));
    sockets.add(stop.first());
    threads.execute(this::watch);
  }

  /** With all that the user has allowed and denied since the start. */
  public NetworkRules currentRules() {
    return outbound.rules().current();
  }

  public LiveRuleEditor steering(SavedApprovals kept) {
    return new LiveRuleEditor(outbound, links, audit, kept);
  }

  /**
   * Connects to a port of the sandbox's localhost for someone whom a rule lets in, and logs that.
   */
  public Fd visit(int port, RuleSource rule) throws IOException {
    audit.visit(new Endpoint(HostName.LOCALHOST, port), RuleDecision.allow(rule));
    return listeners.inbound().connect(port);
  }

  /** Watches until a connection comes. Waking another thread for that would delay it. */
  private void watch() {
    // Once told to stop, it goes on while anything is waiting, so that the log misses nothing.
    while (lastRounds > 0) {
      try {
        int[] ready = Poll.readable(sockets, Poll.FOREVER);
        boolean stopping = ready[all.size()] != 0;
        int tried = 0;
        do {
          turn = (turn + 1) % all.size();
        } while (ready[turn] == 0 && ++tried < all.size());
        lastRounds = !stopping ? lastRounds : ready[turn] == 0 ? 0 : lastRounds - 1;
        if (ready[turn] != 0 && serve(all.get(turn))) {
          return;
        }
      } catch (IOException e) {
        LockSupport.parkNanos(10_000_000); // out of descriptors, until a connection ends
      } catch (BermException logFailure) {
        lastRounds = 0; // the log has stopped the run, and reports why
      }
    }
    stopped.complete(true);
  }

  /** Returns whether this thread has carried a connection, and so left the watch to another. */
  private boolean serve(Listeners.Entrance entrance) throws IOException {
    switch (entrance.purpose()) {
      case DNS -> dns.serve(entrance.socket());
      case CLOSED_PORTS -> monitor.serve(entrance.socket());
      default -> {
        Optional<Fd> client = Sockets.accept(entrance.socket());
        return client.isPresent() && admit(entrance, client.get());
      }
    }
    return false;
  }

  private boolean admit(Listeners.Entrance entrance, Fd client) {
    if (room.tryAcquire()) {
      threads.execute(this::watch);
      Connection admitted = new Connection(client, leave);
      links.add(admitted);
      admitted.run(connection -> carry(entrance, connection));
      return true;
    }
    new Connection(client, _ -> {})
        .run(_ -> {
          RuleDecision full =
              RuleDecision.deny(
                  RuleSource.sealed(
                      "at most " + MAX_CONNECTIONS + " connections may be open at once"));
          audit.refusedConnection(destination(entrance, client), full);
          throw new DeniedException(full);
        });
    return false;
  }

  private void leave(Connection connection) {
    links.remove(connection);
    room.release();
  }

  private void carry(Listeners.Entrance entrance, Connection connection) throws IOException {
    Endpoint to = destination(entrance, connection.client());
    switch (entrance.purpose()) {
      case PROXY -> outbound.carryProxied(connection, listeners.password());
      case KEY_AGENT -> listeners.agentAt(entrance).serve(connection, audit);
      case PUBLISHED -> {
        audit.visit(to, RuleDecision.allow(requireNonNull(rules.published().get(to.port()))));
        connection.attach(listeners.inbound().connect(to.port()));
        Splice.between(connection.client(), connection.server(), new byte[0], Splice.OPEN);
      }
      case INTRODUCED -> {
        boolean local = to.host().isLocal();
        if (local && to.port() == LoopbackListener.DNS_PORT) {
          dns.serveStream(connection.client());
        } else if (local && to.port() == LoopbackListener.PROXY_PORT) {
          outbound.carryProxied(connection, listeners.password());
        } else {
          outbound.carry(connection, to);
        }
      }
      default -> outbound.carry(connection, to);
    }
  }

  private Endpoint destination(Listeners.Entrance entrance, Fd client) throws IOException {
    if (entrance.purpose() == Listeners.Purpose.INTRODUCED) {
      InetSocketAddress meant = listeners.reception().orElseThrow().claim(client);
      if (meant.isUnresolved()) {
        return new Endpoint(HostName.parse(meant.getHostString()), meant.getPort());
      }
      return new Endpoint(
          meant.getAddress().isLoopbackAddress()
              ? HostName.LOCALHOST
              : pool.hostAt(meant.getAddress()),
          meant.getPort());
    }
    if (entrance.purpose() != Listeners.Purpose.REDIRECTED) {
      return new Endpoint(HostName.LOCALHOST, entrance.port());
    }
    InetSocketAddress original = Sockets.originalDestination(client, entrance.family().number);
    return new Endpoint(pool.hostAt(original.getAddress()), original.getPort());
  }

  /** Call this once the sandbox has ended. Data that it sent last gets a moment to leave. */
  @Override
  public void close() {
    stop.second().close();
    stopped.join();
    outbound.questions().close();
    outbound.finishLogins();
    boolean empty = awaitLinks(200);
    audit.meter().finish();
    stop.close();
    listeners.close();
    // Berm may be a library, whose process lives on.
    threads.execute(() -> {
      if (!empty && !awaitLinks(5000)) {
        links.forEach(Connection::cut);
      }
      outbound.release();
    });
    threads.shutdown();
  }

  private boolean awaitLinks(long millis) {
    try {
      return room.tryAcquire(MAX_CONNECTIONS, millis, TimeUnit.MILLISECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      return false;
    }
  }
}
