package dev.berm.network;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.BermException;
import dev.berm.core.gateway.Dialer;
import dev.berm.core.os.Fd;
import dev.berm.core.os.Poll;
import dev.berm.core.rules.Endpoint;
import dev.berm.network.inspect.HostTrust;
import dev.berm.state.HostEnvironment;
import java.io.IOException;
import java.net.InetAddress;
import java.net.URL;
import java.net.URLDecoder;
import java.util.Base64;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** An upstream proxy, which speaks HTTP or SOCKS. */
final class ProxyServer {
  static final String WRONG_LOGIN = "it answered 407; check the user and password";
  static final int TIMEOUT_MILLIS = 30_000;
  private static final String URL =
      "(?i)(?:(https?|socks(?:4a?|5h?)?)://)?(?:([^:]*)(?::(.*))?@)?([^/@]+)/?";

  private final String variable;
  private final String scheme;
  private final Endpoint address;
  private final String user;
  private final String password;
  private final Optional<HostTrust> tls;

  private ProxyServer(HostEnvironment host, String variable, Matcher url) {
    this.variable = variable;
    this.scheme = Objects.requireNonNullElse(url.group(1), "http").toLowerCase(Locale.ROOT);
    this.user = decode(url.group(2));
    this.password = decode(url.group(3));
    this.address =
        Endpoint.written(url.group(4)).orPort(isSocks() ? 1080 : scheme.equals("https") ? 443 : 80);
    this.tls = scheme.equals("https") ? Optional.of(HostTrust.read(host)) : Optional.empty();
  }

  /** The variable must be set. */
  static ProxyServer of(HostEnvironment host, String variable) {
    Matcher url = Pattern.compile(URL).matcher(host.variable(variable).orElseThrow().strip());
    try {
      if (!url.matches() || Objects.requireNonNullElse(url.group(3), "").startsWith("//")) {
        throw new IllegalArgumentException();
      }
      return new ProxyServer(host, variable, url);
    } catch (IllegalArgumentException e) {
      // Without the value or the cause, either of which may show the password.
      throw new BermException(
          variable
              + " is not a proxy that Berm can use; write it as http://[USER:PASSWORD@]HOST:PORT, or with https or socks5h, and any % as %25; or unset it");
    }
  }

  private static String decode(@Nullable String part) {
    return part == null ? "" : URLDecoder.decode(part.replace("+", "%2B"), UTF_8);
  }

  Endpoint address() {
    return address;
  }

  private boolean isSocks() {
    return scheme.startsWith("socks");
  }

  /**
   * Returns a socket that acts as the server's.
   *
   * @param addresses those of the server that have been checked, if its name resolves here
   * @param onFailure gets the reason if plain HTTP later cannot be forwarded
   */
  Fd connect(
      Endpoint to, List<InetAddress> addresses, boolean plainHttp, Consumer<String> onFailure)
      throws IOException {
    Fd socket = open();
    try {
      if (isSocks()) {
        new Socks(socket, scheme, user, password).connect(to, addresses);
      } else if (plainHttp) {
        return ForwardedRequest.begin(this, socket, to, onFailure);
      } else {
        tunnel(socket, to);
      }
      return socket;
    } catch (IOException e) {
      socket.close();
      throw new IOException(explain(BermException.reason(e)), e);
    }
  }

  private Fd open() throws IOException {
    try {
      return tls.isPresent()
          ? HttpsProxyTunnel.open(address, tls.get(), TIMEOUT_MILLIS)
          : Dialer.connect(
              List.of(InetAddress.getAllByName(address.host().bare())), address.port());
    } catch (IOException e) {
      throw new IOException(explain("it cannot be reached: " + e.getMessage()), e);
    }
  }

  String explain(String problem) {
    return "the proxy " + address + " in " + variable + ": " + problem;
  }

  /** A header line, or nothing. */
  String credentials() {
    return user.isEmpty() && password.isEmpty()
        ? ""
        : "Proxy-Authorization: Basic "
            + Base64.getEncoder().encodeToString((user + ":" + password).getBytes(UTF_8))
            + "\r\n";
  }

  /** CONNECT names the host and not an address, since company proxies filter by name. */
  void tunnel(Fd socket, Endpoint to) throws IOException {
    socket.write(
        ("CONNECT " + to + " HTTP/1.1\r\nHost: " + to + "\r\n" + credentials() + "\r\n")
            .getBytes(US_ASCII));
    if (!Poll.one(socket, Poll.READ, TIMEOUT_MILLIS)) {
      throw new IOException("it does not answer");
    }
    Matcher status = ForwardedReply.STATUS.matcher(ProxyRequest.readHead(socket));
    String code = status.lookingAt() ? status.group(1) : "something other than HTTP";
    if (!code.startsWith("2")) {
      throw new IOException(code.equals("407") ? WRONG_LOGIN : "it answered " + code);
    }
  }
}
