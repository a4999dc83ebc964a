package dev.berm.cli.command;

import dev.berm.BermException;
import dev.berm.config.PolicyKey;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Quantity;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.os.Diagnostics;
import dev.berm.server.ApiKeyStore;
import dev.berm.server.LocalRegistry;
import dev.berm.server.Quota;
import dev.berm.server.SandboxRegistry;
import dev.berm.server.StoredData;
import dev.berm.server.Templates;
import dev.berm.server.e2b.ApiServer;
import dev.berm.server.e2b.ListenAddress;
import dev.berm.server.kubernetes.Cluster;
import dev.berm.server.kubernetes.Supervisor;
import dev.berm.state.HostEnvironment;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CountDownLatch;

/** {@code berm serve}. */
record ServeCommand(Arguments arguments, Console console) implements Subcommand {
  private static final Option PLAIN_HTTP = Option.toggle("--plain-http");
  private static final Option POD = Option.toggle("--pod");
  private static final Option LISTEN = Option.valued("--listen");
  private static final Option CERTIFICATE = Option.valued("--tls-cert");
  private static final Option KEY = Option.valued("--tls-key");
  private static final Option DOMAIN = Option.valued("--domain");
  private static final Option TEMPLATES = Option.valued("--templates");
  private static final Option NAMESPACE = Option.valued("--namespace");
  private static final Option POD_IMAGE = Option.valued("--pod-image");
  private static final Option STORAGE_CLASS = Option.valued("--storage-class");
  private static final Option WARM_PODS = Option.valued("--warm-pods");
  private static final List<Option> FOR_A_CLUSTER =
      List.of(POD_IMAGE, NAMESPACE, STORAGE_CLASS, WARM_PODS);
  private static final int DEFAULT_WARM_PODS = 2;

  static List<Option> options() {
    List<Option> options =
        Option.policyAnd(LISTEN, CERTIFICATE, KEY, PLAIN_HTTP, DOMAIN, TEMPLATES, POD);
    options.addAll(FOR_A_CLUSTER);
    options.removeAll(List.of(Option.PROJECT, Option.POLICY));
    options.addAll(KeysCommand.quotaOptions());
    return options;
  }

  @Override
  public int run() {
    arguments.words(0, 0, "serve [--listen ADDR:PORT] [OPTIONS]");
    HostEnvironment host = HostEnvironment.current();
    CountDownLatch stop = new CountDownLatch(1);
    ServerSignals.install(stop::countDown);
    try {
      if (arguments.has(POD)) {
        new Supervisor(host, console::printJsonNow, console::say).run(stop);
      } else {
        serve(host, stop);
      }
      return 0;
    } catch (InterruptedException e) {
      throw new IllegalStateException(e);
    }
  }

  private void serve(HostEnvironment host, CountDownLatch stop) throws InterruptedException {
    ListenAddress address = listenAddress(host);
    Quota quota = KeysCommand.quota(arguments);
    ApiKeyStore keys = new ApiKeyStore(host, quota);
    boolean first = keys.isEmpty();
    Templates templates = new Templates(templateFolder(host), arguments.runOptions());
    Diagnostics diagnostics = ApiServer.withoutRepeats(console::say);
    try (SandboxRegistry registry = registry(host, templates, keys, diagnostics)) {
      templates.check(registry, quota);
      if (new StoredData(host, diagnostics).hasRecordsOf(owner -> keys.nameOf(owner).isEmpty())) {
        console.say(
            "paused sandboxes or snapshots are kept for a key that this server does not know; see: berm keys storage");
      }
      try (ApiServer server =
          new ApiServer(address, keys, templates, registry, arguments.value(DOMAIN), diagnostics)) {
        if (first) {
          console.print("export E2B_API_KEY=" + keys.add("first", new Quota(Map.of())));
          console.say("that key is not shown again; to make another, run: berm keys add NAME");
        }
        console.print("export E2B_API_URL=" + server.url() + " E2B_SANDBOX_URL=" + server.url());
        console.say("serving E2B's API at " + server.url() + "; Ctrl-C ends it");
        server.serveUntil(stop);
      }
    }
  }

  private FilePath templateFolder(HostEnvironment host) {
    Optional<FilePath> named = arguments.value(TEMPLATES).map(host.folder()::resolve);
    if (named.isPresent() && !Stat.is(ResolvedPath.real(named.get()), Stat.Kind.FOLDER)) {
      throw new BermException(TEMPLATES + " " + named.get() + ": no such folder; check the path");
    }
    return named.orElse(host.configFolder().child("templates"));
  }

  private SandboxRegistry registry(
      HostEnvironment host, Templates templates, ApiKeyStore keys, Diagnostics diagnostics) {
    if (arguments.runOptions().contains(PolicyKey.BACKEND.flag() + "=" + Cluster.NAME)) {
      String image =
          arguments
              .value(POD_IMAGE)
              .orElseThrow(() ->
                  new BermException(
                      "the kubernetes backend needs an image that holds Berm; build deploy/Containerfile, and name it with "
                          + POD_IMAGE));
      int warmPods =
          arguments
              .value(WARM_PODS, text -> Quantity.whole(text, 0, 1000, "a count"))
              .orElse(DEFAULT_WARM_PODS);
      Cluster.Options options =
          new Cluster.Options(
              arguments.value(NAMESPACE).orElse("berm-sandboxes"),
              image,
              arguments.value(STORAGE_CLASS),
              warmPods);
      return new Cluster(
          host,
          options,
          () ->
              keys.quotas().stream().flatMap(quota -> templates.defaults(quota).stream()).toList(),
          diagnostics);
    }
    for (Option option : FOR_A_CLUSTER) {
      if (arguments.has(option)) {
        throw new BermException(option + " is for a cluster; add --backend kubernetes");
      }
    }
    return new LocalRegistry(host, templates.folder(), diagnostics);
  }

  private ListenAddress listenAddress(HostEnvironment host) {
    InetSocketAddress socket =
        arguments.value(LISTEN, ListenAddress::parse).orElse(ListenAddress.DEFAULT);
    Optional<FilePath> chain = arguments.value(CERTIFICATE).map(host.folder()::resolve);
    Optional<FilePath> key = arguments.value(KEY).map(host.folder()::resolve);
    if (chain.isPresent() != key.isPresent()) {
      throw new BermException("TLS needs both " + CERTIFICATE + " and " + KEY + "; add the other");
    }
    ListenAddress address =
        new ListenAddress(
            socket, chain.map(file -> ListenAddress.readTls(file, key.orElseThrow())));
    address.requireProtection(host, arguments.has(PLAIN_HTTP));
    return address;
  }
}
