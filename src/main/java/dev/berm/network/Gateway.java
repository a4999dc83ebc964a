package dev.berm.network;

import dev.berm.BermException;
import dev.berm.address.Endpoint;
import dev.berm.address.HostName;
import dev.berm.policy.Decision;
import dev.berm.policy.NetworkRules;
import dev.berm.settings.Rule;
import dev.berm.sys.Fd;
import dev.berm.sys.Poll;
import dev.berm.sys.Sockets;
import dev.berm.sys.Splice;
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

  private final List<Entrances.Entrance> entrances;
  private final StandIns standIns = new StandIns();
  private final DnsServer dns;
  private final ClosedPorts closedPorts;
  private final Dialer dialer;
  private final Semaphore room = new Semaphore(MAX_CONNECTIONS);
  private final ExecutorService threads =
      Executors.newCachedThreadPool(Thread.ofPlatform().daemon().stackSize(256 << 10).factory());
  private final Fd.Pair stop;
  private final Thread watcher;

  public Gateway(Entrances entrances, NetworkRules rules, Traffic traffic) throws IOException {
    this.entrances = entrances.all();
    this.dns = new DnsServer(rules, standIns, traffic);
    this.closedPorts = new ClosedPorts(rules, traffic);
    this.dialer = new Dialer(rules, traffic);
    this.stop = Fd.pipe();
    this.watcher = Thread.ofPlatform().daemon().name("gateway").start(this::watch);
  }

  private void watch() {
    List<Fd> sockets = new ArrayList<>(entrances.stream().map(Entrances.Entrance::socket).toList());
    sockets.add(stop.first());
    // Once told to stop, it goes on while anything is waiting, so that the log misses nothing.
    for (int rounds = LAST_ROUNDS; rounds > 0; ) {
      try {
        int[] ready = Poll.readable(sockets, Poll.FOREVER);
        boolean stopping = ready[entrances.size()] != 0;
        rounds -= stopping ? 1 : 0;
        boolean idle = true;
        for (int i = 0; i < entrances.size(); i++) {
          if (ready[i] != 0) {
            idle = false;
            serve(entrances.get(i));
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
      case REDIRECTED, PROXY, HOST_PORT ->
          Sockets.accept(entrance.socket()).ifPresent(client -> admit(entrance, client));
    }
  }

  private void admit(Entrances.Entrance entrance, Fd client) {
    try {
      Endpoint to = destination(entrance, client);
      if (!room.tryAcquire()) {
        throw dialer.refuse(
            to,
            Decision.deny(
                Rule.sealed("at most " + MAX_CONNECTIONS + " connections are open at once")));
      }
      threads.execute(() -> relay(entrance, client, to));
    } catch (IOException e) {
      Sockets.abort(client);
    }
  }

  private Endpoint destination(Entrances.Entrance entrance, Fd client) throws IOException {
    if (entrance.purpose() != Entrances.Purpose.REDIRECTED) {
      return new Endpoint(HostName.parse("localhost"), entrance.port());
    }
    InetSocketAddress original = Sockets.originalDestination(client, entrance.family().number);
    return new Endpoint(standIns.hostAt(original.getAddress()), original.getPort());
  }

  private void relay(Entrances.Entrance entrance, Fd client, Endpoint to) {
    Fd server = null;
    try {
      server =
          entrance.purpose() == Entrances.Purpose.PROXY
              ? ProxyRequest.read(client).open(client, dialer)
              : dialer.dial(to);
      Splice.between(client, server);
      client.close();
      server.close();
    } catch (IOException | BermException e) {
      // A reset, so that neither side takes a refusal or a broken stream for a clean end.
      Sockets.abort(client);
      if (server != null) {
        Sockets.abort(server);
      }
    } finally {
      room.release();
    }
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
    entrances.forEach(entrance -> entrance.socket().close());
  }
}
