package dev.berm.harness;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpHandler;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.security.MessageDigest;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;

/** A company's mirror, which serves files to those who have its token. */
public final class MockRegistry implements HttpHandler {
  private final Map<String, byte[]> files = new ConcurrentHashMap<>();

  /** The paths that were served. */
  public final List<String> served = new CopyOnWriteArrayList<>();

  /** For paths that it has no file for. */
  public HttpHandler others = exchange -> exchange.sendResponseHeaders(404, -1);

  public void put(String path, String content) {
    put(path, content.getBytes(UTF_8));
  }

  public void put(String path, byte[] content) {
    files.put(path, content);
  }

  @Override
  public void handle(HttpExchange exchange) throws IOException {
    String path = exchange.getRequestURI().getPath();
    String given = Objects.toString(exchange.getRequestHeaders().getFirst("Authorization"), "");
    String plain =
        given.startsWith("Basic ")
            ? new String(Base64.getDecoder().decode(given.substring(6)), UTF_8)
            : given;
    byte[] content = files.get(path);
    exchange.getResponseHeaders().set("Connection", "close");
    if (!plain.endsWith(GatewayFixture.SECRET)) {
      exchange.getResponseHeaders().set("WWW-Authenticate", "Basic realm=\"mirror\"");
      exchange.sendResponseHeaders(401, -1);
    } else if (content == null) {
      others.handle(exchange);
    } else if (exchange.getRequestMethod().equals("HEAD")) {
      exchange.sendResponseHeaders(200, -1);
    } else {
      served.add(path);
      exchange
          .getResponseHeaders()
          .set(
              "Content-Type",
              path.endsWith("/")
                  ? "text/html"
                  : content[0] == '{' ? "application/json" : "application/octet-stream");
      exchange.getResponseHeaders().set("Cache-Control", "max-age=86400");
      exchange.sendResponseHeaders(200, content.length);
      exchange.getResponseBody().write(content);
    }
  }

  /** Takes names and contents in turn. */
  public static byte[] zip(String... parts) throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (ZipOutputStream out = new ZipOutputStream(bytes)) {
      for (int i = 0; i < parts.length; i += 2) {
        out.putNextEntry(new ZipEntry(parts[i]));
        out.write(parts[i + 1].getBytes(UTF_8));
      }
    }
    return bytes.toByteArray();
  }

  public static byte[] digest(String algorithm, byte[] content) throws Exception {
    return MessageDigest.getInstance(algorithm).digest(content);
  }
}
