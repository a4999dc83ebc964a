package dev.berm.network;

import static java.util.Objects.requireNonNull;

import dev.berm.BermException;
import dev.berm.address.Endpoint;
import dev.berm.address.HostName;
import dev.berm.policy.Decision;
import dev.berm.policy.NetworkRules;
import dev.berm.settings.KeptAnswers;
import dev.berm.settings.Rule;
import dev.berm.sys.Fd;
import dev.berm.sys.Poll;
import dev.berm.sys.Sockets;
import dev.berm.sys.Splice;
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

  private final Entrances entrances;
  private final NetworkRules rules;
  private final Traffic traffic;
  private final Outbound outbound;
  private final StandIns standIns = new StandIns();
  private final DnsServer dns;
  private final ClosedPorts closedPorts;
  private final Semaphore room = new Semaphore(MAX_CONNECTIONS);
  private final Set<Link> links = ConcurrentHashMap.newKeySet();
  private final Consumer<Link> leave = this::leave;
  private final ExecutorService threads =
      Executors.newCachedThreadPool(Thread.ofPlatform().daemon().stackSize(512 << 10).factory());
  private final Fd.Pair stop;
  private final CompletableFuture<Boolean> stopped = new CompletableFuture<>();
  private final List<Entrances.Entrance> all;
  private final List<Fd> sockets = new ArrayList<>();

  // Only the thread whose turn it is to watch uses these.
  private int lastRounds = LAST_ROUNDS;
  private int turn;

  public Gateway(Entrances entrances, NetworkRules rules, Traffic traffic, Outbound outbound)
      throws IOException {
    this.entrances = entrances;
    this.rules = rules;
    this.traffic = traffic;
    this.outbound = outbound;
    this.dns = new DnsServer(outbound.rules(), standIns, traffic);
    this.closedPorts = new ClosedPorts(rules, traffic);
    entrances.reception().ifPresent(reception -> reception.follow(outbound.rules()::current));
    this.stop = Fd.pipe();
    this.all = entrances.all();
    all.forEach(entrance -> sockets.add(entrance.socket()));
    sockets.add(stop.first());
    threads.execute(this::watch);
  }

  /** With all that the user has allowed and denied since the start. */
  public NetworkRules currentRules() {
    return outbound.rules().current();
  }

  public Steering steering(KeptAnswers kept) {
    return new Steering(outbound, links, traffic, kept);
  }

  /**
   * Connects to a port of the sandbox's localhost for someone whom a rule lets in, and logs that.
   */
  public Fd visit(int port, Rule rule) throws IOException {
    traffic.visit(new Endpoint(HostName.LOCALHOST, port), Decision.allow(rule));
    return entrances.inbound().connect(port);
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
  private boolean serve(Entrances.Entrance entrance) throws IOException {
    switch (entrance.purpose()) {
      case DNS -> dns.serve(entrance.socket());
      case CLOSED_PORTS -> closedPorts.serve(entrance.socket());
      default -> {
        Optional<Fd> client = Sockets.accept(entrance.socket());
        return client.isPresent() && admit(entrance, client.get());
      }
    }
    return false;
  }

  private boolean admit(Entrances.Entrance entrance, Fd client) {
    if (room.tryAcquire()) {
      threads.execute(this::watch);
      Link admitted = new Link(client, leave);
      links.add(admitted);
      admitted.run(link -> carry(entrance, link));
      return true;
    }
    new Link(client, _ -> {})
        .run(_ -> {
          Decision full =
              Decision.deny(
                  Rule.sealed("at most " + MAX_CONNECTIONS + " connections may be open at once"));
          traffic.refusedConnection(destination(entrance, client), full);
          throw new Refused(full);
        });
    return false;
  }

  private void leave(Link link) {
    links.remove(link);
    room.release();
  }

  private void carry(Entrances.Entrance entrance, Link link) throws IOException {
    Endpoint to = destination(entrance, link.client());
    switch (entrance.purpose()) {
      case PROXY -> outbound.carryProxied(link, entrances.password());
      case KEY_AGENT -> entrances.agentAt(entrance).serve(link, traffic);
      case PUBLISHED -> {
        traffic.visit(to, Decision.allow(requireNonNull(rules.published().get(to.port()))));
        link.attach(entrances.inbound().connect(to.port()));
        Splice.between(link.client(), link.server(), new byte[0], Splice.OPEN);
      }
      case INTRODUCED -> {
        boolean local = to.host().isLocal();
        if (local && to.port() == Reception.DNS_PORT) {
          dns.serveStream(link.client());
        } else if (local && to.port() == Reception.PROXY_PORT) {
          outbound.carryProxied(link, entrances.password());
        } else {
          outbound.carry(link, to);
        }
      }
      default -> outbound.carry(link, to);
    }
  }

  private Endpoint destination(Entrances.Entrance entrance, Fd client) throws IOException {
    if (entrance.purpose() == Entrances.Purpose.INTRODUCED) {
      InetSocketAddress meant = entrances.reception().orElseThrow().claim(client);
      if (meant.isUnresolved()) {
        return new Endpoint(HostName.parse(meant.getHostString()), meant.getPort());
      }
      return new Endpoint(
          meant.getAddress().isLoopbackAddress()
              ? HostName.LOCALHOST
              : standIns.hostAt(meant.getAddress()),
          meant.getPort());
    }
    if (entrance.purpose() != Entrances.Purpose.REDIRECTED) {
      return new Endpoint(HostName.LOCALHOST, entrance.port());
    }
    InetSocketAddress original = Sockets.originalDestination(client, entrance.family().number);
    return new Endpoint(standIns.hostAt(original.getAddress()), original.getPort());
  }

  /** Call this once the sandbox has ended. Data that it sent last gets a moment to leave. */
  @Override
  public void close() {
    stop.second().close();
    stopped.join();
    outbound.questions().close();
    outbound.finishLogins();
    boolean empty = awaitLinks(200);
    traffic.meter().finish();
    stop.close();
    entrances.close();
    // Berm may be a library, whose process lives on.
    threads.execute(() -> {
      if (!empty && !awaitLinks(5000)) {
        links.forEach(Link::cut);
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
