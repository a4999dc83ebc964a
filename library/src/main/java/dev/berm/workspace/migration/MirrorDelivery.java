package dev.berm.workspace.migration;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Quantity;
import dev.berm.core.os.Stat;
import dev.berm.git.filter.GitPath;
import dev.berm.git.filter.GitPathKind;
import dev.berm.git.filter.GitVerdict;
import dev.berm.git.format.GitIndex;
import dev.berm.git.format.PackedRefs;
import dev.berm.os.Diagnostics;
import dev.berm.os.NoFollowDirs;
import dev.berm.policy.files.ProtectedPaths;
import dev.berm.state.Json;
import dev.berm.state.Project;
import dev.berm.workspace.apply.HeldApply;
import dev.berm.workspace.overlay.ChangeSelection;
import dev.berm.workspace.overlay.ChangeStore;
import dev.berm.workspace.overlay.FileVersion;
import dev.berm.workspace.overlay.ImportedChanges;
import dev.berm.workspace.overlay.OverlayDiff;
import dev.berm.workspace.overlay.PathChange;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.SortedSet;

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
  private final Diagnostics diagnostics;

  /** What needs consent beyond what a comparison finds by itself, or may undo the user's edit. */
  private final List<FilePath> withheld = new ArrayList<>();

  private MirrorDelivery(FilePath area, Diagnostics diagnostics) {
    this.area = area;
    this.mirror = new MirrorRecord(area);
    this.diagnostics = diagnostics;
  }

  static void run(Project project, FilePath area, Diagnostics diagnostics) throws IOException {
    FilePath ledger = MirrorRecord.ledger(area);
    if (Stat.exists(ledger)) { // else no sandbox has used the copy
      MirrorDelivery delivery = new MirrorDelivery(area, diagnostics);
      delivery.requireUnlocked();
      try (ChangeStore store =
          ChangeStore.create(project, Migration.name(ledger, area.name()), false)) {
        delivery.hold(store);
        delivery.deliver(store);
      }
      NoFollowDirs.remove(ledger); // with it, a copy that is half removed would read as deletions
    }
    NoFollowDirs.removeTree(area);
  }

  private void requireUnlocked() throws IOException {
    mirror.removeDrafts();
    for (FilePath path : mirror.undelivered()) {
      if (Stat.exists(path.parent().child(path.name() + ".lock"))) {
        throw new IOException("git holds " + path + ".lock");
      }
    }
  }

  private void hold(ChangeStore store) throws IOException {
    ImportedChanges changes = new ImportedChanges(store, mirror.folder());
    SortedSet<FilePath> paths = mirror.undelivered();
    List<FilePath> staying =
        paths.stream().filter(path -> !mirror.has(path) && mustStay(path)).toList();
    for (FilePath path : paths) {
      Optional<FileVersion> after = version(path);
      boolean changed = mirror.hostChanged(path);
      if (path.name().equals(PACKED_REFS) && changed && isFile(after)) {
        changes.add(path, Optional.of(mergeRefs(path, after.get())), false, Optional.empty());
      } else if (after.isPresent() || staying.stream().noneMatch(kept -> kept.within(path))) {
        if (isProtected(path)
            || (changed && git(path).kind() == GitPathKind.CONFIG)
            || (after.isPresent() && !isHarmless(path, after.get()))) {
          withheld.add(path);
        }
        // Only the difference from its base tells which keys of a config the sandbox set.
        boolean needsBase = changed || git(path).kind() == GitPathKind.CONFIG;
        changes.add(path, after, changed, mirror.base(path).filter(_ -> needsBase));
      }
    }
    Object rules =
        Json.object("paths", withheld, "lifted", mirror.paths("lifted"), "git", gitFolders());
    changes.save(ProtectedPaths.read(List.of(rules)));
  }

  private List<FilePath> gitFolders() {
    List<FilePath> folders = new ArrayList<>(mirror.paths("git_folders"));
    folders.add(mirror.folder());
    return folders;
  }

  private void deliver(ChangeStore store) throws IOException {
    OverlayDiff diff = store.compare();
    List<PathChange> all = diff.changeSet().changes();
    List<String> notes = diff.changeSet().notes();
    if (all.isEmpty() && notes.isEmpty()) {
      store.delete();
      return;
    }
    List<PathChange> plain =
        all.stream()
            .filter(change ->
                !change.needsConsent() && !change.conflict() && !change.path().withinAny(withheld))
            .toList();
    // With a conflict, HEAD and the index wait together. The refs go all the same.
    Set<PathChange> whole = new HashSet<>(ChangeSelection.consistent(all, plain));
    List<PathChange> chosen =
        plain.stream().filter(change -> whole.contains(change) || addsRefs(change)).toList();
    if (!chosen.isEmpty()) {
      HeldApply.run(diff, chosen, diagnostics);
    }
    int left = all.size() - chosen.size();
    String held =
        ", and holds %s more; see berm diff --all %s, then berm apply or berm discard"
            .formatted(left, store.name());
    diagnostics.report(
        "a killed run of Berm 0.1.0 left changes to %s: delivered %s%s"
            .formatted(
                mirror.folder(), Quantity.count(chosen.size(), "change"), left == 0 ? "" : held));
    notes.forEach(diagnostics::report);
  }

  private static boolean addsRefs(PathChange change) {
    return change.path().name().equals(PACKED_REFS)
        && isFile(change.after())
        && Stat.isFolder(change.path().parent());
  }

  /** The copy's modes are the mirror's own: it made a config read-only, for one. */
  private Optional<FileVersion> version(FilePath path) throws IOException {
    FilePath copy = mirror.copy(path);
    Stat own = Stat.of(copy).filter(_ -> mirror.has(path)).orElse(null);
    if (own == null) {
      return Optional.empty();
    }
    if (own.isFile() && (own.mode() & 0400) == 0) {
      NoFollowDirs.setMode(copy, own.mode() | 0400);
    }
    int mode =
        Stat.of(path)
            .filter(host -> host.kind() == own.kind())
            .map(Stat::mode)
            .orElse(own.mode() | (own.isFolder() ? 0700 : 0600));
    return Optional.of(new FileVersion(own.kind(), mode & 0777, own.size(), copy));
  }

  /** Where both sides have moved a ref, the user's stays, and the run's is named. */
  private FileVersion mergeRefs(FilePath path, FileVersion own) throws IOException {
    Optional<FilePath> baseFile = mirror.base(path);
    byte[] base = baseFile.isPresent() ? content(baseFile.get()) : new byte[0];
    byte[] merged = PackedRefs.merge(base, content(path), content(own.content()));
    Set<String> known = new HashSet<>(lines(merged));
    known.addAll(lines(base));
    lines(content(own.content())).stream()
        .filter(line -> !known.contains(line) && !line.startsWith("#") && !line.startsWith("^"))
        .forEach(line ->
            diagnostics.report(
                "your version of a ref stays in " + path + "; a killed run had: " + line));
    return FileVersion.write(area.child("merged"), merged, own.mode());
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
    return path.withinAny(mirror.paths("guarded")) || git(path).kind() == GitPathKind.HOOK;
  }

  /**
   * With an invalid HEAD, git tries the work tree as a bare repository. At each gitlink of an
   * index, it enters the repository there and reads its config.
   */
  private boolean isHarmless(FilePath path, FileVersion own) throws IOException {
    GitPathKind kind = git(path).kind();
    boolean isHead = path.name().equals("HEAD");
    if (Stat.of(path).filter(host -> host.kind() != own.kind()).isPresent()) {
      return false;
    }
    if (!own.isFile()) {
      return own.isFolder() && !isHead && (kind == GitPathKind.OTHER || kind == GitPathKind.OBJECT);
    }
    if (isHead && !isLog(path)) {
      return OsText.ofFile(own.content()).matches(VALID_HEAD);
    }
    if (kind == GitPathKind.INDEX && path.name().equals("index")) {
      Set<String> before = GitIndex.gitlinks(path, path.parent()).orElse(Set.of());
      return GitIndex.gitlinks(own.content(), own.content().parent())
          .filter(before::containsAll)
          .isPresent();
    }
    boolean byContent =
        kind == GitPathKind.INDEX || git(path).verdict(_ -> true) == GitVerdict.BY_CONTENT;
    return !byContent || git(path).isHarmless(content(own.content()));
  }

  /** A submodule may be called "logs", so a folder with a config is never taken for the logs. */
  private boolean isLog(FilePath path) {
    FilePath config = path.parent().child("config");
    return git(path).names().contains("logs")
        && !gitFolders().contains(path.parent())
        && !Stat.exists(config)
        && !Stat.exists(mirror.copy(config));
  }

  private GitPath git(FilePath path) {
    return GitPath.in(mirror.folder(), path);
  }

  private static boolean isFile(Optional<FileVersion> version) {
    return version.filter(FileVersion::isFile).isPresent();
  }

  private static byte[] content(FilePath file) throws IOException {
    return NoFollowFiles.readOrEmpty(file, MAX_SIZE);
  }

  private static List<String> lines(byte[] text) {
    return new String(text, ISO_8859_1).lines().toList();
  }
}
