package dev.berm.server.kubernetes;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.BermException;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Json;
import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.net.URI;
import java.net.URLEncoder;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Flow;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BiConsumer;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;

/**
 * The calls that Berm makes to Kubernetes' API, for the objects of one namespace, as the service
 * account of the server's own pod. A general client would add 20 MB to an installation.
 */
final class KubernetesClient implements AutoCloseable {
  static final Path SERVICE_ACCOUNT = Path.of("/var/run/secrets/kubernetes.io/serviceaccount");

  /** RFC 1123's label. Nothing else may become a part of a request's path. */
  private static final String NAME = "[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?";

  private static final Duration TIMEOUT = Duration.ofSeconds(10);
  private static final Duration WATCH_TIMEOUT = Duration.ofMinutes(5);
  private static final Duration FIRST_BACKOFF = Duration.ofMillis(100);
  private static final int RETRIES = 3;

  /** A watch that starts at {@code version} gets every change since. */
  record Listing<T>(List<T> items, String version) {}

  private static final int NOT_FOUND = 404;
  private static final int CONFLICT = 409;

  private final String namespace;
  private final String url;
  private final Path token;
  private final HttpClient http;

  KubernetesClient(HostEnvironment host, Path account, String namespace) {
    if (!namespace.matches(NAME)) {
      throw new BermException(
          '"' + namespace + "\" is not a namespace's name; use lower-case letters, digits and -");
    }
    String server =
        host.variable("KUBERNETES_SERVICE_HOST")
            .map(address -> address.contains(":") ? "[" + address + "]" : address)
            .orElseThrow(() ->
                new BermException(
                    "cannot find the cluster: KUBERNETES_SERVICE_HOST is not set; run the server in a pod, as deploy/berm.yaml does"));
    String port = host.variable("KUBERNETES_SERVICE_PORT").orElse("443");
    this.namespace = namespace;
    this.url = "https://" + server + ":" + port + "/";
    this.token = account.resolve("token");
    this.http =
        HttpClient.newBuilder()
            .version(HttpClient.Version.HTTP_1_1) // so that one dead connection fails one call
            .proxy(HttpClient.Builder.NO_PROXY)
            .sslContext(trusting(account.resolve("ca.crt")))
            .connectTimeout(TIMEOUT)
            .build();
  }

  private static SSLContext trusting(Path authorities) {
    try (InputStream in = Files.newInputStream(authorities)) {
      KeyStore store = KeyStore.getInstance("JKS");
      store.load(null, null);
      for (Certificate each : CertificateFactory.getInstance("X.509").generateCertificates(in)) {
        store.setCertificateEntry("authority-" + store.size(), each);
      }
      TrustManagerFactory trust = TrustManagerFactory.getInstance("PKIX");
      trust.init(store);
      SSLContext context = SSLContext.getInstance("TLS");
      context.init(null, trust.getTrustManagers(), null);
      return context;
    } catch (IOException | GeneralSecurityException e) {
      throw new BermException(
          "read " + authorities,
          e instanceof IOException io ? io : new IOException(e.getMessage(), e),
          "give the server's pod its service account, as deploy/berm.yaml does");
    }
  }

  private String path(Resource.Kind<?> kind) {
    return kind.group() + "/namespaces/" + namespace + "/" + kind.plural();
  }

  private String path(Resource resource) {
    return path(resource.kind()) + "/" + resource.name();
  }

  /** Empty if the name is taken. */
  <T extends Resource> Optional<T> create(Resource.Kind<T> kind, T wanted) {
    return call("make a " + kind.noun(), "POST", path(kind), Json.write(wanted.json()), CONFLICT)
        .map(kind.wrap());
  }

  /** What {@link #create} would make, after the cluster's admission controllers. */
  <T extends Resource> T dryRun(Resource.Kind<T> kind, T wanted) {
    String body = Json.write(wanted.json());
    return call("make a " + kind.noun(), "POST", path(kind) + "?dryRun=All", body)
        .map(kind.wrap())
        .orElseThrow();
  }

  <T extends Resource> Optional<T> get(Resource.Kind<T> kind, String name) {
    return name.matches(NAME)
        ? call("read a " + kind.noun(), "GET", path(kind) + "/" + name, "", NOT_FOUND)
            .map(kind.wrap())
        : Optional.empty();
  }

  /** Merges labels and annotations. Empty if it is gone. */
  Optional<Resource> patch(Resource resource, Map<String, Object> metadata) {
    while (true) {
      Optional<Map<?, ?>> patched = patchIfUnchanged(resource, metadata, Map.of());
      if (patched.isPresent()) {
        return patched.map(resource.kind().wrap());
      }
      Optional<Resource> current =
          get(resource.kind(), resource.name()).filter(resource::isSame).map(found -> found);
      if (current.isEmpty() || current.get().resourceVersion().equals(resource.resourceVersion())) {
        return Optional.empty();
      }
      resource = current.get();
    }
  }

  /** A compare-and-swap. Empty if it has changed since it was read, or is gone. */
  Optional<Map<?, ?>> patchIfUnchanged(
      Resource resource, Map<String, Object> metadata, Map<String, Object> spec) {
    Map<String, Object> guarded = new HashMap<>(metadata);
    guarded.put("resourceVersion", resource.resourceVersion());
    String patch = Json.write(Map.of("metadata", guarded, "spec", spec));
    String action = "change a " + resource.kind().noun();
    return call(action, "PATCH", path(resource), patch, NOT_FOUND, CONFLICT);
  }

  /** Spares a later one that has the same name. */
  void delete(Resource resource) {
    delete(resource, Map.of("uid", resource.uid()));
  }

  /** False if it has changed since it was read, or is gone. */
  boolean deleteIfUnchanged(Resource resource) {
    return delete(resource, Map.of("resourceVersion", resource.resourceVersion()));
  }

  private boolean delete(Resource resource, Map<String, String> preconditions) {
    String options = Json.write(Map.of("preconditions", preconditions));
    String action = "delete a " + resource.kind().noun();
    return call(action, "DELETE", path(resource), options, NOT_FOUND, CONFLICT).isPresent();
  }

  <T extends Resource> Listing<T> list(Resource.Kind<T> kind, String labels) {
    Map<?, ?> found =
        call("list the " + kind.noun() + "s", "GET", query(kind, labels), "").orElseThrow();
    return new Listing<>(
        items(kind, found), Pod.text(found, "metadata", "resourceVersion").orElse(""));
  }

  /** Empty if the cluster lacks this kind's CustomResourceDefinition. */
  <T extends Resource> Optional<List<T>> listIfServed(Resource.Kind<T> kind, String labels) {
    return call("list the " + kind.noun() + "s", "GET", query(kind, labels), "", NOT_FOUND)
        .map(found -> items(kind, found));
  }

  private static <T extends Resource> List<T> items(Resource.Kind<T> kind, Map<?, ?> listing) {
    return Pod.objects(listing, "items").map(kind.wrap()).toList();
  }

  /**
   * Passes on each event's type and object. Returns when the watch ends for any reason, after which
   * the caller must list them again.
   */
  <T extends Resource> void watch(
      Resource.Kind<T> kind, String labels, String version, BiConsumer<String, T> events)
      throws IOException {
    String query =
        "%s&watch=true&timeoutSeconds=%d&resourceVersion=%s"
            .formatted(
                query(kind, labels), WATCH_TIMEOUT.toSeconds(), URLEncoder.encode(version, UTF_8));
    HttpResponse.BodyHandler<Void> handler =
        BodyHandlers.fromLineSubscriber(
            new EventLines((type, object) -> events.accept(type, kind.wrap().apply(object))));
    send("GET", query, "", handler, WATCH_TIMEOUT.plus(TIMEOUT));
  }

  private String query(Resource.Kind<?> kind, String labels) {
    return path(kind) + "?labelSelector=" + URLEncoder.encode(labels, UTF_8);
  }

  /** Empty for one of the statuses that the caller expects. */
  private Optional<Map<?, ?>> call(
      String action, String method, String path, String body, Integer... expected) {
    for (int retry = 0; ; retry++) {
      String cause;
      boolean retryable = true;
      try {
        HttpResponse<byte[]> response =
            send(method, path, body, BodyHandlers.ofByteArray(), TIMEOUT);
        int status = response.statusCode();
        if (status / 100 == 2) {
          return Optional.of(Json.readObject(response.body()));
        }
        if (List.of(expected).contains(status)) {
          return Optional.empty();
        }
        cause = Pod.text(Json.readOrEmpty(response.body()), "message").orElse("HTTP " + status);
        retryable = status == 429 || status >= 500;
      } catch (IOException e) {
        cause = e.toString();
      }
      if (!retryable || retry == RETRIES || Thread.currentThread().isInterrupted()) {
        throw failure(action, cause);
      }
      LockSupport.parkNanos(FIRST_BACKOFF.toNanos() << retry);
    }
  }

  private BermException failure(String action, String cause) {
    return new BermException(
        "cannot %s in the namespace %s: %s; check the cluster, and the manifests in deploy/"
            .formatted(action, namespace, cause));
  }

  private <T> HttpResponse<T> send(
      String method,
      String path,
      String body,
      HttpResponse.BodyHandler<T> handler,
      Duration timeout)
      throws IOException {
    String type = method.equals("PATCH") ? "application/merge-patch+json" : "application/json";
    HttpRequest request =
        HttpRequest.newBuilder(URI.create(url + path))
            // Read each time, since the kubelet replaces the token before it expires.
            .header("Authorization", "Bearer " + Files.readString(token).strip())
            .header("Accept", "application/json")
            .header("Content-Type", type)
            .method(method, BodyPublishers.ofString(body))
            .build();
    // HttpRequest's own timeout does not cover the body, which a dead connection never ends.
    Future<HttpResponse<T>> response = http.sendAsync(request, handler);
    try {
      return response.get(timeout.toSeconds(), TimeUnit.SECONDS);
    } catch (ExecutionException e) {
      throw e.getCause() instanceof IOException cause ? cause : new IOException(e.getCause());
    } catch (TimeoutException _) {
      throw new IOException("no answer within " + timeout.toSeconds() + " seconds");
    } catch (InterruptedException _) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException();
    } finally {
      response.cancel(true);
    }
  }

  @Override
  public void close() {
    http.shutdownNow();
  }

  /** The body of a watch has one event on each line. The server ends it after an ERROR event. */
  private record EventLines(BiConsumer<String, Map<?, ?>> events)
      implements Flow.Subscriber<String> {
    @Override
    public void onSubscribe(Flow.Subscription subscription) {
      subscription.request(Long.MAX_VALUE);
    }

    @Override
    public void onNext(String line) {
      Map<String, Object> event = Json.readOrEmpty(line.getBytes(UTF_8));
      Pod.text(event, "type").ifPresent(type -> events.accept(type, Json.map(event, "object")));
    }

    @Override
    public void onError(Throwable reportedBySend) {}

    @Override
    public void onComplete() {}
  }
}
