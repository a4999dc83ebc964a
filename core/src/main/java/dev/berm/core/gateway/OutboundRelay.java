package dev.berm.core.gateway;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.berm.core.os.Fd;
import dev.berm.core.os.Poll;
import dev.berm.core.os.Sockets;
import dev.berm.core.os.Splice;
import dev.berm.core.rules.Endpoint;
import dev.berm.core.rules.RuleDecision;
import dev.berm.core.rules.RuleSource;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;

/** Relays connections to the outside, once the names in their first bytes have been checked. */
public record OutboundRelay(Dialer dialer, GatewayLog log, Inspector inspector) {
  private static final byte[] TLS_ACCESS_DENIED = {21, 3, 3, 0, 2, 2, 49};
  private static final int FIRST_BYTES_MILLIS = 500;

  void dialAndRelay(Connection connection, Endpoint to) throws IOException {
    byte[] opening =
        to.port() != 443 && dialer.mayUseProxy(to) ? firstBytes(connection.client()) : new byte[0];
    dial(connection, to, opening.length == 0 ? to.port() == 80 : startsRequest(opening));
    relay(connection, to, opening);
  }

  /** Nothing if the client waits for the server to speak first. */
  private static byte[] firstBytes(Fd client) throws IOException {
    byte[] bytes = new byte[1 << 14];
    return Arrays.copyOf(
        bytes,
        Poll.one(client, Poll.READ, FIRST_BYTES_MILLIS) ? client.read(bytes, 0, bytes.length) : 0);
  }

  private static boolean startsRequest(byte[] opening) {
    return new String(opening, ISO_8859_1).matches("(?s)[A-Z-]+ (/|http://)\\S*+( HTTP/1.*)?");
  }

  /** Connects to the server, or throws {@link DeniedException} if the rules forbid that. */
  public void dial(Connection connection, Endpoint to, boolean plainHttp) throws IOException {
    inspector.prepare(to);
    dialer.dial(connection, to, plainHttp);
  }

  /** Follows {@link #dial}. The opening is what has already been read from the client. */
  public void relay(Connection connection, Endpoint to, byte[] opening) throws IOException {
    if (inspector.inspects(to)) {
      intercept(connection, to, opening);
      return;
    }
    SniHostFilter filter = new SniHostFilter(to);
    GatewayLog.Traffic traffic = log.traffic(to);
    try {
      Splice.between(
          connection.client(),
          connection.server(),
          opening,
          to.host().isLocal() ? Splice.UNFILTERED : filter,
          traffic.sent(),
          traffic.received());
    } catch (IllegalArgumentException fault) {
      refuse(connection, to, String.valueOf(fault.getMessage()), filter.isTls());
    }
  }

  /** Reads enough to tell TLS or HTTP from any other protocol, which request rules cannot cover. */
  private void intercept(Connection connection, Endpoint to, byte[] start) throws IOException {
    ByteArrayOutputStream opening = new ByteArrayOutputStream();
    opening.writeBytes(start);
    Optional<ClientHello> hello = Optional.empty();
    byte[] piece = new byte[1 << 14];
    // Five bytes are a TLS record's header, and enough to tell HTTP/2's preface from a request.
    while (opening.size() < 5 || (hello.isEmpty() && ClientHello.mayStart(opening.toByteArray()))) {
      if (Poll.readable(List.of(connection.client(), connection.server()), Poll.FOREVER)[0] == 0) {
        if (connection.server().read(piece, 0, 1) > 0) {
          refuse(connection, to, notHttp(to), false); // an HTTP server never speaks first
        }
        return;
      }
      int count = connection.client().read(piece, 0, piece.length);
      if (count == 0) {
        return;
      }
      opening.write(piece, 0, count);
      try {
        if (ClientHello.mayStart(opening.toByteArray())) {
          hello = DomainFrontingCheck.checkedHello(to, opening.toByteArray());
        }
      } catch (IllegalArgumentException fault) {
        refuse(connection, to, String.valueOf(fault.getMessage()), true);
        return;
      }
    }
    if (hello.isEmpty() && !opening.toString(ISO_8859_1).matches("(?s)(?!SSH-)[A-Za-z].*")) {
      refuse(connection, to, notHttp(to), false);
      return;
    }
    Inspector.Redial redial =
        () -> {
          Connection second = new Connection(connection.client(), _ -> {});
          dialer.dial(second, to, false);
          return second.server();
        };
    connection.handOver(
        inspector,
        new Inspector.Handover(
            to, connection.client(), connection.server(), opening.toByteArray(), hello, redial));
  }

  private static String notHttp(Endpoint to) {
    return "this is not HTTP, and %s has request rules or secrets; give those a port of their own"
        .formatted(to.host());
  }

  private void refuse(Connection connection, Endpoint to, String reason, boolean tls)
      throws IOException {
    RuleDecision decision = RuleDecision.deny(RuleSource.mandatory(reason));
    log.connection("connect", to, decision);
    Sockets.abort(connection.server());
    if (tls) {
      connection.client().write(TLS_ACCESS_DENIED);
    } else {
      ErrorResponse.refusal(403, to, decision).sendTo(connection.client());
    }
  }
}
