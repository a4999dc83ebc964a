package dev.berm.changes;

import dev.berm.sys.Contents;
import dev.berm.sys.Entries;
import dev.berm.sys.Errno;
import dev.berm.sys.Flush;
import dev.berm.sys.OpenFolders;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Makes a journal's new files ready, so that a rename puts each in its place. */
final class Staging {
  /** Starts the stamp of a source that is used itself, and not a copy of it. */
  private static final String ORIGINAL = "=";

  /** A larger file whose mode is changed is held as a second name of the host's. */
  private static final long MAX_COPIED = 1 << 20;

  private final Journal journal;
  private final OpenFolders folders;
  private final Flush flush;
  private final List<FilePath> landed;

  /** Whether a rename leads from a store to a folder, by the two paths. */
  private final Map<List<FilePath>, Boolean> routes = new HashMap<>();

  private final StampMap used = new StampMap();

  Staging(Journal journal, OpenFolders folders, Flush flush) {
    this.journal = journal;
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

  static String stamp(String staged) {
    return isOriginal(staged) ? staged.substring(ORIGINAL.length()) : staged;
  }

  /**
   * Returns the content stamp of the file that is ready.
   *
   * @param draft where a copy goes
   * @param old where the host's version goes
   */
  String prepare(Step step, FilePath draft, FilePath old) throws IOException {
    if (step.changesOnlyMode()) {
      keep(step, old);
      return ORIGINAL + step.stamp();
    }
    Optional<Stat> source = movable(step, draft);
    if (source.isPresent()) {
      return ORIGINAL.concat(Stamp.ofContent(source.get()));
    }
    if (step.after() == Stat.Kind.PIPE || step.after() == Stat.Kind.SOCKET) {
      folders.makeNode(draft, step.after());
      Entries.setMode(draft, step.afterMode() & 0777);
    } else {
      copy(step, draft);
    }
    flush.add(draft);
    return Stat.of(draft).map(Stamp::ofContent).orElse("");
  }

  /** Whatever has been on the host brings its own attributes. A sandbox's file gets the host's. */
  private void copy(Step step, FilePath draft) throws Errno {
    Optional<FilePath> model =
        step.source().withinAny(journal.stores()) || step.source().withinAny(landed)
            ? Optional.of(step.source())
            : step.before() == Stat.Kind.FILE
                ? Optional.of(step.path())
                : Optional.of(step.source()).filter(_ -> journal.isUndo());
    Contents.copy(folders, step.source(), draft, step.afterMode() & 0777, model);
  }

  /** The source, if a rename can take it to its place and no earlier step does. */
  private Optional<Stat> movable(Step step, FilePath draft) throws Errno {
    for (FilePath store : journal.stores()) {
      if (step.source().within(store) && used.get(step.source()).isEmpty()) {
        Optional<Stat> source = Stat.of(step.source()).filter(stat -> stat.kind() == step.after());
        if (source.isPresent() && leads(store, step.source(), draft)) {
          used.put(step.source(), ORIGINAL);
          return source;
        }
      }
    }
    return Optional.empty();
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
