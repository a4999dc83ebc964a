package dev.berm.backend.bubblewrap;

import dev.berm.BermException;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.os.TerminalEscaper;
import dev.berm.state.HostEnvironment;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Explains why bubblewrap could not make its namespaces. */
public final class UserNamespaceDiagnosis {
  private UserNamespaceDiagnosis() {}

  static BermException explain(HostEnvironment host, String output) {
    String said = output.isBlank() ? "" : " (" + output.strip().replace('\n', ' ') + ")";
    if (host.variable("BERM_RUN").isPresent()) {
      return new BermException(
          "this is already inside Berm's sandbox, which makes no namespaces; run the command without Berm, or put the narrower rules on the outer run");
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
    List<String> remedy = new ArrayList<>();
    String cause;
    if (is("kernel/apparmor_restrict_unprivileged_userns", "1")) {
      cause = "AppArmor restricts them";
    } else if (is("user/max_user_namespaces", "0")) {
      cause = "user.max_user_namespaces is 0";
      remedy.add("Turn them on with: sudo sysctl user.max_user_namespaces=15000");
    } else if (is("kernel/unprivileged_userns_clone", "0")) {
      cause = "kernel.unprivileged_userns_clone is 0";
      remedy.add("Turn them on with: sudo sysctl kernel.unprivileged_userns_clone=1");
    } else {
      cause = "a container, another sandbox or AppArmor forbids them";
      remedy.add(
          "In a container, pass --backend landlock, or start the container with --security-opt seccomp=unconfined.");
    }
    remedy.add(
        "Where AppArmor restricts them, as on Ubuntu 24.04, save this (berm doctor --apparmor) as /etc/apparmor.d/berm:");
    profile(host).forEach(line -> remedy.add("  " + line));
    remedy.add(
        "It applies to Berm alone. Load it with: sudo apparmor_parser -r /etc/apparmor.d/berm");
    return new BermException(
        BermException.REFUSED, "user namespaces are not available: " + cause + said, remedy);
  }

  private static boolean is(String setting, String value) {
    return OsText.ofFile(FilePath.of("/proc/sys/" + setting)).strip().equals(value);
  }

  /** An AppArmor profile that only allows user namespaces, to Berm and its children. */
  public static List<String> profile(HostEnvironment host) {
    FilePath launcher = host.program().getFirst().resolve("../../bin/berm");
    return List.of(
        "abi <abi/4.0>,",
        "profile berm " + TerminalEscaper.toml(launcher.toString()) + " flags=(unconfined) {",
        "  userns,",
        "}");
  }
}
