package dev.berm.network;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.berm.BermException;
import dev.berm.core.gateway.Connection;
import dev.berm.core.gateway.DeniedException;
import dev.berm.core.gateway.ErrorResponse;
import dev.berm.core.gateway.Gateway;
import dev.berm.core.gateway.Listener;
import dev.berm.core.rules.Endpoint;
import java.io.IOException;
import java.util.List;
import java.util.Optional;

/** Serves a client that uses the gateway as an HTTP proxy, where it cannot be transparent. */
record ProxyHandler(Optional<ProxyPassword> password) implements Listener.Handler {
  @Override
  public void serve(Gateway gateway, Connection connection, Endpoint proxy) throws IOException {
    List<String> head = ProxyRequest.readHead(connection.client()).lines().toList();
    if (password.isPresent()) {
      password.get().require(head, connection.client());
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
