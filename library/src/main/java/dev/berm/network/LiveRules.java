package dev.berm.network;

import dev.berm.policy.Amendment;
import dev.berm.policy.NetworkRules;

/** The network rules as they are now. Each change replaces them whole, so readers need no lock. */
final class LiveRules {
  private volatile NetworkRules current;

  LiveRules(NetworkRules initial) {
    this.current = initial;
  }

  NetworkRules current() {
    return current;
  }

  synchronized void amend(Amendment amendment) {
    current = current.with(amendment);
  }
}
