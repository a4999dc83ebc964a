package dev.berm.workspace.gate;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Stat;
import dev.berm.git.format.ObjectFormat;
import dev.berm.git.format.PackedRefs;
import dev.berm.git.format.RefFiles;
import dev.berm.git.format.RefStore;
import dev.berm.git.format.RefView;
import dev.berm.git.format.ReftableWriter;
import dev.berm.git.worktree.RefOwners;
import dev.berm.git.worktree.SharedGitFolder;
import java.io.IOException;
import java.util.List;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/**
 * Checks each way in which git commits a change to refs, by the values that they have before and
 * after. Every method returns the reason for a refusal. The gate must hold its lock on names.
 */
record SharedRefWrites(SharedGitFolder folder, OwnLockFiles locks) {
  private static final Optional<String> STASH =
      Optional.of(
          "the stash is shared, and this would drop an entry that the work tree did not make");
  private static final Optional<String> NOT_GITS =
      Optional.of("git does not write refs in this way");

  static Optional<String> notOwn(String ref) {
    return Optional.of(
        ref
            + " belongs to the user's checkout or to another work tree; work on this run's own branch, or on a new one");
  }

  private RefOwners owners() {
    return folder.owners();
  }

  private static FilePath lockOf(FilePath file) {
    return file.parent().child(file.name() + ".lock");
  }

  Optional<String> setLoose(FilePath path, FilePath from) throws IOException {
    String ref = path.relativeTo(folder.path());
    Optional<String> after = RefFiles.value(locks.finish(from).bytes());
    if (after.isEmpty() || !RefFiles.isName(ref) || !from.equals(lockOf(path))) {
      return NOT_GITS;
    }
    Optional<String> before = owners().value(ref);
    Optional<String> refusal = change(ref, before, after, owners().packed());
    if (refusal.isEmpty() && ref.equals(RefFiles.STASH)) {
      owners().noteStash(before, after.get(), stashLog());
    }
    return refusal;
  }

  /** "git pack-refs" removes every loose ref that it has packed. */
  Optional<String> removeLoose(FilePath path) throws IOException {
    String ref = path.relativeTo(folder.path());
    Optional<String> before = owners().value(ref);
    if (before.equals(Optional.ofNullable(owners().packed().get(ref))) && locks.has(lockOf(path))) {
      return Optional.empty();
    }
    return removeFile(ref, before);
  }

  private Optional<String> removeFile(String ref, Optional<String> before) throws IOException {
    return ref.equals(RefFiles.STASH)
        ? setStashLog(List.of())
        : change(ref, before, Optional.empty(), owners().packed());
  }

  private Optional<String> change(
      String ref,
      Optional<String> before,
      Optional<String> after,
      NavigableMap<String, String> stored)
      throws IOException {
    if (!owners().mayChange(ref, before, stored)) {
      return notOwn(ref);
    }
    Optional<String> target = after.flatMap(RefFiles::target);
    if (target.isPresent() && !owners().mayPoint(ref, target.get())) {
      return Optional.of(
          "through a symbolic ref, git outside the sandbox would move " + target.get());
    }
    owners().noteChange(ref, before, after);
    return Optional.empty();
  }

  Optional<String> setPacked(FilePath path, FilePath from) throws IOException {
    NavigableMap<String, String> old = owners().packed();
    NavigableMap<String, String> next =
        PackedRefs.parseStrictly(locks.finish(from).bytes(), ObjectFormat.of(folder.path()))
            .orElse(null);
    if (next == null || !locks.has(lockOf(path))) {
      return NOT_GITS;
    }
    Set<String> refs = new TreeSet<>(old.keySet());
    refs.addAll(next.keySet());
    refs.removeIf(ref -> Objects.equals(old.get(ref), next.get(ref)));
    for (String ref : refs) {
      Optional<String> before = owners().value(ref);
      Optional<String> after = Optional.ofNullable(next.get(ref));
      if (after.equals(before) || (after.isPresent() && movedSince(ref, lockOf(path)))) {
        continue;
      }
      // While a loose file exists, it gives the value, and its removal is checked in turn.
      Optional<String> refusal =
          owners().loose(ref).isPresent()
              ? change(ref, before, before, old)
              : after.isEmpty() ? removeFile(ref, before) : change(ref, before, after, old);
      if (refusal.isPresent()) {
        return refusal;
      }
    }
    return Optional.empty();
  }

  /**
   * Whether a commit has moved a loose ref while git packed its older value. Any other wrong value
   * would take effect if the user's own pack-refs were just about to remove the loose file.
   */
  private boolean movedSince(String ref, FilePath lock) {
    return Stat.of(folder.path().resolve(ref))
        .filter(stat -> stat.isFile() && stat.changed() >= locks.since(lock))
        .isPresent();
  }

  Optional<String> setStashLog(List<String> next) {
    return owners().keepsOthersStash(stashLog(), next) ? Optional.empty() : STASH;
  }

  private List<String> stashLog() {
    return OsText.split(OsText.ofFile(folder.path().resolve(RefFiles.LOGS + RefFiles.STASH)), '\n');
  }

  /** The list may be another work tree's, in which "git gc" expires logs and changes no ref. */
  Optional<String> setTables(FilePath path, FilePath from) throws IOException {
    FilePath gitFolder = path.parent().parent();
    if (!from.equals(lockOf(path)) || !Stat.exists(path)) {
      return NOT_GITS;
    }
    RefStore before = RefStore.of(gitFolder);
    StagedContent list = locks.finish(from);
    List<String> old = before.tableNames();
    List<String> listed = OsText.split(list.text(), '\n');
    for (String name : listed) {
      FilePath table = path.parent().child(name);
      if (!old.contains(name)) {
        if (!locks.has(table)) {
          return NOT_GITS;
        }
        StagedContent content = locks.finish(table);
        locks.replace(table, content.with(ReftableWriter.rewrite(content.bytes())));
      }
    }
    RefView view = RefView.of(gitFolder);
    view.put(RefFiles.TABLE_LIST, list.bytes());
    RefStore after = new RefStore(view);
    Optional<String> refusal =
        !after.isComplete() || !list.text().equals(String.join("\n", listed) + "\n")
            ? NOT_GITS
            : compare(before, after, gitFolder.equals(folder.path()));
    if (refusal.isEmpty()) {
      old.stream()
          .filter(name -> !listed.contains(name))
          .map(path.parent()::child)
          .forEach(locks::adopt);
    }
    return refusal;
  }

  private Optional<String> compare(RefStore before, RefStore after, boolean isCommon)
      throws IOException {
    for (String ref : before.differingFrom(after)) {
      Optional<String> refusal =
          isCommon
              ? change(ref, before.value(ref), after.value(ref), before.values())
              : notOwn(ref);
      if (refusal.isPresent()) {
        return refusal;
      }
    }
    Optional<String> top = before.value(RefFiles.STASH);
    Optional<String> next = after.value(RefFiles.STASH);
    List<String> log = next.isEmpty() ? List.of() : after.log(RefFiles.STASH);
    if (top.isPresent() && !owners().keepsOthersStash(before.log(RefFiles.STASH), log)) {
      return STASH;
    }
    if (next.isPresent()) {
      owners().noteStash(top, next.get(), log);
    }
    return Optional.empty();
  }

  /** Whether a table is in use, and so must not change. */
  static boolean isListed(FilePath table) {
    return OsText.split(OsText.ofFile(table.parent().child("tables.list")), '\n')
        .contains(table.name());
  }
}
