package dev.berm.session.control;

import dev.berm.core.os.TerminalEscaper;
import dev.berm.policy.LiveGrant;
import java.util.Optional;

/** What a sandbox asks for: a {@link LiveGrant}'s flag and value, or a pattern of hosts. */
public record RequestedGrant(String flag, String value) {
  static final String HOST = "--allow-host";

  static RequestedGrant of(LiveGrant grant) {
    return new RequestedGrant(grant.kind().flag(), grant.value());
  }

  /** Empty for hosts. */
  Optional<LiveGrant> liveGrant() {
    return flag.equals(HOST)
        ? Optional.empty()
        : Optional.of(new LiveGrant(LiveGrant.Kind.of(flag), value));
  }

  /** As on a command line, quoted for a shell. */
  @Override
  public String toString() {
    return flag + " " + TerminalEscaper.shellWord(value);
  }
}
