package dev.berm.core.rules;

/** A grant or a denial that the user adds while a run lives. */
public record RuntimeRule(HostPattern pattern, boolean allows, RuleSource rule) {
  /** Whether this applies to an endpoint. One with no port stands for a DNS lookup. */
  public boolean matches(Endpoint to) {
    if (to.host().isLocal() || !allows) {
      return restricts(pattern, to);
    }
    return to.port() == Endpoint.NO_PORT ? pattern.covers(to.host()) : pattern.grants(to);
  }

  /** Localhost has many names, and a denial of one is a denial of all. */
  public static boolean restricts(HostPattern pattern, Endpoint to) {
    HostName named = pattern.base().host();
    return pattern.restricts(
        !pattern.wildcard() && named.isLocal() && to.host().isLocal()
            ? new Endpoint(named, to.port())
            : to);
  }
}
