package dev.berm.core.linux;

import dev.berm.BermException;
import dev.berm.core.os.CurrentProcess;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Stat;
import dev.berm.core.plan.Mount;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * File rules at the highest ABI of this kernel, mostly to back up the mounts. Port rules are left
 * out there: the network namespace has no way out, and servers may use any port.
 */
public record Landlock(int abi) {
  private static final long EXECUTE = 1;
  private static final long WRITE_FILE = 1 << 1;
  private static final long READ_FILE = 1 << 2;
  private static final long LIST = 1 << 3;
  private static final long MAKE_DEVICES = 1 << 6 | 1 << 11;
  private static final long MAKE_FILE = 1 << 8;
  private static final long MAKE_LINK = 1 << 12;
  private static final long MAKE_SOCKET = 1 << 9;
  private static final long RENAME_ACROSS_FOLDERS = 1 << 13;
  private static final long TRUNCATE = 1 << 14;
  private static final long DEVICE_IOCTL = 1 << 15;
  private static final long HOST_SOCKETS = 1 << 16;
  private static final long READ = EXECUTE | READ_FILE | LIST;

  /** Pairs of the ABI that added some rights, and those rights. */
  private static final long[][] RIGHTS = {
    {1, (1 << 13) - 1},
    {2, RENAME_ACROSS_FOLDERS},
    {3, TRUNCATE},
    {5, DEVICE_IOCTL},
    {9, HOST_SOCKETS}
  };

  /** Holds the relays of granted sockets, which may come once the ruleset can no longer grow. */
  public static final FilePath RELAYS = FilePath.of("/.berm/sockets");

  public static final List<String> DEVICES =
      List.of(
          "/dev/null",
          "/dev/zero",
          "/dev/full",
          "/dev/random",
          "/dev/urandom",
          "/dev/tty",
          "/dev/ptmx",
          "/dev/pts/ptmx");

  private static final int PORTS_SINCE = 4;
  private static final int BIND_AND_CONNECT = 3;
  private static final int SCOPES_SINCE = 6;
  private static final int ABSTRACT_SOCKETS_AND_SIGNALS = 3;

  /** ABI 0 stands for a kernel without Landlock. */
  public static Landlock probe() {
    return Kernel.LANDLOCK;
  }

  /** Asked once, so that every part of a launch goes by the same answer. */
  private static final class Kernel {
    static final Landlock LANDLOCK = ask();

    private static Landlock ask() {
      try {
        return new Landlock(CurrentProcess.landlockAbi());
      } catch (Errno e) {
        return new Landlock(0);
      }
    }
  }

  public void require() {
    if (abi < 1) {
      throw new BermException(
          "Landlock is not available in this kernel; use Linux 5.13 or later with \"landlock\" in its lsm= boot option,"
              + " in a container allow the landlock system calls, and do not start Berm inside Berm");
    }
  }

  public boolean hasScopes() {
    return abi >= SCOPES_SINCE;
  }

  /** ABI 1 fails each rename and link across folders, so the write gate must make them. */
  public boolean forbidsReparenting() {
    return abi == 1;
  }

  public boolean restrictsNamedSockets() {
    return (handled() & HOST_SOCKETS) != 0;
  }

  /** What this ABI cannot do. A gap about named sockets comes first. */
  public List<String> gaps() {
    List<String> gaps = new ArrayList<>();
    if (!restrictsNamedSockets()) {
      gaps.add(
          "below Landlock ABI 9, Unix sockets in grants are masked, so a new one can be reached for a moment, and longer if a container has made it");
    }
    if (abi < 3) {
      gaps.add(
          "below Landlock ABI 3, a file that is redirected to the command's input can be truncated");
    }
    return gaps;
  }

  /**
   * The rights that only the write gate has. MAKE_SOCKET is not among them, because the gate cannot
   * call bind(2) for another process.
   */
  public long gatedRights() {
    return handled() & ~(READ | MAKE_SOCKET | DEVICE_IOCTL | HOST_SOCKETS);
  }

  private long handled() {
    long handled = 0;
    for (long[] row : RIGHTS) {
      handled |= abi >= row[0] ? row[1] : 0;
    }
    return handled;
  }

  public void addRules(ControlChannel init, List<Mount> mounts, List<Fd> streams)
      throws IOException {
    init.ask(List.of(), "landlock", handled(), hasScopes() ? ABSTRACT_SOCKETS_AND_SIGNALS : 0);
    allow(init, List.of("/"), LIST);
    if (restrictsNamedSockets()) {
      allow(init, List.of(RELAYS), HOST_SOCKETS);
    }
    allow(init, List.of("/proc"), READ | WRITE_FILE | TRUNCATE);
    allow(init, List.of("/dev"), READ | WRITE_FILE | TRUNCATE | DEVICE_IOCTL);
    List<Object> writable = new ArrayList<>();
    List<Object> readable = new ArrayList<>();
    for (Mount mount : mounts) {
      if (mount.kind().isWritable()) {
        writable.add(mount.path());
      } else if (mount.kind() == Mount.Kind.READ
          || mount.kind() == Mount.Kind.GENERATED
          || mount.kind() == Mount.Kind.OWN_FILE) {
        readable.add(mount.path());
      } else if (mount.kind() == Mount.Kind.SOCKET) {
        allow(init, List.of(mount.path()), READ_FILE | HOST_SOCKETS);
      }
    }
    // Sockets that the sandbox itself binds need no right.
    allow(init, writable, ~(MAKE_DEVICES | DEVICE_IOCTL | HOST_SOCKETS));
    allow(init, readable, READ);
    allowStreams(init, streams);
  }

  /**
   * For the landlock backend. Every TCP port is denied, because the broker calls bind(2) and
   * connect(2) for the sandbox.
   */
  public void addRulesWithoutMounts(
      ControlChannel init,
      List<FilePath> listable,
      List<FilePath> readable,
      List<FilePath> writable,
      List<Fd> streams)
      throws IOException {
    int ports = abi >= PORTS_SINCE ? BIND_AND_CONNECT : 0;
    int scopes = hasScopes() ? ABSTRACT_SOCKETS_AND_SIGNALS : 0;
    init.ask(List.of(), "landlock", handled(), scopes, ports);
    allow(init, List.of("/proc"), READ_FILE | LIST);
    allow(init, DEVICES, READ_FILE | WRITE_FILE | TRUNCATE | DEVICE_IOCTL);
    allow(init, listable, LIST);
    allow(init, readable, READ);
    allow(init, writable, ~(MAKE_DEVICES | DEVICE_IOCTL | HOST_SOCKETS));
    allowStreams(init, streams);
  }

  /** Allows link(2) into a folder, but not reading or running the files there. */
  public void allowLinksInto(ControlChannel init, Optional<Fd> folder) throws IOException {
    if (folder.isPresent()) {
      long rights = MAKE_FILE | MAKE_LINK | RENAME_ACROSS_FOLDERS;
      init.ask(List.of(folder.get()), "allow-stream", rights & handled());
    }
  }

  /** So that /dev/stdout can be opened when it is a file, though only as the shell opened it. */
  private void allowStreams(ControlChannel init, List<Fd> streams) throws IOException {
    for (Fd stream : streams) {
      Stat.Kind kind = Stat.of(stream).kind();
      if (kind == Stat.Kind.FILE || kind == Stat.Kind.DEVICE) {
        long rights =
            (kind == Stat.Kind.DEVICE ? DEVICE_IOCTL : 0)
                | (stream.isOpenForReading() ? READ_FILE : 0)
                | (stream.isOpenForWriting() ? WRITE_FILE | TRUNCATE : 0);
        try {
          init.ask(List.of(stream), "allow-stream", rights & handled());
        } catch (Errno e) {
          if (e.number() != Errno.EBADFD) { // a memfd takes no rule, and needs none
            throw e;
          }
        }
      }
    }
  }

  /**
   * A further ruleset that takes nothing away, but gives each command a domain of its own. It must
   * handle some right, and any ruleset forbids renames across folders unless it grants them.
   */
  public void addSeparationRules(ControlChannel init) {
    try {
      restrictOnly(init, 0);
    } catch (IOException e) {
      throw new BermException("separate the sandbox's commands", e, "run: berm doctor");
    }
  }

  /**
   * In a container, where the engine enforces the file rules: denies only connect(2) to the host's
   * named sockets.
   */
  public void addSocketRules(ControlChannel init) throws IOException {
    restrictOnly(init, HOST_SOCKETS);
  }

  private void restrictOnly(ControlChannel init, long rights) throws IOException {
    init.ask(List.of(), "landlock", (rights | MAKE_DEVICES | RENAME_ACROSS_FOLDERS) & handled(), 0);
    if (abi >= 2) {
      allow(init, List.of("/"), RENAME_ACROSS_FOLDERS);
    }
  }

  /** A path that has vanished since it was mounted is passed over. */
  private void allow(ControlChannel init, List<?> paths, long rights) throws IOException {
    List<Object> request = new ArrayList<>(List.of("allow", rights & handled()));
    request.addAll(paths);
    init.ask(List.of(), request.toArray());
  }
}
