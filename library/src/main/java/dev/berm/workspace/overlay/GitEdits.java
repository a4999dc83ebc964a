package dev.berm.workspace.overlay;

import dev.berm.core.os.FilePath;
import dev.berm.git.format.RefEdit;
import dev.berm.git.format.RefFiles;
import dev.berm.git.format.RefStore;
import java.util.Collection;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.Predicate;

/**
 * Edits to the refs and the index of one git folder, independent of whether git stores the refs
 * loose, packed or in reftables when they are applied.
 *
 * @param outermost the outermost git folder that is or holds this one
 * @param from what was checked out before these edits
 * @param to what is checked out after them
 */
public record GitEdits(
    FilePath folder,
    FilePath outermost,
    Checkout from,
    Checkout to,
    NavigableMap<String, RefEdit> refs,
    Optional<IndexEdit> index) {
  public static final String INDEX = "index";

  /** An earlier value that is not known. It equals no ref's value, and so causes a conflict. */
  public static final Optional<String> UNKNOWN = Optional.of("unknown");

  /** HEAD's value, and the commit that it leads to, which is empty on a branch that has none. */
  public record Checkout(String head, String commit) {
    public static Checkout of(String head, Function<String, Optional<String>> branches) {
      return new Checkout(
          head, RefFiles.target(head).map(name -> branches.apply(name).orElse("")).orElse(head));
    }

    public static Checkout of(RefStore own, RefStore common) {
      return of(own.value(RefFiles.HEAD).orElse(""), common::value);
    }

    public Optional<String> branch() {
      return RefFiles.target(head);
    }
  }

  /** The files of two versions of the index. */
  public record IndexEdit(Optional<FilePath> before, Optional<FilePath> after) {}

  boolean isEmpty() {
    return refs.isEmpty() && index.isEmpty();
  }

  public boolean moves(String name) {
    RefEdit edit = refs.get(name);
    return edit != null && edit.moves();
  }

  public FilePath common() {
    return RefFiles.commonFolder(folder);
  }

  public GitEdits with(Collection<RefEdit> edits, Optional<IndexEdit> otherIndex) {
    NavigableMap<String, RefEdit> named = new TreeMap<>();
    edits.stream().filter(edit -> !edit.isEmpty()).forEach(edit -> named.put(edit.name(), edit));
    return new GitEdits(folder, outermost, from, to, named, otherIndex);
  }

  /** The edits at some paths, where a ref has the path that it would have if it were loose. */
  public GitEdits at(Predicate<FilePath> wanted) {
    return with(
        refs.values().stream().filter(edit -> wanted.test(folder.resolve(edit.name()))).toList(),
        index.filter(_ -> wanted.test(folder.child(INDEX))));
  }

  public GitEdits reversed() {
    return new GitEdits(folder, outermost, to, from, refs, index)
        .with(
            refs.values().stream().map(RefEdit::reversed).toList(),
            index.map(files -> new IndexEdit(files.after, files.before)));
  }

  /** These edits and then others. */
  GitEdits then(GitEdits next) {
    NavigableMap<String, RefEdit> all = new TreeMap<>(refs);
    next.refs.forEach((name, edit) -> all.merge(name, edit, RefEdit::then));
    Optional<IndexEdit> both =
        index.isEmpty() || next.index.isEmpty()
            ? index.or(next::index)
            : Optional.of(new IndexEdit(index.get().before, next.index.get().after));
    Checkout first = from.equals(to) && refs.isEmpty() ? next.from : from;
    return new GitEdits(folder, outermost, first, next.to, refs, index).with(all.values(), both);
  }
}
