package dev.berm.network;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.berm.BermException;
import dev.berm.core.gateway.DomainFrontingCheck;
import dev.berm.core.gateway.ErrorResponse;
import dev.berm.core.gateway.SniHostFilter;
import dev.berm.core.os.Fd;
import dev.berm.core.os.Sockets;
import dev.berm.core.os.Splice;
import dev.berm.core.rules.Endpoint;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Hands plain HTTP to a proxy as a request for a whole URL, since many take no CONNECT to port 80.
 * The gateway gets a socket that stands for the server itself.
 *
 * <p>Whatever else reached the proxy could name any host. So each connection carries one request,
 * whose first line is Berm's, and what follows its body is dropped.
 */
final class ForwardedRequest implements Splice.Screen {
  /** Not TRACE, which a proxy may answer with its own password. */
  private static final Pattern LINE =
      Pattern.compile("(?!CONNECT |TRACE )([A-Z-]+) ([^\\x00-\\x20]+) (HTTP/1\\.[01])");

  private static final Pattern FOR_ONE_HOP =
      Pattern.compile("(?is)(connection|keep-alive|proxy-[a-z-]+|upgrade|http2-settings):.*");

  private final SniHostFilter framing;
  private boolean begun;

  private ForwardedRequest(Endpoint to) {
    framing = new SniHostFilter(to);
  }

  /** Takes over the socket to the proxy, unless it throws. */
  static Fd begin(ProxyServer proxy, Fd far, Endpoint to, Consumer<String> onFailure)
      throws IOException {
    Fd.Pair ends = Sockets.loopbackPair();
    Thread.ofPlatform()
        .daemon()
        .name("forwarded")
        .start(() -> {
          try (far;
              Fd near = ends.second()) {
            carry(proxy, near, far, to, onFailure);
          }
        });
    return ends.first();
  }

  private static void carry(
      ProxyServer proxy, Fd near, Fd far, Endpoint to, Consumer<String> onFailure) {
    try {
      String head = ProxyRequest.readHead(near);
      Optional<String> forwarded = rewrite(head, to, proxy.credentials());
      if (forwarded.isEmpty()) {
        try {
          proxy.tunnel(far, to);
        } catch (IOException e) {
          String reason = proxy.explain(BermException.reason(e));
          onFailure.accept(reason);
          ErrorResponse.failure(to, reason).sendTo(near);
          return;
        }
        Splice.between(near, far, head.getBytes(ISO_8859_1), Splice.OPEN);
        return;
      }
      Splice.between(
          near,
          far,
          forwarded.get().getBytes(ISO_8859_1),
          new ForwardedRequest(to),
          new ForwardedReply(() -> onFailure.accept(proxy.explain(ProxyServer.WRONG_LOGIN))),
          new AtomicLong(),
          new AtomicLong());
    } catch (IOException | IllegalArgumentException e) {
      Sockets.abort(near); // neither side may take a broken stream for a clean end
      Sockets.abort(far);
    }
  }

  /** Empty for what needs a tunnel, such as a WebSocket. */
  static Optional<String> rewrite(String head, Endpoint to, String credentials) {
    List<String> lines = head.lines().filter(line -> !line.isEmpty()).toList();
    Matcher first = LINE.matcher(lines.isEmpty() ? "" : lines.getFirst());
    String path = first.matches() ? DomainFrontingCheck.withoutHost(to, first.group(2)) : "";
    if (!path.startsWith("/")
        || lines.stream().anyMatch(line -> line.matches("(?i)upgrade:\\s*websocket\\s*"))) {
      return Optional.empty();
    }
    StringBuilder text =
        new StringBuilder(
            first.group(1)
                + " http://"
                + to.host()
                + (to.port() == 80 ? "" : ":" + to.port())
                + path
                + " "
                + first.group(3)
                + "\r\n");
    lines.stream()
        .skip(1)
        .filter(FOR_ONE_HOP.asMatchPredicate().negate())
        .forEach(line -> text.append(line).append("\r\n"));
    return Optional.of(text + credentials + "Connection: close\r\n\r\n");
  }

  @Override
  public long uninteresting() {
    return framing.uninteresting();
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
      int end = at + Math.clamp(framing.uninteresting(), 1, bytes.length - at);
      framing.pass(Arrays.copyOfRange(bytes, at, end));
      at = end;
    }
    return Arrays.copyOf(bytes, at);
  }
}
