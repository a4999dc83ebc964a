package dev.berm.network;

import static java.util.Objects.requireNonNull;

import dev.berm.BermException;
import dev.berm.address.Endpoint;
import dev.berm.address.HostName;
import dev.berm.policy.Decision;
import dev.berm.policy.NetworkRules;
import dev.berm.settings.Rule;
import dev.berm.sys.Fd;
import dev.berm.sys.Poll;
import dev.berm.sys.Sockets;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/**
 * The sandbox's only way out. One thread watches the entrances, and each connection gets its own.
 */
public final class Gateway implements AutoCloseable {
  /** Below 1024, where nothing inside can listen anyway. */
  static final int PORT = 1019;

  private static final int MAX_CONNECTIONS = 2048;
  private static final int LAST_ROUNDS = 100;

  private final Entrances entrances;
  private final NetworkRules rules;
  private final Traffic traffic;
  private final Outbound outbound;
  private final StandIns standIns = new StandIns();
  private final DnsServer dns;
  private final ClosedPorts closedPorts;
  private final Semaphore room = new Semaphore(MAX_CONNECTIONS);
  private final ExecutorService threads =
      Executors.newCachedThreadPool(Thread.ofPlatform().daemon().stackSize(512 << 10).factory());
  private final Fd.Pair stop;
  private final Thread watcher;

  public Gateway(Entrances entrances, NetworkRules rules, Traffic traffic, Outbound outbound)
      throws IOException {
    this.entrances = entrances;
    this.rules = rules;
    this.traffic = traffic;
    this.outbound = outbound;
    this.dns = new DnsServer(rules, standIns, traffic);
    this.closedPorts = new ClosedPorts(rules, traffic);
    this.stop = Fd.pipe();
    this.watcher = Thread.ofPlatform().daemon().name("gateway").start(this::watch);
  }

  private void watch() {
    List<Entrances.Entrance> all = entrances.all();
    List<Fd> sockets = new ArrayList<>(all.stream().map(Entrances.Entrance::socket).toList());
    sockets.add(stop.first());
    // Once told to stop, it goes on while anything is waiting, so that the log misses nothing.
    for (int rounds = LAST_ROUNDS; rounds > 0; ) {
      try {
        int[] ready = Poll.readable(sockets, Poll.FOREVER);
        boolean stopping = ready[all.size()] != 0;
        rounds -= stopping ? 1 : 0;
        boolean idle = true;
        for (int i = 0; i < all.size(); i++) {
          if (ready[i] != 0) {
            idle = false;
            serve(all.get(i));
          }
        }
        rounds = stopping && idle ? 0 : rounds;
      } catch (IOException e) {
        LockSupport.parkNanos(10_000_000); // out of descriptors, until a connection ends
      } catch (BermException logFailure) {
        return; // the log has stopped the run, and reports why
      }
    }
  }

  private void serve(Entrances.Entrance entrance) throws IOException {
    switch (entrance.purpose()) {
      case DNS -> dns.serve(entrance.socket());
      case CLOSED_PORTS -> closedPorts.serve(entrance.socket());
      default -> Sockets.accept(entrance.socket()).ifPresent(client -> admit(entrance, client));
    }
  }

  private void admit(Entrances.Entrance entrance, Fd client) {
    if (room.tryAcquire()) {
      threads.execute(() -> new Link(client, room::release).run(link -> carry(entrance, link)));
    } else {
      new Link(client, () -> {})
          .run(link -> {
            Decision full =
                Decision.deny(
                    Rule.sealed("at most " + MAX_CONNECTIONS + " connections may be open at once"));
            traffic.refusedConnection(destination(entrance, client), full);
            throw new Refused(full);
          });
    }
  }

  private void carry(Entrances.Entrance entrance, Link link) throws IOException {
    Endpoint to = destination(entrance, link.client());
    switch (entrance.purpose()) {
      case PROXY -> outbound.carryProxied(link);
      case SSH_AGENT -> entrances.sshAgent().orElseThrow().serve(link, traffic);
      case PUBLISHED -> {
        traffic.visit(to, Decision.allow(requireNonNull(rules.published().get(to.port()))));
        PublishedPorts.serve(link, to.port(), entrances.sockets());
      }
      default -> outbound.carry(link, to);
    }
  }

  private Endpoint destination(Entrances.Entrance entrance, Fd client) throws IOException {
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
    try {
      watcher.join();
      if (room.tryAcquire(MAX_CONNECTIONS, 200, TimeUnit.MILLISECONDS)) {
        threads.shutdown();
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
    stop.close();
    entrances.all().forEach(entrance -> entrance.socket().close());
  }
}
