package dev.berm.backend.bubblewrap;

import dev.berm.BermException;
import dev.berm.backend.WriteGate;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NativeFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Stat;
import dev.berm.state.HostEnvironment;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Explains why bubblewrap could not make its namespaces. The last line is the one to paste. */
final class UserNamespaceDiagnosis {
  private static final String RESTRICTION = "kernel.apparmor_restrict_unprivileged_userns";

  /** The lead says what to do with the line. */
  private record Finding(String cause, String lead, String line) {}

  private UserNamespaceDiagnosis() {}

  static BermException explain(HostEnvironment host, String output) {
    String said = output.isBlank() ? "" : " (" + output.strip().replace('\n', ' ') + ")";
    if (host.variable("BERM_RUN").isPresent()) {
      return new BermException(
          "this is already inside Berm's sandbox, which makes no namespaces; run the command without Berm, or put the narrower rules on the outer run");
    }
    if (output.contains("newuidmap") || output.contains("newgidmap")) {
      return new BermException(
          "cannot map your subordinate ids, which --containers needs"
              + said
              + "; start Berm with your account's own group, and where setuid programs work");
    }
    if (output.contains("mount proc")) {
      return new BermException(
          "cannot give the sandbox its own /proc"
              + said
              + "; in a container, start it with --security-opt systempaths=unconfined, or pass Berm --backend landlock");
    }
    if (Stream.of("namespace", "uid map", "RTM_NEW", "not permitted", "denied")
        .noneMatch(output::contains)) {
      return new BermException(
          "bubblewrap failed"
              + said
              + "; check that it works with: bwrap --unshare-all --ro-bind / / true");
    }
    Finding finding = find(host);
    String message = "user namespaces are not available: " + finding.cause + said;
    List<String> remedy = new ArrayList<>();
    if (WriteGate.isPossible(host)) {
      remedy.add(
          "--backend landlock works without them, but cannot hide files in the project, such as .env.");
    }
    remedy.addAll(List.of(finding.lead, "  " + finding.line));
    // A library's user sees the message alone, in a log or a stack trace.
    return NativeFiles.areInstalled()
        ? new BermException(BermException.REFUSED, message, remedy)
        : new BermException(message + ". " + String.join(" ", remedy));
  }

  private static Finding find(HostEnvironment host) {
    if (isZero("user.max_user_namespaces")) {
      return sysctl("user.max_user_namespaces is 0", "user.max_user_namespaces=15000");
    }
    if (isZero("kernel.unprivileged_userns_clone")) {
      return sysctl("kernel.unprivileged_userns_clone is 0", "kernel.unprivileged_userns_clone=1");
    }
    boolean restricted = Stat.exists(fileOf(RESTRICTION)) && !isZero(RESTRICTION);
    // A container shows its machine's setting, but has no AppArmor of its own.
    if (!restricted || !Stat.exists(FilePath.of("/etc/apparmor.d/abi/4.0"))) {
      // Docker's profile denies mount(2), and without that profile the restriction applies.
      return new Finding(
          "a container or another sandbox forbids them",
          (restricted ? "To allow them, set " + RESTRICTION + "=0 outside, and" : "To allow them,")
              + " start the container with:",
          "--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined");
    }
    // Such a runner is discarded after its job, and the paths of its programs change.
    if (host.variable("RUNNER_ENVIRONMENT").orElse("").equals("github-hosted")) {
      return new Finding(
          "AppArmor restricts them",
          "To allow them, add this step to the job:",
          "- run: sudo sysctl " + RESTRICTION + "=0");
    }
    return new Finding(
        "AppArmor restricts them",
        NativeFiles.areInstalled()
            ? "To allow them to Berm alone, paste this once:"
            : "To allow them to this Java alone, paste this once and start it again:",
        AppArmorProfile.ofThisProgram(host).installCommand());
  }

  private static Finding sysctl(String cause, String setting) {
    return new Finding(cause, "Turn them on with:", "sudo sysctl " + setting);
  }

  private static FilePath fileOf(String setting) {
    return FilePath.of("/proc/sys/" + setting.replace('.', '/'));
  }

  private static boolean isZero(String setting) {
    return OsText.ofFile(fileOf(setting)).strip().equals("0");
  }
}
