package dev.berm.backend.e2b;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.BermException;
import dev.berm.network.inspect.HostTrust;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Json;
import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.net.ConnectException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.security.GeneralSecurityException;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManager;

/** Requests to the service that the variables of E2B's SDK name. Only its API gets the key. */
final class E2bClient {
  static final String KEY = "E2B_API_KEY";
  static final String API_URL = "E2B_API_URL";

  private static final int ENVD_PORT = 49983;
  private static final int MAX_ANSWER = 1 << 20;
  private static final int THROTTLED_TRIES = 5;
  private static final Duration PATIENCE = Duration.ofSeconds(60);

  /** An answer whose status is not one of success. */
  static final class Refusal extends IOException {
    final int status;

    Refusal(int status, String message) {
      super(message);
      this.status = status;
    }
  }

  /** The API's address, without a slash at its end. */
  final String api;

  private final String key;
  private final String domain;
  private final Optional<String> sandboxUrl;
  private final HttpClient http;

  E2bClient(HostEnvironment host) {
    key = host.variable(KEY).orElse("").strip();
    // HttpRequest's own complaint about a header would quote the key.
    if (!key.matches("[!-~]+")) {
      throw new BermException(
          "the e2b backend needs a key; set " + KEY + " to one from E2B, or from berm serve");
    }
    domain = host.variable("E2B_DOMAIN").orElse("e2b.app").strip();
    api = checked(host.variable(API_URL).orElse("https://api." + domain), API_URL);
    sandboxUrl = host.variable("E2B_SANDBOX_URL").map(url -> checked(url, "E2B_SANDBOX_URL"));
    try {
      SSLContext tls = SSLContext.getInstance("TLS");
      tls.init(null, new TrustManager[] {HostTrust.read(host).manager()}, null);
      // Over plain HTTP, the default would ask to upgrade each connection to HTTP/2.
      http =
          HttpClient.newBuilder()
              .version(HttpClient.Version.HTTP_1_1)
              .connectTimeout(PATIENCE)
              .sslContext(tls)
              .build();
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException("every JDK has TLS", e);
    }
  }

  /** A login is refused, since the address is stored and logged. */
  private static String checked(String url, String variable) {
    String plain = url.strip().replaceFirst("/+$", "");
    if (!plain.matches("https?://([\\w.-]+|\\[[\\da-fA-F:]+])(:\\d{1,5})?(/[\\w./~-]*)?")
        || URI.create(plain).getHost() == null) {
      throw new BermException(
          variable + " is not an address like https://api.example.com; correct or unset it");
    }
    return plain;
  }

  boolean isKeyIn(String text) {
    return text.contains(key);
  }

  Map<String, Object> control(String method, String path, Map<String, ?> body) throws IOException {
    HttpRequest.Builder request = HttpRequest.newBuilder(URI.create(api + path));
    return call(request.header("X-API-Key", key).timeout(PATIENCE), method, body);
  }

  /** JSON both ways. An empty body is not sent. */
  Map<String, Object> call(HttpRequest.Builder request, String method, Map<String, ?> body)
      throws IOException {
    byte[] json = body.isEmpty() ? new byte[0] : Json.write(body).getBytes(UTF_8);
    try (InputStream answer = send(request, method, "application/json", json)) {
      return Json.readOrEmpty(answer.readNBytes(MAX_ANSWER));
    }
  }

  /**
   * The address and headers for a method of envd's process API. It has no timeout, since SendInput
   * waits for the process to read.
   *
   * @param sandbox as the API has described it
   */
  HttpRequest.Builder envd(Map<String, Object> sandbox, String method) throws IOException {
    String id = String.valueOf(sandbox.get("sandboxID"));
    String itsDomain = sandbox.get("domain") instanceof String named ? named : domain;
    try {
      String base = sandboxUrl.orElse("https://" + ENVD_PORT + "-" + id + "." + itsDomain);
      HttpRequest.Builder request =
          HttpRequest.newBuilder(URI.create(base + "/process.Process/" + method))
              .header("Connect-Protocol-Version", "1")
              .header("E2b-Sandbox-Id", id)
              .header("E2b-Sandbox-Port", Integer.toString(ENVD_PORT))
              .header("Authorization", "Basic dXNlcjo="); // "user:", as which the process runs
      if (!(sandbox.get("envdAccessToken") instanceof String token)) {
        throw new IOException("the service has given no access token, so anyone could enter");
      }
      return request.header("X-Access-Token", token);
    } catch (IllegalArgumentException e) {
      throw new IOException("the service has described the sandbox in a malformed way", e);
    }
  }

  /** Returns the body of a successful answer. */
  InputStream send(HttpRequest.Builder request, String method, String type, byte[] body)
      throws IOException {
    request
        .header("Content-Type", type)
        .method(method, HttpRequest.BodyPublishers.ofByteArray(body));
    try {
      for (int tries = 1; ; tries++) {
        HttpResponse<InputStream> answer =
            http.send(request.build(), HttpResponse.BodyHandlers.ofInputStream());
        int status = answer.statusCode();
        if (status / 100 == 2) {
          return answer.body();
        }
        try (InputStream error = answer.body()) {
          if (status != 429 || tries == THROTTLED_TRIES) {
            String said = message(Json.readOrEmpty(error.readNBytes(MAX_ANSWER)));
            throw new Refusal(status, "status " + status + ", " + said);
          }
        }
        Thread.sleep(200L * tries); // a throttled request has had no effect
      }
    } catch (ConnectException e) {
      throw new IOException("nothing answers there", e); // the JDK's has no message
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException("interrupted");
    }
  }

  /** The text of one of the service's errors, which may quote the key. */
  String message(Map<?, ?> error) {
    String text = error.get("message") instanceof String said ? said : "with no message";
    text = text.replace(key, KEY).replaceAll("\\p{Cntrl}", " ");
    return text.substring(0, Math.min(text.length(), 500));
  }

  /** Also fails the requests that are still open. */
  void close() {
    http.shutdownNow();
  }
}
