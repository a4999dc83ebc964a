package dev.berm.policy.plan;

import dev.berm.core.os.CurrentProcess;
import dev.berm.core.os.DataFile;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.core.plan.Mount;
import dev.berm.core.rules.FileRules;
import dev.berm.policy.files.RootFolder;
import dev.berm.policy.secret.GitHubGrant;
import dev.berm.state.EphemeralHome;
import dev.berm.state.HostEnvironment;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** The files of the system that Berm generates for the sandbox. */
final class SystemFiles {
  /** Debian's launcher reads every file in this folder. */
  private static final FilePath CHROMIUM = FilePath.of("/etc/chromium.d/berm-flags");

  private static final FilePath SNAP_PROGRAMS = FilePath.of("/snap/bin");
  private static final FilePath SNAP = FilePath.of("/usr/bin/snap");

  private SystemFiles() {}

  static List<Mount> of(HostEnvironment host, Optional<RootFolder> root) {
    String user =
        nameOf(CurrentProcess.uid(), "/etc/passwd").or(() -> host.variable("USER")).orElse("user");
    String group = nameOf(CurrentProcess.gid(), "/etc/group").orElse(user);
    String shell = root.isPresent() ? root.get().shell() : host.variable("SHELL").orElse("/bin/sh");
    List<Mount> files = new ArrayList<>(describe(user, group, host.namedHome(), shell));
    if (root.isPresent() ? root.get().has(CHROMIUM.parent()) : Stat.exists(CHROMIUM.parent())) {
      String flags = "CHROMIUM_FLAGS=\"$CHROMIUM_FLAGS --no-sandbox\"\n";
      files.add(generated(CHROMIUM, flags, "Chromium's own sandbox cannot start inside"));
    }
    if (root.isEmpty() && Stat.exists(SNAP_PROGRAMS) && Stat.is(SNAP, Stat.Kind.FILE)) {
      String script = DataFile.text(SystemFiles.class, "snap.sh").orElseThrow();
      files.add(generated(SNAP, script, "snap-confine cannot start inside"));
    }
    return files;
  }

  static List<Mount> hosted() {
    return describe(EphemeralHome.USER, EphemeralHome.USER, EphemeralHome.HOME, "/bin/bash");
  }

  private static List<Mount> describe(String user, String group, FilePath home, String shell) {
    int uid = CurrentProcess.uid();
    int gid = CurrentProcess.gid();
    String machine = HostEnvironment.machineName();
    // Java and ssh take the home folder from passwd, not from HOME.
    String passwd = user + ":x:" + uid + ":" + gid + "::" + home + ":" + shell + "\n";
    return List.of(
        file(
            "passwd",
            passwd + (uid == 65534 ? "" : "nobody:x:65534:65534::/nonexistent:/bin/false\n")),
        file("group", group + ":x:" + gid + ":\n" + (gid == 65534 ? "" : "nogroup:x:65534:\n")),
        file("hosts", "127.0.0.1 localhost " + machine + "\n::1 localhost ip6-localhost\n"),
        file("resolv.conf", "nameserver 127.0.0.1\n"),
        file("nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n"));
  }

  private static Mount file(String name, String content) {
    return generated(
        FilePath.of("/etc").child(name), content, "the sandbox has its own users and names");
  }

  static Mount generated(FilePath path, String content, String reason) {
    return Mount.own(Mount.Kind.GENERATED, path, content, reason);
  }

  private static Optional<String> nameOf(int id, String table) {
    for (String line : OsText.split(OsText.ofFile(FilePath.of(table)), '\n')) {
      String[] fields = line.split(":", 4);
      if (fields.length == 4 && fields[2].equals(Integer.toString(id))) {
        return Optional.of(fields[0]);
      }
    }
    return Optional.empty();
  }

  /** As system-wide files, so that ssh can still have its own in the private home. */
  static List<Mount> ssh(HostEnvironment host, FileRules rules) {
    List<Mount> files = new ArrayList<>(List.of(knownHosts(host, rules)));
    String config = new SshConfig(host, rules).text();
    if (!config.isEmpty()) {
      files.add(generated(SshConfig.INSIDE, config, "your ssh's host aliases are copied in"));
    }
    return files;
  }

  /** gh asks "ssh -G" which server a remote is on. */
  static Optional<Mount> aliases(GitHubGrant grant) {
    String config =
        "Host " + String.join(" ", grant.aliases()) + "\nHostName " + grant.server() + "\n";
    return grant.aliases().isEmpty()
        ? Optional.empty()
        : Optional.of(generated(SshConfig.INSIDE, config, "gh needs your remotes' host aliases"));
  }

  private static Mount knownHosts(HostEnvironment host, FileRules rules) {
    ResolvedPath known = ResolvedPath.of(host.home(), ".ssh/known_hosts");
    String hosts = rules.mayRedirect(known) ? "" : OsText.ofFile(known.real()).replace("\0", "");
    return generated(
        FilePath.of("/etc/ssh/ssh_known_hosts2"),
        hosts,
        "the servers that your ssh knows are known");
  }
}
