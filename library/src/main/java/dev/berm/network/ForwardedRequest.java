package dev.berm.network;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.berm.BermException;
import dev.berm.core.gateway.DomainFrontingCheck;
import dev.berm.core.gateway.ErrorResponse;
import dev.berm.core.gateway.SniHostFilter;
import dev.berm.core.os.Fd;
import dev.berm.core.os.Poll;
import dev.berm.core.os.Sockets;
import dev.berm.core.os.Splice;
import dev.berm.core.rules.Endpoint;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Hands plain HTTP to a proxy as a request for a whole URL, since many take no CONNECT to port 80.
 * The gateway gets a socket that acts as the server's.
 *
 * <p>Whatever else reached the proxy could name any host. So each connection carries one request,
 * whose first line is Berm's, and what follows its body is dropped.
 */
final class ForwardedRequest implements Splice.StreamFilter {
  /** Not TRACE, which a proxy may answer with its own password. */
  private static final Pattern LINE =
      Pattern.compile("(?!CONNECT |TRACE )([A-Z-]+) ([^\\x00-\\x20]+) (HTTP/1\\.[01])");

  private static final Pattern HOP_BY_HOP =
      Pattern.compile("(?is)(connection|keep-alive|proxy-[a-z-]+|upgrade|http2-settings):.*");

  private final SniHostFilter framing;
  private boolean begun;

  private ForwardedRequest(Endpoint to) {
    framing = new SniHostFilter(to);
  }

  /** Takes over the socket to the proxy, unless it throws. */
  static Fd begin(ProxyServer proxy, Fd upstream, Endpoint to, Consumer<String> onFailure)
      throws IOException {
    Fd.Pair ends = loopbackPair();
    Thread.ofPlatform()
        .daemon()
        .name("forwarded")
        .start(() -> relay(proxy, ends.second(), upstream, to, onFailure));
    return ends.first();
  }

  /** TCP and not socketpair(2), so that a failure can be passed on as RST. */
  private static Fd.Pair loopbackPair() throws IOException {
    InetAddress loopback = InetAddress.getLoopbackAddress();
    try (Fd listener = Sockets.tcp(loopback)) {
      Sockets.listen(listener, new InetSocketAddress(loopback, 0));
      Fd first = Sockets.connect(Sockets.tcp(loopback), Sockets.localAddress(listener), 10_000);
      Optional<Fd> second = Optional.empty();
      try {
        Poll.one(listener, Poll.READ, 10_000);
        second = Sockets.accept(listener);
        if (second.isEmpty()
            || !Sockets.peerAddress(second.get()).equals(Sockets.localAddress(first))) {
          throw new IOException("another program on this machine got in between");
        }
        return new Fd.Pair(first, second.get());
      } catch (IOException e) {
        first.close();
        second.ifPresent(Fd::close);
        throw e;
      }
    }
  }

  private static void relay(
      ProxyServer proxy, Fd client, Fd upstream, Endpoint to, Consumer<String> onFailure) {
    try {
      String head = ProxyRequest.readHead(client);
      Optional<String> forwarded = rewrite(head, to, proxy.credentials());
      if (forwarded.isEmpty()) {
        try {
          proxy.tunnel(upstream, to);
        } catch (IOException e) {
          String reason = proxy.explain(BermException.reason(e));
          onFailure.accept(reason);
          ErrorResponse.failure(to, reason).sendTo(client);
          return;
        }
        Splice.between(client, upstream, head.getBytes(ISO_8859_1), Splice.UNFILTERED);
        return;
      }
      Splice.between(
          client,
          upstream,
          forwarded.get().getBytes(ISO_8859_1),
          new ForwardedRequest(to),
          new ForwardedReply(() -> onFailure.accept(proxy.explain(ProxyServer.WRONG_LOGIN))),
          new AtomicLong(),
          new AtomicLong());
    } catch (IOException | IllegalArgumentException e) {
      Sockets.abort(client); // neither side may take a broken stream for a clean end
      Sockets.abort(upstream);
    } finally {
      client.close();
      upstream.close();
    }
  }

  /** Empty for what needs a tunnel, such as a WebSocket. */
  private static Optional<String> rewrite(String head, Endpoint to, String credentials) {
    List<String> lines = head.lines().filter(line -> !line.isEmpty()).toList();
    Matcher first = LINE.matcher(lines.isEmpty() ? "" : lines.getFirst());
    String path = first.matches() ? DomainFrontingCheck.withoutHost(to, first.group(2)) : "";
    if (!path.startsWith("/")
        || lines.stream().anyMatch(header -> header.matches("(?i)upgrade:\\s*websocket\\s*"))) {
      return Optional.empty();
    }
    String url = "http://" + to.host() + (to.port() == 80 ? "" : ":" + to.port()) + path;
    String line = first.group(1) + " " + url + " " + first.group(3);
    return Optional.of(ProxyRequest.closingHead(line, lines, HOP_BY_HOP, credentials));
  }

  @Override
  public long skippable() {
    return framing.skippable();
  }

  @Override
  public void skipped(long count) {
    framing.skipped(count);
  }

  @Override
  public byte[] pass(byte[] bytes) {
    if (!begun) {
      begun = true;
      return framing.pass(bytes); // the head
    }
    int at = 0;
    while (at < bytes.length && !framing.isBetweenRequests()) {
      int end = at + Math.clamp(framing.skippable(), 1, bytes.length - at);
      framing.pass(Arrays.copyOfRange(bytes, at, end));
      at = end;
    }
    return Arrays.copyOf(bytes, at);
  }
}
