package dev.berm.server.kubernetes;

import dev.berm.core.os.Fd;
import dev.berm.os.Diagnostics;
import dev.berm.server.HostedSandbox;
import dev.berm.server.HttpError;
import dev.berm.server.JsonBody;
import dev.berm.server.OwnerLog;
import dev.berm.server.Quota;
import dev.berm.server.SandboxInfo;
import dev.berm.server.SandboxPolicyInputs;
import dev.berm.server.e2b.Exchange;
import dev.berm.server.e2b.HttpListener;
import dev.berm.server.e2b.SandboxRoutes;
import dev.berm.session.ResolvedPolicy;
import dev.berm.state.HostEnvironment;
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
import javax.net.ssl.SSLContext;

/**
 * Berm inside a sandbox's pod. It runs the gateway, writes the log and enforces the deadline, even
 * while no server is up.
 */
public final class Supervisor implements HttpListener.Route {
  private static final int MAX_COMMANDS = 256;
  private static final Duration LAST_ANSWERS = Duration.ofSeconds(2);

  private final HostEnvironment host;
  private final SSLContext tls;
  private final Diagnostics diagnostics;
  private final Consumer<Object> print;
  private final Fd initListener = PodBackend.listen();
  private volatile Optional<SupervisedSandbox> supervised = Optional.empty();
  private volatile Optional<Thread> printer = Optional.empty();

  /** It prints each event of the log, for the cluster's collector. */
  public Supervisor(HostEnvironment host, Consumer<Object> print, Diagnostics diagnostics) {
    this.host = host;
    this.tls = PodSecrets.supervisorContext(host);
    this.print = print;
    this.diagnostics = diagnostics;
  }

  /** Returns once the sandbox has ended, or it is told to stop. */
  public void run(CountDownLatch stop) throws InterruptedException {
    Instant unopened =
        Instant.now().plusSeconds(host.variable(PodTemplate.WAIT).map(Long::parseLong).orElse(0L));
    InetSocketAddress address = new InetSocketAddress(SandboxRoutes.PORT);
    try (HttpListener listener = HttpListener.withMutualTls(address, tls, this, diagnostics)) {
      Optional<String> cause = Optional.empty();
      while (cause.isEmpty()
          && supervised
              .map(open -> open.sandbox().isOpen())
              .orElse(Instant.now().isBefore(unopened))
          && !stop.await(200, TimeUnit.MILLISECONDS)) {
        cause = supervised.flatMap(SupervisedSandbox::checkClock);
      }
      if (supervised.isPresent()) {
        supervised.get().sandbox().kill(cause.orElse("its pod was deleted"));
      }
      listener.awaitQuiet(LAST_ANSWERS);
    }
    if (printer.isPresent()) {
      printer.get().join();
    }
  }

  /**
   * The sandbox can reach this port too, but only the servers have the key that the listener
   * accepts.
   */
  @Override
  public void serve(Exchange exchange) throws IOException, InterruptedException {
    if (exchange.header(SandboxRoutes.PORT_HEADER).isPresent()) {
      int port = SandboxRoutes.port(exchange);
      SandboxRoutes.serve(exchange, supervised.orElseThrow(HttpError::gone).awaitRunning(), port);
      return;
    }
    JsonBody request = exchange.json();
    String action = exchange.line().replace("POST " + SupervisorClient.PATH, "");
    Map<?, ?> answer = Map.of();
    switch (action) {
      case "prepare" ->
          HomeVolume.requireAtMost(request.number("disk", 0, Long.MAX_VALUE).orElse(0L));
      case "open" -> open(request);
      default -> answer = serve(supervised.orElseThrow(HttpError::gone), action, request);
    }
    exchange.reply(200, answer);
  }

  private static Map<?, ?> serve(SupervisedSandbox supervised, String action, JsonBody request)
      throws InterruptedException {
    HostedSandbox open = supervised.sandbox();
    switch (action) {
      case "renew" -> supervised.renew(Lease.of(request));
      case "hold" -> supervised.hold(request.required("token"));
      case "extend" -> supervised.continueHold(request.required("token"), true);
      case "release" -> supervised.continueHold(request.required("token"), false);
      case "log" -> log(open, request);
      case "narrow" -> open.narrow(SandboxInfo.of(request).network());
      case "metrics" -> {
        long start = request.number("start", 0, Long.MAX_VALUE).orElseThrow();
        long end = request.number("end", 0, Long.MAX_VALUE).orElseThrow();
        return Map.of("samples", open.metrics(supervised.lease().info(), start, end));
      }
      case "end" -> open.kill(request.required("cause"));
      case "logs" -> {
        return OwnerLog.page(open.run(), request);
      }
      default -> throw HttpError.unsupported(action);
    }
    return Map.of();
  }

  private static void log(HostedSandbox sandbox, JsonBody change) {
    sandbox.logChange(change.required("action"), "snapshot", change.text("snapshot").orElse(null));
  }

  /** Several servers may ask at once, for one resume. */
  private synchronized void open(JsonBody request) {
    Lease wanted = Lease.of(request.object("lease"));
    if (supervised.isPresent()) {
      Lease first = supervised.get().lease();
      if (!first.info().id().equals(wanted.info().id())
          || !first.start().policy().equals(wanted.start().policy())) {
        throw new HttpError(409, "the sandbox's template has just changed; try again");
      }
      return;
    }
    SandboxPolicyInputs inputs = SandboxPolicyInputs.of(request.object("terms"));
    if (request.bool("volume").orElse(false)) {
      HomeVolume.requireAtMost(inputs.quota().amount(Quota.DISK));
      if (request.has("restored")) {
        HomeVolume.requireFilesOf(wanted.info().owner());
      } else {
        HomeVolume.adopt(wanted.info().owner());
      }
    }
    Map<String, String> variables = new HashMap<>(request.table("variables"));
    variables.put("HOME", host.home().toString());
    HostEnvironment given = HostEnvironment.of(variables, host.folder(), host.program());
    JsonBody canary = request.object("canary");
    InetAddress address = InetAddress.ofLiteral(canary.required("address"));
    int port = canary.number("port", 1, 65535).orElseThrow().intValue();
    PodBackend backend = new PodBackend(initListener, new InetSocketAddress(address, port));
    ResolvedPolicy resolved =
        ResolvedPolicy.of(given, HostedSandbox.project(given, inputs), inputs.settings(), backend);
    List<String> label =
        List.of("serve", wanted.info().id(), inputs.template(), request.required("key"));
    HostedSandbox opened =
        HostedSandbox.open(resolved, inputs, label, new Semaphore(MAX_COMMANDS), diagnostics);
    Runnable follow = () -> opened.run().read(print::accept, _ -> {}, () -> true);
    printer = Optional.of(Thread.ofPlatform().daemon().start(follow));
    if (request.has("restored")) {
      log(opened, request.object("restored"));
    }
    Lease lease = wanted.with(wanted.info().endingAfter(inputs.request()));
    supervised = Optional.of(new SupervisedSandbox(opened, lease));
  }
}
