package dev.berm.core.linux;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.berm.core.os.CurrentProcess;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Stat;
import dev.berm.core.rules.Limit;
import java.io.IOException;
import java.nio.file.Files;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The cgroups of one sandbox. The mount helper removes them, even if the supervisor is killed. If
 * the helper is killed too, the next sandbox removes them.
 */
public final class Cgroups implements AutoCloseable {
  private static final int CPU_PERIOD = 100_000;
  private static final String NAME = "berm-";

  private final ControlChannel mountHelper;
  private final String prefix = NAME + CurrentProcess.pid() + "-";
  private final String name = prefix + Long.toHexString(System.nanoTime());
  private final Map<FilePath, Fd> procsFiles = new LinkedHashMap<>();
  private final Map<Limit.Kind, FilePath> counters = new EnumMap<>(Limit.Kind.class);

  private Optional<FilePath> unifiedGroup = Optional.empty();

  public Cgroups(ControlChannel mountHelper) {
    this.mountHelper = mountHelper;
  }

  /**
   * Sets a limit in this sandbox's cgroup beneath another, or returns nothing if that fails.
   *
   * @param unified whether the folder is of cgroup v2
   */
  public Optional<AppliedLimit> apply(Limit limit, FilePath folder, boolean unified) {
    try {
      if (!set(make(folder, unified), unified, limit)) {
        return Optional.empty();
      }
    } catch (IOException e) {
      return Optional.empty();
    }

    boolean partial = limit.kind() == Limit.Kind.IO && !unified;
    String caveat = partial ? ", which slows reads and direct writes but not cached writes" : "";
    return Optional.of(
        new AppliedLimit(limit, (unified ? "cgroup v2" : "cgroup v1") + caveat, partial));
  }

  private FilePath make(FilePath folder, boolean unified) throws IOException {
    FilePath group = folder.child(name);
    if (unified) {
      unifiedGroup = Optional.of(group);
    }
    if (!procsFiles.containsKey(group)) {
      try (Fd parent = NoFollowFiles.open(folder)) {
        mountHelper.ask(List.of(parent), "cgroup", name);
      }
      removeAbandoned(folder, unified);
      NoFollowFiles.makeFolders(group);
      Fd procs = NoFollowFiles.openForWriting(group.child(procsFile(unified)));
      procsFiles.put(group, procs);
      procs.tryLock();
    }
    return group;
  }

  /** The command has one thread when it joins, and moving a thread spares v1 a global lock. */
  private static String procsFile(boolean unified) {
    return unified ? "cgroup.procs" : "tasks";
  }

  /** A missing pid is no proof, since the maker may be in another PID namespace. Its flock is. */
  private void removeAbandoned(FilePath folder, boolean unified) {
    for (NoFollowFiles.Entry entry : NoFollowFiles.listIfPossible(folder)) {
      if (!entry.name().startsWith(NAME) || entry.name().startsWith(prefix)) {
        continue;
      }
      Matcher maker = Pattern.compile(NAME + "([0-9]+)-[0-9a-f]+").matcher(entry.name());
      if (maker.matches() && !Stat.exists(FilePath.of("/proc/" + maker.group(1)))) {
        FilePath group = folder.child(entry.name());
        try (Fd procs = NoFollowFiles.openForWriting(group.child(procsFile(unified)))) {
          if (procs.tryLock()) {
            Files.delete(group.nio());
          }
        } catch (IOException _) {
          // It is another user's, or still holds a process.
        }
      }
    }
  }

  private boolean set(FilePath group, boolean unified, Limit limit) throws IOException {
    long amount = limit.amount();
    long quota = amount * CPU_PERIOD / 1000;
    return switch (limit.kind()) {
      case MEMORY -> limitMemory(group, unified, amount);
      case PIDS -> {
        counters.put(Limit.Kind.PIDS, group.child("pids.events"));
        yield write(group.child("pids.max"), amount);
      }
      case CPUS ->
          unified
              ? write(group.child("cpu.max"), quota + " " + CPU_PERIOD)
              : write(group.child("cpu.cfs_period_us"), CPU_PERIOD)
                  && write(group.child("cpu.cfs_quota_us"), quota);
      default -> limitDisks(group, unified, amount);
    };
  }

  private boolean limitMemory(FilePath group, boolean unified, long bytes) throws IOException {
    counters.put(Limit.Kind.MEMORY, group.child(unified ? "memory.events" : "memory.oom_control"));
    if (!write(group.child(unified ? "memory.max" : "memory.limit_in_bytes"), bytes)) {
      return false;
    }
    // Otherwise the tree would go on growing into swap.
    FilePath swap = group.child(unified ? "memory.swap.max" : "memory.memsw.limit_in_bytes");
    if (!write(swap, unified ? 0 : bytes)) {
      write(group.child("memory.swappiness"), 0);
    }
    return true;
  }

  private static boolean limitDisks(FilePath group, boolean unified, long rate) throws IOException {
    FilePath disks = FilePath.of("/sys/block");
    boolean any = false;
    for (NoFollowFiles.Entry entry : NoFollowFiles.listIfPossible(disks)) {
      FilePath disk = disks.child(entry.name());
      String device = OsText.ofFile(disk.child("dev")).strip();
      if (!device.isEmpty() && !OsText.ofFile(disk.child("size")).strip().equals("0")) {
        any |=
            unified
                ? write(group.child("io.max"), device + " rbps=" + rate + " wbps=" + rate)
                : write(group.child("blkio.throttle.read_bps_device"), device + " " + rate)
                    && write(group.child("blkio.throttle.write_bps_device"), device + " " + rate);
      }
    }
    return any;
  }

  /** Writes a cgroup's interface file. Returns false if the kernel has no such file. */
  public static boolean write(FilePath file, Object value) throws Errno {
    try (Fd fd = NoFollowFiles.openForWriting(file)) {
      fd.write(value.toString().getBytes(US_ASCII));
      return true;
    } catch (Errno e) {
      if (e.isAbsence()) {
        return false;
      }
      throw e;
    }
  }

  /** The cgroup.procs or tasks files, to which a process writes itself to join. */
  public List<Fd> procsFiles() {
    return List.copyOf(procsFiles.values());
  }

  /** The cgroup of v2 that commands join. */
  public Optional<FilePath> unified() {
    return unifiedGroup.filter(procsFiles::containsKey);
  }

  /** The limits that killed a process or refused a fork. */
  public Set<Limit.Kind> reached() {
    Set<Limit.Kind> reached = EnumSet.noneOf(Limit.Kind.class);
    counters.forEach((key, file) -> {
      String label = key == Limit.Kind.MEMORY ? "oom_kill " : "max ";
      if (OsText.ofFile(file)
          .lines()
          .anyMatch(line -> line.startsWith(label) && !line.equals(label + "0"))) {
        reached.add(key);
      }
    });
    return reached;
  }

  @Override
  public void close() {
    procsFiles.values().forEach(Fd::close);
  }
}
