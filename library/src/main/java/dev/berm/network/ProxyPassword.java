package dev.berm.network;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.berm.core.gateway.ErrorResponse;
import dev.berm.core.os.Fd;
import java.io.IOException;
import java.security.MessageDigest;
import java.security.SecureRandom;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;

/** Keeps other users and other sandboxes from a proxy that listens on this machine's loopback. */
final class ProxyPassword {
  private static final String HEADER = "proxy-authorization:";

  /** Some clients, git among them, send the password only when they are asked for it. */
  private static final String CHALLENGE =
      "HTTP/1.1 407 Refused by Berm\r\nProxy-Authenticate: Basic realm=\"berm\"\r\nConnection: close\r\nContent-Length: 0\r\n\r\n";

  private final String login;

  ProxyPassword() {
    byte[] random = new byte[16];
    new SecureRandom().nextBytes(random);
    login = "berm:" + HexFormat.of().formatHex(random);
  }

  /** USER:PASSWORD, for the proxy's URL. */
  String login() {
    return login;
  }

  /** Answers the client and fails, unless the head of its request has the password. */
  void require(List<String> head, Fd client) throws IOException {
    byte[] wanted = Base64.getEncoder().encode(login.getBytes(US_ASCII));
    for (String line : head) {
      if (line.regionMatches(true, 0, HEADER, 0, HEADER.length())) {
        String value = line.strip();
        byte[] given = value.substring(value.lastIndexOf(' ') + 1).getBytes(US_ASCII);
        if (MessageDigest.isEqual(wanted, given)) {
          return;
        }
      }
    }
    ErrorResponse.sendLast(client, CHALLENGE);
    throw new IOException("this connection is not the sandbox's");
  }
}
