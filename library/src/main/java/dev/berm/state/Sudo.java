package dev.berm.state;

import dev.berm.BermException;
import dev.berm.core.os.CurrentProcess;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Libc;
import dev.berm.core.os.NativeMemory;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.os.HostProcess;
import java.io.IOException;
import java.util.List;
import java.util.Optional;

/**
 * Makes a Berm that sudo has started act as sudo's caller. Their settings, logins and state then
 * apply, and every file that Berm writes is theirs. Only {@code RootThread} gets root back.
 */
public final class Sudo {
  private Sudo() {}

  /** Whether this process is root on behalf of another user. */
  public static boolean hasCaller(HostEnvironment host) {
    return CurrentProcess.uid() == 0 && !host.variable("SUDO_UID").orElse("0").equals("0");
  }

  /**
   * Call this before any file is written. Berm stays root if the project and the home are root's,
   * as in a shell of "sudo -i".
   */
  public static void becomeCaller(Optional<String> project) {
    HostEnvironment host = HostEnvironment.current();
    FilePath folder = ResolvedPath.real(host.expand(project.orElse("."), host.folder()));
    if (!hasCaller(host) || (isOwner(0, folder) && isOwner(0, host.home()))) {
      return;
    }
    int uid = id(host, "SUDO_UID");
    int gid = id(host, "SUDO_GID");
    String name = host.variable("SUDO_USER").orElseThrow(() -> invalid("SUDO_USER"));
    try (NativeMemory memory = new NativeMemory()) {
      Libc.INITGROUPS.call(memory.string(name), gid);
      Libc.SETRESGID.call(gid, gid, gid);
      Libc.SETRESUID.call(uid, uid, 0);
      String home = isOwner(uid, host.home()) ? host.namedHome().toString() : homeOf(name);
      HostEnvironment.override(List.of("HOME=" + home, "USER=" + name, "LOGNAME=" + name));
      System.setProperty("user.name", name);
    } catch (IOException e) {
      throw new BermException("act as " + name, e, "keep your own HOME with: sudo -E berm ...");
    }
  }

  public static boolean isOwner(int uid, FilePath path) {
    return Stat.of(path).filter(stat -> stat.owner() == uid).isPresent();
  }

  private static int id(HostEnvironment host, String variable) {
    return host.variable(variable)
        .filter(value -> value.matches("\\d{1,10}") && Long.parseLong(value) < 0xffffffffL)
        .map(Integer::parseUnsignedInt)
        .orElseThrow(() -> invalid(variable));
  }

  private static BermException invalid(String variable) {
    return new BermException(variable + " is not as sudo sets it; unset SUDO_UID to run as root");
  }

  /** By getent, since the account may be in a directory service. */
  private static String homeOf(String name) throws IOException {
    FilePath getent =
        Executables.find(Executables.SYSTEM_FOLDERS, "getent", _ -> false)
            .orElseThrow(() -> new IOException("getent is not installed"));
    String[] fields =
        HostProcess.banner(List.of(getent.toString(), "--", "passwd", name), 1 << 16)
            .split(":", -1);
    if (fields.length != 7) {
      throw new IOException("getent knows no such account");
    }
    return fields[5];
  }
}
