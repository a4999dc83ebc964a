package dev.berm.workspace.hidden;

import dev.berm.BermException;
import dev.berm.core.linux.LiveMounts;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Poll;
import dev.berm.core.os.Stat;
import dev.berm.core.plan.Plan;
import dev.berm.core.rules.FileRule;
import dev.berm.core.rules.RuleSource;
import dev.berm.os.Diagnostics;
import dev.berm.policy.files.FilePolicy;
import dev.berm.policy.files.HiddenPaths;
import dev.berm.policy.files.SecretFiles;
import dev.berm.state.Project;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BiConsumer;

/**
 * Keeps hidden files hidden while a sandbox runs. A mask is a mount: the kernel detaches it when
 * the file is replaced outside, and it cannot be placed on a path that does not exist yet. So a
 * thread watches for both cases, and masks again. Thread-safe.
 */
public final class HiddenFiles implements AutoCloseable {
  /**
   * Inotify starts this late, since closing it delays exit by milliseconds, which short runs avoid.
   */
  private static final long START_NANOS = 100_000_000L;

  /** A pause that batches events, so that a build that makes many files causes few wake-ups. */
  private static final long REST_NANOS = 2_000_000L;

  private static final int POLL_MILLIS = 100;

  private volatile HiddenPaths paths;
  private final HiddenFileTracker tracker;
  private final Fd.Pair wakeUp;
  private final Thread thread = Thread.ofPlatform().daemon().name("hidden").unstarted(this::watch);

  /** Fair, so that the gate gets its turn between two folders of a long walk. */
  private final ReentrantLock lock = new ReentrantLock(true);

  /** Serializes callbacks. They may take locks of their own, so they run without {@link #lock}. */
  private final Object actions = new Object();

  private volatile boolean closed;

  private HiddenFiles(HiddenPaths paths, HiddenFileTracker tracker) throws Errno {
    this.paths = paths;
    this.tracker = tracker;
    this.wakeUp = Fd.pipe();
    wakeUp.first().setNonBlocking();
    wakeUp.second().setNonBlocking();
  }

  /** Call this once the plan's mounts are made, and before a command starts. */
  public static HiddenFiles start(
      Project project,
      FilePolicy policy,
      Plan plan,
      Optional<LiveMounts> mounts,
      Diagnostics diagnostics)
      throws IOException {
    HiddenFileTracker tracker = new HiddenFileTracker(project, policy, plan, mounts, diagnostics);
    HiddenFiles files = new HiddenFiles(policy.hidden(), tracker);
    files.thread.start();
    return files;
  }

  /**
   * The rule by which a path may not be written, removed, linked or renamed now. A hide rule counts
   * whether or not the path exists. A file of secrets counts once the user has made or saved it,
   * even before its mask is there.
   */
  public Optional<RuleSource> hiding(FilePath path) {
    Optional<FileRule> rule = tracker.candidate(path);
    if (rule.isPresent() && SecretFiles.isSecretFileRule(rule.get())) {
      try (Locked _ = new Locked()) {
        tracker.search.readEvents();
        rule = tracker.hiding(path);
      }
    }
    return rule.map(FileRule::rule);
  }

  /**
   * Call this just before each call by which the sandbox creates a path, opens it for writing or
   * renames onto it. The sandbox keeps seeing its own file of secrets until the user saves it.
   */
  public void noteOwnWrite(FilePath path) {
    if (tracker.candidate(path).filter(SecretFiles::isSecretFileRule).isPresent()) {
      try (Locked _ = new Locked()) {
        tracker.search.readEvents();
        tracker.announce(path);
      }
    }
  }

  /** False if a folder holds Berm's own folders or the user's credentials, or would then. */
  public boolean mayMove(FilePath from, FilePath to) {
    return paths.fixedWithin(from).stream().noneMatch(Stat::exists)
        && paths.fixedWithin(to).stream().noneMatch(path -> Stat.exists(path.moved(to, from)));
  }

  /**
   * Call this before a folder is renamed. What is hidden in it stays hidden at its new path, in
   * later runs too. It does no harm if the rename then fails.
   */
  public void moved(FilePath from, FilePath to) throws IOException {
    try (Locked _ = new Locked()) {
      tracker.search.readEvents();
      tracker.move(from, to);
    } catch (BermException e) {
      throw new IOException(e.getMessage(), e);
    }
  }

  /** Changes mounts. */
  public interface Remount {
    void make() throws IOException;
  }

  /** Goes on with other rules, once the mounts for some changed grants are made. */
  public void update(FilePolicy policy, Plan plan, List<FilePath> changed, Remount remount)
      throws IOException {
    try (Locked _ = new Locked()) {
      tracker.search.readEvents();
      remount.make();
      paths = policy.hidden();
      tracker.update(policy, plan, changed);
    }
  }

  /** The hidden files and folders that exist now. */
  public Set<FilePath> masked() {
    return tracker.masked();
  }

  /** The file that the sandbox sees in place of a hidden one, if that is more than nothing. */
  public Optional<FilePath> shownAt(FilePath path) {
    return paths.secretFiles().substitute(path);
  }

  /**
   * The content of the substitute for a hidden file whose index entry has this size. It must match
   * what the mount helper writes.
   */
  public static byte[] substitute(int size) {
    byte[] content = new byte[size];
    Arrays.fill(content, 0, Math.min(size, 4096), (byte) '\n');
    return content;
  }

  /**
   * Runs an action whenever anyone replaces or rewrites a file: on the watcher's thread, or in
   * {@link #catchUp}, and never two at once.
   */
  public void onChange(FilePath file, Runnable action) {
    try (Locked _ = new Locked()) {
      tracker.search.readEvents();
      tracker.triggers.add(file, action);
      tracker.search.follow(file, true);
    }
  }

  /** The listener gets each secret file that appears during the run, once it is masked. */
  void onNewSecret(BiConsumer<FilePath, RuleSource> listener) {
    tracker.onNewSecret = listener;
  }

  /** When this returns, every earlier change has been dealt with. It costs little if none was. */
  public void catchUp() {
    work(tracker.search::requireAll);
    finishWork();
  }

  /** Holds {@link #lock} until it is closed. */
  private final class Locked implements AutoCloseable {
    Locked() {
      lock.lock();
    }

    /** Wakes the watcher, which events that another thread took from the queue would not do. */
    @Override
    public void close() {
      try {
        if (!closed
            && !Thread.currentThread().equals(thread)
            && (tracker.hasWork() || tracker.search.polls())) {
          wakeUp.second().writeNow(new byte[1], 0, 1);
        }
      } catch (Errno _) {
        // The pipe is full, so the watcher wakes anyway.
      } finally {
        lock.unlock();
      }
    }
  }

  private void watch() {
    for (long end = System.nanoTime() + START_NANOS; !closed && System.nanoTime() < end; ) {
      LockSupport.parkNanos(end - System.nanoTime());
    }
    while (!closed) {
      finishWork();
      awaitWork();
    }
    try (Locked _ = new Locked()) {
      tracker.search.close();
      wakeUp.first().close();
    }
  }

  private void finishWork() {
    while (work(tracker.search::step)) {
      runActions();
    }
    work(tracker::readIndexes);
    runActions();
  }

  /** Returns whether a walk is under way. */
  private boolean work(Runnable part) {
    try (Locked _ = new Locked()) {
      if (!closed) {
        part.run();
      }
      return !closed && tracker.search.isWalking();
    }
  }

  private void runActions() {
    synchronized (actions) {
      List<Runnable> due = new ArrayList<>();
      work(() -> due.addAll(tracker.triggers.takeDue()));
      due.forEach(tracker::reportFailure);
    }
  }

  private void awaitWork() {
    List<Fd> sources = new ArrayList<>(List.of(wakeUp.first()));
    boolean polls;
    try (Locked _ = new Locked()) {
      if (tracker.hasWork()) {
        return;
      }
      tracker.search.queue().ifPresent(sources::add);
      polls = tracker.search.polls();
    }
    LockSupport.parkNanos(closed ? 0 : REST_NANOS);
    try {
      Poll.readable(sources, polls ? POLL_MILLIS : Poll.FOREVER);
      wakeUp.first().readNow(new byte[256], 0, 256);
    } catch (Errno e) {
      LockSupport.parkNanos(POLL_MILLIS * 1_000_000L);
    }
  }

  /** No mount changes after this. The thread closes inotify while the sandbox is torn down. */
  @Override
  public void close() {
    try (Locked _ = new Locked()) {
      if (!closed) {
        tracker.rememberOwn();
      }
      closed = true;
      wakeUp.second().close();
    }
    LockSupport.unpark(thread);
  }
}
