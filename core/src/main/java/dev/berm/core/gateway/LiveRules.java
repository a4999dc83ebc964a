package dev.berm.core.gateway;

import dev.berm.core.rules.NetworkRules;
import dev.berm.core.rules.RuntimeRule;

/** The network rules as they are now. Each change replaces them whole, so readers need no lock. */
public final class LiveRules {
  private volatile NetworkRules current;

  public LiveRules(NetworkRules initial) {
    this.current = initial;
  }

  public NetworkRules current() {
    return current;
  }

  public synchronized void amend(RuntimeRule rule) {
    current = current.with(rule);
  }

  public synchronized void reconfigure(NetworkRules.Configured next) {
    current = current.reconfigured(next);
  }
}
