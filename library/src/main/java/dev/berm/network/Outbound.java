package dev.berm.network;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.berm.BermException;
import dev.berm.address.Endpoint;
import dev.berm.address.HostPattern;
import dev.berm.policy.Decision;
import dev.berm.policy.Policy;
import dev.berm.settings.NetworkMode;
import dev.berm.settings.Rule;
import dev.berm.sys.Fd;
import dev.berm.sys.Poll;
import dev.berm.sys.Sockets;
import dev.berm.sys.Splice;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.function.Supplier;

/** Carries one connection from the sandbox to the outside. */
public final class Outbound {
  private static final byte[] TLS_ACCESS_DENIED = {21, 3, 3, 0, 2, 2, 49};
  private static final int FIRST_BYTES_MILLIS = 500;

  private final Policy policy;
  private final Traffic traffic;
  private final LiveRules rules;
  private final Questions questions;
  private final Supplier<Optional<UpstreamProxy>> proxy;
  private final Dialer dialer;
  private final CompletableFuture<? extends Inspector> inspector;

  /** The inspector is asked for only when a host with request rules or secrets is reached. */
  public Outbound(
      Policy policy,
      Traffic traffic,
      Supplier<Optional<UpstreamProxy>> proxy,
      CompletableFuture<? extends Inspector> inspector) {
    this.policy = policy;
    this.traffic = traffic;
    this.rules = new LiveRules(policy.network());
    this.questions = new Questions(rules, traffic, Question.PATIENCE_SECONDS);
    this.proxy = proxy;
    this.dialer = new Dialer(rules, questions, traffic, proxy);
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

  LiveRules rules() {
    return rules;
  }

  Questions questions() {
    return questions;
  }

  /** A run that started with no network has not read its proxy, and has no authority for TLS. */
  void requireMeansFor(HostPattern grant) {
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

  void carry(Link link, Endpoint to) throws IOException {
    byte[] opening =
        to.port() != 443 && dialer.mayUseProxy(to) ? firstBytes(link.client()) : new byte[0];
    dialer.dial(link, to, opening.length == 0 ? to.port() == 80 : startsRequest(opening));
    relay(link, to, opening);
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
  void carryProxied(Link link, Optional<ProxyPassword> password) throws IOException {
    ProxyRequest request = ProxyRequest.read(link.client(), password);
    try {
      dialer.dial(link, request.to(), request.forwarded().isPresent() || request.to().port() == 80);
    } catch (IOException e) {
      (e instanceof Refused refused
              ? Notice.refusal(403, request.to(), refused.decision())
              : Notice.failure(request.to(), BermException.reason(e)))
          .sendTo(link.client());
      return;
    }
    if (request.forwarded().isEmpty()) {
      link.client().write("HTTP/1.1 200 OK\r\n\r\n".getBytes(US_ASCII));
    }
    relay(link, request.to(), request.forwarded().orElse("").getBytes(ISO_8859_1));
  }

  private void relay(Link link, Endpoint to, byte[] opening) throws IOException {
    if (policy.inspects(to)) {
      inspect(link, to, opening);
      return;
    }
    NameScreen screen = new NameScreen(to);
    Meter.Count count = traffic.meter().of(to);
    try {
      Splice.between(
          link.client(),
          link.server(),
          opening,
          to.host().isLocal() ? Splice.OPEN : screen,
          count.sent(),
          count.received());
    } catch (IllegalArgumentException fault) {
      refuse(link, to, String.valueOf(fault.getMessage()), screen.isTls());
    }
  }

  private void inspect(Link link, Endpoint to, byte[] start) throws IOException {
    ByteArrayOutputStream opening = new ByteArrayOutputStream();
    opening.writeBytes(start);
    Optional<ClientHello> hello = Optional.empty();
    byte[] piece = new byte[1 << 14];
    // Five bytes are a TLS record's header, and enough to tell HTTP/2's preface from a request.
    while (opening.size() < 5 || (hello.isEmpty() && ClientHello.mayStart(opening.toByteArray()))) {
      if (Poll.readable(List.of(link.client(), link.server()), Poll.FOREVER)[0] == 0) {
        if (link.server().read(piece, 0, 1) > 0) {
          refuse(link, to, notHttp(to), false); // an HTTP server never speaks first
        }
        return;
      }
      int count = link.client().read(piece, 0, piece.length);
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
            .ifPresent(name -> SameHost.require(to, "TLS server name", name));
      } catch (IllegalArgumentException fault) {
        refuse(link, to, String.valueOf(fault.getMessage()), true);
        return;
      }
    }
    if (hello.isEmpty() && !opening.toString(ISO_8859_1).matches("(?s)(?!SSH-)[A-Za-z].*")) {
      refuse(link, to, notHttp(to), false);
      return;
    }
    link.handOver(
        inspector.join(),
        new Inspector.Connection(
            to,
            link.client(),
            link.server(),
            opening.toByteArray(),
            hello,
            traffic.meter().of(to),
            () -> {
              Link own = new Link(link.client(), _ -> {});
              dialer.dial(own, to, false);
              return own.server();
            }));
  }

  private static String notHttp(Endpoint to) {
    return "this is not HTTP, and "
        + to.host()
        + " has request rules or secrets; give those a port of their own";
  }

  private void refuse(Link link, Endpoint to, String reason, boolean tls) throws IOException {
    Decision decision = Decision.deny(Rule.sealed(reason));
    traffic.refusedConnection(to, decision);
    Sockets.abort(link.server());
    if (tls) {
      link.client().write(TLS_ACCESS_DENIED);
    } else {
      Notice.refusal(403, to, decision).sendTo(link.client());
    }
  }
}
