package dev.berm.workspace.diff;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Stat;
import dev.berm.git.format.RefFiles;
import dev.berm.git.format.RefStore;
import dev.berm.git.format.RefView;
import dev.berm.workspace.overlay.FileVersion;
import dev.berm.workspace.overlay.PathChange;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;

/** The branches, tags and other references of one git folder, before and after some changes. */
final class RefDiff {
  /** Each side is an object's name, the name of another reference, or empty. */
  record Move(String name, String before, String after) {}

  private final FilePath folder;
  private final NavigableMap<String, PathChange> changed = new TreeMap<>();

  RefDiff(FilePath folder) {
    this.folder = folder;
  }

  /** The git folder, perhaps a submodule's, whose references a changed path holds. */
  static Optional<FilePath> ownerOf(FilePath path, FilePath outermost) {
    FilePath folder = outermost;
    for (String name : OsText.split(path.relativeTo(outermost), '/')) {
      if (name.equals("logs") || name.equals("objects") || name.equals("info")) {
        break;
      }
      if (RefFiles.TOPS.contains(name)) {
        return Optional.of(folder);
      }
      folder = folder.child(name);
    }
    return Optional.empty();
  }

  void add(PathChange change) {
    changed.put(change.path().relativeTo(folder), change);
  }

  /**
   * Normally each change is to one loose ref. Only a repository that is created, deleted or damaged
   * has changes to packed-refs or tables.list.
   */
  List<Move> moves() {
    List<Move> moves = new ArrayList<>();
    try {
      if (changed.containsKey(RefFiles.PACKED) || changed.containsKey(RefFiles.TABLE_LIST)) {
        RefStore before = store(PathChange::before);
        RefStore after = store(PathChange::after);
        for (String name : before.differingFrom(after)) {
          moves.add(new Move(name, shown(before.value(name)), shown(after.value(name))));
        }
        return moves;
      }
    } catch (IOException e) {
      // The loose refs can still be listed.
    }
    changed.forEach(
        (name, change) -> moves.add(new Move(name, loose(change.before()), loose(change.after()))));
    moves.removeIf(move -> move.before.equals(move.after) || !RefFiles.isLoose(move.name));
    return moves;
  }

  private RefStore store(Function<PathChange, Optional<FileVersion>> side) throws IOException {
    RefView view = Stat.is(folder, Stat.Kind.FOLDER) ? RefView.of(folder) : new RefView();
    changed.forEach((name, change) ->
        view.set(name, side.apply(change).filter(FileVersion::isFile).map(FileVersion::content)));
    return new RefStore(view);
  }

  /** Never prints other content than a ref's value, since the path could lead to any file. */
  private static String loose(Optional<FileVersion> version) {
    return version
        .filter(file -> !file.isFolder())
        .map(file -> shown(RefFiles.value(file.content()).or(() -> Optional.of("(damaged)"))))
        .orElse("");
  }

  private static String shown(Optional<String> value) {
    return value.flatMap(RefFiles::target).or(() -> value).orElse("");
  }
}
