package dev.berm.plan;

import dev.berm.host.Host;
import dev.berm.host.Trail;
import dev.berm.policy.Policy;
import dev.berm.text.FilePath;
import java.util.List;

/** What ssh and git's signing need inside, with and without a grant of ssh-agent. */
final class SshFiles {
  static final FilePath SIGNER = FilePath.of("/.berm/bin/ssh-keygen");

  private static final String EXPLAINING_SIGNER =
      """
      #!/bin/sh
      ssh-keygen "$@" && exit
      status=$?
      case " $* " in *" sign "*)
        echo "berm: your keys are out of reach; sign through ssh-agent with berm run --ssh-agent, or commit with --no-gpg-sign" >&2
      esac
      exit $status
      """;

  private SshFiles() {}

  static List<Mount> of(Host host, Policy policy) {
    if (policy.network().sshAgent().isEmpty()) {
      return List.of(
          Mount.own(
              Mount.Kind.GENERATED, SIGNER, EXPLAINING_SIGNER, "a failure to sign is explained"));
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
