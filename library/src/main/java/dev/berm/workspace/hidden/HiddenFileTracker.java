package dev.berm.workspace.hidden;

import dev.berm.BermException;
import dev.berm.core.linux.LiveMounts;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.core.plan.Mount;
import dev.berm.core.plan.Plan;
import dev.berm.core.rules.FileRule;
import dev.berm.core.rules.RuleSource;
import dev.berm.git.format.Repository;
import dev.berm.os.Diagnostics;
import dev.berm.os.Inotify;
import dev.berm.policy.files.FilePolicy;
import dev.berm.policy.files.HiddenPaths;
import dev.berm.policy.files.HostSockets;
import dev.berm.policy.files.MovedFiles;
import dev.berm.policy.files.SecretFiles;
import dev.berm.policy.plan.GitFiles;
import dev.berm.state.Project;
import java.io.IOException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiConsumer;
import java.util.stream.Collectors;

/**
 * Decides whether each path that the search finds is hidden, and masks it if so. Only {@link
 * #candidate} and {@link #masked} are thread-safe.
 */
final class HiddenFileTracker implements HiddenFileSearch.Visitor {
  private static final String UNWATCHED =
      "a hidden file that you make or save now is readable inside until the next periodic search, because ";

  final HiddenFileSearch search;
  final ChangeCallbacks triggers = new ChangeCallbacks();
  volatile BiConsumer<FilePath, RuleSource> onNewSecret = (_, _) -> {};

  private final Project project;
  private volatile HiddenPaths paths;
  private final Diagnostics diagnostics;
  private final Set<String> reported = ConcurrentHashMap.newKeySet();
  private final Masks masks;
  private final Optional<TrackedFileSubstitutes> substitutes;
  private final SandboxWrittenFiles own = new SandboxWrittenFiles();
  private final Map<FilePath, FileRule> hidden = new ConcurrentHashMap<>();

  /** Hidden paths that no rule matches: moved files, and the targets of hidden links. */
  private final Map<FilePath, FileRule> adopted = new ConcurrentHashMap<>();

  /** Masked secret files that may turn out to be tracked: a checkout writes the index last. */
  private final Set<FilePath> maybeTracked = new HashSet<>();

  private final Set<FilePath> unlistedSockets = new HashSet<>();
  private final Map<FilePath, Repository> indexes = new HashMap<>();
  private final Set<Repository> staleIndexes = new LinkedHashSet<>();
  private Optional<Stat> movesRead = Optional.empty();

  HiddenFileTracker(
      Project project,
      FilePolicy policy,
      Plan plan,
      Optional<LiveMounts> mounts,
      Diagnostics diagnostics) {
    this.project = project;
    this.diagnostics = diagnostics;
    this.paths = policy.hidden();
    this.masks = new Masks(project, policy, plan, mounts, diagnostics);
    this.substitutes =
        mounts
            .filter(_ -> plan.generates(GitFiles.ATTRIBUTES))
            .map(live -> new TrackedFileSubstitutes(plan, live));
    Diagnostics onRefusal = reason -> mounts.ifPresent(_ -> diagnostics.report(UNWATCHED + reason));
    this.search = new HiddenFileSearch(paths, mounts.isPresent(), this, onRefusal);
    rememberMasks(plan, List.of(FilePath.ROOT));
  }

  void update(FilePolicy policy, Plan plan, List<FilePath> changed) {
    paths = policy.hidden();
    masks.update(policy.rules(), plan, path -> path.withinAny(changed));
    for (FilePath path : List.copyOf(hidden.keySet())) {
      if (candidate(path).isEmpty()) {
        hidden.remove(path);
        masks.forget(path);
      }
    }
    rememberMasks(plan, changed);
    hidden.keySet().stream().filter(path -> path.withinAny(changed)).forEach(masks::exclude);
    search.update(paths, changed);
  }

  private void rememberMasks(Plan plan, List<FilePath> folders) {
    for (Mount mount : plan.mounts()) {
      if (Masks.isMask(mount) && mount.path().withinAny(folders)) {
        paths.hiding(mount.path()).ifPresent(rule -> remember(mount.path(), rule));
      }
    }
    readIndexes();
  }

  /**
   * The rule that hides a path, before checking whether a secret file exists, is tracked, or was
   * written by the sandbox.
   */
  Optional<FileRule> candidate(FilePath path) {
    Optional<FileRule> rule = paths.hiding(path);
    for (FilePath at = path;
        (rule.isEmpty() || SecretFiles.isSecretFileRule(rule.get()))
            && !adopted.isEmpty()
            && !at.isRoot();
        at = at.parent()) {
      FileRule found = adopted.get(at);
      if (found != null && Stat.exists(at) && paths.wouldHide(at, found)) {
        rule = Optional.of(found);
      }
    }
    return rule.filter(_ -> masks.isShared(path));
  }

  Optional<FileRule> hiding(FilePath path) {
    return candidate(path)
        .filter(rule -> !SecretFiles.isSecretFileRule(rule) || isUsersSecret(path));
  }

  private boolean isUsersSecret(FilePath path) {
    Optional<Stat> stat = Stat.of(path);
    if (stat.isEmpty() || own.contains(path, stat.get())) {
      return false;
    }
    FilePath real = stat.get().kind() == Stat.Kind.LINK ? ResolvedPath.real(path) : path;
    // A masked file stays masked while it is rewritten in place, when it briefly holds no secret.
    return (masks.isCovered(path, stat.get()) && hidden.containsKey(path))
        || (Stat.of(real).filter(target -> own.contains(real, target)).isEmpty() && isSecret(path));
  }

  private boolean isSecret(FilePath path) {
    try {
      return paths.secretFiles().isSecret(path);
    } catch (BermException e) {
      report(e);
      return true;
    }
  }

  /** Records the secret files that this run wrote, so that later runs do not hide them. */
  void rememberOwn() {
    if (own.paths().isEmpty()) {
      return;
    }
    search.readEvents();
    Map<FilePath, Stat> files = new HashMap<>();
    for (FilePath path : own.paths()) {
      Stat.of(path)
          .filter(stat -> stat.kind() == Stat.Kind.FILE && own.wrote(path, stat))
          .ifPresent(stat -> files.put(path, stat));
    }
    reportFailure(() -> paths.secretFiles().rememberOwn(files));
  }

  Set<FilePath> masked() {
    return hidden.keySet().stream()
        .filter(path -> Stat.of(path).filter(stat -> stat.kind() != Stat.Kind.LINK).isPresent())
        .collect(Collectors.toUnmodifiableSet());
  }

  void announce(FilePath path) {
    if (hiding(path).isEmpty()) {
      search.followNow(path);
      hidden.remove(path);
      masks.forget(path);
      own.announce(path);
    }
  }

  @Override
  public boolean visit(FilePath path, int events) {
    if (events != 0) {
      own.changed(path, events);
    }
    if ((events & (Inotify.CREATED | Inotify.MOVED_IN)) != 0) {
      masks.forget(path);
    }
    // Half-written content is of no use to an action, and a close follows.
    if ((events & Inotify.WRITTEN) == 0) {
      triggers.check(path, events != 0);
    }
    Optional.ofNullable(indexes.get(path)).ifPresent(staleIndexes::add);
    Optional<Stat> stat = Stat.of(path);
    if (stat.isEmpty()) {
      hidden.remove(path);
      masks.forget(path);
      unlistedSockets.remove(path);
      return false;
    }
    return !masks.isCurrent(path, stat.get()) && !updateMask(path, stat.get());
  }

  /** Returns false if a mount is still missing. */
  private boolean updateMask(FilePath path, Stat stat) {
    Optional<FileRule> rule = hiding(path);
    if (rule.isEmpty()) {
      if (stat.kind() == Stat.Kind.SOCKET && paths.masksSockets() && masks.isShared(path)) {
        return maskSocket(path, stat);
      }
      hidden.remove(path);
      if (stat.kind() == Stat.Kind.FILE && candidate(path).isPresent()) {
        search.followWrites(path); // the user may write a secret into it
      }
      return stat.kind() == Stat.Kind.LINK
          || !paths.isProtectedByUser(path)
          || !masks.isShared(path)
          || masks.protect(path, stat);
    }
    Optional<FileRule> above = candidate(path.parent());
    if (above.isPresent() && !SecretFiles.isSecretFileRule(above.get())) {
      return true; // the folder's mask covers it
    }
    if (stat.kind() == Stat.Kind.LINK) {
      hidden.put(path, rule.get());
      FilePath real = ResolvedPath.real(path);
      return !adopt(real, rule.get()) || !visit(real, 0);
    }
    boolean secret = SecretFiles.isSecretFileRule(rule.get());
    boolean masked =
        secret ? maskSecret(path, stat, rule.get()) : masks.mask(path, stat, rule.get());
    if (!hidden.containsKey(path)) {
      masks.exclude(path);
      if (secret) {
        reportFailure(() -> paths.secretFiles().rememberUntracked(Set.of(path)));
        maybeTracked.add(path);
        if (rule.get().effect() == FileRule.Effect.HIDE_AS_EMPTY) {
          onNewSecret.accept(path, rule.get().rule());
        }
      }
    }
    remember(path, rule.get());
    return masked;
  }

  /**
   * bind(2) creates the name just before /proc/net/unix lists it, so each socket is checked twice.
   */
  private boolean maskSocket(FilePath path, Stat stat) {
    boolean first = !unlistedSockets.remove(path);
    return HostSockets.include(path)
        ? masks.mask(path, stat, HostSockets.RULE)
        : !(first && unlistedSockets.add(path));
  }

  private boolean maskSecret(FilePath path, Stat stat, FileRule rule) {
    try {
      SecretFiles.Mask mask = paths.secretFiles().mask(path);
      mask.substitute().ifPresent(_ -> search.followWrites(path));
      return masks.mask(path, stat, mask);
    } catch (BermException e) {
      report(e);
      return masks.mask(path, stat, rule);
    }
  }

  private boolean adopt(FilePath path, FileRule rule) {
    boolean isNew = !rule.equals(adopted.put(path, rule));
    search.follow(path, false);
    return isNew;
  }

  private void remember(FilePath path, FileRule rule) {
    hidden.put(path, rule);
    boolean needsSubstitute =
        substitutes.isPresent()
            && !SecretFiles.isSecretFileRule(rule)
            && !masks.showsPlaceholders(path)
            && Stat.is(path, Stat.Kind.FILE);
    if (needsSubstitute || maybeTracked.contains(path)) {
      for (Repository repository : SecretFiles.repositoryOf(path).stream().toList()) {
        FilePath index = repository.gitFolder().child("index");
        indexes.put(index, repository);
        staleIndexes.add(repository);
        search.follow(index, false);
        substitutes.filter(_ -> needsSubstitute).ifPresent(all -> all.add(repository, path));
      }
    }
  }

  boolean hasWork() {
    return search.isWalking() || triggers.areDue() || !staleIndexes.isEmpty();
  }

  /** A damaged record or a full disk must not end the masking. Each failure is told once. */
  void reportFailure(Runnable work) {
    try {
      work.run();
    } catch (BermException e) {
      report(e);
    }
  }

  private void report(BermException failure) {
    String message = String.valueOf(failure.getMessage());
    if (reported.add(message)) {
      diagnostics.report(message);
    }
  }

  /** Call this after a batch of visits, so that an index is read once for all of its files. */
  void readIndexes() {
    for (Repository repository : staleIndexes) {
      substitutes.ifPresent(all -> all.refresh(repository, hidden.keySet()));
      maybeTracked.retainAll(hidden.keySet());
      for (FilePath file : List.copyOf(maybeTracked)) {
        if (file.within(repository.workTree()) && !isSecret(file)) {
          hidden.remove(file);
          masks.unmask(file);
        }
      }
    }
    staleIndexes.clear();
  }

  @Override
  public boolean isCovered(FilePath folder) {
    return hiding(folder).isPresent() && !paths.hasGrantBeneath(folder);
  }

  /** Rereads the record of moved files, which another run updates before it renames a folder. */
  @Override
  public void expectMoves() {
    Optional<Stat> record = Stat.of(MovedFiles.record(project));
    if (!record.equals(movesRead)) {
      movesRead = record;
      reportFailure(() -> MovedFiles.read(project).forEach(this::adopt));
    }
  }

  void move(FilePath from, FilePath to) throws IOException {
    search.walk(from);
    Map<FilePath, FileRule> moved = new HashMap<>();
    for (Map.Entry<FilePath, FileRule> entry : hidden.entrySet()) {
      FilePath path = entry.getKey();
      if (path.within(from) && Stat.exists(path) && !Stat.is(path, Stat.Kind.SOCKET)) {
        FilePath next = path.moved(from, to);
        moved.put(next, MovedFiles.ruleAfterMove(entry.getValue()));
        masks.exclude(next);
        if (substitutes.isPresent()) {
          substitutes.get().carry(path, next);
        }
      }
    }
    if (!moved.isEmpty()) {
      MovedFiles.add(project, moved);
      paths.secretFiles().rememberUntracked(moved.keySet());
      moved.forEach(this::adopt);
    }
    // A tracked file reaches the index under its new name only after the rename.
    for (List<FilePath> visible : List.of(own.paths(), paths.secretFiles().visible())) {
      for (FilePath path : visible) {
        if (path.within(from) && Stat.exists(path) && hiding(path).isEmpty()) {
          own.carry(path, path.moved(from, to));
          search.follow(path.moved(from, to), true);
        }
      }
    }
  }
}
