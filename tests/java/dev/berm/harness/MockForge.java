package dev.berm.harness;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpExchange;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** The git half of a forge: git-http-backend behind a login, and sshd, for the same folder. */
public final class MockForge {
  public static final String TOKEN = "made-up-forge-token-4c1d";

  /** Holds the bare repositories, outside the home. */
  public final Path root;

  /** Whether the HTTP server ignores a client's wish for version 2 of git's protocol. */
  public volatile boolean version0;

  private final KernelFixture test;

  public MockForge(KernelFixture test) throws IOException {
    this.test = test;
    this.root = test.makeFolder(test.base.resolve("forge"));
  }

  /** Gives the user's git the login, through a credential helper. */
  public void logIn(String host) throws Exception {
    test.write("~/.git-credentials", "https://user:" + TOKEN + "@" + host + "\n");
    test.unconfined("git config --global credential.helper store").ok();
  }

  /** Makes a repository, such as "acme/app.git", as a copy of the project. */
  public Path create(String name) throws Exception {
    test.unconfined("git clone -q --bare . " + root.resolve(name)).ok();
    return root.resolve(name);
  }

  /** An HttpHandler that runs git-http-backend as a CGI program. */
  public void serveGit(HttpExchange exchange) throws IOException {
    String login = Base64.getEncoder().encodeToString(("user:" + TOKEN).getBytes(UTF_8));
    if (!("Basic " + login).equals(exchange.getRequestHeaders().getFirst("Authorization"))) {
      exchange.getResponseHeaders().add("WWW-Authenticate", "Basic realm=\"forge\"");
      exchange.sendResponseHeaders(401, -1);
      return;
    }
    List<String> command = new ArrayList<>(test.user.prefix());
    command.addAll(List.of("git", "http-backend"));
    ProcessBuilder builder =
        new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.DISCARD);
    builder.environment().clear();
    builder.environment().putAll(cgiVariables(exchange));
    Process backend = builder.start();
    try (InputStream answer = backend.getInputStream()) {
      try (OutputStream body = backend.getOutputStream()) {
        exchange.getRequestBody().transferTo(body);
      }
      int status = 200;
      for (String line = line(answer); !line.isEmpty(); line = line(answer)) {
        String[] header = line.split(": ", 2);
        if (header[0].equals("Status")) {
          status = Integer.parseInt(header[1].substring(0, 3));
        } else {
          exchange.getResponseHeaders().add(header[0], header[1]);
        }
      }
      exchange.sendResponseHeaders(status, 0);
      answer.transferTo(exchange.getResponseBody());
    }
  }

  private Map<String, String> cgiVariables(HttpExchange exchange) {
    Map<String, String> variables = new HashMap<>();
    variables.put("PATH", test.env.get("PATH"));
    variables.put("GIT_PROJECT_ROOT", root.toString());
    variables.put("GIT_HTTP_EXPORT_ALL", "1");
    variables.put("REMOTE_USER", "user");
    variables.put("REQUEST_METHOD", exchange.getRequestMethod());
    variables.put("PATH_INFO", exchange.getRequestURI().getPath());
    variables.put("QUERY_STRING", exchange.getRequestURI().getQuery());
    variables.put("CONTENT_TYPE", exchange.getRequestHeaders().getFirst("Content-Type"));
    variables.put(
        "HTTP_CONTENT_ENCODING", exchange.getRequestHeaders().getFirst("Content-Encoding"));
    if (!version0) {
      variables.put("GIT_PROTOCOL", exchange.getRequestHeaders().getFirst("Git-Protocol"));
    }
    variables.values().removeIf(Objects::isNull);
    return variables;
  }

  private static String line(InputStream in) throws IOException {
    ByteArrayOutputStream line = new ByteArrayOutputStream();
    for (int next = in.read(); next >= 0 && next != '\n'; next = in.read()) {
      line.write(next);
    }
    return line.toString(ISO_8859_1).strip();
  }

  /**
   * An sshd in a mount namespace of its own, where the only account is the test's. It takes
   * ~/.ssh/id_ed25519, at allowed.test:2222, and at port 2223 with only version 0 of git's
   * protocol.
   */
  public static void startSshd(KernelFixture test) throws Exception {
    String account = "git:x:%d:%d::%s:/bin/sh".formatted(test.user.id, test.user.id, test.home);
    String settings =
        """
        ListenAddress 11.22.33.44:2223
        Match LocalPort 2222
        AcceptEnv GIT_PROTOCOL
        """;
    String key = Sshd.start(test, account, settings);
    test.write("~/.ssh/known_hosts", "[allowed.test]:2222,[allowed.test]:2223 " + key);
  }
}
