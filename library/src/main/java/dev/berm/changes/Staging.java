package dev.berm.changes;

import dev.berm.sys.Contents;
import dev.berm.sys.Entries;
import dev.berm.sys.Errno;
import dev.berm.sys.Flush;
import dev.berm.sys.OpenFolders;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import java.io.IOException;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Makes a journal's new files ready, so that a rename puts each in its place. */
final class Staging {
  /** Starts the stamp of a source that is used itself, and not a copy of it. */
  private static final String ORIGINAL = "=";

  /** Starts that of a copy which waits in the place for the host's version, to trade with it. */
  private static final String TRADED = "~";

  /** A larger file whose mode is changed is held as a second name of the host's. */
  private static final long MAX_COPIED = 1 << 20;

  private final Journal journal;
  private final Drafts drafts;
  private final OpenFolders folders;
  private final Flush flush;
  private final List<FilePath> landed;

  /** Whether a rename leads from a store to a folder, by the two paths. */
  private final Map<List<FilePath>, Boolean> routes = new HashMap<>();

  /** Whether a folder's files can trade places with the journal's. */
  private final Map<FilePath, Boolean> trades = new HashMap<>();

  private final StampMap used = new StampMap();
  private final BitSet originals = new BitSet();
  private final BitSet traded = new BitSet();

  Staging(Journal journal, Drafts drafts, OpenFolders folders, Flush flush) {
    this.journal = journal;
    this.drafts = drafts;
    this.folders = folders;
    this.flush = flush;
    this.landed =
        journal.opened().map(Held::layers).orElse(List.of()).stream()
            .filter(Layer::landed)
            .map(Layer::upper)
            .toList();
  }

  static boolean isOriginal(String staged) {
    return staged.startsWith(ORIGINAL);
  }

  static boolean isTraded(String staged) {
    return staged.startsWith(TRADED);
  }

  static String stamp(String staged) {
    return isOriginal(staged) || isTraded(staged) ? staged.substring(1) : staged;
  }

  /** Gives the mark, for each step, the content stamp of the file that is ready. */
  void run(Rows.Writer<String> mark) throws Errno {
    List<Step> steps = journal.steps();
    try (Copying copying = new Copying()) {
      Drafts.Walk walk = drafts.walk();
      for (int i = 0; i < steps.size(); i++) {
        Step step = steps.get(i);
        try {
          if (step.restoresAttributes(journal.stores())
              || (step.removesFolder() && Contents.hasAttributes(step.path()))) {
            keepAttributes(step, journal.old(i));
          }
          if (step.makesFolder()) {
            makeFolder(step, walk.of(i, step));
          } else if (step.getsFile()) {
            prepare(i, step, walk.of(i, step), copying);
          }
        } catch (IOException e) {
          throw Transaction.failure(step.path(), e);
        }
      }
      copying.finish();
    }
    folders.remove(probe());
    Drafts.Walk walk = drafts.walk();
    for (int i = 0; i < steps.size(); i++) {
      mark.add(stampOf(i, steps.get(i), walk));
    }
  }

  private String stampOf(int number, Step step, Drafts.Walk walk) {
    if (step.changesOnlyMode()) {
      return ORIGINAL.concat(step.stamp());
    } else if (originals.get(number)) {
      return used.get(step.source()).orElseThrow();
    } else if (traded.get(number)) {
      return TRADED.concat(stampAt(journal.old(number)));
    }
    FilePath draft = step.getsFile() || step.makesFolder() ? walk.of(number, step) : FilePath.ROOT;
    return step.getsFile() ? stampAt(draft) : "";
  }

  private static String stampAt(FilePath file) {
    return Stat.of(file).map(Stamp::ofContent).orElse("");
  }

  /** An empty twin keeps a folder's ACL: without that, its mode would open it to its group. */
  private void keepAttributes(Step step, FilePath twin) throws Errno {
    folders.makeFolder(twin);
    Contents.copyFolderAttributes(step.path(), twin);
    flush.add(twin);
  }

  private void makeFolder(Step step, FilePath draft) throws Errno {
    folders.makeFolder(draft);
    if (step.source().withinAny(journal.stores())) {
      Contents.copyFolderAttributes(step.source(), draft);
    }
    flush.add(draft);
  }

  private void prepare(int number, Step step, FilePath draft, Copying copying) throws IOException {
    if (step.changesOnlyMode()) {
      keep(step, journal.old(number));
    } else if (isMovable(step, draft)) {
      originals.set(number);
    } else if (step.after() == Stat.Kind.PIPE || step.after() == Stat.Kind.SOCKET) {
      folders.makeNode(draft, step.after());
      Entries.setMode(draft, step.afterMode() & 0777);
      flush.add(draft);
    } else {
      boolean isEdit = step.before() == Stat.Kind.FILE && step.after() == Stat.Kind.FILE;
      traded.set(number, isEdit && canTrade(draft));
      FilePath to = traded.get(number) ? journal.old(number) : draft;
      copying.add(
          new Copying.Copy(step.path(), step.source(), to, step.afterMode() & 0777, model(step)));
      flush.add(to);
      flush.add(step.source()); // an undo relies on the layer's copy, which no run flushes
    }
  }

  /** Whatever has been on the host brings its own attributes. A sandbox's file gets the host's. */
  private Optional<FilePath> model(Step step) {
    return step.source().withinAny(journal.stores())
            || step.source().withinAny(landed)
            || (journal.isUndo() && step.gitFolder().isRoot())
        ? Optional.of(step.source())
        : step.before() == Stat.Kind.FILE
            ? Optional.of(step.path())
            : Optional.of(step.source()).filter(_ -> journal.isUndo());
  }

  /** Tries it with two pipes, since it takes one mount, and a file system that can. */
  private boolean canTrade(FilePath draft) throws Errno {
    Boolean known = trades.get(draft.parent());
    if (known == null) {
      try {
        if (trades.isEmpty()) {
          folders.makeNode(probe(), Stat.Kind.PIPE);
        }
        folders.makeNode(draft, Stat.Kind.PIPE);
        folders.exchange(probe(), draft);
        known = true;
      } catch (Errno e) {
        known = false;
      }
      folders.remove(draft);
      trades.put(draft.parent(), known);
    }
    return known;
  }

  private FilePath probe() {
    return journal.folder().child("probe");
  }

  /** Whether a rename can take the source to its place, and no earlier step does. */
  private boolean isMovable(Step step, FilePath draft) throws Errno {
    for (FilePath store : journal.stores()) {
      if (step.source().within(store) && used.get(step.source()).isEmpty()) {
        Optional<Stat> source = Stat.of(step.source()).filter(stat -> stat.kind() == step.after());
        if (source.isPresent() && leads(store, step.source(), draft)) {
          used.put(step.source(), ORIGINAL.concat(Stamp.ofContent(source.get())));
          return true;
        }
      }
    }
    return false;
  }

  /** A hard link crosses the same borders as a rename, and leaves the source where it is. */
  private boolean leads(FilePath store, FilePath source, FilePath draft) throws Errno {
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

  /** The layer needs a file to hold a change of mode. */
  private void keep(Step step, FilePath old) throws IOException {
    Stat host = Stat.of(step.path()).orElseThrow(() -> new Errno(Errno.ENOENT));
    if (!Stamp.ofContent(host).equals(step.stamp())) {
      throw new IOException("the host has just changed it");
    }
    boolean copied = host.size() <= MAX_COPIED && (host.mode() & 0400) != 0;
    if (host.kind() == Stat.Kind.FILE && (copied || !folders.tryHardLink(step.path(), old))) {
      Contents.copy(folders, step.path(), old, host.mode() | 0400, Optional.of(step.path()));
    }
    flush.add(old);
  }
}
