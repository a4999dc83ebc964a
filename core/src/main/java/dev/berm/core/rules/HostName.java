package dev.berm.core.rules;

import java.net.IDN;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.util.Locale;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A host, as a lower-case ASCII name or a numeric address. The rules, DNS and the gateway share
 * this one parser, so they cannot disagree about what a text means.
 */
public final class HostName {
  public static final HostName LOCALHOST = new HostName("localhost", null);

  private static final int MAX_NAME = 253;
  private static final int MAX_LABEL = 63;

  private final String text;
  private final @Nullable InetAddress address;

  private HostName(String text, @Nullable InetAddress address) {
    this.text = text;
    this.address = address;
  }

  /** An IPv4-mapped address has already become its IPv4 address in the JDK. */
  public static HostName of(InetAddress address) {
    String text = address.getHostAddress();
    return new HostName(
        address instanceof Inet6Address ? "[" + shorten(text) + "]" : text, address);
  }

  private static String shorten(String groups) {
    for (int zeros = 8; zeros >= 2; zeros--) {
      String padded = ":" + groups + ":";
      String run = ":0".repeat(zeros) + ":";
      int at = padded.indexOf(run);
      if (at >= 0) {
        int end = Math.min(at + run.length() - 1, groups.length());
        return groups.substring(0, Math.max(at - 1, 0)) + "::" + groups.substring(end);
      }
    }
    return groups;
  }

  /** Reads a host as a person writes it, which may be an international name. */
  public static HostName written(String text) {
    if (text.chars().allMatch(c -> c < 128)) {
      return parse(text);
    }
    // IDNA 2003 and IDNA 2008 map these characters to different hosts.
    if (text.chars().anyMatch(c -> "\u00df\u03c2\u200c\u200d".indexOf(c) >= 0)) {
      throw bad(text, "write this name in its xn-- form");
    }
    String ascii;
    try {
      ascii = IDN.toASCII(text);
    } catch (IllegalArgumentException e) {
      throw bad(text, "it is not a valid international name");
    }
    return parse(ascii);
  }

  /** Reads a host as it appears in a protocol. Bad text is an IllegalArgumentException. */
  public static HostName parse(String text) {
    if (text.startsWith("[") && text.endsWith("]") && text.contains(":")) {
      return of(address(text.substring(1, text.length() - 1)));
    }
    String name = text.endsWith(".") ? text.substring(0, text.length() - 1) : text;
    if (name.length() > MAX_NAME) {
      throw bad(text, "it is too long");
    }
    String[] labels = name.split("\\.", -1);
    for (String label : labels) {
      if (label.isEmpty() || label.length() > MAX_LABEL || label.startsWith("-")) {
        throw bad(text, "a part between dots is empty, too long, or starts with a hyphen");
      }
      if (!consistsOf(label, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_")) {
        throw bad(text, "use letters, digits, hyphens and dots only");
      }
    }
    // Resolvers read 2130706433, 0x7f.1 and 127.1 as addresses, so these are never names.
    String last = labels[labels.length - 1].toLowerCase(Locale.ROOT);
    boolean numeric =
        consistsOf(last, "0123456789")
            || (last.startsWith("0x") && consistsOf(last.substring(2), "0123456789abcdef"));
    return numeric ? of(address(name)) : new HostName(name.toLowerCase(Locale.ROOT), null);
  }

  /** Reads four plain decimal numbers, or an IPv6 address without brackets or a zone. */
  public static InetAddress address(String text) {

    try {
      if (consistsOf(text, "0123456789abcdefABCDEF:.")) {
        InetAddress address = InetAddress.ofLiteral(text);
        if (text.contains(":") || address.getHostAddress().equals(text)) {
          return address;
        }
      }
    } catch (IllegalArgumentException e) {
      // Reported below, in words for the user.
    }
    throw new IllegalArgumentException(
        '"' + text + "\" is not an address; write one like 192.0.2.7 or 2001:db8::7");
  }

  private static boolean consistsOf(String text, String characters) {
    int i = 0;
    while (i < text.length() && characters.indexOf(text.charAt(i)) >= 0) {
      i++;
    }
    return i == text.length();
  }

  private static IllegalArgumentException bad(String text, String why) {
    return new IllegalArgumentException('"' + text + "\" is not a host name; " + why);
  }

  public Optional<InetAddress> address() {
    return Optional.ofNullable(address);
  }

  /** As the JDK takes a host: an IPv6 address has no brackets. */
  public String bare() {
    return address == null ? text : address.getHostAddress();
  }

  /** Whether this means "the machine I am on", and so never leaves the sandbox by itself. */
  public boolean isLocal() {
    return address == null
        ? text.equals("localhost") || text.endsWith(".localhost")
        : address.isLoopbackAddress() || address.isAnyLocalAddress();
  }

  boolean isBeneath(HostName domain) {
    return address == null && text.endsWith("." + domain.text);
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof HostName name && text.equals(name.text);
  }

  @Override
  public int hashCode() {
    return text.hashCode();
  }

  @Override
  public String toString() {
    return text;
  }
}
