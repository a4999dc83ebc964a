package dev.berm.server.kubernetes;

import dev.berm.core.rules.HostName;
import dev.berm.server.HttpError;
import dev.berm.server.JsonBody;
import dev.berm.server.PodAuthentication;
import dev.berm.server.SandboxRegistry;
import dev.berm.server.e2b.SandboxRoutes;
import dev.berm.state.Json;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.DatagramSocket;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;

/** What a server asks of a pod's {@link Supervisor}. */
final class SupervisorClient {
  static final String PATH = "/berm/v" + Resource.VERSION + "/";

  /** Includes the handshake, which is slow in a supervisor that has just started. */
  private static final Duration CONNECT_TIMEOUT = Duration.ofSeconds(10);

  private final PodSecrets secrets;

  SupervisorClient(KubernetesClient client) {
    this.secrets = new PodSecrets(client);
  }

  /** A new pod's supervisor starts only after this. */
  void issueCredentials(Pod made) {
    secrets.create(made);
  }

  /** Empty until the pod has an address. */
  Optional<SandboxRegistry.Remote> remote(Pod pod) {
    return pod.address()
        .map(address -> new InetSocketAddress(InetAddress.ofLiteral(address), SandboxRoutes.PORT))
        .flatMap(address ->
            secrets.authentication(pod).map(keys -> new SandboxRegistry.Remote(address, keys)));
  }

  /** An error response from the pod is thrown as an {@link HttpError}. */
  JsonBody ask(SandboxRegistry.Remote pod, String action, Map<?, ?> body) throws IOException {
    String rest =
        "://"
            + HostName.of(pod.address().getAddress())
            + ":"
            + pod.address().getPort()
            + PATH
            + action;
    HttpRequest.Builder request =
        HttpRequest.newBuilder()
            .timeout(Duration.ofSeconds(50))
            .POST(HttpRequest.BodyPublishers.ofString(Json.write(body)));
    HttpClient.Builder settings =
        HttpClient.newBuilder()
            .version(HttpClient.Version.HTTP_1_1)
            .proxy(HttpClient.Builder.NO_PROXY)
            .connectTimeout(CONNECT_TIMEOUT);
    switch (pod.authentication()) {
      case PodAuthentication.MutualTls keys -> {
        settings.sslContext(keys.context());
        request.uri(URI.create("https" + rest));
      }
      case PodAuthentication.SharedSecret(String secret) ->
          request
              .uri(URI.create("http" + rest))
              .header(PodAuthentication.SharedSecret.HEADER, secret);
    }
    try (HttpClient client = settings.build()) {
      HttpResponse<byte[]> response =
          client.send(request.build(), HttpResponse.BodyHandlers.ofByteArray());
      JsonBody answer = JsonBody.parse(response.body());
      if (response.statusCode() != 200) {
        throw new HttpError(
            response.statusCode(), answer.text("message").orElse("the pod has refused"));
      }
      return answer;
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException();
    }
  }

  /**
   * Has the pod open its sandbox. For that time, this server listens at a port which the pod's
   * supervisor must reach and its sandbox must not.
   */
  void open(SandboxRegistry.Remote pod, Map<String, Object> fields) throws IOException {
    try (DatagramSocket route = new DatagramSocket()) {
      route.connect(pod.address()); // finds the own address, and sends nothing
      try (ServerSocket canary = new ServerSocket(0, 8, route.getLocalAddress())) {
        Map<String, Object> body = new HashMap<>(fields);
        String address = canary.getInetAddress().getHostAddress();
        body.put("canary", Json.object("address", address, "port", canary.getLocalPort()));
        ask(pod, "open", body);
      }
    }
  }
}
