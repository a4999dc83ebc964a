package dev.berm.policy.plan;

import dev.berm.core.os.FilePath;
import dev.berm.core.plan.Mount;
import dev.berm.core.rules.NetworkRules;
import dev.berm.git.format.ConfigEntry;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** Git's signing programs when no agent is granted. Their errors name the flag that grants one. */
public final class SigningStubs {
  /** The stub tries to write this, so that the write gate tells Berm of the failure. */
  public static final FilePath SSH_FAILED = FilePath.of("/.berm/ssh-failed");

  private static final FilePath SSH = FilePath.of("/.berm/bin/ssh-keygen");

  private static final String SSH_SCRIPT =
      """
      #!/bin/sh
      ssh-keygen "$@" && exit
      status=$?
      case " $* " in *" sign "*)
        echo "berm: your keys are out of reach; sign through ssh-agent with berm run --ssh-agent, or commit with --no-gpg-sign" >&2
        true 2>/dev/null >/.berm/ssh-failed
      esac
      exit $status
      """;

  /** Older gits hide gpg's output, but all print the name of a program that they cannot run. */
  private static final String NO_GPG =
      "gpg (berm: your keys are out of reach; sign with berm run --gpg-agent, or commit with --no-gpg-sign)";

  private SigningStubs() {}

  static boolean isUsualGpg(String program) {
    return Set.of("gpg", "gpg2").contains(program.substring(program.lastIndexOf('/') + 1));
  }

  static List<Mount> mounts(NetworkRules grants) {
    return grants.configured().sshAgent().isPresent()
        ? List.of()
        : List.of(SystemFiles.generated(SSH, SSH_SCRIPT, "a failure to sign is explained"));
  }

  /** A user who does not sign with gpg keeps the real one, as for keys that a test suite makes. */
  static List<ConfigEntry> settings(NetworkRules grants, List<ConfigEntry> users) {
    List<ConfigEntry> config = new ArrayList<>();
    if (grants.configured().sshAgent().isEmpty()) {
      config.add(new ConfigEntry("gpg.ssh.program", SSH.toString()));
    }
    boolean signs = false;
    Set<String> formats = new HashSet<>();
    for (ConfigEntry entry : users) {
      signs |=
          (entry.name().equals("gpgsign") || entry.key().equals("user.signingkey"))
              && GitFiles.isTrue(entry.value());
      if (entry.key().equals("gpg.format")) {
        formats.add(entry.value());
      }
    }
    if (grants.configured().gpgAgent().isEmpty()
        && signs
        && (formats.isEmpty() || formats.contains("openpgp"))) {
      config.add(new ConfigEntry("gpg.program", NO_GPG));
    }
    return config;
  }
}
