package dev.berm.network;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.BermException;
import dev.berm.address.Endpoint;
import dev.berm.address.HostPattern;
import dev.berm.address.Subnet;
import dev.berm.host.Host;
import dev.berm.sys.Fd;
import dev.berm.sys.Poll;
import dev.berm.text.OsText;
import dev.berm.tls.HostTrust;
import java.io.IOException;
import java.net.InetAddress;
import java.net.URL;
import java.net.URLDecoder;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The proxy that the host itself has to use. Its address and password stay outside the sandbox. */
public final class UpstreamProxy {
  private static final String URL = "(?i)(?:(https?)://)?(?:(.*)@)?([^/@]+)/?";
  private static final int PATIENCE_MILLIS = 30_000;

  private final Endpoint address;
  private final String credentials;
  private final Optional<HostTrust> tls;
  private final List<Predicate<Endpoint>> exceptions = new ArrayList<>();

  private UpstreamProxy(Endpoint address, String credentials, Optional<HostTrust> tls) {
    this.address = address;
    this.credentials = credentials;
    this.tls = tls;
  }

  public static Optional<UpstreamProxy> of(Host host) {
    return either(host, "https_proxy")
        .map(url -> {
          UpstreamProxy proxy = parse(url.strip(), host);
          OsText.split(either(host, "no_proxy").orElse("").replace(',', ' '), ' ')
              .forEach(entry -> proxy.exceptions.add(exception(entry)));
          return proxy;
        });
  }

  private static Optional<String> either(Host host, String name) {
    return host.variable(name).or(() -> host.variable(name.toUpperCase(Locale.ROOT)));
  }

  private static UpstreamProxy parse(String url, Host host) {
    Matcher match = Pattern.compile(URL).matcher(url);
    try {
      if (!match.matches() || Objects.requireNonNullElse(match.group(2), "").contains("://")) {
        throw new IllegalArgumentException();
      }
      boolean secure = "https".equalsIgnoreCase(match.group(1));
      String user =
          URLDecoder.decode(
              Objects.requireNonNullElse(match.group(2), "").replace("+", "%2B"), UTF_8);
      String header =
          "Proxy-Authorization: Basic "
              + Base64.getEncoder()
                  .encodeToString((user.contains(":") ? user : user + ":").getBytes(UTF_8))
              + "\r\n";
      return new UpstreamProxy(
          Endpoint.written(match.group(3)).orPort(secure ? 443 : 80),
          user.isEmpty() ? "" : header,
          secure ? Optional.of(HostTrust.read(host)) : Optional.empty());
    } catch (IllegalArgumentException e) {
      // Without the value or the cause, either of which may show the password.
      throw new BermException(
          "HTTPS_PROXY is not a proxy that Berm can use; write it as http://[USER:PASSWORD@]HOST:PORT, with any % as %25, or unset it");
    }
  }

  /**
   * An entry of NO_PROXY: *, a range, or a host with everything beneath it. Others match nothing.
   */
  private static Predicate<Endpoint> exception(String entry) {
    try {
      if (entry.contains("/")) {
        Subnet subnet = Subnet.parse(entry);
        return to -> to.host().address().filter(subnet::contains).isPresent();
      }
      Endpoint base = Endpoint.written(entry.replaceFirst("^\\*?\\.", ""));
      return to ->
          new HostPattern(base, false).restricts(to) || new HostPattern(base, true).restricts(to);
    } catch (IllegalArgumentException e) {
      return _ -> entry.equals("*");
    }
  }

  public Endpoint address() {
    return address;
  }

  boolean carries(Endpoint to) {
    return !to.host().isLocal() && exceptions.stream().noneMatch(exception -> exception.test(to));
  }

  /** Opens a tunnel. The proxy is given the name, since company proxies go by names. */
  Fd connect(Endpoint to) throws IOException {
    String name = address.host().bare();
    Fd socket;
    try {
      socket =
          tls.isPresent()
              ? TlsBridge.open(name, address, tls.get(), PATIENCE_MILLIS)
              : Dialer.connect(List.of(InetAddress.getAllByName(name)), address.port());
    } catch (IOException e) {
      throw new IOException("the proxy " + address + " cannot be reached: " + e.getMessage(), e);
    }
    try {
      socket.write(
          ("CONNECT " + to + " HTTP/1.1\r\nHost: " + to + "\r\n" + credentials + "\r\n")
              .getBytes(US_ASCII));
      if (!Poll.one(socket, Poll.READ, PATIENCE_MILLIS)) {
        throw new IOException("the proxy " + address + " does not answer");
      }
      Matcher status =
          Pattern.compile("HTTP/1\\.[01] (\\d{3})").matcher(ProxyRequest.readHead(socket));
      String code = status.lookingAt() ? status.group(1) : "something other than HTTP";
      if (!code.startsWith("2")) {
        throw new IOException(
            "the proxy "
                + address
                + " answered "
                + code
                + (code.equals("407") ? "; check the user and password in HTTPS_PROXY" : ""));
      }
      return socket;
    } catch (IOException e) {
      socket.close();
      throw e;
    }
  }
}
