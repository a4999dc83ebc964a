package dev.berm.workspace.hidden;

import static java.util.Objects.requireNonNull;

import dev.berm.BermException;
import dev.berm.backend.Backend;
import dev.berm.core.linux.LiveMounts;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Stat;
import dev.berm.core.os.TerminalEscaper;
import dev.berm.core.plan.Mount;
import dev.berm.core.plan.Plan;
import dev.berm.core.rules.RuleSource;
import dev.berm.git.filter.CredentialFilter;
import dev.berm.git.format.ConfigEditor;
import dev.berm.os.Diagnostics;
import dev.berm.os.NoFollowDirs;
import dev.berm.os.OpenFiles;
import dev.berm.policy.files.FilePolicy;
import dev.berm.state.Project;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.Predicate;

/**
 * Shows git's configs and reflogs without their credentials, by a read-only copy mounted on each.
 * The kernel detaches that mount when the file is replaced, so a sandbox must never cause a
 * replacement: both the file and its copy are rewritten in place. Thread-safe.
 */
public final class RedactedFiles implements AutoCloseable {
  private static final RuleSource RULE =
      RuleSource.builtIn("credentials in git's files are withheld");

  private static final long MAX_ADDED = 16 << 20;

  /** The copy stays mounted as long as the path has the inode in {@code beneath}. */
  private record Cover(FilePath copy, Stat beneath) {}

  private final TempFiles temp;
  private volatile FilePolicy files;
  private final Set<FilePath> configs;
  private final Map<FilePath, Cover> covers = new HashMap<>();

  /** What the sandbox has itself written to a config, and so may read. */
  private final Set<String> ownValues = new HashSet<>();

  private final Map<FilePath, Map<String, List<String>>> ownKeys = new HashMap<>();

  private final Set<FilePath> watched = ConcurrentHashMap.newKeySet();
  private final Set<FilePath> watchedLogs = ConcurrentHashMap.newKeySet();

  private Optional<LiveMounts> mounts = Optional.empty();
  private Consumer<FilePath> watch = _ -> {};

  public RedactedFiles(Project project, FilePolicy files) {
    this.temp = new TempFiles(project);
    this.files = files;
    this.configs = new HashSet<>(files.git().configs());
  }

  /** Adds the mounts. A file under an overlay needs none: the upper layer has a redacted copy. */
  public Plan addTo(Plan plan, Backend backend) {
    return addTo(plan, backend, files.git().redacted());
  }

  /** Takes a running sandbox's new rules, and adds the mounts for some of its files. */
  public synchronized Plan update(
      FilePolicy present, Plan plan, Backend backend, Predicate<FilePath> chosen) {
    files = present;
    configs.addAll(present.git().configs());
    covers.keySet().removeIf(file -> !isWithheld(file));
    List<FilePath> redacted = new ArrayList<>(present.git().redacted());
    redacted.removeIf(file -> !chosen.test(file) || !isWithheld(file) || !Stat.exists(file));
    return addTo(plan, backend, redacted);
  }

  /** Whether the sandbox can read a file that the user has not granted by its own name. */
  private boolean isWithheld(FilePath file) {
    return files.rules().mayRead(file).allowed()
        && files.rules().rulesAt(file).stream().noneMatch(it -> it.isGrant() && it.isFromUser());
  }

  private synchronized Plan addTo(Plan plan, Backend backend, Collection<FilePath> redacted) {
    List<Mount> added = new ArrayList<>();
    for (FilePath file : redacted) {
      if (!backend.hasMounts()) {
        if (!files.rules().isInWritableGrant(file)) {
          continue; // such a backend denies reading the file
        }
        throw new BermException(
            "the %s backend cannot withhold the credential in %s; move it to a credential helper, choose another backend, or show it with --read %s"
                .formatted(backend.name(), file, TerminalEscaper.shellWord(file.toString())));
      }
      if (!files.isOverlaid(file)
          || plan.mountHolding(file).orElseThrow().kind() != Mount.Kind.WRITE) {
        try {
          added.add(
              new Mount(Mount.Kind.OWN_FILE, file, cover(file).toString(), RULE, Optional.empty()));
        } catch (IOException e) {
          String action = "make a copy of " + file + " without its credentials";
          throw new BermException(action, e, "make room in XDG_STATE_HOME");
        }
      }
    }
    return added.isEmpty() ? plan : plan.plus(added, Map.of());
  }

  private FilePath cover(FilePath file) throws IOException {
    if (isCovered(file)) {
      return requireNonNull(covers.get(file)).copy;
    }
    Stat beneath = Stat.of(file).orElseThrow(() -> new Errno(Errno.ENOENT));
    FilePath copy = temp.newPath();
    NoFollowDirs.makeFile(copy, OsText.encode(view(file)));
    NoFollowDirs.setMode(copy, (beneath.mode() & 0666) | 0600);
    covers.put(file, new Cover(copy, beneath));
    return copy;
  }

  private String view(FilePath file) {
    return withOverrides(redacted(file), ownKeys.getOrDefault(file, Map.of()));
  }

  private static String withOverrides(String config, Map<String, List<String>> overrides) {
    String text = config;
    for (Map.Entry<String, List<String>> key : overrides.entrySet()) {
      text = ConfigEditor.set(text, key.getKey(), key.getValue());
    }
    return text;
  }

  /** A config without credentials and with some keys overridden, for a caller that mounts it. */
  public synchronized String view(FilePath config, Map<String, List<String>> overrides) {
    String text = configs.contains(config) ? redacted(config) : CredentialFilter.textOf(config);
    return withOverrides(text, overrides);
  }

  private String redacted(FilePath file) {
    String text = CredentialFilter.textOf(file);
    // Another run may be writing, and a mix of two versions could put a credential under any key.
    for (String last = ""; !text.equals(last); text = CredentialFilter.textOf(file)) {
      last = text;
    }
    return (isLog(file)
            ? CredentialFilter.redactLog(text)
            : CredentialFilter.redactConfig(text, ownValues))
        .orElse(text);
  }

  /**
   * Redacts each file again whenever the user saves it. Call this before any command runs, and
   * after the mounts of an {@link #update} are made.
   */
  public void follow(HiddenFiles hidden, Optional<LiveMounts> live, Diagnostics diagnostics) {
    Set<FilePath> followed = new TreeSet<>(files.git().configs());
    followed.removeIf(file -> files.isOverlaid(file) && files.git().redacted().contains(file));
    synchronized (this) {
      mounts = live;
      followed.addAll(covers.keySet());
      watch = file -> hidden.onChange(file, () -> refreshOrWarn(file, diagnostics));
    }
    for (FilePath file : followed) {
      if ((live.isPresent() || isCovered(file)) && watched.add(file)) {
        watch.accept(file);
      }
      if (files.git().redacted().contains(file)) {
        refreshOrWarn(file, diagnostics);
      }
    }
    if (live.isPresent()) {
      followLogs(hidden, diagnostics);
    }
  }

  /** Only under the gate, which can unmount a reflog's copy when git inside must append to it. */
  private void followLogs(HiddenFiles hidden, Diagnostics diagnostics) {
    for (FilePath git : files.git().folders()) {
      FilePath head = git.resolve("logs/HEAD");
      if (files.overlayRoots().isGated(git)
          && files.rules().mayWrite(head).allowed()
          && !files.rules().hasGrantAt(head)
          && watchedLogs.add(head)) {
        AtomicLong seen = new AtomicLong(Stat.of(head).map(Stat::size).orElse(0L));
        hidden.onChange(
            head,
            () -> {
              if (gainedCredential(head, seen)) {
                CredentialFilter.logsIn(head.parent())
                    .forEach(log -> refreshOrWarn(log, diagnostics));
              }
            });
      }
    }
  }

  /** Reads only the new lines, since every commit adds one. */
  private static boolean gainedCredential(FilePath log, AtomicLong seen) {
    try (Fd file = NoFollowFiles.open(log)) {
      long size = Stat.of(file).size();
      long last = seen.getAndSet(size);
      long start = last > size ? 0 : last;
      byte[] added = file.stream(start, Math.min(size - start, MAX_ADDED)).readAllBytes();
      return CredentialFilter.redactLog(OsText.decode(added)).isPresent();
    } catch (IOException e) {
      return false; // the sandbox cannot read it either
    }
  }

  private void refreshOrWarn(FilePath file, Diagnostics diagnostics) {
    try {
      refresh(file);
    } catch (IOException e) {
      if (!(e instanceof Errno errno && errno.isAbsence())) {
        diagnostics.report(Masks.failure("withhold the credential in", file, e));
      }
    }
  }

  /** Brings the sandbox's view of a file up to date. */
  private synchronized void refresh(FilePath file) throws IOException {
    if (isCovered(file)) {
      overwrite(requireNonNull(covers.get(file)).copy, view(file));
    } else if (mounts.isPresent()
        && isWithheld(file)
        && !redacted(file).equals(CredentialFilter.textOf(file))) {
      mounts.get().bind(cover(file), file, false);
    }
  }

  public synchronized boolean isCovered(FilePath file) {
    Cover cover = covers.get(file);
    return cover != null && Stat.of(file).filter(cover.beneath::isSameFile).isPresent();
  }

  public synchronized boolean isLog(FilePath file) {
    return !configs.contains(file);
  }

  public synchronized List<FilePath> coveredWithin(FilePath top) {
    return covers.keySet().stream().filter(file -> file.within(top) && isCovered(file)).toList();
  }

  /** What the sandbox reads at a covered path. */
  public synchronized Optional<String> shown(FilePath file) {
    return isCovered(file)
        ? Optional.of(CredentialFilter.textOf(requireNonNull(covers.get(file)).copy))
        : Optional.empty();
  }

  /** Brings a covered config up to date, with the keys that have other values inside. */
  public synchronized void show(FilePath file, Map<String, List<String>> inside)
      throws IOException {
    ownKeys.put(file, new TreeMap<>(inside));
    refresh(file);
  }

  /** Changes the mode of a covered file, for the sandbox alone. */
  public synchronized void setMode(FilePath file, int mode) throws Errno {
    NoFollowDirs.setMode(requireNonNull(covers.get(file)).copy, (mode & 0777) | 0600);
  }

  public synchronized void noteOwn(Collection<String> values) {
    ownValues.addAll(values);
  }

  /** Removes the credentials from the host's own reflog, so that it needs no mount. */
  public synchronized void scrub(FilePath log) throws IOException {
    overwrite(log, redacted(log));
  }

  /** Call this before a folder is renamed. The mounts move with it. */
  public void moved(FilePath from, FilePath to) {
    List<FilePath> added = new ArrayList<>();
    synchronized (this) {
      for (FilePath file : coveredWithin(from)) {
        FilePath next = file.moved(from, to);
        covers.put(next, requireNonNull(covers.get(file)));
        if (configs.contains(file)) {
          configs.add(next);
        }
        added.add(next);
      }
    }
    added.forEach(watch);
  }

  /** Pads with newlines to the old length before truncating, so git never reads a partial file. */
  public synchronized void overwrite(FilePath file, String text) throws IOException {
    if (CredentialFilter.textOf(file).equals(text)) {
      return;
    }
    byte[] bytes = OsText.encode(text);
    try (Fd out = NoFollowFiles.openForWriting(file)) {
      byte[] padded = Arrays.copyOf(bytes, (int) Math.max(bytes.length, Stat.of(out).size()));
      Arrays.fill(padded, bytes.length, padded.length, (byte) '\n');
      OpenFiles.writeAtStart(out, padded);
      OpenFiles.truncate(out, bytes.length);
    }
  }

  @Override
  public synchronized void close() {
    temp.close();
  }
}
