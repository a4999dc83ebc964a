package dev.berm.core.rules;

import dev.berm.core.os.Quantity;
import java.util.function.Function;

/** A host and a port, which is {@link #NO_PORT} if none was given. */
public record Endpoint(HostName host, int port) {
  public static final int NO_PORT = 0;

  /** Reads HOST[:PORT] as it appears in a protocol. */
  public static Endpoint parse(String text) {
    return read(text, HostName::parse);
  }

  /** Reads HOST[:PORT] as a person writes it. */
  public static Endpoint written(String text) {
    if (text.contains("/")) {
      throw new IllegalArgumentException(
          '"'
              + text
              + "\" is a URL or a range; write the host alone, like example.com or example.com:8443");
    }
    boolean bareSix = text.indexOf(':') != text.lastIndexOf(':') && !text.startsWith("[");
    return read(bareSix ? "[" + text + "]" : text, HostName::written);
  }

  private static Endpoint read(String text, Function<String, HostName> parser) {
    int colon = text.lastIndexOf(':');
    return colon > text.lastIndexOf(']')
        ? new Endpoint(parser.apply(text.substring(0, colon)), port(text.substring(colon + 1)))
        : new Endpoint(parser.apply(text), NO_PORT);
  }

  public static int port(String text) {
    return Quantity.whole(text, 1, 65535, "a port");
  }

  public Endpoint orPort(int usual) {
    return port == NO_PORT ? new Endpoint(host, usual) : this;
  }

  /** Whether a rule that names no port covers this one. */
  public boolean isWeb() {
    return port == 80 || port == 443;
  }

  @Override
  public String toString() {
    return port == NO_PORT ? host.toString() : host + ":" + port;
  }
}
