package dev.berm.workspace.overlay;

import dev.berm.core.os.Errno;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import dev.berm.git.format.RefEdit;
import dev.berm.git.format.ReflogEdit;
import dev.berm.os.FileContents;
import dev.berm.os.NoFollowDirs;
import dev.berm.os.SyncBatch;
import dev.berm.state.StateFile;
import dev.berm.workspace.overlay.GitEdits.IndexEdit;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * Stored edits to git folders. A record is a folder, which has its own copies of the indexes and is
 * replaced whole. Held changes keep refs and indexes only here, and never as files of a layer.
 *
 * @param folders the edits by their git folders
 * @param paths the files that stood for the edits, in a layer or in a journal
 * @param start that of the run whose layers gave the edits, or 0
 */
public record StoredGitEdits(
    NavigableMap<FilePath, GitEdits> folders, Set<FilePath> paths, long start) {
  private static final String EDITS = "edits.v1";

  public static StoredGitEdits of(Collection<GitEdits> edits) {
    return of(edits, Set.of(), 0);
  }

  /** Edits to one folder follow each other in the order given. */
  public static StoredGitEdits of(Collection<GitEdits> edits, Set<FilePath> paths, long start) {
    NavigableMap<FilePath, GitEdits> folders = new TreeMap<>();
    edits.stream()
        .filter(own -> !own.isEmpty())
        .forEach(own -> folders.merge(own.folder(), own, GitEdits::then));
    folders.values().removeIf(GitEdits::isEmpty);
    return new StoredGitEdits(folders, paths, start);
  }

  /** The record lies beside the layers, so that a discard drops both with one rename. */
  public static FilePath placeIn(FilePath heldFolder) {
    return ChangeStore.layerFolder(heldFolder, 0).parent().child("git");
  }

  public static StoredGitEdits of(ChangeStore store) throws IOException {
    finishReplacing(placeIn(store.folder()));
    return read(placeIn(store.folder()));
  }

  public List<GitEdits> edits() {
    return List.copyOf(folders.values());
  }

  /** A missing record is empty. */
  public static StoredGitEdits read(FilePath place) {
    if (!Stat.exists(place.child(EDITS))) {
      return of(List.of());
    }
    Iterator<String> in = PagedList.read(place.child(EDITS)).iterator();
    long start = Long.parseLong(in.next());
    Set<FilePath> paths = new HashSet<>();
    readList(in).forEach(path -> paths.add(FilePath.of(path)));
    List<GitEdits> all = new ArrayList<>();
    while (in.hasNext()) {
      FilePath folder = FilePath.of(in.next());
      FilePath outermost = FilePath.of(in.next());
      GitEdits.Checkout from = new GitEdits.Checkout(in.next(), in.next());
      GitEdits.Checkout to = new GitEdits.Checkout(in.next(), in.next());
      Optional<FilePath> before = value(in).map(place::child);
      Optional<FilePath> after = value(in).map(place::child);
      Optional<IndexEdit> index = before.or(() -> after).map(_ -> new IndexEdit(before, after));
      NavigableMap<String, RefEdit> refs = new TreeMap<>();
      for (String name = in.next(); !name.isEmpty(); name = in.next()) {
        refs.put(
            name,
            new RefEdit(name, value(in), value(in), new ReflogEdit(readList(in), readList(in))));
      }
      all.add(new GitEdits(folder, outermost, from, to, refs, index));
    }
    return of(all, paths, start);
  }

  private static Optional<String> value(Iterator<String> in) {
    return Optional.of(in.next()).filter(text -> !text.isEmpty());
  }

  private static List<String> readList(Iterator<String> in) {
    return Stream.generate(in::next).limit(Integer.parseInt(in.next())).toList();
  }

  /** Writes the record to a place that is free. */
  public void write(FilePath place, SyncBatch batch) throws IOException {
    try (PagedList.Writer<String> out = PagedList.writer(place.child(EDITS))) {
      out.add(Long.toString(start));
      writeList(out, paths.stream().map(FilePath::toString).toList());
      for (GitEdits edits : folders.values()) {
        String name = StateFile.nameFor(edits.folder());
        out.add(edits.folder().toString());
        out.add(edits.outermost().toString());
        for (GitEdits.Checkout checkout : List.of(edits.from(), edits.to())) {
          out.add(checkout.head());
          out.add(checkout.commit());
        }
        Optional<IndexEdit> index = edits.index();
        out.add(copy(index.flatMap(IndexEdit::before), place.child(name + ".before"), batch));
        out.add(copy(index.flatMap(IndexEdit::after), place.child(name + ".after"), batch));
        for (RefEdit edit : edits.refs().values()) {
          out.add(edit.name());
          out.add(edit.before().orElse(""));
          out.add(edit.after().orElse(""));
          writeList(out, edit.log().removed());
          writeList(out, edit.log().added());
        }
        out.add("");
      }
      var _ = out.finish();
    }
    batch.add(place.child(EDITS));
    batch.addName(place);
  }

  private static void writeList(PagedList.Writer<String> out, List<String> texts) throws Errno {
    out.add(Integer.toString(texts.size()));
    for (String text : texts) {
      out.add(text.replace(PagedList.END, ' '));
    }
  }

  private static String copy(Optional<FilePath> index, FilePath to, SyncBatch batch) throws Errno {
    if (index.isEmpty()) {
      return "";
    }
    FileContents.copy(index.get(), to, 0600);
    batch.add(to);
    return to.name();
  }

  /** Replaces a store's record, durably. */
  void save(ChangeStore store) throws IOException {
    FilePath place = placeIn(store.folder());
    FilePath draft = place.parent().child(place.name() + ".draft");
    NoFollowDirs.removeTree(draft);
    SyncBatch batch = new SyncBatch();
    write(draft, batch);
    batch.run();
    replace(place, draft);
    batch.addName(place);
    batch.run();
  }

  /** Moves a record into the place of another. It needs no free space, and can be repeated. */
  public static void replace(FilePath place, FilePath newer) throws IOException {
    finishReplacing(place);
    if (Stat.exists(newer)) {
      NoFollowFiles.makeFolders(place.parent());
      NoFollowDirs.move(newer, next(place));
      finishReplacing(place);
    }
  }

  private static void finishReplacing(FilePath place) throws IOException {
    if (Stat.exists(next(place))) {
      NoFollowDirs.removeTree(place);
      NoFollowDirs.move(next(place), place);
    }
  }

  private static FilePath next(FilePath place) {
    return place.parent().child(place.name() + ".next");
  }
}
