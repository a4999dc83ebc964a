package dev.berm.core.gateway;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.berm.BermException;
import dev.berm.core.os.Fd;
import dev.berm.core.os.Poll;
import dev.berm.core.os.Sockets;
import dev.berm.core.os.Splice;
import dev.berm.core.rules.Endpoint;
import dev.berm.core.rules.HostPattern;
import dev.berm.core.rules.NetworkMode;
import dev.berm.core.rules.RuleDecision;
import dev.berm.core.rules.RuleSource;
import dev.berm.network.ApprovalQueue;
import dev.berm.network.ApprovalRequest;
import dev.berm.network.ByteCounters;
import dev.berm.network.NetworkAudit;
import dev.berm.network.ProxyPassword;
import dev.berm.network.ProxyRequest;
import dev.berm.network.UpstreamProxy;
import dev.berm.policy.EffectivePolicy;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.function.Supplier;

/** Carries one connection from the sandbox to the outside. */
public final class OutboundRelay {
  private static final byte[] TLS_ACCESS_DENIED = {21, 3, 3, 0, 2, 2, 49};
  private static final int FIRST_BYTES_MILLIS = 500;

  private final EffectivePolicy policy;
  private final NetworkAudit audit;
  private final LiveRules rules;
  private final ApprovalQueue queue;
  private final Supplier<Optional<UpstreamProxy>> proxy;
  private final Dialer dialer;
  private final CompletableFuture<? extends Inspector> inspector;

  /** The inspector is asked for only when a host with request rules or secrets is reached. */
  public OutboundRelay(
      EffectivePolicy policy,
      NetworkAudit audit,
      Supplier<Optional<UpstreamProxy>> proxy,
      CompletableFuture<? extends Inspector> inspector) {
    this.policy = policy;
    this.audit = audit;
    this.rules = new LiveRules(policy.network());
    this.queue = new ApprovalQueue(rules, audit, ApprovalRequest.PATIENCE_SECONDS);
    this.proxy = proxy;
    this.dialer = new Dialer(rules, queue, audit, proxy);
    this.inspector = inspector;
  }

  void finishLogins() {
    if (inspector.state() == Future.State.SUCCESS) {
      inspector.resultNow().finishLogins();
    }
  }

  void release() {
    CompletableFuture<?> _ = inspector.thenAccept(Inspector::release);
  }

  public LiveRules rules() {
    return rules;
  }

  public ApprovalQueue questions() {
    return queue;
  }

  /** A run that started with no network has not read its proxy, and has no authority for TLS. */
  public void requireMeansFor(HostPattern grant) {
    if (policy.network().mode() == NetworkMode.NONE
        && policy.inspectedHosts().stream().anyMatch(opened -> shareAHost(opened, grant))) {
      throw new BermException(
          "cannot allow "
              + grant
              + ": it has request rules or secrets, which a run that started with no network cannot apply; start another with --allow-host");
    }
    Optional<UpstreamProxy> _ = proxy.get(); // stops at a malformed variable
  }

  private static boolean shareAHost(HostPattern one, HostPattern other) {
    return one.covers(other.base().host())
        || other.covers(one.base().host())
        || (one.wildcard() && other.wildcard() && one.base().host().equals(other.base().host()));
  }

  void carry(Connection connection, Endpoint to) throws IOException {
    byte[] opening =
        to.port() != 443 && dialer.mayUseProxy(to) ? firstBytes(connection.client()) : new byte[0];
    dialer.dial(connection, to, opening.length == 0 ? to.port() == 80 : startsRequest(opening));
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

  /** For a client that speaks to the gateway as to an HTTP proxy. */
  void carryProxied(Connection connection, Optional<ProxyPassword> password) throws IOException {
    ProxyRequest request = ProxyRequest.read(connection.client(), password);
    try {
      dialer.dial(
          connection, request.to(), request.forwarded().isPresent() || request.to().port() == 80);
    } catch (IOException e) {
      (e instanceof DeniedException exception
              ? ErrorResponse.refusal(403, request.to(), exception.decision())
              : ErrorResponse.failure(request.to(), BermException.reason(e)))
          .sendTo(connection.client());
      return;
    }
    if (request.forwarded().isEmpty()) {
      connection.client().write("HTTP/1.1 200 OK\r\n\r\n".getBytes(US_ASCII));
    }
    relay(connection, request.to(), request.forwarded().orElse("").getBytes(ISO_8859_1));
  }

  private void relay(Connection connection, Endpoint to, byte[] opening) throws IOException {
    if (policy.inspects(to)) {
      inspect(connection, to, opening);
      return;
    }
    SniHostFilter screen = new SniHostFilter(to);
    ByteCounters.Count count = audit.meter().of(to);
    try {
      Splice.between(
          connection.client(),
          connection.server(),
          opening,
          to.host().isLocal() ? Splice.OPEN : screen,
          count.sent(),
          count.received());
    } catch (IllegalArgumentException fault) {
      refuse(connection, to, String.valueOf(fault.getMessage()), screen.isTls());
    }
  }

  private void inspect(Connection connection, Endpoint to, byte[] start) throws IOException {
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
        hello =
            ClientHello.mayStart(opening.toByteArray())
                ? ClientHello.parse(opening.toByteArray())
                : hello;
        hello
            .flatMap(ClientHello::serverName)
            .ifPresent(name -> DomainFrontingCheck.require(to, "TLS server name", name));
      } catch (IllegalArgumentException fault) {
        refuse(connection, to, String.valueOf(fault.getMessage()), true);
        return;
      }
    }
    if (hello.isEmpty() && !opening.toString(ISO_8859_1).matches("(?s)(?!SSH-)[A-Za-z].*")) {
      refuse(connection, to, notHttp(to), false);
      return;
    }
    connection.handOver(
        inspector.join(),
        new Inspector.Connection(
            to,
            connection.client(),
            connection.server(),
            opening.toByteArray(),
            hello,
            audit.meter().of(to),
            () -> {
              Connection own = new Connection(connection.client(), _ -> {});
              dialer.dial(own, to, false);
              return own.server();
            }));
  }

  private static String notHttp(Endpoint to) {
    return "this is not HTTP, and "
        + to.host()
        + " has request rules or secrets; give those a port of their own";
  }

  private void refuse(Connection connection, Endpoint to, String reason, boolean tls)
      throws IOException {
    RuleDecision decision = RuleDecision.deny(RuleSource.sealed(reason));
    audit.refusedConnection(to, decision);
    Sockets.abort(connection.server());
    if (tls) {
      connection.client().write(TLS_ACCESS_DENIED);
    } else {
      ErrorResponse.refusal(403, to, decision).sendTo(connection.client());
    }
  }
}
