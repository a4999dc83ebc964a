package dev.berm.policy.plan;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.plan.Mount;
import dev.berm.policy.EffectivePolicy;
import dev.berm.state.HostEnvironment;
import java.util.List;

/** What ssh needs inside with a grant of ssh-agent. */
public final class SshFiles {
  private SshFiles() {}

  public static List<Mount> of(HostEnvironment host, EffectivePolicy policy) {
    if (policy.network().sshAgent().isEmpty()) {
      return List.of();
    }
    // As a system-wide list, so that ssh can still add to the one in the private home.
    ResolvedPath known = ResolvedPath.of(host.home(), ".ssh/known_hosts");
    boolean planted = policy.files().rules().mayRedirect(known);
    String hosts = planted ? "" : OsText.ofFile(known.real()).replace("\0", "");
    return List.of(
        Mount.own(
            Mount.Kind.GENERATED,
            FilePath.of("/etc/ssh/ssh_known_hosts2"),
            hosts,
            "the servers that your ssh knows are known"));
  }
}
