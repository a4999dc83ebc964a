package dev.berm.workspace.overlay;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.git.filter.GitPath;
import dev.berm.git.format.GitObjects;
import dev.berm.git.format.IndexMerge;
import dev.berm.git.format.ObjectWalk;
import dev.berm.git.format.RefEdit;
import dev.berm.git.format.RefFiles;
import dev.berm.git.format.RefStore;
import dev.berm.git.format.ReflogEdit;
import java.io.IOException;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.BiConsumer;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Git's objects as they would be after some changes, which are sorted by path. */
public final class ObjectChanges {
  public static final String FOLDER = "objects";

  /** More new commits than this come from a fetch, which git has checked. */
  private static final int MAX_CHECKED = 1000;

  private ObjectChanges() {}

  /** The objects of a common git folder and its alternates, and those that the changes add. */
  public static GitObjects after(FilePath git, List<PathChange> changes) {
    return open(GitObjects.withAlternates(git.child(FOLDER)), git, changes);
  }

  /** Only the objects that the changes add. */
  public static GitObjects added(FilePath git, List<PathChange> changes) {
    return open(List.of(), git, changes);
  }

  /** Like {@link #after}, without the alternates. */
  public static GitObjects own(FilePath git, List<PathChange> changes) {
    return open(List.of(git.child(FOLDER)), git, changes);
  }

  private static GitObjects open(List<FilePath> folders, FilePath git, List<PathChange> changes) {
    FilePath store = git.child(FOLDER);
    return new GitObjects(
        folders,
        name -> file(changes, store.resolve(name)),
        ChangeSelection.within(changes, store.child("pack")).stream()
            .filter(change -> change.after().isPresent() && change.path().name().endsWith(".idx"))
            .map(change -> change.path().relativeTo(store))
            .toList());
  }

  private static Optional<FilePath> file(List<PathChange> changes, FilePath path) {
    return ChangeSelection.at(changes, path)
        .flatMap(PathChange::after)
        .filter(FileVersion::isFile)
        .map(FileVersion::content);
  }

  /** The git folder that has an object. */
  public static FilePath repositoryOf(FilePath object, FilePath outermost) {
    FilePath folder = object.parent();
    while (GitPath.in(outermost, folder).isContentAddressed()
        || (folder.name().equals(FOLDER) && !folder.equals(outermost))) {
      folder = folder.parent();
    }
    return folder;
  }

  /** For each wanted change of a plan that needs missing objects, the id of one of them. */
  public static NavigableMap<FilePath, String> missing(
      GitPlan plan, Predicate<FilePath> wanted, GitObjects objects, List<PathChange> changes)
      throws IOException {
    NavigableMap<FilePath, String> missing = new TreeMap<>();
    FilePath common = plan.edits().common();
    FilePath packs = common.child(FOLDER).child("pack");
    if (Stream.concat(
            NoFollowFiles.listIfPossible(packs).stream().map(NoFollowFiles.Entry::name),
            ChangeSelection.within(changes, packs).stream().map(change -> change.path().name()))
        .anyMatch(name -> name.endsWith(".promisor"))) {
      return missing; // a partial clone fetches what it lacks
    }
    Map<FilePath, List<String>> tips = new TreeMap<>();
    plan.moves()
        .forEach((path, edit) -> tips.put(path, wanted.test(path) ? tips(edit) : List.of()));
    List<String> allTips = tips.values().stream().flatMap(List::stream).toList();
    Predicate<String> known =
        known(objects, allTips, RefStore.of(common).values().values(), common, changes);
    Set<String> checked = new HashSet<>();
    Predicate<String> stopsWalk =
        id ->
            known.test(id)
                || (checked.size() > MAX_CHECKED && objects.has(id))
                || (!checked.add(id) && missing.isEmpty());
    BiConsumer<FilePath, String> check =
        (path, id) -> {
          if (objects.lacks(id)) {
            missing.putIfAbsent(path, id);
          }
        };
    tips.forEach((path, ids) ->
        ObjectWalk.needed(objects, ids, stopsWalk, MAX_CHECKED, id -> check.accept(path, id)));
    if (plan.changesIndex() && wanted.test(plan.indexPath())) {
      for (IndexMerge merge : plan.indexMerge().stream().toList()) {
        merge.forEachNewBlob(id -> check.accept(plan.indexPath(), id));
      }
    }
    return missing;
  }

  /** The objects that an edit makes a ref or the stash lead to. */
  public static List<String> tips(RefEdit edit) {
    Stream<String> stashed =
        edit.name().equals(RefFiles.STASH)
            ? edit.log().added().stream().map(ReflogEdit::newId)
            : Stream.empty();
    return Stream.concat(edit.after().stream(), stashed).filter(GitObjects::isId).toList();
  }

  /** The commits at which a walk may stop: those that other refs reach, and shallow ones. */
  public static Predicate<String> known(
      GitObjects objects,
      Collection<String> tips,
      Collection<String> others,
      FilePath common,
      List<PathChange> changes) {
    FilePath list = common.child("shallow");
    Set<String> shallow =
        new HashSet<>(OsText.split(OsText.ofFile(file(changes, list).orElse(list)), '\n'));
    Set<String> fresh = ObjectWalk.commitsOnlyIn(objects, tips, others);
    return id -> (!fresh.contains(id) || shallow.contains(id)) && objects.commit(id).isPresent();
  }
}
