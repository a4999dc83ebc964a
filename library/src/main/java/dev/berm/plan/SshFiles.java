package dev.berm.plan;

import dev.berm.host.Host;
import dev.berm.host.Trail;
import dev.berm.policy.Policy;
import dev.berm.text.FilePath;
import java.util.List;

/** What ssh needs inside with a grant of ssh-agent. */
final class SshFiles {
  private SshFiles() {}

  static List<Mount> of(Host host, Policy policy) {
    if (policy.network().sshAgent().isEmpty()) {
      return List.of();
    }
    // As a system-wide list, so that ssh can still add to the one in the private home.
    Trail known = Trail.of(host.home(), ".ssh/known_hosts");
    boolean planted = policy.files().rules().mayRedirect(known);
    String hosts = planted ? "" : Host.textOf(known.real()).replace("\0", "");
    return List.of(
        Mount.own(
            Mount.Kind.GENERATED,
            FilePath.of("/etc/ssh/ssh_known_hosts2"),
            hosts,
            "the servers that your ssh knows are known"));
  }
}
