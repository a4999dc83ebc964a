package dev.berm.workspace.apply;

import dev.berm.core.os.Errno;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Stat;
import dev.berm.os.FileContents;
import dev.berm.os.NoFollowDirs;
import dev.berm.os.OpenFolders;
import dev.berm.os.SyncBatch;
import dev.berm.workspace.overlay.ChangeStore;
import dev.berm.workspace.overlay.PagedList;
import dev.berm.workspace.overlay.StatFingerprint;
import dev.berm.workspace.overlay.StatFingerprintMap;
import dev.berm.workspace.overlay.UpperDir;
import java.io.IOException;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Makes a journal's new files ready, so that a rename puts each in its place. */
final class Staging {
  /** Starts the stamp of a source that is renamed into place instead of being copied. */
  private static final String ORIGINAL = "=";

  /** Starts the stamp of a copy that waits in the journal for RENAME_EXCHANGE. */
  private static final String EXCHANGED = "~";

  /** A larger file whose mode is changed is kept as a hard link to the host's. */
  private static final long MAX_COPIED = 1 << 20;

  private final ApplyJournal journal;
  private final TemporaryNames names;
  private final OpenFolders folders;
  private final SyncBatch batch;
  private final List<FilePath> undoneLayers;

  /** Whether rename(2) works from a store to a folder, by the two paths. */
  private final Map<List<FilePath>, Boolean> routes = new HashMap<>();

  /** Whether RENAME_EXCHANGE works between a folder and the journal. */
  private final Map<FilePath, Boolean> exchangeable = new HashMap<>();

  private final StatFingerprintMap used = new StatFingerprintMap();
  private final BitSet originals = new BitSet();
  private final BitSet exchanged = new BitSet();

  Staging(ApplyJournal journal, TemporaryNames names, OpenFolders folders, SyncBatch batch) {
    this.journal = journal;
    this.names = names;
    this.folders = folders;
    this.batch = batch;
    this.undoneLayers =
        journal.opened().map(ChangeStore::layers).orElse(List.of()).stream()
            .filter(UpperDir::fromUndo)
            .map(UpperDir::upper)
            .toList();
  }

  static boolean isOriginal(String staged) {
    return staged.startsWith(ORIGINAL);
  }

  static boolean isExchanged(String staged) {
    return staged.startsWith(EXCHANGED);
  }

  static String stamp(String staged) {
    return isOriginal(staged) || isExchanged(staged) ? staged.substring(1) : staged;
  }

  /** Stages every step, and adds the content stamp of each staged file to the mark. */
  void run(PagedList.Writer<String> mark) throws Errno {
    List<ApplyStep> steps = journal.steps();
    try (ParallelCopy copy = new ParallelCopy()) {
      TemporaryNames.DraftCursor cursor = names.cursor();
      for (int i = 0; i < steps.size(); i++) {
        ApplyStep step = steps.get(i);
        try {
          if (step.restoresAttributes(journal.stores())
              || (step.removesFolder() && FileContents.hasAttributes(step.path()))) {
            keepAttributes(step, journal.old(i));
          }
          if (step.makesFolder()) {
            makeFolder(step, cursor.of(i, step));
          } else if (step.getsFile()) {
            prepare(i, step, cursor.of(i, step), copy);
          }
        } catch (IOException e) {
          throw Transaction.failure(step.path(), e);
        }
      }
      copy.finish();
    }
    folders.remove(probe());
    TemporaryNames.DraftCursor cursor = names.cursor();
    for (int i = 0; i < steps.size(); i++) {
      mark.add(stampOf(i, steps.get(i), cursor));
    }
  }

  private String stampOf(int number, ApplyStep step, TemporaryNames.DraftCursor cursor) {
    if (step.changesOnlyMode()) {
      return ORIGINAL.concat(step.stamp());
    } else if (originals.get(number)) {
      return used.get(step.source()).orElseThrow();
    } else if (exchanged.get(number)) {
      return EXCHANGED.concat(stampAt(journal.old(number)));
    }
    FilePath draft =
        step.getsFile() || step.makesFolder() ? cursor.of(number, step) : FilePath.ROOT;
    return step.getsFile() ? stampAt(draft) : "";
  }

  private static String stampAt(FilePath file) {
    return Stat.of(file).map(StatFingerprint::ofContent).orElse("");
  }

  /** An empty folder keeps the ACL, or its mask would become the group's permissions. */
  private void keepAttributes(ApplyStep step, FilePath twin) throws Errno {
    folders.makeFolder(twin);
    FileContents.copyFolderAttributes(step.path(), twin);
    batch.add(twin);
  }

  private void makeFolder(ApplyStep step, FilePath draft) throws Errno {
    folders.makeFolder(draft);
    if (step.source().withinAny(journal.stores())) {
      FileContents.copyFolderAttributes(step.source(), draft);
    }
    batch.add(draft);
  }

  private void prepare(int number, ApplyStep step, FilePath draft, ParallelCopy copy)
      throws IOException {
    if (step.changesOnlyMode()) {
      keep(step, journal.old(number));
    } else if (isMovable(step, draft)) {
      originals.set(number);
    } else if (step.after() == Stat.Kind.PIPE || step.after() == Stat.Kind.SOCKET) {
      folders.makeNode(draft, step.after());
      NoFollowDirs.setMode(draft, step.afterMode() & 0777);
      batch.add(draft);
    } else {
      boolean isEdit = step.before() == Stat.Kind.FILE && step.after() == Stat.Kind.FILE;
      exchanged.set(number, isEdit && canExchange(draft));
      FilePath to = exchanged.get(number) ? journal.old(number) : draft;
      copy.add(new ParallelCopy.Copy(step, to, model(step)));
      batch.add(to);
      batch.add(step.source()); // an undo relies on the layer's copy, which no run flushes
    }
  }

  /** The source of the ACL and xattrs. A sandbox's file gets those of the one it replaces. */
  private Optional<FilePath> model(ApplyStep step) {
    return step.source().withinAny(journal.stores())
            || step.source().withinAny(undoneLayers)
            || (journal.isUndo() && step.gitFolder().isRoot())
        ? Optional.of(step.source())
        : step.before() == Stat.Kind.FILE
            ? Optional.of(step.path())
            : Optional.of(step.source()).filter(_ -> journal.isUndo());
  }

  /** Probes with two FIFOs: RENAME_EXCHANGE needs one mount, and the file system's support. */
  private boolean canExchange(FilePath draft) throws Errno {
    Boolean known = exchangeable.get(draft.parent());
    if (known == null) {
      try {
        if (exchangeable.isEmpty()) {
          folders.makeNode(probe(), Stat.Kind.PIPE);
        }
        folders.makeNode(draft, Stat.Kind.PIPE);
        folders.exchange(probe(), draft);
        known = true;
      } catch (Errno e) {
        known = false;
      }
      folders.remove(draft);
      exchangeable.put(draft.parent(), known);
    }
    return known;
  }

  private FilePath probe() {
    return journal.folder().child("probe");
  }

  /** Whether a rename can take the source to its place, and no earlier step does. */
  private boolean isMovable(ApplyStep step, FilePath draft) throws Errno {
    for (FilePath store : journal.stores()) {
      if (step.source().within(store) && used.get(step.source()).isEmpty()) {
        Optional<Stat> source = Stat.of(step.source()).filter(stat -> stat.kind() == step.after());
        if (source.isPresent() && canRename(store, step.source(), draft)) {
          used.put(step.source(), ORIGINAL.concat(StatFingerprint.ofContent(source.get())));
          return true;
        }
      }
    }
    return false;
  }

  /** Probes with link(2), which gives EXDEV where rename(2) does, and moves nothing. */
  private boolean canRename(FilePath store, FilePath source, FilePath draft) throws Errno {
    List<FilePath> route = List.of(store, draft.parent());
    if (!routes.containsKey(route)) {
      try {
        folders.hardLink(source, draft);
        folders.remove(draft);
        routes.put(route, true);
      } catch (Errno e) {
        if (e.number() == Errno.EXDEV) {
          routes.put(route, false);
        } else { // another user's file, or a file system without hard links
          return Stat.of(source)
              .map(Stat::device)
              .equals(Stat.of(draft.parent()).map(Stat::device));
        }
      }
    }
    return routes.getOrDefault(route, false);
  }

  /** Keeps the file whose mode changes, since a layer needs a file to hold that change. */
  private void keep(ApplyStep step, FilePath old) throws IOException {
    Stat host = Stat.of(step.path()).orElseThrow(() -> new Errno(Errno.ENOENT));
    if (!StatFingerprint.ofContent(host).equals(step.stamp())) {
      throw new IOException("it has just changed outside");
    }
    boolean copied = host.size() <= MAX_COPIED && (host.mode() & 0400) != 0;
    if (host.isFile() && (copied || !folders.tryHardLink(step.path(), old))) {
      FileContents.copy(folders, step.path(), old, host.mode() | 0400, Optional.of(step.path()));
    }
    batch.add(old);
  }
}
