package dev.berm.server.kubernetes;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpsConfigurator;
import com.sun.net.httpserver.HttpsServer;
import dev.berm.core.os.FilePath;
import dev.berm.server.SandboxRegistry;
import dev.berm.server.e2b.HttpListener;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Json;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.LinkedBlockingQueue;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** The failures that the real cluster of OnKubernetes does not show, on a mock API server. */
@Timeout(120)
class KubernetesClientTest {
  private static final String PODS = "/api/v1/namespaces/boxes/pods";
  private static final String PASSWORD = "made-up";

  private static KeyStore keys;

  /** Each is a status, a space and a body. */
  private final BlockingQueue<String> answers = new LinkedBlockingQueue<>();

  private final List<String> requests = new CopyOnWriteArrayList<>();
  private final List<String> bodies = new CopyOnWriteArrayList<>();
  @TempDir Path account;
  private HttpsServer server;

  @BeforeAll
  static void makeKey(@TempDir Path folder) throws Exception {
    Path store = folder.resolve("keys.p12");
    Process keytool =
        new ProcessBuilder(
                System.getProperty("java.home") + "/bin/keytool",
                "-genkeypair",
                "-keyalg",
                "EC",
                "-dname",
                "CN=api",
                "-ext",
                "san=ip:127.0.0.1",
                "-storepass",
                PASSWORD,
                "-keystore",
                store.toString())
            .start();
    assertThat(keytool.waitFor()).isZero();
    keys = KeyStore.getInstance(store.toFile(), PASSWORD.toCharArray());
  }

  @BeforeEach
  void serve() throws Exception {
    trust(keys);
    Files.writeString(account.resolve("token"), "first\n");
    KeyManagerFactory managers = KeyManagerFactory.getInstance("PKIX");
    managers.init(keys, PASSWORD.toCharArray());
    SSLContext tls = SSLContext.getInstance("TLS");
    tls.init(managers.getKeyManagers(), null, null);
    server = HttpsServer.create(new InetSocketAddress(InetAddress.ofLiteral("127.0.0.1"), 0), 0);
    server.setHttpsConfigurator(new HttpsConfigurator(tls));
    server.createContext("/", this::answer);
    server.start();
  }

  @AfterEach
  void stop() {
    answers.add("500 ");
    server.stop(0);
  }

  private void trust(KeyStore store) throws Exception {
    Certificate first = store.getCertificate(store.aliases().nextElement());
    Files.writeString(
        account.resolve("ca.crt"),
        "-----BEGIN CERTIFICATE-----\n"
            + Base64.getMimeEncoder().encodeToString(first.getEncoded())
            + "\n-----END CERTIFICATE-----\n");
  }

  private void answer(HttpExchange exchange) throws IOException {
    try (exchange) {
      String token = exchange.getRequestHeaders().getFirst("Authorization");
      requests.add(exchange.getRequestMethod() + " " + exchange.getRequestURI() + " " + token);
      bodies.add(new String(exchange.getRequestBody().readAllBytes(), UTF_8));
      String answer = answers.take();
      exchange.sendResponseHeaders(Integer.parseInt(answer.substring(0, 3)), 0);
      exchange.getResponseBody().write(answer.substring(4).getBytes(UTF_8));
    } catch (InterruptedException e) {
      throw new IOException(e);
    }
  }

  private KubernetesClient client() {
    String port = Integer.toString(server.getAddress().getPort());
    return client(
        Map.of("KUBERNETES_SERVICE_HOST", "127.0.0.1", "KUBERNETES_SERVICE_PORT", port), "boxes");
  }

  private KubernetesClient client(Map<String, String> variables, String namespace) {
    FilePath folder = FilePath.of(account.toString());
    return new KubernetesClient(
        new HostEnvironment(variables, folder, folder, folder, List.of()), account, namespace);
  }

  private static String pod(String name) {
    return "{\"metadata\": {\"name\": \"" + name + "\"}}";
  }

  private static String listing(String version, String name) {
    return "200 {\"metadata\": {\"resourceVersion\": \"%s\"}, \"items\": [%s]}"
        .formatted(version, pod(name));
  }

  private void awaitRequests(int count) throws InterruptedException {
    while (requests.size() < count) {
      Thread.sleep(10);
    }
  }

  @Test
  void itSendsTheCurrentTokenAndOnlyAPodsName() throws Exception {
    answers.addAll(List.of("200 " + pod("a"), "404 {}"));
    try (KubernetesClient client = client()) {
      assertThat(client.get(Pod.KIND, "a").map(Pod::name)).hasValue("a");
      Files.writeString(account.resolve("token"), "second");
      assertThat(client.get(Pod.KIND, "b")).isEmpty();
      assertThat(List.of("a/log", "..", "a?watch=true", ""))
          .allMatch(name -> client.get(Pod.KIND, name).isEmpty());
    }
    assertThat(requests)
        .containsExactly("GET " + PODS + "/a Bearer first", "GET " + PODS + "/b Bearer second");
  }

  @Test
  void itRetriesABusyServerThreeTimesAndARefusalNever() {
    try (KubernetesClient client = client()) {
      answers.addAll(List.of("429 {}", "503 <html>", "201 " + pod("a")));
      assertThat(client.create(Pod.KIND, new Pod(Map.of())).orElseThrow().name()).isEqualTo("a");
      answers.add("404 {\"message\": \"no such namespace\"}");
      assertThatThrownBy(() -> client.create(Pod.KIND, new Pod(Map.of())))
          .hasMessageStartingWith("cannot make a pod in the namespace boxes: no such namespace;");
      answers.addAll(List.of("500 ", "500 ", "500 ", "502 "));
      assertThatThrownBy(() -> client.get(Pod.KIND, "a")).hasMessageContaining("HTTP 502");
    }
    assertThat(requests).hasSize(8);
  }

  @Test
  void aChangeOrDeletionNamesTheVersionThatItHasRead() {
    Pod read = new Pod(Map.of("metadata", Map.of("name", "a", "uid", "u", "resourceVersion", "7")));
    try (KubernetesClient client = client()) {
      answers.addAll(List.of("409 {}", "409 {}", "200 {}"));
      assertThat(client.patchIfUnchanged(read, Map.of(), Map.of())).isEmpty();
      assertThat(client.deleteIfUnchanged(read)).isFalse();
      client.delete(read);
    }
    assertThat(bodies.get(0)).contains("\"metadata\":{\"resourceVersion\":\"7\"}");
    assertThat(bodies.subList(1, 3))
        .containsExactly(
            "{\"preconditions\":{\"resourceVersion\":\"7\"}}",
            "{\"preconditions\":{\"uid\":\"u\"}}");
  }

  @Test
  void aServerThatTheClustersAuthorityHasNotSignedGetsNoToken() throws Exception {
    Path roots = Path.of(System.getProperty("java.home"), "lib/security/cacerts");
    trust(KeyStore.getInstance(roots.toFile(), (char[]) null));
    try (KubernetesClient client = client()) {
      assertThatThrownBy(() -> client.get(Pod.KIND, "a"))
          .hasMessageContaining("SSLHandshakeException");
    }
    assertThat(requests).isEmpty();
  }

  private static Pod withVariable(Map<String, Object> variable) {
    Map<String, Object> supervisor = Map.of("name", "supervisor", "env", List.of(variable));
    return new Pod(
        Map.of(
            "metadata", Map.of("name", "a", "uid", "its-uid"),
            "spec", Map.of("containers", List.of(supervisor)),
            "status", Map.of("podIP", "127.0.0.1")));
  }

  private static SandboxRegistry.Remote atPort(Optional<SandboxRegistry.Remote> pod, int port) {
    return new SandboxRegistry.Remote(
        new InetSocketAddress(pod.orElseThrow().address().getAddress(), port),
        pod.orElseThrow().authentication());
  }

  @Test
  void anyServerReachesAPodWithItsOwnSecretAndNoOtherPods() throws Exception {
    Pod pod = withVariable(PodSecrets.variable());
    Pod other = withVariable(PodSecrets.variable());
    try (KubernetesClient client = client()) {
      answers.addAll(List.of("201 {}", "201 {}"));
      new SupervisorClient(client).issueCredentials(pod);
      new SupervisorClient(client).issueCredentials(other);
      String secret = bodies.getFirst();
      assertThat(secret).contains("\"uid\":\"its-uid\"", "\"immutable\":true");
      String half =
          Pod.text(Json.readObject(secret.getBytes(UTF_8)), "data", "supervisor").orElseThrow();
      FilePath folder = FilePath.of(account.toString());
      Map<String, String> variables =
          Map.of("BERM_POD_CREDENTIALS", new String(Base64.getDecoder().decode(half), UTF_8));
      SSLContext tls =
          PodSecrets.supervisorContext(
              new HostEnvironment(variables, folder, folder, folder, List.of()));
      InetSocketAddress any = new InetSocketAddress(InetAddress.ofLiteral("127.0.0.1"), 0);
      HttpListener.Route echo = exchange -> exchange.reply(200, exchange.json().members());
      try (HttpListener supervisor = HttpListener.withMutualTls(any, tls, echo, _ -> {})) {
        SupervisorClient second = new SupervisorClient(client);
        SandboxRegistry.Remote right = atPort(second.remote(pod), supervisor.port());
        SandboxRegistry.Remote wrong = atPort(second.remote(other), supervisor.port());
        answers.addAll(
            List.of(
                "404 {}",
                "200 " + secret.replace("credentials-v1", "credentials-v2"),
                "200 " + secret,
                "200 " + bodies.get(1)));
        assertThatThrownBy(() -> second.ask(right, "open", Map.of()))
            .hasMessageContaining("there is no secret");
        assertThatThrownBy(() -> second.ask(right, "open", Map.of()))
            .hasMessageContainingAll("credentials-v2", "upgrade");
        for (String word : List.of("read", "cached")) {
          assertThat(second.ask(right, "open", Map.of("word", word)).text("word")).hasValue(word);
        }
        assertThatThrownBy(() -> second.ask(wrong, "open", Map.of()))
            .hasMessageContaining("not the pinned one");
      }
      assertThat(requests).hasSize(6).allMatch(line -> line.contains("/boxes/secrets"));
    }
  }

  @Test
  void aPodOfTheFirstReleaseIsAskedWithItsSharedSecret() throws Exception {
    Pod released = withVariable(Map.of("name", "BERM_POD_SECRET", "value", "made-up"));
    InetSocketAddress any = new InetSocketAddress(InetAddress.ofLiteral("127.0.0.1"), 0);
    HttpListener.Route echo =
        exchange ->
            exchange.reply(200, Map.of("got", exchange.header("Berm-Pod-Secret").orElse("")));
    try (KubernetesClient client = client();
        HttpListener supervisor = new HttpListener(any, Optional.empty(), echo, _ -> {}, _ -> {})) {
      SupervisorClient server = new SupervisorClient(client);
      assertThat(
              server
                  .ask(atPort(server.remote(released), supervisor.port()), "end", Map.of())
                  .text("got"))
          .hasValue("made-up");
    }
  }

  @Test
  void itNamesWhatIsMissingOutsideAPod() throws Exception {
    assertThatThrownBy(() -> client(Map.of(), "boxes"))
        .hasMessageContaining("run the server in a pod");
    assertThatThrownBy(() -> client(Map.of(), "a/b"))
        .hasMessageContaining("not a namespace's name");
    Files.delete(account.resolve("ca.crt"));
    assertThatThrownBy(this::client).hasMessageContainingAll("ca.crt", "service account");
  }

  @Test
  void theCacheFollowsEventsAndListsAgainWhenItsWatchEnds() throws Exception {
    List<String> reported = new CopyOnWriteArrayList<>();
    answers.add(listing("7", "a"));
    try (KubernetesClient client = client();
        ResourceCache<Pod> cache = ResourceCache.start(client, Pod.KIND, "k=v", reported::add)) {
      assertThat(cache.all()).extracting(Pod::name).containsExactly("a");
      answers.add(
          """
          200 {"type": "ADDED", "object": %s}
          {"type": "DELETED", "object": %s}
          {"type": "ERROR", "object": {"code": 410}}
          """
              .formatted(pod("b"), pod("a")));
      awaitRequests(3);
      assertThat(cache.all()).extracting(Pod::name).containsExactly("b");
      answers.addAll(List.of("403 {\"message\": \"not now\"}", listing("9", "c")));
      awaitRequests(5);
      assertThat(cache.all()).extracting(Pod::name).containsExactly("c");
      assertThat(reported).singleElement().asString().contains("not now");
    }
    assertThat(requests.get(1)).contains("labelSelector=k%3Dv&watch=true", "resourceVersion=7 ");
    assertThat(requests.get(4)).contains("resourceVersion=9 ");
  }
}
