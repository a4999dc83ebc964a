package dev.berm.core.rules;

/** HOST[:PORT], or *.DOMAIN[:PORT] for every name beneath a domain but not the domain itself. */
public record HostPattern(Endpoint base, boolean wildcard) {
  public static HostPattern parse(String text) {
    boolean wildcard = text.startsWith("*.");
    String rest = wildcard ? text.substring(2) : text;
    if (rest.contains("*")) {
      throw new IllegalArgumentException(
          '"'
              + text
              + "\" is not a host pattern; write *.example.com, or use --network public for every host");
    }
    Endpoint base = Endpoint.written(rest);
    if (wildcard && base.host().address().isPresent()) {
      throw new IllegalArgumentException(
          '"' + text + "\" puts a wildcard on an address; remove the *.");
    }
    return new HostPattern(base, wildcard);
  }

  public boolean covers(HostName host) {
    return wildcard ? host.isBeneath(base.host()) : host.equals(base.host());
  }

  /** As a grant: with no port, it means 80 and 443. */
  public boolean grants(Endpoint to) {
    return covers(to.host())
        && (base.port() == Endpoint.NO_PORT ? to.isWeb() : base.port() == to.port());
  }

  /** As a restriction: with no port, it means every port. */
  public boolean restricts(Endpoint to) {
    return covers(to.host()) && (base.port() == Endpoint.NO_PORT || base.port() == to.port());
  }

  /**
   * As the host of a request rule or a secret. With no port, it means every port but 22, so that no
   * other port evades the rule. All names of localhost are equivalent.
   */
  public boolean speaksHttpAt(Endpoint to) {
    return (covers(to.host()) || (base.host().isLocal() && to.host().isLocal()))
        && (base.port() == Endpoint.NO_PORT ? to.port() != 22 : base.port() == to.port());
  }

  @Override
  public String toString() {
    return (wildcard ? "*." : "") + base;
  }
}
