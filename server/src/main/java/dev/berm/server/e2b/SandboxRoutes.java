package dev.berm.server.e2b;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.server.CodeInterpreter;
import dev.berm.server.HostedSandbox;
import dev.berm.server.HttpError;
import dev.berm.state.EphemeralHome;
import java.io.IOException;
import java.time.Duration;
import java.util.Base64;

/** The routes that E2B serves inside each sandbox, once {@link AuthRouter} has authorised them. */
public final class SandboxRoutes {
  /** The SDK asks for commands and files at this port. Any other is one of the sandbox's own. */
  public static final int PORT = 49983;

  public static final String PORT_HEADER = "E2b-Sandbox-Port";

  /** Also how soon a stream finds that its client has gone. */
  static final Duration KEEPALIVE = Duration.ofSeconds(5);

  private static final String PROCESS = "POST /process.Process/";
  private static final String FILESYSTEM = "POST /filesystem.Filesystem/";

  private SandboxRoutes() {}

  public static int port(Exchange exchange) {
    return Math.clamp(exchange.numberInHeader(PORT_HEADER).orElse((long) PORT), 0, 1 << 16);
  }

  public static void serve(Exchange exchange, HostedSandbox sandbox, int port)
      throws IOException, InterruptedException {
    String line = exchange.line();
    if (port < 1 || port > 65535) {
      throw new HttpError(400, "a port is a number from 1 to 65535");
    }
    if (port == CodeInterpreter.PORT && line.matches("\\w+ /(execute|contexts.*)")) {
      sandbox.interpreter().start();
    }
    if (port != PORT) {
      ReverseProxy.toPort(exchange, sandbox.connect(port));
      return;
    }
    requireOwnUser(exchange);
    if (line.equals("GET /health")) {
      exchange.replyEmpty();
    } else if (line.equals("GET /files")) {
      FileRoutes.download(exchange, sandbox.files());
    } else if (line.equals("POST /files")) {
      new Upload(exchange, sandbox.files()).serve();
    } else if (!line.startsWith(PROCESS) && !line.startsWith(FILESYSTEM)) {
      throw HttpError.unsupported(line);
    } else if (!exchange.header("Content-Type").orElse("").contains("json")) {
      throw new HttpError(415, "Berm speaks the Connect protocol in JSON only");
    } else if (line.startsWith(PROCESS)) {
      ProcessRoutes.serve(exchange, sandbox, line.substring(PROCESS.length()));
    } else if (line.contains("Watch")) {
      WatchRoutes.serve(exchange, sandbox, line.substring(FILESYSTEM.length()));
    } else {
      FileRoutes.serve(exchange, sandbox.files(), line.substring(FILESYSTEM.length()));
    }
  }

  private static void requireOwnUser(Exchange exchange) {
    String own =
        "Basic " + Base64.getEncoder().encodeToString((EphemeralHome.USER + ":").getBytes(UTF_8));
    if (!exchange.query("username").orElse(EphemeralHome.USER).equals(EphemeralHome.USER)
        || exchange
            .header("Authorization")
            .filter(login -> login.startsWith("Basic ") && !login.equals(own))
            .isPresent()) {
      throw HttpError.unsupported("any user but \"" + EphemeralHome.USER + '"');
    }
  }

  /** The milliseconds that the client gives a stream, or 0 for no limit. */
  static long timeout(Exchange exchange) {
    return Math.min(exchange.numberInHeader("Connect-Timeout-Ms").orElse(0L), 1L << 40);
  }
}
