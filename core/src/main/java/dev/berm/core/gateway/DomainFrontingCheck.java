package dev.berm.core.gateway;

import dev.berm.core.rules.Endpoint;
import dev.berm.core.rules.HostName;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * One address often serves many sites, and the client picks among them by name. So every name that
 * it gives has to be the one that was allowed. Any other is an IllegalArgumentException.
 */
public final class DomainFrontingCheck {
  /** The most that a request's line, or its headers together, may take. */
  public static final int MAX_HEAD = 64 << 10;

  private static final Pattern ABSOLUTE = Pattern.compile("(?is)[a-z][a-z0-9+.-]*://([^/?#]*)(.*)");

  private DomainFrontingCheck() {}

  /** Checks a Host header or a TLS server name. Its port does not choose a site. */
  public static void require(Endpoint to, String what, String given) {
    if (given.equals(to.host().toString())) {
      return;
    }
    boolean same;
    try {
      HostName host = Endpoint.parse(given).host();
      same = host.equals(to.host()) || (host.isLocal() && to.host().isLocal());
    } catch (IllegalArgumentException e) {
      same = false;
    }
    if (!same) {
      String shown = given.substring(0, Math.min(given.length(), 255));
      throw new IllegalArgumentException(
          "the " + what + " \"" + shown + "\" is not the allowed name " + to.host());
    }
  }

  /** Parses a TLS hello, and checks its server name. Empty while more bytes are needed. */
  static Optional<ClientHello> checkedHello(Endpoint to, byte[] bytes) {
    Optional<ClientHello> hello = ClientHello.parse(bytes);
    hello.flatMap(ClientHello::serverName).ifPresent(name -> require(to, "TLS server name", name));
    return hello;
  }

  /** Checks a request's target if it is a whole URL, and returns its path and query. */
  public static String withoutHost(Endpoint to, String target) {
    if (target.startsWith("/")) {
      return target;
    }
    Matcher url = ABSOLUTE.matcher(target);
    if (!url.matches()) {
      return target;
    }
    require(to, "URL's host", url.group(1));
    return url.group(2).startsWith("/") ? url.group(2) : "/" + url.group(2);
  }
}
