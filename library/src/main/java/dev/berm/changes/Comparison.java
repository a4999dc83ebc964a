package dev.berm.changes;

import dev.berm.git.SafeConfig;
import dev.berm.policy.Guards;
import dev.berm.provenance.Arrivals;
import dev.berm.sys.Entries;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import dev.berm.text.OsText;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;

/**
 * Compares settled layers with the host as it is now. It is valid while its {@link Held} is open.
 */
public final class Comparison {
  private final Held held;
  private final Baseline baseline;
  private final Modes modes;
  private final Guards guards;
  private final HeldGit git;
  private final List<Change> changes = new ArrayList<>();
  private final List<String> notes = new ArrayList<>();
  private final Map<FilePath, Stat> found = new HashMap<>();

  Comparison(Held held) throws IOException {
    this.held = held;
    this.git = new HeldGit(held);
    this.baseline = new Baseline(held.folder());
    this.modes = new Modes(held.folder());
    this.guards = held.guards();
    for (Layer layer : held.layers()) {
      FilePath root = layer.root();
      if (Stat.exists(layer.held(root))) {
        visit(root, Optional.of(layer), true, Place.above(layer, guards));
      }
    }
    TrustedChanges.release(held, changes);
    changes.sort(Comparator.comparing(Change::path));
    git.addChanges(changes);
    notes.addAll(git.notes());
  }

  public ChangeSet changeSet() {
    return new ChangeSet(
        held.name(), held.project().root(), List.copyOf(changes), List.copyOf(notes));
  }

  /** Returns whether the host's entry stays although the run removed it. */
  private boolean visit(FilePath path, Optional<Layer> layer, boolean mayBeOnHost, Place above)
      throws IOException {
    Optional<FilePath> upper = layer.map(holder -> holder.held(path));
    if (upper.isPresent() && Settling.isTooDeep(upper.get())) {
      notes.add(path + " is never applied: its path is too long");
      return false;
    }
    Optional<Stat> stat = mayBeOnHost ? Stat.of(path) : Optional.empty();
    stat.ifPresent(present -> found.put(path, present));
    Optional<Version> host = stat.map(present -> Version.of(path, present));
    Optional<Version> own = upper.flatMap(file -> version(path, file, layer.orElseThrow()));
    Place place = above.enter(path, host, own);
    int before = changes.size();
    boolean stays = false;
    if (Version.isFolder(own)) {
      for (ExactFiles.Entry entry : sorted(ExactFiles.list(upper.orElseThrow()))) {
        visit(path.child(entry.name()), layer, Version.isFolder(host), place);
      }
      compareFolder(path, stat, own.orElseThrow(), place, changes.size() > before);
      return false;
    }
    boolean closed = baseline.isClosed(path);
    if (Version.isFolder(host)) {
      for (ExactFiles.Entry entry : sorted(ExactFiles.listIfPossible(path))) {
        FilePath child = path.child(entry.name());
        stays |= (closed && !baseline.knows(child)) || visit(child, Optional.empty(), true, place);
      }
    }
    return stays || closed || !compare(path, host, own, place, layer.isEmpty());
  }

  /** Names compare far more quickly than paths, and changes that are nearly in order need few. */
  private static List<ExactFiles.Entry> sorted(List<ExactFiles.Entry> entries) {
    return entries.stream().sorted(Comparator.comparing(ExactFiles.Entry::name)).toList();
  }

  private Optional<Version> version(FilePath path, FilePath upper, Layer layer) {
    Optional<Stat> stat = Stat.of(upper);
    Stat.Kind kind = stat.map(Stat::kind).orElse(Stat.Kind.UNKNOWN);
    if (kind == Stat.Kind.PIPE || kind == Stat.Kind.SOCKET) {
      notes.add(path + " is never applied: it is a pipe or a socket");
    }
    return stat.filter(
            _ -> kind == Stat.Kind.FILE || kind == Stat.Kind.LINK || kind == Stat.Kind.FOLDER)
        .map(own -> new Version(kind, modes.of(upper, own), own.size(), path, layer));
  }

  /** A layer has every folder on the way to a change, though the run did not change those. */
  private void compareFolder(
      FilePath path, Optional<Stat> stat, Version own, Place place, boolean holdsChanges) {
    boolean onlyLeads = held.layers().getFirst().holdsOnlyFiles();
    String then = onlyLeads ? Stamp.ABSENT : baseline.stamp(path);
    String now = Stamp.of(stat);
    String wanted = Stamp.ofFolder(own.mode());
    boolean untouched = onlyLeads || then.equals(Stamp.CLOSED) || then.equals(wanted);
    if (Stamp.isFolder(now)
        ? !untouched && Stamp.isFolder(then) && !now.equals(wanted)
        : !untouched || holdsChanges) {
      changes.add(
          place.change(
              stat.map(host -> Version.of(path, host)), Optional.of(own), !now.equals(then)));
    }
  }

  /** Returns whether there is a change. */
  private boolean compare(
      FilePath path, Optional<Version> host, Optional<Version> own, Place place, boolean folderGoes)
      throws IOException {
    boolean moved =
        !place.isOnlyAdded()
            && !baseline.stamp(path).equals(Stamp.of(Optional.ofNullable(found.get(path))));
    Optional<Version> base = moved ? base(path) : Optional.empty();
    if (!folderGoes && place.isFilteredConfig(host, own)) {
      return compareConfig(path, moved ? base : host, host, own, place);
    }
    boolean conflict = moved && !(base.isPresent() && place.same(base, host));
    if ((place.same(host, own) && !place.bringsOtherAttributes(host, own))
        || (base.isPresent() && place.same(base, own))
        || place.keepsHosts(host, own, conflict)) {
      return false;
    }
    changes.add(place.change(conflict && base.isPresent() ? base : host, own, conflict));
    return true;
  }

  Optional<Version> base(FilePath path) {
    FilePath copy = baseline.copyOf(path);
    return Stat.of(copy).map(stat -> Version.of(copy, stat));
  }

  /** Git's settings go over key by key, the harmless ones only. */
  private boolean compareConfig(
      FilePath path,
      Optional<Version> base,
      Optional<Version> host,
      Optional<Version> own,
      Place place)
      throws IOException {
    String present = Version.text(host);
    SafeConfig.Carried carried =
        SafeConfig.carry(
            Version.text(base),
            Version.text(own),
            present,
            NewRepositories.heldLimits(
                path.parent(),
                held.project(),
                !guards.gitFolders().contains(path.parent()),
                folder -> held.layerOf(folder).isPresent()));
    carried
        .refused()
        .forEach(key ->
            notes.add(key + " in " + path + " is never applied: git might run what it says"));
    if (carried.text().equals(present)) {
      return false;
    }
    int mode = host.or(() -> own).orElseThrow().mode();
    changes.add(
        place.change(host, Optional.of(make(path, OsText.encode(carried.text()), mode)), false));
    return true;
  }

  /** A version that neither side has. */
  Version make(FilePath path, byte[] content, int mode) throws IOException {
    FilePath file = held.folder().child("made").child(Baseline.name(path));
    ExactFiles.replace(file, out -> out.write(content));
    return new Version(Stat.Kind.FILE, mode, content.length, file);
  }

  /** The change with the host's edits merged in, if they are text and do not overlap. */
  public Optional<Change> merged(Change change) {
    return TextMerge.of(this, change);
  }

  Optional<Stat> found(FilePath path) {
    return Optional.ofNullable(found.get(path));
  }

  /** Applies some of the changes, all or none. One in conflict replaces the host's version. */
  public void apply(List<Change> chosen, Consumer<String> tell) {
    apply(chosen, new Arrivals(held.project()), tell);
  }

  public void apply(List<Change> chosen, Arrivals arrivals, Consumer<String> tell) {
    git.apply(changes, chosen, found, files -> applyFiles(files, arrivals, tell));
  }

  private void applyFiles(List<Change> chosen, Arrivals arrivals, Consumer<String> tell) {
    Journal journal = Journal.of(held, chosen, found, "");
    for (Change change : chosen) {
      Optional<Version> file = change.after().filter(version -> !version.isFolder());
      if (file.isPresent() && change.gitFolder().isPresent()) {
        arrivals.addGitFile(change.path(), file.get().content());
      }
      if (file.isPresent() && change.guarded()) {
        arrivals.addConsented(change.path(), file.get().content(), file.get().mode());
      }
    }
    new Transaction(journal, tell).run();
    arrivals.finish();
  }

  /** Drops some of the changes. */
  public void discard(List<Change> dropped) throws IOException {
    git.discard(dropped);
    List<Change> chosen = dropped.stream().filter(change -> !git.has(change)).toList();
    chosen.forEach(change -> baseline.set(change.path(), Stamp.CLOSED));
    baseline.save();
    for (Change change : chosen) {
      if (!Version.isFolder(change.before())
          && !Version.isFolder(change.after())
          && change.after().isPresent()) {
        ExactFiles.remove(held.layerOf(change.path()).orElseThrow().held(change.path()));
      }
    }
  }

  /** Takes what was applied or discarded out of the layers, so that a run sees the host's again. */
  void dropClosed() throws IOException {
    for (FilePath path : baseline.paths().descendingSet()) {
      if (baseline.isClosed(path)) {
        dropClosed(held.layerOf(path).orElseThrow(), path);
        baseline.forget(path);
      }
    }
    for (Change change : changes) {
      if (git.has(change)) {
        continue;
      }
      Layer layer = held.layerOf(change.path()).orElseThrow();
      baseline.set(change.path(), baseline.stamp(change.path())); // a conflict stays one
      if (change.after().isEmpty()
          && Stat.is(layer.held(layer.nearest(change.path())), Stat.Kind.FOLDER)) {
        layer.makeWayTo(change.path(), modes);
        Entries.makeWhiteout(layer.held(change.path()));
      }
    }
    baseline.save();
  }

  private void dropClosed(Layer layer, FilePath path) throws IOException {
    FilePath upper = layer.held(path);
    if (!layer.nearest(path).equals(path)) {
      return;
    }
    if (!Stat.is(upper, Stat.Kind.FOLDER)) {
      ExactFiles.remove(upper);
    } else if (Stat.is(path, Stat.Kind.FOLDER)) {
      modes.replace(upper, Stat.of(path).orElseThrow().mode());
    } else if (ExactFiles.list(upper).isEmpty()) {
      Entries.removeFolder(upper);
    }
  }
}
