package dev.berm.workspace.overlay;

import dev.berm.BermException;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Stat;
import dev.berm.git.filter.ConfigFilter;
import dev.berm.git.filter.GitTargets;
import dev.berm.os.NoFollowDirs;
import dev.berm.policy.files.ProtectedPaths;
import dev.berm.state.StateFile;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Compares normalized layers with the host. It is valid while its {@link ChangeStore} is open. */
public final class OverlayDiff {
  private final ChangeStore store;
  private final Baseline baseline;
  private final SavedPermissions permissions;
  private final ProtectedPaths paths;
  private final HeldGit git;
  private final List<PathChange> changes = new ArrayList<>();
  private final List<String> notes = new ArrayList<>();
  private final Map<FilePath, Stat> found = new HashMap<>();

  OverlayDiff(ChangeStore store) throws IOException {
    this.store = store;
    this.git = new HeldGit(store);
    this.baseline = new Baseline(store.folder());
    this.permissions = new SavedPermissions(store.folder());
    this.paths = store.protectedPaths();
    for (UpperDir dir : store.layers()) {
      FilePath root = dir.root();
      if (Stat.exists(dir.pathOf(root))) {
        visit(root, Optional.of(dir), true, PathClassification.above(dir, paths));
      }
    }
    TrustedChanges.waiveConsent(store, changes);
    changes.sort(PathChange.BY_PATH);
    git.addChanges(changes);
    notes.addAll(git.notes());
    for (FilePath path : ForeignGitChanges.remove(git, changes)) {
      notes.add(path + " is never applied: it belongs to another work tree or its branch");
    }
  }

  public ChangeSet changeSet() {
    return new ChangeSet(
        store.name(), store.project().root(), List.copyOf(changes), List.copyOf(notes));
  }

  public HeldGit git() {
    return git;
  }

  /** What the host had at each path when it was compared. */
  public Map<FilePath, Stat> found() {
    return found;
  }

  /** Returns whether the host's entry stays although the run removed it. */
  private boolean visit(
      FilePath path, Optional<UpperDir> layer, boolean mayBeOnHost, PathClassification above)
      throws IOException {
    Optional<FilePath> upper = layer.map(holder -> holder.pathOf(path));
    if (upper.isPresent() && OverlayNormalizer.isTooDeep(upper.get())) {
      notes.add(path + " is never applied: its path is too long");
      return false;
    }
    Optional<Stat> stat = mayBeOnHost ? Stat.of(path) : Optional.empty();
    stat.ifPresent(present -> found.put(path, present));
    Optional<FileVersion> host = stat.map(present -> FileVersion.of(path, present));
    Optional<FileVersion> own = upper.flatMap(file -> version(path, file, layer.orElseThrow()));
    PathClassification classification = above.enter(path, host, own);
    int before = changes.size();
    boolean stays = false;
    if (FileVersion.isFolder(own)) {
      for (NoFollowFiles.Entry entry : sorted(NoFollowFiles.list(upper.orElseThrow()))) {
        visit(path.child(entry.name()), layer, FileVersion.isFolder(host), classification);
      }
      compareFolder(path, stat, own.orElseThrow(), classification, changes.size() > before);
      return false;
    }
    boolean closed = baseline.isResolved(path);
    if (FileVersion.isFolder(host)) {
      for (NoFollowFiles.Entry entry : sorted(NoFollowFiles.listIfPossible(path))) {
        FilePath child = path.child(entry.name());
        stays |=
            (closed && !baseline.knows(child))
                || visit(child, Optional.empty(), true, classification);
      }
    }
    return stays || closed || !compare(path, host, own, classification, layer.isEmpty());
  }

  /** Sorting names is much cheaper than sorting paths, and leaves the final sort little to do. */
  private static List<NoFollowFiles.Entry> sorted(List<NoFollowFiles.Entry> entries) {
    return entries.stream().sorted(Comparator.comparing(NoFollowFiles.Entry::name)).toList();
  }

  private Optional<FileVersion> version(FilePath path, FilePath upper, UpperDir dir) {
    Optional<Stat> stat = Stat.of(upper);
    Stat.Kind kind = stat.map(Stat::kind).orElse(Stat.Kind.UNKNOWN);
    if (kind == Stat.Kind.PIPE || kind == Stat.Kind.SOCKET) {
      notes.add(path + " is never applied: it is a pipe or a socket");
    }
    return stat.filter(
            _ -> kind == Stat.Kind.FILE || kind == Stat.Kind.LINK || kind == Stat.Kind.FOLDER)
        .map(own -> new FileVersion(kind, permissions.of(upper, own), own.size(), path, dir));
  }

  /** Overlayfs copies up every parent of a change, so a layer's folder need not be a change. */
  private void compareFolder(
      FilePath path,
      Optional<Stat> stat,
      FileVersion own,
      PathClassification classification,
      boolean holdsChanges) {
    boolean onlyLeads = store.layers().getFirst().holdsOnlyFiles();
    String then = onlyLeads ? StatFingerprint.ABSENT : baseline.stamp(path);
    String now = StatFingerprint.of(stat);
    String wanted = StatFingerprint.ofFolder(own.mode());
    boolean untouched = onlyLeads || then.equals(StatFingerprint.RESOLVED) || then.equals(wanted);
    if (StatFingerprint.isFolder(now)
        ? !untouched && StatFingerprint.isFolder(then) && !now.equals(wanted)
        : !untouched || holdsChanges) {
      Optional<FileVersion> host = stat.map(present -> FileVersion.of(path, present));
      changes.add(classification.change(host, Optional.of(own), !now.equals(then)));
    }
  }

  /** Returns whether there is a change. */
  private boolean compare(
      FilePath path,
      Optional<FileVersion> host,
      Optional<FileVersion> own,
      PathClassification classification,
      boolean folderGoes)
      throws IOException {
    Optional<Stat> stat = Optional.ofNullable(found.get(path));
    boolean moved =
        !classification.isContentAddressed()
            && !baseline.stamp(path).equals(StatFingerprint.of(stat));
    Optional<FileVersion> base = moved ? FileVersion.at(baseline.copyOf(path)) : Optional.empty();
    if (!folderGoes && classification.isFilteredConfig(host, own)) {
      return compareConfig(path, moved ? base : host, host, own, classification);
    }
    boolean conflict = moved && !(base.isPresent() && classification.same(base, host));
    if ((classification.same(host, own) && !classification.bringsOtherAttributes(host, own))
        || (base.isPresent() && classification.same(base, own))
        || classification.keepsUsersVersion(host, own, conflict)) {
      return false;
    }
    changes.add(classification.change(conflict && base.isPresent() ? base : host, own, conflict));
    return true;
  }

  /** Only a config's harmless keys are applied. Returns whether any has changed. */
  private boolean compareConfig(
      FilePath path,
      Optional<FileVersion> base,
      Optional<FileVersion> host,
      Optional<FileVersion> own,
      PathClassification classification)
      throws IOException {
    String present = FileVersion.text(host);
    ConfigFilter.FilteredConfig filtered =
        ConfigFilter.filter(
            FileVersion.text(base),
            FileVersion.text(own),
            present,
            GitTargets.heldLimits(
                path.parent(),
                store.project(),
                !paths.gitFolders().contains(path.parent()),
                folder -> store.layerOf(folder).isPresent()));
    for (String key : filtered.refused()) {
      notes.add(key + " in " + path + " is never applied: git might run what it says");
    }
    if (filtered.text().equals(present)) {
      return false;
    }
    int mode = host.or(() -> own).orElseThrow().mode();
    FileVersion merged = make(path, OsText.encode(filtered.text()), mode);
    changes.add(classification.change(host, Optional.of(merged), false));
    return true;
  }

  private FileVersion make(FilePath path, byte[] content, int mode) throws IOException {
    return FileVersion.write(
        store.folder().child("made").child(StateFile.nameFor(path)), content, mode);
  }

  /** The change with the host's edits merged in, if they are text and do not overlap. */
  public Optional<PathChange> merged(PathChange change) {
    FilePath path = change.path();
    Optional<FileVersion> base = FileVersion.at(baseline.copyOf(path));
    Optional<FileVersion> host =
        Optional.ofNullable(found.get(path)).map(stat -> FileVersion.of(path, stat));
    if (base.isEmpty()
        || host.isEmpty()
        || change.after().isEmpty()
        || change.gitFolder().isPresent()) {
      return Optional.empty();
    }
    FileVersion own = change.after().get();
    try {
      Optional<byte[]> text = TextMerge.merge(List.of(base.get(), host.get(), own));
      if (text.isEmpty()) {
        return Optional.empty();
      }
      int mode = own.mode() == base.get().mode() ? host.get().mode() : own.mode();
      return Optional.of(
          change.withVersions(host, Optional.of(make(path, text.get(), mode))).withConflict(true));
    } catch (IOException e) {
      throw new BermException(
          "merge " + path, e, "check that it is readable, and that there is room");
    }
  }

  public void discard(List<PathChange> dropped) throws IOException {
    git.discard(dropped);
    List<PathChange> chosen = dropped.stream().filter(change -> !git.has(change)).toList();
    chosen.forEach(change -> baseline.set(change.path(), StatFingerprint.RESOLVED));
    baseline.save();
    for (PathChange change : chosen) {
      if (!FileVersion.isFolder(change.before())
          && !FileVersion.isFolder(change.after())
          && change.after().isPresent()) {
        NoFollowDirs.remove(store.layerOf(change.path()).orElseThrow().pathOf(change.path()));
      }
    }
  }

  /** Takes applied and discarded changes out of the layers, so that a run sees the host's files. */
  void dropResolved() throws IOException {
    for (FilePath path : baseline.paths().descendingSet()) {
      if (baseline.isResolved(path)) {
        dropResolved(store.layerOf(path).orElseThrow(), path);
        baseline.forget(path);
      }
    }
    for (PathChange change : changes) {
      if (git.has(change)) {
        continue;
      }
      UpperDir dir = store.layerOf(change.path()).orElseThrow();
      baseline.set(change.path(), baseline.stamp(change.path())); // so that a conflict stays one
      if (change.after().isEmpty() && Stat.isFolder(dir.pathOf(dir.nearest(change.path())))) {
        dir.makeParents(change.path(), permissions);
        NoFollowDirs.makeWhiteout(dir.pathOf(change.path()));
      }
    }
    baseline.save();
  }

  private void dropResolved(UpperDir dir, FilePath path) throws IOException {
    FilePath upper = dir.pathOf(path);
    if (!dir.has(path)) {
      return;
    }
    if (!Stat.isFolder(upper)) {
      NoFollowDirs.remove(upper);
    } else if (Stat.isFolder(path)) {
      permissions.replace(upper, Stat.of(path).orElseThrow().mode());
    } else if (NoFollowFiles.list(upper).isEmpty()) {
      NoFollowDirs.removeFolder(upper);
    }
  }
}
