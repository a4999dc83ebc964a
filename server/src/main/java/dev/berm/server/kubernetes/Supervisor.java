package dev.berm.server.kubernetes;

import dev.berm.core.os.Fd;
import dev.berm.os.Diagnostics;
import dev.berm.server.HostedSandbox;
import dev.berm.server.HttpError;
import dev.berm.server.JsonBody;
import dev.berm.server.OwnerLog;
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
  private volatile Optional<HostedSandbox> sandbox = Optional.empty();
  private volatile Optional<SandboxInfo> info = Optional.empty();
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
    Instant unopened = Instant.now().plus(PodTemplate.OPEN_TIMEOUT);
    InetSocketAddress address = new InetSocketAddress(SandboxRoutes.PORT);
    try (HttpListener listener = HttpListener.withMutualTls(address, tls, this, diagnostics)) {
      while (Instant.now().isBefore(info.map(SandboxInfo::end).orElse(unopened))
          && sandbox.map(HostedSandbox::isOpen).orElse(true)
          && !stop.await(200, TimeUnit.MILLISECONDS)) {}
      sandbox.ifPresent(open ->
          open.kill(stop.getCount() == 0 ? "its pod was deleted" : "its timeout has passed"));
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
      SandboxRoutes.serve(
          exchange, sandbox.filter(HostedSandbox::isOpen).orElseThrow(HttpError::gone), port);
      return;
    }
    JsonBody request = exchange.json();
    String action = exchange.line().replace("POST " + SupervisorClient.PATH, "");
    if (action.equals("open")) {
      exchange.reply(200, open(request).toJson());
      return;
    }
    HostedSandbox open = sandbox.orElseThrow(HttpError::gone);
    switch (action) {
      case "renew" -> {
        info = Optional.of(SandboxInfo.of(request));
        open.logNewEnd(info.get().end());
      }
      case "narrow" -> open.narrow(SandboxInfo.of(request).network());
      case "metrics" -> {
        long start = request.number("start", 0, Long.MAX_VALUE).orElseThrow();
        long end = request.number("end", 0, Long.MAX_VALUE).orElseThrow();
        exchange.reply(200, Map.of("samples", open.metrics(info.orElseThrow(), start, end)));
        return;
      }
      case "end" -> open.kill(request.required("cause"));
      case "logs" -> {
        exchange.reply(200, OwnerLog.page(open.run(), request));
        return;
      }
      default -> throw HttpError.unsupported(action);
    }
    exchange.reply(200, Map.of());
  }

  private synchronized SandboxInfo open(JsonBody request) {
    if (info.isEmpty()) {
      SandboxPolicyInputs inputs = SandboxPolicyInputs.of(request.object("terms"));
      SandboxInfo wanted = SandboxInfo.of(request.object("lease"));
      Map<String, String> variables = new HashMap<>(request.table("variables"));
      variables.put("HOME", host.home().toString());
      HostEnvironment given = HostEnvironment.of(variables, host.folder(), host.program());
      JsonBody canary = request.object("canary");
      InetAddress address = InetAddress.ofLiteral(canary.required("address"));
      int port = canary.number("port", 1, 65535).orElseThrow().intValue();
      PodBackend backend = new PodBackend(initListener, new InetSocketAddress(address, port));
      ResolvedPolicy resolved =
          ResolvedPolicy.of(
              given, HostedSandbox.project(given, inputs), inputs.settings(), backend);
      List<String> label =
          List.of("serve", wanted.id(), inputs.template(), request.required("key"));
      HostedSandbox opened =
          HostedSandbox.open(resolved, inputs, label, new Semaphore(MAX_COMMANDS), diagnostics);
      Runnable follow = () -> opened.run().read(print::accept, _ -> {}, () -> true);
      printer = Optional.of(Thread.ofPlatform().daemon().start(follow));
      sandbox = Optional.of(opened);
      info = Optional.of(wanted.endingAfter(inputs.request()));
    }
    return info.get();
  }
}
