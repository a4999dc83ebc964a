package dev.berm.git.worktree;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Stat;
import dev.berm.git.format.BranchName;
import dev.berm.git.format.ConfigEntry;
import dev.berm.git.format.PackedRefs;
import dev.berm.git.format.RefFiles;
import dev.berm.git.format.RefStore;
import dev.berm.git.format.ReflogEdit;
import dev.berm.os.NoFollowDirs;
import dev.berm.os.Sha256;
import dev.berm.state.WorkTreeFolder;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;

/**
 * Says which refs of a shared git folder one run may change. A work tree that Berm made owns the
 * branch of its name, and each ref that its runs have made, until someone else moves that ref or
 * checks it out. A run there changes only those. Any other run changes all but those branches.
 */
public final class RefOwners {
  private static final String TAGS = "refs/tags/";

  private final SharedGitFolder folder;
  private final Optional<String> own;
  private Optional<Stat> packedStat = Optional.empty();
  private NavigableMap<String, String> packed = new TreeMap<>();

  RefOwners(SharedGitFolder folder, Optional<String> own) {
    this.folder = folder;
    this.own = own;
  }

  /** The values in packed-refs, which is read again only when it has changed. */
  public NavigableMap<String, String> packed() throws IOException {
    FilePath file = folder.common.child(RefFiles.PACKED);
    Optional<Stat> stat = Stat.of(file);
    if (!stat.equals(packedStat)) {
      packed = PackedRefs.read(file);
      packedStat = stat;
    }
    return packed;
  }

  /** What a ref's own file says. One that is damaged has a value that equals no id. */
  public Optional<String> loose(String ref) {
    FilePath file = folder.common.resolve(ref);
    return Stat.of(file)
        .filter(stat -> !stat.isFolder())
        .map(_ -> RefFiles.value(file).orElse("damaged"));
  }

  /** A ref's value, where refs are stored as files. */
  public Optional<String> value(String ref) throws IOException {
    Optional<String> loose = loose(ref);
    return loose.isPresent() ? loose : Optional.ofNullable(packed().get(ref));
  }

  /** The same question where refs are stored as files. */
  public boolean mayChange(String ref) throws IOException {
    return mayChange(ref, value(ref), packed());
  }

  /**
   * Whether the run may move, make or delete a ref.
   *
   * @param stored the refs that have no file of their own
   */
  public boolean mayChange(String ref, Optional<String> now, NavigableMap<String, String> stored) {
    if (own.isEmpty()) {
      return !ref.startsWith(BranchName.PREFIX) || owner(ref, now).isEmpty() || isUsers(ref);
    }
    if (!ref.startsWith("refs/") || SharedNames.is("ref", ref) || isUsers(ref)) {
      return false;
    }
    if (SharedNames.is("open", ref)) {
      return true;
    }
    Optional<String> owner = owner(ref, now);
    return owner.isPresent() ? owner.equals(own) : now.isEmpty() && !hidesAnother(ref, stored);
  }

  /** Whether git would follow this symbolic ref to no branch when it updates it. */
  public boolean mayPoint(String ref, String target) {
    return own.isEmpty() || (ref.startsWith("refs/remotes/") && target.startsWith("refs/remotes/"));
  }

  private Optional<String> owner(String ref, Optional<String> now) {
    if (ref.startsWith(BranchName.PREFIX) && exists(ref.substring(BranchName.PREFIX.length()))) {
      return Optional.of(ref.substring(BranchName.PREFIX.length()));
    }
    List<String> record = read(record(ref));
    return now.filter(value -> record.lastIndexOf(value) > 0 && exists(record.getFirst()))
        .map(_ -> record.getFirst());
  }

  private boolean exists(String name) {
    return Stat.isFolder(folder.workTrees.workTree(name));
  }

  private boolean isUsers(String ref) {
    return ref.startsWith(BranchName.PREFIX)
        && folder.isCheckedOutByUser(ref.substring(BranchName.PREFIX.length()));
  }

  /** Git tries NAME, refs/NAME and refs/tags/NAME before it tries the branch of that name. */
  boolean namesBranch(String name, NavigableMap<String, String> stored) {
    String branch = BranchName.PREFIX + name;
    return stored.containsKey(branch) || loose(branch).isPresent();
  }

  /**
   * Whether a new ref would be found in place of another: by a short name, as a file where the
   * other needs a folder, or on a file system that ignores case.
   */
  private boolean hidesAnother(String ref, NavigableMap<String, String> stored) {
    boolean tag = ref.startsWith(TAGS);
    boolean hides =
        namesBranch(ref.substring(tag ? TAGS.length() : "refs/".length()), stored)
            || !stored.subMap(ref + "/", ref + "0").isEmpty()
            || (!tag && stored.keySet().stream().anyMatch(ref::equalsIgnoreCase));
    for (int slash = ref.indexOf('/'); slash >= 0; slash = ref.indexOf('/', slash + 1)) {
      hides |= stored.containsKey(ref.substring(0, slash));
    }
    return hides;
  }

  /**
   * Call this before a change that {@link #mayChange} allows. It may yet fail, so both values
   * count.
   */
  public void noteChange(String ref, Optional<String> before, Optional<String> after)
      throws IOException {
    if (own.isPresent()
        && !SharedNames.is("open", ref)
        && !ref.equals(BranchName.PREFIX + own.get())) {
      if (after.isPresent()) {
        write(ref, before.orElse("") + "\n" + after.get());
      } else {
        NoFollowFiles.makeFolders(folder.workTrees.refRecords());
        NoFollowDirs.remove(record(ref));
      }
    }
  }

  /**
   * Call this when the stash gets a new top, with its reflog as it is then. That is a push if the
   * old top is still listed, and otherwise a drop.
   */
  public void noteStash(Optional<String> before, String after, List<String> log)
      throws IOException {
    if (own.isPresent()
        && (before.isEmpty()
            || (!before.get().equals(after)
                && log.stream().map(ReflogEdit::newId).anyMatch(before.get()::equals)))) {
      write(after, "");
    }
  }

  /** All work trees share one stash, so "git stash pop" often means an entry of someone else's. */
  public boolean keepsOthersStash(List<String> before, List<String> after) {
    return own.isEmpty()
        || ReflogEdit.without(before, after).stream()
            .map(ReflogEdit::newId)
            .allMatch(id -> ReflogEdit.isZero(id) || read(record(id)).indexOf(own.get()) == 0);
  }

  /**
   * The key is a ref's name or a stash's id. A record has the work tree's name, and then values.
   */
  private FilePath record(String key) {
    return folder.workTrees.refRecords().child(Sha256.hex(OsText.encode(key)));
  }

  private void write(String key, String values) throws IOException {
    NoFollowFiles.replace(record(key), OsText.encode(own.orElseThrow() + "\n" + values));
  }

  private static List<String> read(FilePath record) {
    return OsText.split(OsText.ofFile(record), '\n');
  }

  /** For a work tree that is removed: a later one of that name owns none of its refs. */
  static void forget(WorkTreeFolder workTrees, String name) throws IOException {
    for (FilePath record : NoFollowDirs.children(workTrees.refRecords())) {
      if (read(record).indexOf(name) == 0) {
        NoFollowDirs.remove(record);
      }
    }
  }

  /**
   * The first key whose change would make git outside move or lose a ref that is not the run's: by
   * reading refs from another store, by a fetch into branches, or by a pull from another branch.
   */
  public Optional<String> forbiddenKey(
      Map<String, List<String>> before, Map<String, List<String>> after) throws IOException {
    Set<String> keys = new TreeSet<>(before.keySet());
    keys.addAll(after.keySet());
    keys.removeIf(key -> Objects.equals(before.get(key), after.get(key)));
    for (String key : keys) {
      ConfigEntry entry = new ConfigEntry(key, "");
      List<String> added = new ArrayList<>(after.getOrDefault(key, List.of()));
      added.removeAll(before.getOrDefault(key, List.of()));
      if (key.equals("extensions.refstorage")
          || (own.isPresent()
              && entry.shape().equals("remote.*.fetch")
              && added.stream().anyMatch(RefOwners::fetchesElsewhere))
          || (own.isPresent()
              && entry.shape().startsWith("branch.*.")
              && !ownsBranch(entry.subsection()))) {
        return Optional.of(key);
      }
    }
    return Optional.empty();
  }

  private static boolean fetchesElsewhere(String refspec) {
    int colon = refspec.lastIndexOf(':');
    return colon >= 0 && !SharedNames.is("open", refspec.substring(colon + 1));
  }

  private boolean ownsBranch(String name) throws IOException {
    RefStore refs = RefStore.of(folder.common);
    return mayChange(BranchName.PREFIX + name, refs.value(BranchName.PREFIX + name), refs.values());
  }
}
