package dev.berm.mirror;

import dev.berm.BermException;
import dev.berm.audit.AuditLog;
import dev.berm.host.Host;
import dev.berm.host.Project;
import dev.berm.plan.Mount;
import dev.berm.plan.Plan;
import dev.berm.sys.Entries;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Fd;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The sandbox's copies of the host's git folders. Mounts on the real folder would not do: they
 * cannot guard a file that is absent, they vanish when the host replaces a file, and they keep git
 * from changing even a harmless setting.
 */
public final class Mirrors implements AutoCloseable {
  private static final int LOCK_TRIES = 40;
  private static final long LOCK_PAUSE_NANOS = 50_000_000;

  private final Host host;
  private final Project project;
  private final List<Mirror> mirrors = new ArrayList<>();
  private final List<Report> reports = new ArrayList<>();
  private Consumer<String> tell = _ -> {};
  private boolean closed;
  private volatile @Nullable Watcher watcher;

  public Mirrors(Host host, Project project) {
    this.host = host;
    this.project = project;
  }

  private FilePath areas() {
    return project.state().child("mirrors");
  }

  /** Makes the copies that a plan asks for, and returns the plan with their places filled in. */
  public synchronized Plan open(Plan plan) {
    List<Mount> mounts = new ArrayList<>();
    for (Mount mount : plan.mounts()) {
      mounts.add(
          mount.kind() == Mount.Kind.MIRROR && !closed
              ? new Mount(
                  mount.kind(),
                  mount.path(),
                  copy(mount.path(), plan).toString(),
                  mount.rule(),
                  mount.parent())
              : mount);
    }
    return new Plan(
        plan.project(),
        plan.policy(),
        plan.folder(),
        List.copyOf(mounts),
        plan.pins(),
        plan.variables());
  }

  private FilePath copy(FilePath folder, Plan plan) {
    List<Mount> inner = new ArrayList<>();
    for (Mount mount : plan.mounts()) {
      if (mount.parent().isPresent() && mount.parent().get().path().equals(folder)) {
        inner.add(mount);
      }
    }
    Terms terms = Terms.of(folder, inner, plan.policy().files());
    FilePath area =
        areas().child(Long.toHexString(ThreadLocalRandom.current().nextLong() | Long.MIN_VALUE));
    try {
      ExactFiles.makeFolders(areas());
      Fd lock;
      // Without this, another command could take the area for abandoned before it is locked.
      try (Fd all = ExactFiles.open(areas())) {
        all.lock();
        Entries.makeFolder(area);
        lock = ExactFiles.open(area);
        lock.lock();
      }
      return add(new Ledger(area, terms), lock).fill();
    } catch (IOException e) {
      throw new BermException(
          "copy the top of " + folder + " to " + area, e, "make room there, or set XDG_STATE_HOME");
    }
  }

  private Mirror add(Ledger ledger, Fd lock) {
    reports.add(new Report(ledger.terms.folder(), host.folder()));
    mirrors.add(new Mirror(host, ledger, lock, reports.getLast()));
    return mirrors.getLast();
  }

  /** Keeps the copies and the host in step from now on. The user is told only at the end. */
  public synchronized void start(AuditLog log, Consumer<String> user) {
    tell = user;
    for (Report report : reports) {
      report.logTo(event -> log.recordRepeatable("git", event));
    }
    if (!mirrors.isEmpty()) {
      Watcher started = new Watcher(this::pass);
      watcher = started;
      Thread.ofPlatform().daemon().start(started);
    }
  }

  private synchronized Set<FilePath> pass() {
    Set<FilePath> folders = new HashSet<>();
    for (Mirror mirror : closed ? List.<Mirror>of() : mirrors) {
      mirror.settle(Phase.RUNNING);

      folders.addAll(mirror.folders());
    }
    return folders;
  }

  /** Takes in what the host did while Berm was stopped. */
  public void catchUp() {
    pass();
  }

  /** Brings the sides into step around a call, at almost no cost if git has done nothing. */
  public void catchUpIfChanged() {
    Watcher current = watcher;
    if (current != null) {
      current.catchUp();
    }
  }

  /** Suspends Berm with the sides in step and no lock of git's held, and catches up afterwards. */
  public synchronized void suspend(Runnable stop) {
    pass();
    stop.run();
    pass();
  }

  /** Sends all but an index that adds a gitlink. Call it when nothing is left running inside. */
  @Override
  public synchronized void close() {
    if (!closed) {
      closed = true;
      end(Phase.ENDED);
    }
  }

  /** Sends the rest, once the protected files that the run made have been dealt with. */
  public synchronized void finish() {
    end(Phase.SWEPT);
  }

  private void end(Phase phase) {
    for (Mirror mirror : List.copyOf(mirrors)) {
      mirror.settle(phase);
      for (int tries = 0;
          mirror.isBusy() && phase != Phase.ABANDONED && tries < LOCK_TRIES;
          tries++) {
        LockSupport.parkNanos(LOCK_PAUSE_NANOS);
        mirror.settle(phase);
      }
      if (phase != Phase.ENDED || !mirror.withholds()) {
        mirror.conclude(kept(project), tell);
        mirrors.remove(mirror);
      }
    }
  }

  /**
   * Sends what the copies of killed runs still hold, and removes them. Call it before the policy
   * looks at the project, so that what arrives is guarded.
   */
  public static void recover(Host host, Project project, Consumer<String> tell) {
    Mirrors abandoned = new Mirrors(host, project);
    abandoned.tell = tell;
    for (ExactFiles.Entry entry : ExactFiles.listIfPossible(abandoned.areas())) {
      FilePath area = abandoned.areas().child(entry.name());
      try {
        abandoned.adopt(area);
      } catch (IOException | BermException e) {
        if (Stat.exists(area)) {
          tell.accept(
              "cannot recover what an earlier run did to git: "
                  + (e instanceof IOException cause
                      ? BermException.reason(cause) + "; look at " + area + ", then delete it"
                      : e.getMessage()));
        }
      }
    }
    abandoned.end(Phase.ABANDONED);
  }

  private void adopt(FilePath area) throws IOException {
    Fd lock = ExactFiles.open(area);
    boolean adopted = false;
    try {
      try (Fd all = ExactFiles.open(areas())) {
        all.lock();
        if (!lock.tryLock()) {
          return;
        }
      }
      Optional<Ledger> ledger = Ledger.read(area);
      if (ledger.isEmpty()) {
        Entries.removeTree(area);
      } else {
        Mirror.clearDrafts(ledger.get());
        add(ledger.get(), lock);
        adopted = true;
      }
    } finally {
      if (!adopted) {
        lock.close();
      }
    }
  }

  /** Holds the files that were turned away. */
  public static FilePath kept(Project project) {
    return project.state().child("kept");
  }
}
