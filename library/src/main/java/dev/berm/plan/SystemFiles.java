package dev.berm.plan;

import dev.berm.host.Host;
import dev.berm.sys.Self;
import dev.berm.text.FilePath;
import dev.berm.text.OsText;
import java.util.List;
import java.util.Optional;

/** The files in /etc that describe the sandbox rather than the host. */
final class SystemFiles {
  private SystemFiles() {}

  static List<Mount> of(Host host) {
    int uid = Self.uid();
    int gid = Self.gid();
    String user = nameOf(uid, "/etc/passwd").or(() -> host.variable("USER")).orElse("user");
    String group = nameOf(gid, "/etc/group").orElse(user);
    String shell = host.variable("SHELL").orElse("/bin/sh");
    String machine = Host.textOf(FilePath.of("/proc/sys/kernel/hostname")).strip();
    // Java and ssh take the home folder from passwd, not from HOME.
    String passwd = user + ":x:" + uid + ":" + gid + "::" + host.namedHome() + ":" + shell + "\n";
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
    return Mount.own(
        Mount.Kind.GENERATED,
        FilePath.of("/etc").child(name),
        content,
        "the sandbox has its own users and names");
  }

  private static Optional<String> nameOf(int id, String table) {
    for (String line : OsText.split(Host.textOf(FilePath.of(table)), '\n')) {
      String[] fields = line.split(":", 4);
      if (fields.length == 4 && fields[2].equals(Integer.toString(id))) {
        return Optional.of(fields[0]);
      }
    }
    return Optional.empty();
  }
}
