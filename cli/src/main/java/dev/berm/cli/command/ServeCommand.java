package dev.berm.cli.command;

import dev.berm.BermException;
import dev.berm.config.PolicyKey;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Quantity;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.core.rules.Endpoint;
import dev.berm.core.rules.HostName;
import dev.berm.os.Diagnostics;
import dev.berm.server.ApiKeyStore;
import dev.berm.server.JsonBody;
import dev.berm.server.LocalRegistry;
import dev.berm.server.Quota;
import dev.berm.server.SandboxRegistry;
import dev.berm.server.Templates;
import dev.berm.server.e2b.AuthRouter;
import dev.berm.server.e2b.HttpListener;
import dev.berm.server.e2b.Metrics;
import dev.berm.server.e2b.ServerTls;
import dev.berm.server.kubernetes.Cluster;
import dev.berm.server.kubernetes.Supervisor;
import dev.berm.state.HostEnvironment;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import javax.net.ssl.SSLContext;

/** {@code berm serve}. */
final class ServeCommand implements Subcommand {
  static final String PLAIN_HTTP = "--plain-http";
  static final String POD = "--pod";

  private static final String LISTEN = "--listen";
  private static final String CERTIFICATE = "--tls-cert";
  private static final String KEY = "--tls-key";
  private static final String DOMAIN = "--domain";
  private static final String TEMPLATES = "--templates";
  private static final String NAMESPACE = "--namespace";
  private static final String POD_IMAGE = "--pod-image";
  private static final int SHORTEST_PUBLIC_KEY = 20;
  private static final Duration GRACE = Duration.ofSeconds(10);

  @Override
  public List<String> options() {
    List<String> options =
        Arguments.policyOptions(
            LISTEN, CERTIFICATE, KEY, PLAIN_HTTP, DOMAIN, TEMPLATES, NAMESPACE, POD_IMAGE, POD);
    options.removeAll(List.of(Arguments.PROJECT, Arguments.POLICY));
    options.addAll(KeysCommand.quotaOptions());
    return options;
  }

  @Override
  public boolean opensSandbox() {
    return true;
  }

  @Override
  public int execute(HostEnvironment host, Arguments arguments, Console console) {
    arguments.words(0, 0, "serve [--listen ADDR:PORT] [OPTIONS]");
    CountDownLatch stop = new CountDownLatch(1);
    ServerSignals.begin(stop::countDown);
    try {
      if (arguments.has(POD)) {
        new Supervisor(host, console::printJsonNow, console::say).run(stop);
      } else {
        serve(host, arguments, console, stop);
      }
      return 0;
    } catch (InterruptedException e) {
      throw new IllegalStateException(e);
    }
  }

  private static void serve(
      HostEnvironment host, Arguments arguments, Console console, CountDownLatch stop)
      throws InterruptedException {
    InetSocketAddress address = address(arguments.value(LISTEN).orElse("127.0.0.1:7421"));
    Optional<SSLContext> tls = tls(host, arguments);
    if (!address.getAddress().isLoopbackAddress()) {
      requireFitForOthers(host, tls.isPresent() || arguments.has(PLAIN_HTTP));
    }
    Quota quota = KeysCommand.quota(arguments);
    ApiKeyStore store = new ApiKeyStore(host, quota);
    boolean first = store.isEmpty();
    Templates templates = new Templates(templateFolder(host, arguments), arguments.shaping());
    Diagnostics diagnostics = once(console);
    try (SandboxRegistry registry = fleet(host, arguments, diagnostics)) {
      templates
          .names()
          .forEach(name ->
              registry.check(templates.terms(new JsonBody(Map.of("templateID", name)), quota)));
      Metrics metrics = new Metrics(registry);
      AuthRouter router =
          new AuthRouter(store, templates, registry, metrics, arguments.value(DOMAIN));
      try (HttpListener listener =
          new HttpListener(address, tls, router, metrics::answered, diagnostics)) {
        String url =
            (tls.isPresent() ? "https://" : "http://")
                + new Endpoint(HostName.of(address.getAddress()), listener.port());
        if (first) {
          console.print("export E2B_API_KEY=" + store.add("first", new Quota(Map.of())));
          console.say("that key is not shown again; to make another, run: berm keys add NAME");
        }
        console.print("export E2B_API_URL=" + url + " E2B_SANDBOX_URL=" + url);
        console.say("serving E2B's API at " + url + "; Ctrl-C ends it");
        while (!stop.await(500, TimeUnit.MILLISECONDS)) {
          sweep(registry, store, diagnostics);
        }
        router.refuseNewWork();
        listener.awaitQuiet(GRACE);
      }
    }
  }

  /** A damaged file of keys refuses every request, and must not keep sandboxes from expiring. */
  private static void sweep(SandboxRegistry registry, ApiKeyStore store, Diagnostics diagnostics) {
    try {
      registry.sweep(store::isRevoked);
    } catch (BermException e) {
      diagnostics.report(e.getMessage());
      registry.sweep(_ -> false);
    }
  }

  /** Every sandbox of a template has the same to say. */
  private static Diagnostics once(Console console) {
    Set<String> said = ConcurrentHashMap.newKeySet();
    return line -> {
      if (said.size() > 1000) {
        said.clear();
      }
      if (said.add(line)) {
        console.say(line);
      }
    };
  }

  private static FilePath templateFolder(HostEnvironment host, Arguments arguments) {
    Optional<FilePath> named = arguments.value(TEMPLATES).map(host.folder()::resolve);
    if (named.isPresent() && !Stat.is(ResolvedPath.real(named.get()), Stat.Kind.FOLDER)) {
      throw new BermException(TEMPLATES + " " + named.get() + ": no such folder; check the path");
    }
    return named.orElse(host.configFolder().child("templates"));
  }

  private static SandboxRegistry fleet(
      HostEnvironment host, Arguments arguments, Diagnostics diagnostics) {
    if (arguments.shaping().contains(PolicyKey.BACKEND.flag() + "=" + Cluster.NAME)) {
      String image =
          arguments
              .value(POD_IMAGE)
              .orElseThrow(() ->
                  new BermException(
                      "the kubernetes backend needs an image that holds Berm; build deploy/Containerfile, and name it with "
                          + POD_IMAGE));
      return new Cluster(
          host, arguments.value(NAMESPACE).orElse("berm-sandboxes"), image, diagnostics);
    }
    if (arguments.value(POD_IMAGE).isPresent() || arguments.value(NAMESPACE).isPresent()) {
      throw new BermException(
          POD_IMAGE + " and " + NAMESPACE + " are for a cluster; add --backend kubernetes");
    }
    return new LocalRegistry(host, templateFolder(host, arguments), diagnostics);
  }

  private static InetSocketAddress address(String text) {
    int colon = text.lastIndexOf(':');
    try {
      String name = text.substring(0, Math.max(colon, 0));
      return new InetSocketAddress(
          InetAddress.ofLiteral(name.equals("localhost") ? "127.0.0.1" : name),
          Quantity.whole(text.substring(colon + 1), 0, 65535, "a port"));
    } catch (IllegalArgumentException e) {
      throw new BermException(
          LISTEN
              + ": \""
              + text
              + "\" is not an address and a port; write one like 127.0.0.1:7421");
    }
  }

  private static Optional<SSLContext> tls(HostEnvironment host, Arguments arguments) {
    if (arguments.value(CERTIFICATE).isPresent() != arguments.value(KEY).isPresent()) {
      throw new BermException("TLS needs both " + CERTIFICATE + " and " + KEY + "; add the other");
    }
    return arguments
        .value(CERTIFICATE)
        .map(chain ->
            ServerTls.read(
                host.folder().resolve(chain),
                host.folder().resolve(arguments.value(KEY).orElseThrow())));
  }

  private static void requireFitForOthers(HostEnvironment host, boolean protectedOrWaived) {
    if (!protectedOrWaived) {
      throw new BermException(
          "beyond loopback, keys and files would travel in the clear; add "
              + CERTIFICATE
              + " and "
              + KEY
              + ", or "
              + PLAIN_HTTP
              + " behind a proxy that does TLS");
    }
    if (host.variable(ApiKeyStore.VARIABLE)
        .filter(key -> key.length() < SHORTEST_PUBLIC_KEY)
        .isPresent()) {
      throw new BermException(
          ApiKeyStore.VARIABLE
              + " is short enough to be guessed; use "
              + SHORTEST_PUBLIC_KEY
              + " characters or more, or unset it");
    }
  }
}
