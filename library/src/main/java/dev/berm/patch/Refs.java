package dev.berm.patch;

import dev.berm.changes.Change;
import dev.berm.changes.Version;
import dev.berm.git.GitObjects;
import dev.berm.text.FilePath;
import dev.berm.text.OsText;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.stream.Stream;

/** The branches, tags and other references of one git folder, before and after a run. */
final class Refs {
  private static final String PACKED = "packed-refs";
  private static final int MAX_LOOSE = 4096;
  private static final int MAX_PACKED = 64 << 20;

  /** Each side is an object's name, the name of another reference, or empty. */
  record Move(String name, String before, String after) {}

  private final FilePath folder;
  private final Map<String, Change> changed = new HashMap<>();

  Refs(FilePath folder) {
    this.folder = folder;
  }

  /** The git folder, perhaps a submodule's, whose references a changed path holds. */
  static Optional<FilePath> ownerOf(FilePath path, FilePath outermost) {
    FilePath folder = outermost;
    for (String name : OsText.split(path.relativeTo(outermost), '/')) {
      if (name.equals("logs") || name.equals("objects") || name.equals("info")) {
        break;
      }
      if (name.equals("refs") || name.equals(PACKED) || name.equals("HEAD")) {
        return Optional.of(folder);
      }
      folder = folder.child(name);
    }
    return Optional.empty();
  }

  void add(Change change) {
    changed.put(change.path().relativeTo(folder), change);
  }

  /** Packing moves a reference from one file to another, and is no move here. */
  List<Move> moves() {
    Map<String, String> packedBefore = packed(Change::before);
    Map<String, String> packedAfter =
        changed.containsKey(PACKED) ? packed(Change::after) : packedBefore;
    Set<String> names = new TreeSet<>(changed.keySet());
    names.remove(PACKED);
    Stream.concat(packedBefore.keySet().stream(), packedAfter.keySet().stream())
        .filter(name -> !Objects.equals(packedBefore.get(name), packedAfter.get(name)))
        .forEach(names::add);
    List<Move> moves = new ArrayList<>();
    for (String name : names) {
      String before = value(name, Change::before, packedBefore);
      String after = value(name, Change::after, packedAfter);
      if (!before.equals(after)) {
        moves.add(new Move(name, before, after));
      }
    }
    return moves;
  }

  private String value(
      String name, Function<Change, Optional<Version>> side, Map<String, String> packed) {
    String loose = text(name, side, MAX_LOOSE).strip();
    String value = loose.isEmpty() ? packed.getOrDefault(name, "") : loose;
    // Nothing else is repeated, since the file could be any that a name leads to.
    return value.isEmpty() || GitObjects.isId(value)
        ? value
        : value.startsWith("ref:") ? value.substring("ref:".length()).strip() : "(damaged)";
  }

  private Map<String, String> packed(Function<Change, Optional<Version>> side) {
    Map<String, String> refs = new HashMap<>();
    for (String line : OsText.split(text(PACKED, side, MAX_PACKED), '\n')) {
      int space = line.indexOf(" refs/");
      if (space > 0 && !line.contains("..")) {
        refs.put(line.substring(space + 1), line.substring(0, space));
      }
    }
    return refs;
  }

  private String text(String name, Function<Change, Optional<Version>> side, int limit) {
    Change change = changed.get(name);
    return (change == null
            ? Optional.of(folder.resolve(name))
            : side.apply(change).map(Version::content))
        .map(file -> Content.text(file, limit))
        .orElse("");
  }
}
