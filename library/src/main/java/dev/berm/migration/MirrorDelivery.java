package dev.berm.migration;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.berm.changes.Change;
import dev.berm.changes.Comparison;
import dev.berm.changes.Held;
import dev.berm.changes.ImportedChanges;
import dev.berm.changes.Selection;
import dev.berm.changes.Version;
import dev.berm.git.GitFile;
import dev.berm.git.GitIndex;
import dev.berm.git.PackedRefs;
import dev.berm.host.Host;
import dev.berm.host.Project;
import dev.berm.policy.Guards;
import dev.berm.sys.Entries;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import dev.berm.text.Json;
import dev.berm.text.OsText;
import dev.berm.text.Quantity;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.SortedSet;
import java.util.function.Consumer;

/**
 * Turns what a killed run left in its mirror into held changes, and applies those that are harmless
 * and free of conflict. That cannot wait for the user, since packed refs may exist nowhere else.
 */
final class MirrorDelivery {
  private static final int MAX_SIZE = 256 << 20;
  private static final String PACKED_REFS = "packed-refs";
  private static final Set<String> ESSENTIAL = Set.of("HEAD", "config", "commondir", "gitdir");
  private static final String VALID_HEAD =
      "(ref: refs/[^\\x00\\n]{1,200}|[0-9a-f]{40}|[0-9a-f]{64})\\n?";

  private final FilePath area;
  private final MirrorRecord mirror;
  private final Consumer<String> tell;

  /** What needs consent beyond what a comparison finds by itself, or may undo the user's edit. */
  private final List<FilePath> withheld = new ArrayList<>();

  private MirrorDelivery(FilePath area, Consumer<String> tell) {
    this.area = area;
    this.mirror = new MirrorRecord(area);
    this.tell = tell;
  }

  static void run(Project project, FilePath area, Consumer<String> tell) throws IOException {
    FilePath ledger = MirrorRecord.ledger(area);
    if (Stat.exists(ledger)) { // else no sandbox has used the copy
      MirrorDelivery delivery = new MirrorDelivery(area, tell);
      delivery.requireUnlocked();
      try (Held held = Held.create(project, Migration.name(ledger, area.name()), false)) {
        delivery.hold(held);
        delivery.deliver(held);
      }
      ExactFiles.remove(ledger); // with it, a copy that is half removed would read as deletions
    }
    Entries.removeTree(area);
  }

  private void requireUnlocked() throws IOException {
    mirror.removeDrafts();
    for (FilePath path : mirror.undelivered()) {
      if (Stat.exists(path.parent().child(path.name() + ".lock"))) {
        throw new IOException("git holds " + path + ".lock");
      }
    }
  }

  private void hold(Held held) throws IOException {
    ImportedChanges changes = new ImportedChanges(held, mirror.folder());
    SortedSet<FilePath> paths = mirror.undelivered();
    List<FilePath> staying =
        paths.stream().filter(path -> !mirror.has(path) && mustStay(path)).toList();
    for (FilePath path : paths) {
      Optional<Version> after = version(path);
      boolean changed = mirror.hostChanged(path);
      if (path.name().equals(PACKED_REFS) && changed && isFile(after)) {
        changes.add(path, Optional.of(mergeRefs(path, after.get())), false, Optional.empty());
      } else if (after.isPresent() || staying.stream().noneMatch(kept -> kept.within(path))) {
        if (isProtected(path)
            || (changed && kind(path) == GitFile.CONFIG)
            || (after.isPresent() && !isHarmless(path, after.get()))) {
          withheld.add(path);
        }
        // Only the difference from its base tells which keys of a config the sandbox set.
        boolean needsBase = changed || kind(path) == GitFile.CONFIG;
        changes.add(path, after, changed, mirror.base(path).filter(_ -> needsBase));
      }
    }
    changes.save(
        Guards.read(
            List.of(
                Json.object(
                    "paths", withheld,
                    "lifted", mirror.paths("lifted"),
                    "git", gitFolders()))));
  }

  private List<FilePath> gitFolders() {
    List<FilePath> folders = new ArrayList<>(mirror.paths("git_folders"));
    folders.add(mirror.folder());
    return folders;
  }

  private void deliver(Held held) throws IOException {
    Comparison comparison = held.compare();
    List<Change> all = comparison.changeSet().changes();
    List<String> notes = comparison.changeSet().notes();
    if (all.isEmpty() && notes.isEmpty()) {
      held.delete();
      return;
    }
    List<Change> plain =
        all.stream()
            .filter(change ->
                !change.guarded() && !change.conflict() && !change.path().withinAny(withheld))
            .toList();
    // With a conflict, HEAD and the index wait together. The refs go all the same.
    Set<Change> whole = new HashSet<>(Selection.whole(all, plain));
    List<Change> chosen =
        plain.stream().filter(change -> whole.contains(change) || addsRefs(change)).toList();
    if (!chosen.isEmpty()) {
      comparison.apply(chosen, tell);
    }
    int left = all.size() - chosen.size();
    tell.accept(
        "a killed run of Berm 0.1.0 left changes to "
            + mirror.folder()
            + ": delivered "
            + Quantity.count(chosen.size(), "change")
            + (left == 0
                ? ""
                : ", and holds "
                    + left
                    + " more; see berm diff --all "
                    + held.name()
                    + ", then berm apply or berm discard"));
    notes.forEach(tell);
  }

  private static boolean addsRefs(Change change) {
    return change.path().name().equals(PACKED_REFS)
        && isFile(change.after())
        && Stat.is(change.path().parent(), Stat.Kind.FOLDER);
  }

  /** The copy's modes are the mirror's own: it made a config read-only, for one. */
  private Optional<Version> version(FilePath path) throws IOException {
    FilePath copy = mirror.copy(path);
    Stat own = Stat.of(copy).filter(_ -> mirror.has(path)).orElse(null);
    if (own == null) {
      return Optional.empty();
    }
    if (own.kind() == Stat.Kind.FILE && (own.mode() & 0400) == 0) {
      Entries.setMode(copy, own.mode() | 0400);
    }
    int mode =
        Stat.of(path)
            .filter(host -> host.kind() == own.kind())
            .map(Stat::mode)
            .orElse(own.mode() | (own.kind() == Stat.Kind.FOLDER ? 0700 : 0600));
    return Optional.of(new Version(own.kind(), mode & 0777, own.size(), copy));
  }

  /** Where both sides have moved a ref, the user's stays, and the run's is named. */
  private Version mergeRefs(FilePath path, Version own) throws IOException {
    Optional<FilePath> baseFile = mirror.base(path);
    byte[] base = baseFile.isPresent() ? content(baseFile.get()) : new byte[0];
    byte[] merged = PackedRefs.merge(base, content(path), content(own.content()));
    Set<String> known = new HashSet<>(lines(merged));
    known.addAll(lines(base));
    lines(content(own.content())).stream()
        .filter(line -> !known.contains(line) && !line.startsWith("#") && !line.startsWith("^"))
        .forEach(line ->
            tell.accept("your version of a ref stays in " + path + "; a killed run had: " + line));
    FilePath file = area.child("merged");
    ExactFiles.replace(file, out -> out.write(merged));
    return new Version(Stat.Kind.FILE, own.mode(), merged.length, file);
  }

  private boolean mustStay(FilePath path) {
    return isProtected(path)
        || (ESSENTIAL.contains(path.name()) && !mirror.paths("made").contains(path.parent()));
  }

  /** Git inside could not see the other work trees, and would prune their folders as stale. */
  private boolean isProtected(FilePath path) {
    for (FilePath at = path;
        !gitFolders().contains(at) && !mirror.paths("made").contains(at);
        at = at.parent()) {
      if (Stat.exists(at.child("commondir"))) {
        return true;
      }
    }
    return path.withinAny(mirror.paths("guarded")) || kind(path) == GitFile.HOOK;
  }

  /**
   * With a HEAD that it cannot read, git tries the work tree as a bare repository. At each gitlink
   * of an index, it enters the repository there and obeys its config.
   */
  private boolean isHarmless(FilePath path, Version own) throws IOException {
    GitFile kind = kind(path);
    boolean isHead = path.name().equals("HEAD");
    if (Stat.of(path).filter(host -> host.kind() != own.kind()).isPresent()) {
      return false;
    }
    if (own.kind() != Stat.Kind.FILE) {
      return own.isFolder() && !isHead && (kind == GitFile.OTHER || kind == GitFile.OBJECT);
    }
    if (isHead && !isLog(path)) {
      return Host.textOf(own.content()).matches(VALID_HEAD);
    }
    if (kind == GitFile.INDEX && path.name().equals("index")) {
      Set<String> before = GitIndex.doors(path, path.parent()).orElse(Set.of());
      return GitIndex.doors(own.content(), own.content().parent())
          .filter(before::containsAll)
          .isPresent();
    }
    return kind == GitFile.CONFIG
        || !GitFile.dependsOnContent(names(path))
        || GitFile.isHarmless(names(path), content(own.content()));
  }

  /** A submodule may be called "logs", so a folder with a config is never taken for the logs. */
  private boolean isLog(FilePath path) {
    FilePath config = path.parent().child("config");
    return names(path).contains("logs")
        && !gitFolders().contains(path.parent())
        && !Stat.exists(config)
        && !Stat.exists(mirror.copy(config));
  }

  private GitFile kind(FilePath path) {
    return GitFile.of(names(path));
  }

  private List<String> names(FilePath path) {
    return OsText.split(path.relativeTo(mirror.folder()), '/');
  }

  private static boolean isFile(Optional<Version> version) {
    return version.filter(own -> own.kind() == Stat.Kind.FILE).isPresent();
  }

  private static byte[] content(FilePath file) throws IOException {
    return ExactFiles.read(file, MAX_SIZE).orElse(new byte[0]);
  }

  private static List<String> lines(byte[] text) {
    return new String(text, ISO_8859_1).lines().toList();
  }
}
