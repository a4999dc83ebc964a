package dev.berm.network;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.berm.BermException;
import dev.berm.core.gateway.Connection;
import dev.berm.core.gateway.DeniedException;
import dev.berm.core.gateway.ErrorResponse;
import dev.berm.core.gateway.Gateway;
import dev.berm.core.gateway.Listener;
import dev.berm.core.rules.Endpoint;
import dev.berm.os.Tokens;
import java.io.IOException;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Serves a client that uses the gateway as an HTTP proxy, as all must where it is not transparent.
 * {@code berm request} and git's remote helper come this way too, since every backend has this
 * port.
 */
final class ProxyHandler implements Listener.Handler {
  private static final String HEADER = "proxy-authorization:";

  /** Some clients, git among them, send the password only when they are asked for it. */
  private static final String CHALLENGE =
      "HTTP/1.1 407 Refused by Berm\r\nProxy-Authenticate: Basic realm=\"berm\"\r\nConnection: close\r\nContent-Length: 0\r\n\r\n";

  private final Optional<String> login;
  private final Map<String, Listener.Handler> services;

  /** A USER:PASSWORD keeps other users and sandboxes from a proxy on this machine's loopback. */
  ProxyHandler(Optional<String> login, Map<String, Listener.Handler> services) {
    this.login = login;
    this.services = services;
  }

  static String credentials(String login) {
    return Base64.getEncoder().encodeToString(login.getBytes(US_ASCII));
  }

  private static boolean hasLogin(String line, String login) {
    String value = line.strip();
    String wanted = credentials(login);
    return line.regionMatches(true, 0, HEADER, 0, HEADER.length())
        && Tokens.matches(Optional.of(value.substring(value.lastIndexOf(' ') + 1)), wanted);
  }

  @Override
  public void serve(Gateway gateway, Connection connection, Endpoint proxy) throws IOException {
    List<String> head = ProxyRequest.readHead(connection.client()).lines().toList();
    if (login.isPresent() && head.stream().noneMatch(line -> hasLogin(line, login.get()))) {
      ErrorResponse.sendLast(connection.client(), CHALLENGE);
      throw new IOException("this connection is not the sandbox's");
    }
    Listener.Handler service = services.get(head.getFirst());
    if (service != null) {
      service.serve(gateway, connection, proxy);
      return;
    }
    ProxyRequest request;
    try {
      request = ProxyRequest.parse(head);
    } catch (IllegalArgumentException e) {
      throw new IOException(e);
    }
    Endpoint to = request.to();
    try {
      gateway.outbound().dial(connection, to, request.forwarded().isPresent() || to.port() == 80);
    } catch (DeniedException e) {
      ErrorResponse.refusal(403, to, e.decision()).sendTo(connection.client());
      return;
    } catch (IOException e) {
      ErrorResponse.failure(to, BermException.reason(e)).sendTo(connection.client());
      return;
    }
    if (request.forwarded().isEmpty()) {
      connection.client().write("HTTP/1.1 200 OK\r\n\r\n".getBytes(ISO_8859_1));
    }
    gateway.outbound().relay(connection, to, request.forwarded().orElse("").getBytes(ISO_8859_1));
  }
}
