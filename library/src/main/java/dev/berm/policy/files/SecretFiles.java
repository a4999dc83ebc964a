package dev.berm.policy.files;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.berm.core.os.CurrentProcess;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.core.rules.FileRule;
import dev.berm.core.rules.FileRules;
import dev.berm.core.rules.RuleSource;
import dev.berm.core.rules.SettingSource;
import dev.berm.git.format.Repository;
import dev.berm.git.format.StagedFiles;
import dev.berm.policy.secret.KeyFinder;
import dev.berm.policy.secret.StoredKeys;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Hides the user's .env files, keys and credentials in the project and the grants. What git tracks
 * is source code, and stays, as does what a sandbox wrote. Thread-safe.
 */
public final class SecretFiles {
  private static final int MAX_SIZE = 1 << 20;
  private static final RuleSource FOR_ENV = RuleSource.builtIn("untracked .env files are hidden");
  private static final RuleSource FOR_KEYS =
      RuleSource.builtIn("untracked keys and tokens are hidden");
  static final FileRule RULE = new FileRule(FileRule.Effect.HIDE_AS_EMPTY, FOR_ENV);

  /**
   * How a file is hidden.
   *
   * @param substitute a file to show in its place: its settings, or the version that git has
   */
  public record Mask(FileRule rule, Optional<FilePath> substitute) {}

  private final SecretLocations locations;
  private final SecretHistory history;
  private final Queue<Runnable> pendingWrites;
  private final SubstituteFiles stored;
  private final Map<FilePath, FilePath> substitutes = new ConcurrentHashMap<>();
  private final Map<FilePath, StagedFiles> indexes = new HashMap<>();

  /** The target of a link is of the kind that the link's name says. */
  private final Map<FilePath, SecretNames.Kind> targets = new HashMap<>();

  /** The status of each file when it was last found to be no secret. */
  private final Map<FilePath, Stat> visible = new HashMap<>();

  private boolean launched;

  private SecretFiles(FileRulesBuilder builder, SecretLocations locations) {
    this.pendingWrites = builder.pendingWrites;
    this.locations = locations;
    this.history = new SecretHistory(builder.project);
    this.stored = new SubstituteFiles(builder.project);
  }

  static SecretFiles hide(
      FileRulesBuilder builder, SecretLocations locations, Set<FilePath> scanned) {
    Set<FilePath> found = new TreeSet<>(scanned);
    MovedFiles.hide(builder, found);
    SecretFiles files = new SecretFiles(builder, locations);
    FileRules before = builder.rules();
    for (FilePath file : builder.settingsFiles) {
      if (before.mayRead(file).allowed()) {
        files.targets.put(file, SecretNames.Kind.SETTINGS);
        found.add(file);
      }
    }
    for (FilePath path : found) {
      ResolvedPath resolved = ResolvedPath.of(path);
      FileRule effective = before.effectiveRule(resolved.real());
      if (effective.hides()
          && !isSecretFileRule(effective)
          && !effective.equals(FileRules.UNGRANTED)) {
        continue;
      }
      if (files.isSecretAt(path, resolved.real())) {
        files.history.noteUntracked(resolved.real());
        builder.deny(resolved, files.mask(resolved.real()).rule());
      }
    }
    builder.pendingWrites.add(files::saveHistory);
    files.launched = true;
    return files;
  }

  private synchronized void saveHistory() {
    history.save();
  }

  /** Takes over what the instance for a running sandbox's earlier rules has learned. */
  synchronized void inherit(SecretFiles earlier) {
    synchronized (earlier) {
      earlier.substitutes.forEach(substitutes::putIfAbsent);
      earlier.targets.forEach(targets::putIfAbsent);
      earlier.visible.forEach(visible::putIfAbsent);
    }
    pendingWrites.add(earlier::saveHistory);
  }

  public static boolean isSecretFileRule(FileRule rule) {
    RuleSource reason = rule.rule();
    return reason.layer() == SettingSource.BUILT_IN
        && (reason.text().equals(FOR_ENV.text()) || reason.text().equals(FOR_KEYS.text()));
  }

  SecretLocations locations() {
    return locations;
  }

  /** The rule that would hide a file, by its name and place alone. */
  Optional<FileRule> ruleAt(FilePath path) {
    return locations.kindAt(path).map(kind -> rule(kind, false));
  }

  private static FileRule rule(SecretNames.Kind kind, boolean denied) {
    return new FileRule(
        denied || kind == SecretNames.Kind.STATE
            ? FileRule.Effect.HIDE
            : FileRule.Effect.HIDE_AS_EMPTY,
        kind == SecretNames.Kind.ENV ? FOR_ENV : FOR_KEYS);
  }

  /** The repository of the nearest work tree above a file. */
  public static Optional<Repository> repositoryOf(FilePath file) {
    Optional<Repository> found = Optional.empty();
    for (FilePath folder = file; found.isEmpty() && !folder.isRoot(); ) {
      folder = folder.parent();
      found = Repository.at(folder);
    }
    return found;
  }

  /** The files with a secret's name that were found to be no secret. */
  public synchronized List<FilePath> visible() {
    return List.copyOf(visible.keySet());
  }

  /** The file that is mounted in place of a hidden one, unless that is shown empty. */
  public Optional<FilePath> substitute(FilePath file) {
    return Optional.ofNullable(substitutes.get(file));
  }

  /** Whether the file that a path leads to must be hidden, as it is now. */
  public synchronized boolean isSecret(FilePath path) {
    return isSecretAt(path, ResolvedPath.real(path));
  }

  /** Hides these files, in later runs too, until git's index has their content. */
  public synchronized void rememberUntracked(Set<FilePath> files) {
    visible.keySet().removeAll(files);
    files.forEach(history::noteUntracked);
    history.save();
  }

  /** Keeps files that the sandbox wrote visible in later runs, until the user changes them. */
  public synchronized void rememberOwn(Map<FilePath, Stat> files) {
    files.forEach((file, stat) -> {
      if (mayHoldSecret(file, kindOf(file))) {
        history.noteOwn(file, stat);
        if (!history.wasTracked(file)) {
          history.noteUntracked(file);
        }
      }
    });
    history.save();
  }

  private SecretNames.Kind kindOf(FilePath file) {
    return locations
        .kindAt(file)
        .or(() -> SecretNames.TABLE.kindOf(file))
        .orElse(targets.getOrDefault(file, SecretNames.Kind.CREDENTIAL));
  }

  private boolean isSecretAt(FilePath path, FilePath file) {
    Stat stat = Stat.of(file).orElse(null);
    if (stat == null || stat.kind() != Stat.Kind.FILE) {
      return stat != null && stat.kind() == Stat.Kind.PIPE; // as password managers serve .env
    }
    SecretNames.Kind kind = kindOf(path);
    if (!path.equals(file)) {
      targets.put(file, kind);
    }
    if (stat.equals(visible.get(file))) {
      return false;
    }
    boolean secret =
        mayHoldSecret(file, kind) && !history.isOwn(file, stat) && !isSource(file, stat, kind);
    if (secret) {
      visible.remove(file);
    } else if (path.equals(file)) {
      visible.put(file, stat);
    }
    return secret;
  }

  private static boolean mayHoldSecret(FilePath file, SecretNames.Kind kind) {
    // One sandbox could chmod a file so that Berm cannot read it, and the next one undo that.
    if (Stat.of(file)
        .filter(stat -> stat.owner() == CurrentProcess.uid() && (stat.mode() & 0400) == 0)
        .isPresent()) {
      return true;
    }
    return switch (kind) {
      case STATE, ENV -> true;
      case CREDENTIAL -> !KeyFormats.isPublic(readStart(file));
      case KEY -> KeyFormats.holdsKey(readStart(file));
      case SETTINGS -> SecretLines.addsSecret(readStart(file), "");
      case AGENT -> !KeyFinder.in(readStart(file), false).isEmpty();
    };
  }

  private boolean isSource(FilePath file, Stat stat, SecretNames.Kind kind) {
    StagedFiles staged = stagedAround(file).orElse(null);
    if (staged == null) {
      return (!history.wasUntracked(file) && NonGitIndexes.mercurialHasUnchanged(file, stat))
          || NonGitIndexes.subversionHas(file, MAX_SIZE);
    }
    boolean lines = kind == SecretNames.Kind.ENV || kind == SecretNames.Kind.SETTINGS;
    // A sandbox can forge the size and time of a file that it has seen masked, but no hash.
    boolean believed = !history.wasUntracked(file) && !staged.overlooks(file);
    if ((believed && staged.isUnchanged(file, stat)) || hasContent(staged, file, stat)) {
      if (staged.tracks(file)) {
        history.noteTracked(file, kind == SecretNames.Kind.ENV);
      }
      return true;
    }
    if (kind == SecretNames.Kind.AGENT && staged.tracks(file)) {
      String known = stagedText(staged, file);
      return storedKeys(file).keys().stream().allMatch(key -> known.contains(key.value));
    }
    if (!lines || stat.size() > MAX_SIZE || !staged.tracks(file)) {
      return false;
    }
    boolean users = history.wasTracked(file) || (history.isFirstLaunch() && !launched);
    if ((kind == SecretNames.Kind.ENV && !(believed && users))
        || SecretLines.addsSecret(readStart(file), stagedText(staged, file))) {
      return false;
    }
    history.noteTracked(file, kind == SecretNames.Kind.ENV);
    return true;
  }

  /**
   * Whether git has this content under this name, in any folder, since builds copy test keys. An
   * empty file never counts: a masked or unreadable file reads as empty too.
   */
  private static boolean hasContent(StagedFiles staged, FilePath file, Stat stat) {
    boolean mayBeCopy = !file.name().startsWith(".env"); // a copy of that is there to be filled in
    if (stat.size() > MAX_SIZE
        || !(mayBeCopy ? staged.hasName(file.name()) : staged.tracks(file))) {
      return false;
    }
    String text = readStart(file);
    return !text.isEmpty() && staged.holds(file.name(), text.getBytes(ISO_8859_1));
  }

  private Optional<StagedFiles> stagedAround(FilePath file) {
    Repository repository = repositoryOf(file).orElse(null);
    if (repository == null) {
      return Optional.empty();
    }
    FilePath top = repository.workTree();
    String own = file.relativeTo(top);
    if (!isListed(own)) {
      return Optional.of(new StagedFiles(repository, own::equals));
    }
    StagedFiles staged = indexes.get(top);
    if (staged == null || !staged.isCurrent()) {
      staged = new StagedFiles(repository, SecretFiles::isListed);
      indexes.put(top, staged);
    }
    return Optional.of(staged);
  }

  private static boolean isListed(String path) {
    return SecretNames.TABLE.mayMatch(path.substring(path.lastIndexOf('/') + 1));
  }

  private static String stagedText(StagedFiles staged, FilePath file) {
    StringBuilder text = new StringBuilder();
    for (byte[] version : staged.versions(file, MAX_SIZE)) {
      text.append(new String(version, ISO_8859_1)).append('\n');
    }
    return text.toString();
  }

  /** The first part of a file, with one character for each byte. Empty if it cannot be read. */
  private static String readStart(FilePath file) {
    try (Fd in = NoFollowFiles.open(file)) {
      Stat stat = Stat.of(in);
      int size = stat.kind() == Stat.Kind.FILE ? (int) Math.min(stat.size(), MAX_SIZE) : 0;
      return new String(in.stream(0, size).readNBytes(size), ISO_8859_1);
    } catch (IOException e) {
      return "";
    }
  }

  /**
   * For a file that {@link #isSecret}. A tracked one is shown as staged, so git finds no change.
   */
  public synchronized Mask mask(FilePath file) {
    SecretNames.Kind kind = kindOf(file);
    Optional<StagedFiles> staged = stagedAround(file).filter(index -> index.tracks(file));
    List<byte[]> versions = staged.map(index -> index.versions(file, MAX_SIZE)).orElse(List.of());
    byte[] shown = versions.isEmpty() ? new byte[0] : versions.getFirst();
    // Git would pass a substitute through the file's clean filter, and commit the result.
    boolean denied =
        staged.isPresent()
            ? versions.isEmpty() && !staged.get().overlooks(file)
            : NonGitIndexes.mercurialTracks(file);
    if (kind == SecretNames.Kind.SETTINGS && !denied && Stat.is(file, Stat.Kind.FILE)) {
      String settings = SecretLines.without(readStart(file), new String(shown, ISO_8859_1));
      if (!KeyFormats.holdsKey(settings) && settings.indexOf(0) < 0) {
        shown = settings.getBytes(ISO_8859_1);
      }
    }
    if (kind == SecretNames.Kind.AGENT && staged.isEmpty()) {
      shown = OsText.encode(storedKeys(file).withPlaceholders());
    }
    substitutes.remove(file);
    if (shown.length > 0 && kind != SecretNames.Kind.STATE) {
      int mode = Stat.of(file).map(Stat::mode).orElse(0);
      substitutes.put(
          file, stored.store(shown, mode, launched ? Runnable::run : pendingWrites::add));
    }
    return new Mask(rule(kind, denied), substitute(file));
  }

  private static StoredKeys storedKeys(FilePath file) {
    return new StoredKeys(
        file.toString(), OsText.decode(readStart(file).getBytes(ISO_8859_1)), false);
  }

  /** The agents' settings that are shown with placeholders. */
  public List<FilePath> withPlaceholders() {
    return substitutes.keySet().stream()
        .filter(file -> SecretNames.TABLE.kindOf(file).equals(Optional.of(SecretNames.Kind.AGENT)))
        .sorted()
        .toList();
  }

  Map<FilePath, FilePath> substitutes() {
    return substitutes;
  }
}
