package dev.berm.workspace.overlay;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Stat;
import dev.berm.git.format.GitObjects;
import dev.berm.git.format.RefEdit;
import dev.berm.git.format.RefFiles;
import dev.berm.git.format.RefStore;
import dev.berm.git.format.RefView;
import dev.berm.git.format.ReflogEdit;
import dev.berm.os.NoFollowDirs;
import dev.berm.policy.files.ProtectedPaths;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;

/**
 * The refs of one git folder as a run found them and as its layer has them. The layer is read over
 * the copy from launch, since the host may have packed or moved its own refs meanwhile.
 */
final class LayerRefs {
  /** The most bytes of refs and reflogs that a run may have Berm keep in memory. */
  private static final long MAX_SIZE = 128 << 20;

  private final ChangeStore store;
  private final FilePath git;
  private final FilePath upper;
  private final ProtectedPaths paths;
  private final boolean hasLaunchCopy;
  private final RefStore host;
  private final RefStore base;
  private final RefStore own;
  private long size;

  /** Fails if the layer has anything there that git would not have written. */
  LayerRefs(ChangeStore store, FilePath git, ProtectedPaths paths) throws IOException {
    this.store = store;
    this.git = git;
    this.paths = paths;
    FilePath absent = store.launch().folder().child("none");
    this.upper = store.layerOf(git).map(dir -> dir.pathOf(git)).orElse(absent);
    this.host = RefStore.of(git);
    Optional<RefStore> atLaunch = store.launch().refs(git);
    this.hasLaunchCopy = atLaunch.isPresent();
    this.base = atLaunch.orElse(host);
    RefView view = base.view().copy();
    for (String name : RefFiles.TOPS) {
      overlay(view, name);
    }
    this.own = base.usesTables() ? withLostTables(view) : withHostsPacking(view);
    if (!own.isComplete() || own.usesTables() != base.usesTables()) {
      throw new IOException("the run has removed HEAD or changed the format of the refs");
    }
  }

  private void overlay(RefView view, String name) throws IOException {
    FilePath file = upper.resolve(name);
    Optional<Stat.Kind> kind = Stat.of(file).map(Stat::kind);
    if (kind.isEmpty() || !RefFiles.isStorage(name)) {
      return;
    }
    if (paths.protects(git.resolve(name), false)) {
      throw new IOException(name + " is protected");
    }
    if (kind.get() != Stat.Kind.FOLDER || view.has(name) || NoFollowDirs.isOpaque(file)) {
      view.remove(name);
    }
    if (kind.get() == Stat.Kind.FOLDER) {
      for (NoFollowFiles.Entry entry : NoFollowFiles.list(file)) {
        overlay(view, name + "/" + entry.name());
      }
    } else if (kind.get() != Stat.Kind.DEVICE) {
      if (kind.get() != Stat.Kind.FILE
          || (name.startsWith("refs/")
              && !(RefFiles.isLoose(name) && RefFiles.value(file).isPresent()))) {
        throw new IOException(name + " is no ref");
      }
      size += Stat.of(file).map(Stat::size).orElse(0L);
      if (size > MAX_SIZE) {
        throw new IOException("too many refs");
      }
      view.put(name, file);
    }
  }

  /** Leaves out the reftables that the user's git made meanwhile, which the run may list. */
  private RefStore withLostTables(RefView view) throws IOException {
    RefStore listed = new RefStore(view);
    if (listed.isComplete() || !listed.usesTables()) {
      return listed;
    }
    Set<String> names = new LinkedHashSet<>(base.tableNames());
    listed.tableNames().stream()
        .filter(name -> view.has(RefFiles.TABLES + name))
        .forEach(names::add);
    for (String name : base.tableNames()) {
      view.put(
          RefFiles.TABLES + name, base.view().read(RefFiles.TABLES + name).orElse(new byte[0]));
    }
    view.put(RefFiles.TABLE_LIST, OsText.encode(String.join("\n", names)));
    return new RefStore(view);
  }

  /** If the user's git packed a loose ref during the run, the run changed it without a whiteout. */
  private RefStore withHostsPacking(RefView view) throws IOException {
    RefStore plain = new RefStore(view);
    if (!Stat.is(upper.child(RefFiles.PACKED), Stat.Kind.FILE)) {
      return plain;
    }
    for (String name : base.view().beneath("refs")) {
      Optional<String> packed = plain.packedValue(name);
      if (!Stat.exists(upper.resolve(name))
          && (packed.isPresent()
              ? !packed.equals(base.packedValue(name))
              : Stat.is(upper.resolve(RefFiles.LOGS + name), Stat.Kind.DEVICE))) {
        view.remove(name);
      }
    }
    return new RefStore(view);
  }

  /** Whether the host's refs and index were copied at launch. */
  boolean hasLaunchCopy() {
    return hasLaunchCopy;
  }

  /** What the run did, given the refs of the folder that has the branches. */
  GitEdits edits(FilePath outermost, LayerRefs common) throws IOException {
    Set<String> names = base.differingFrom(own);
    for (String name : own.logged()) {
      if (Stat.exists(
          upper.resolve(own.usesTables() ? RefFiles.TABLE_LIST : RefFiles.LOGS + name))) {
        names.add(name);
      }
    }
    NavigableMap<String, RefEdit> edits = new TreeMap<>();
    for (String name : names) {
      ReflogEdit log =
          name.equals(RefFiles.STASH)
              ? ReflogEdit.between(base.log(name), own.log(name))
              : ReflogEdit.adding(
                  host.log(name), ReflogEdit.without(own.log(name), base.log(name)));
      RefEdit edit = new RefEdit(name, before(name, log), own.value(name), log);
      if (!edit.isEmpty()) {
        edits.put(name, edit);
      }
    }
    GitEdits.Checkout from = GitEdits.Checkout.of(base, common.base);
    GitEdits.Checkout to = GitEdits.Checkout.of(own, common.own);
    return new GitEdits(git, outermost, from, to, edits, Optional.empty());
  }

  /** The value that the run moved a ref from. */
  private Optional<String> before(String name, ReflogEdit log) {
    Optional<String> value = base.value(name);
    if (value.equals(own.value(name))) {
      return value;
    }
    // The run may have seen the host's move, and gone on from there.
    Optional<String> first = log.added().stream().findFirst().map(ReflogEdit::oldId);
    if (first.isPresent()
        && first.equals(host.value(name))
        && !first.equals(own.value(name))
        && own.value(name).filter(GitObjects::isId).isPresent()) {
      return first;
    }
    String file =
        base.usesTables() ? RefFiles.TABLE_LIST : base.view().has(name) ? name : RefFiles.PACKED;
    return hasLaunchCopy || value.isEmpty() || !store.launch().mayHaveChanged(git.resolve(file))
        ? value
        : GitEdits.UNKNOWN;
  }

  /** Leaves out the moves that the host has made too, which the run may merely have seen. */
  GitEdits withoutHosts(GitEdits edits) {
    List<RefEdit> refs = new ArrayList<>(edits.refs().values());
    refs.replaceAll(edit ->
        host.value(edit.name()).equals(edit.after())
            ? new RefEdit(edit.name(), edit.after(), edit.after(), edit.log())
            : edit);
    return edits.with(refs, edits.index());
  }
}
