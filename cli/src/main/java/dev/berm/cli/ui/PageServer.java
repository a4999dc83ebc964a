package dev.berm.cli.ui;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.sun.net.httpserver.Headers;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import dev.berm.BermException;
import dev.berm.core.os.DataFile;
import dev.berm.os.ProcessSettings;
import dev.berm.state.Json;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Executors;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Serves the page on loopback. Without the token, only the page's own files can be had. */
public final class PageServer {
  private static final String ADDRESS = "127.0.0.1";
  private static final String API = "/api/";
  private static final String BEARER = "Bearer ";
  private static final int MAX_BODY = 4 << 20;
  private static final Pattern FILE = Pattern.compile("/[a-z]+\\.(html|js|css|svg)");
  private static final Map<String, String> TYPES =
      Map.of(
          "html", "text/html", "js", "text/javascript", "css", "text/css", "svg", "image/svg+xml");
  private static final String CONTENT_POLICY =
      "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self';"
          + " base-uri 'none'; form-action 'none'; frame-ancestors 'none';"
          + " require-trusted-types-for 'script'; trusted-types 'none'";
  private static final Map<String, String> HEADERS =
      Map.of(
          "Content-Security-Policy", CONTENT_POLICY,
          "Cross-Origin-Opener-Policy", "same-origin",
          "Cross-Origin-Resource-Policy", "same-origin",
          "Referrer-Policy", "same-origin",
          "X-Content-Type-Options", "nosniff",
          "Cache-Control", "no-store");

  private record Reply(int status, String type, String body) {
    static Reply json(int status, Object value) {
      return new Reply(status, "application/json", Json.write(value));
    }

    static Reply error(int status, String message) {
      return json(status, Json.object("error", message));
    }
  }

  private final Set<String> hosts;
  private final AccessTokens tokens;
  private final Routes routes;

  private PageServer(int port, Routes routes, Consumer<String> links) {
    this.hosts = Set.of(ADDRESS + ":" + port, "localhost:" + port);
    this.tokens =
        new AccessTokens(ticket -> links.accept("http://" + ADDRESS + ":" + port + "/#" + ticket));
    this.routes = routes;
  }

  /**
   * Starts to serve, on threads of its own.
   *
   * @param port 0 for any free one
   * @param links is given a link that opens the page, and a new one whenever that has been used
   */
  public static void start(int port, Runs runs, Consumer<String> links) {
    // The server takes its settings only from properties, and would log to the terminal.
    System.setProperty("sun.net.httpserver.maxReqTime", "10");
    System.setProperty("sun.net.httpserver.maxReqHeaderSize", "65536");
    System.setProperty("sun.net.httpserver.nodelay", "true");
    java.util.logging.LogManager.getLogManager().reset();
    ProcessSettings.raiseDescriptorLimit();
    try {
      HttpServer server =
          HttpServer.create(new InetSocketAddress(InetAddress.ofLiteral(ADDRESS), port), 0);
      PageServer page = new PageServer(server.getAddress().getPort(), new Routes(runs), links);
      server.createContext("/", page::serve);
      server.setExecutor(Executors.newCachedThreadPool());
      server.start();
      page.tokens.announce();
    } catch (IOException e) {
      throw new BermException(
          "listen at " + ADDRESS + ":" + port, e, "choose another --port, or leave it out");
    }
  }

  private void serve(HttpExchange exchange) throws IOException {
    try (exchange) {
      Reply reply = answer(exchange);
      HEADERS.forEach(exchange.getResponseHeaders()::set);
      exchange.getResponseHeaders().set("Content-Type", reply.type + "; charset=utf-8");
      byte[] body = reply.body.getBytes(UTF_8);
      exchange.sendResponseHeaders(reply.status, body.length);
      exchange.getResponseBody().write(body);
    }
  }

  private Reply answer(HttpExchange exchange) throws IOException {
    Headers headers = exchange.getRequestHeaders();
    String host = only(headers, "Host");
    String path = Objects.toString(exchange.getRequestURI().getRawPath(), "");
    boolean api = path.startsWith(API);
    if (!hosts.contains(host)) { // DNS rebinding
      return Reply.error(
          403, "the Host header does not name this page; use the link that berm ui printed");
    }
    if ((api || headers.containsKey("Origin"))
        && !only(headers, "Origin").equals("http://" + host)) {
      return Reply.error(
          403, "the Origin header does not name this page; use the link that berm ui printed");
    }
    if (!exchange.getRequestMethod().equals(api ? "POST" : "GET")) {
      return Reply.error(405, "this path does not take that method");
    }
    return api
        ? call(path.substring(API.length()), exchange)
        : file(path.equals("/") ? "/index.html" : path);
  }

  private static String only(Headers headers, String name) {
    List<String> values = headers.getOrDefault(name, List.of());
    return values.size() == 1 ? values.getFirst() : "";
  }

  private static Reply file(String path) {
    Matcher name = FILE.matcher(path);
    return (name.matches()
            ? DataFile.text(PageServer.class, "page" + path)
            : Optional.<String>empty())
        .map(text -> new Reply(200, requireNonNull(TYPES.get(name.group(1))), text))
        .orElseGet(() -> Reply.error(404, "the page has no such file"));
  }

  private Reply call(String route, HttpExchange exchange) throws IOException {
    String header = only(exchange.getRequestHeaders(), "Authorization");
    String key = header.startsWith(BEARER) ? header.substring(BEARER.length()) : "";
    Reply unauthorized =
        Reply.error(
            401, "the token is missing or wrong; open the latest link that berm ui printed");
    if (route.equals("enter")) {
      return tokens
          .redeem(key)
          .map(token -> Reply.json(200, Json.object("token", token)))
          .orElse(unauthorized);
    }
    if (!tokens.isToken(key)) {
      return unauthorized;
    }
    byte[] body = exchange.getRequestBody().readNBytes(MAX_BODY + 1);
    if (body.length > MAX_BODY) {
      return Reply.error(413, "the request is too large; choose fewer changes, or use berm apply");
    }
    try {
      return Reply.json(200, routes.call(route, new PageRequest(Json.readObject(body))));
    } catch (IOException e) {
      return Reply.error(400, "the request is not one JSON object; reload the page");
    } catch (BermException e) {
      return Reply.json(409, Json.object("error", e.getMessage(), "details", e.details()));
    } catch (RuntimeException e) {
      return Reply.error(500, "internal error: " + e + "; please report it");
    }
  }
}
