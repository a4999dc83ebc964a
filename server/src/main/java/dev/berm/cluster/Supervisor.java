package dev.berm.cluster;

import dev.berm.BermException;
import dev.berm.e2b.Exchange;
import dev.berm.e2b.Listener;
import dev.berm.e2b.SandboxRoutes;
import dev.berm.host.Host;
import dev.berm.hosting.Fields;
import dev.berm.hosting.Fleet;
import dev.berm.hosting.Lease;
import dev.berm.hosting.Logs;
import dev.berm.hosting.Refusal;
import dev.berm.hosting.Room;
import dev.berm.hosting.Terms;
import dev.berm.hosting.Tokens;
import dev.berm.run.Setup;
import dev.berm.sys.Fd;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/**
 * Berm in a sandbox's pod. It holds the gateway, the log and the deadline, and needs no server for
 * any of them.
 */
public final class Supervisor implements Listener.Route {
  private static final int MAX_COMMANDS = 256;
  private static final Duration LAST_ANSWERS = Duration.ofSeconds(2);

  private final Host host;
  private final String secret;
  private final Consumer<String> warn;
  private final Consumer<Object> print;
  private final Fd door = PodBackend.listen();
  private volatile Optional<Room> room = Optional.empty();
  private volatile Optional<Lease> lease = Optional.empty();
  private volatile Optional<Thread> printer = Optional.empty();

  /** It prints each event of the log, for the cluster's collector. */
  public Supervisor(Host host, Consumer<Object> print, Consumer<String> warn) {
    this.host = host;
    this.secret =
        host.variable(PodDesign.SECRET)
            .orElseThrow(() ->
                new BermException(
                    "--pod is for the pods that berm serve --backend kubernetes makes; leave it out"));
    this.print = print;
    this.warn = warn;
  }

  /** Returns once the sandbox has ended, or it is told to stop. */
  public void run(CountDownLatch stop) throws InterruptedException {
    Instant unopened = Instant.now().plus(PodDesign.TO_OPEN);
    try (Listener listener =
        new Listener(
            new InetSocketAddress(SandboxRoutes.PORT), Optional.empty(), this, _ -> {}, warn)) {
      while (Instant.now().isBefore(lease.map(Lease::end).orElse(unopened))
          && room.map(Room::isOpen).orElse(true)
          && !stop.await(200, TimeUnit.MILLISECONDS)) {}
      room.ifPresent(open ->
          open.kill(stop.getCount() == 0 ? "its pod was deleted" : "its timeout has passed"));
      listener.awaitQuiet(LAST_ANSWERS);
    }
    if (printer.isPresent()) {
      printer.get().join();
    }
  }

  /** The sandbox may reach this port too, but has no secret. Its owner is never told this one. */
  @Override
  public void serve(Exchange exchange) throws IOException, InterruptedException {
    if (!Tokens.matches(exchange.header(Fleet.Remote.HEADER), secret)) {
      throw Refusal.gone(); // the address may have been another pod's
    }
    if (exchange.header(SandboxRoutes.PORT_HEADER).isPresent()) {
      int port = SandboxRoutes.port(exchange);
      SandboxRoutes.serve(exchange, room.filter(Room::isOpen).orElseThrow(Refusal::gone), port);
      return;
    }
    Fields request = exchange.json();
    String action = exchange.line().replace("POST " + PodCalls.PATH, "");
    if (action.equals("open")) {
      exchange.reply(200, open(request).toJson());
      return;
    }
    Room open = room.orElseThrow(Refusal::gone);
    switch (action) {
      case "renew" -> {
        lease = Optional.of(Lease.of(request));
        open.noteEnd(lease.get().end());
      }
      case "end" -> open.kill(request.required("cause"));
      case "logs" -> {
        exchange.reply(200, Logs.page(open.run(), request));
        return;
      }
      default -> throw Refusal.unsupported(action);
    }
    exchange.reply(200, Map.of());
  }

  private synchronized Lease open(Fields request) {
    if (lease.isEmpty()) {
      Terms terms = Terms.of(request.object("terms"));
      Lease wanted = Lease.of(request.object("lease"));
      Map<String, String> variables = new HashMap<>(request.table("variables"));
      variables.put("HOME", host.home().toString());
      Host told = Host.of(variables, host.folder(), host.program());
      Fields canary = request.object("canary");
      PodBackend backend =
          new PodBackend(
              door,
              new InetSocketAddress(
                  InetAddress.ofLiteral(canary.required("address")),
                  canary.number("port", 1, 65535).orElseThrow().intValue()));
      Setup setup = Setup.of(told, Room.project(told, terms), terms.layers(), backend);
      Room opened =
          Room.open(
              setup,
              terms,
              List.of("serve", wanted.id(), terms.template(), request.required("key")),
              new Semaphore(MAX_COMMANDS),
              warn);
      printer =
          Optional.of(
              Thread.ofPlatform()
                  .daemon()
                  .start(() -> opened.run().read(print::accept, _ -> {}, () -> true)));
      room = Optional.of(opened);
      lease = Optional.of(wanted.endingAfter(terms.request()));
    }
    return lease.get();
  }
}
