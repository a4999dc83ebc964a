package dev.berm.network;

import dev.berm.core.os.OsText;
import dev.berm.core.rules.Endpoint;
import dev.berm.core.rules.HostPattern;
import dev.berm.core.rules.Subnet;
import dev.berm.state.HostEnvironment;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/**
 * The proxies that the user's machine has to use, chosen from its variables as curl does. Their
 * addresses and passwords stay outside the sandbox.
 */
public record UpstreamProxy(
    Optional<ProxyServer> forPlainHttp,
    Optional<ProxyServer> forOthers,
    List<Predicate<Endpoint>> exceptions) {
  public static Optional<UpstreamProxy> of(HostEnvironment host) {
    // Not HTTP_PROXY, which a request's Proxy header sets in a CGI program.
    Optional<ProxyServer> plain = first(host, "http_proxy", "all_proxy", "ALL_PROXY");
    Optional<ProxyServer> others =
        first(host, "https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY");
    if (plain.isEmpty() && others.isEmpty()) {
      return Optional.empty();
    }
    String noProxy = host.variable("no_proxy").or(() -> host.variable("NO_PROXY")).orElse("");
    List<String> entries = OsText.split(noProxy.replace(',', ' '), ' ');
    return Optional.of(
        new UpstreamProxy(plain, others, entries.stream().map(UpstreamProxy::exception).toList()));
  }

  private static Optional<ProxyServer> first(HostEnvironment host, String... variables) {
    for (String name : variables) {
      if (host.variable(name).isPresent()) {
        return Optional.of(ProxyServer.of(host, name));
      }
    }
    return Optional.empty();
  }

  /** An entry of NO_PROXY: *, a range, or a host with all beneath it. Others match nothing. */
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

  /** If there are two proxies, that of the one for TLS. */
  public Endpoint address() {
    return forOthers.or(() -> forPlainHttp).orElseThrow().address();
  }

  Optional<ProxyServer> serverFor(Endpoint to, boolean plainHttp) {
    return (plainHttp ? forPlainHttp : forOthers)
        .filter(_ -> exceptions.stream().noneMatch(exception -> exception.test(to)));
  }
}
