package dev.berm.network;

import dev.berm.core.gateway.DomainFrontingCheck;
import dev.berm.core.os.Fd;
import dev.berm.core.rules.Endpoint;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A request to the gateway as an HTTP proxy: CONNECT, or plain HTTP with its head rewritten. */
public record ProxyRequest(Endpoint to, Optional<String> forwarded) {
  private static final Pattern TUNNEL = Pattern.compile("CONNECT (\\S+) HTTP/1\\.[01]");
  private static final Pattern PLAIN =
      Pattern.compile("([A-Z-]+) http://([^/?\\s]+)/?(\\S*) (HTTP/1\\.[01])");
  private static final Pattern FOR_PROXY = Pattern.compile("(?i)(connection|proxy-[a-z]+):.*");

  /** Reads a head and not a byte more, so that the rest can be relayed by the kernel. */
  static String readHead(Fd socket) throws IOException {
    StringBuilder head = new StringBuilder();
    byte[] one = new byte[1];
    while (head.length() < 4 || head.indexOf("\r\n\r\n", head.length() - 4) < 0) {
      if (head.length() == DomainFrontingCheck.MAX_HEAD || socket.read(one, 0, 1) == 0) {
        throw new IOException("the HTTP headers are too long or cut short");
      }
      head.append((char) (one[0] & 0xff));
    }
    return head.toString();
  }

  public static ProxyRequest parse(List<String> lines) {
    Matcher tunnel = TUNNEL.matcher(lines.getFirst());
    if (tunnel.matches()) {
      return new ProxyRequest(Endpoint.parse(tunnel.group(1)).orPort(443), Optional.empty());
    }
    Matcher plain = PLAIN.matcher(lines.getFirst());
    if (!plain.matches()) {
      throw new IllegalArgumentException("this is not a proxy request");
    }
    // The connection now belongs to one server, so the client must not use it for another.
    String first = plain.group(1) + " /" + plain.group(3) + " " + plain.group(4);
    String head = closingHead(first, lines, FOR_PROXY, "");
    return new ProxyRequest(Endpoint.parse(plain.group(2)).orPort(80), Optional.of(head));
  }

  /** A head with a new first line and "Connection: close", and with some headers replaced. */
  static String closingHead(String first, List<String> lines, Pattern dropped, String added) {
    StringBuilder head = new StringBuilder(first + "\r\n");
    lines.stream()
        .skip(1)
        .filter(line -> !line.isEmpty() && !dropped.matcher(line).matches())
        .forEach(line -> head.append(line).append("\r\n"));
    return head + added + "Connection: close\r\n\r\n";
  }
}
