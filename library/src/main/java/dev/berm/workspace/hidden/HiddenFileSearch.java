package dev.berm.workspace.hidden;

import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import dev.berm.os.Diagnostics;
import dev.berm.os.Inotify;
import dev.berm.policy.files.FolderWalk;
import dev.berm.policy.files.HiddenPaths;
import java.util.HashSet;
import java.util.List;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/**
 * Finds the paths that may need a mask: by a walk that watches each folder before it lists it, and
 * from then on by events. It works one folder at a time, so that nobody waits for a large project.
 */
final class HiddenFileSearch implements FolderWalk.Visitor, AutoCloseable {
  private static final long POLL_NANOS = 200_000_000L;

  /** Without inotify, walks take about a tenth of one core at most. */
  private static final int REST_PER_WALK = 9;

  /** Decides what to do with each path that the search finds. */
  interface Visitor {
    /** The events are none if a walk found the path. Returns whether to look at it again soon. */
    boolean visit(FilePath path, int events);

    /** Whether nothing in a folder can be seen inside. */
    boolean isCovered(FilePath folder);

    /** Comes before a look at folders that may have been renamed. */
    void expectMoves();
  }

  private HiddenPaths paths;
  private final boolean everywhere;
  private final Visitor visitor;
  private final InotifyWatches watches;
  private final FolderWalk unlisted = new FolderWalk(this);
  private final NavigableSet<FilePath> followed = new TreeSet<>();
  private final Set<String> followedNames = new HashSet<>();
  private final Set<FilePath> watchedForWrites = new HashSet<>();
  private final Set<FilePath> closedFolders = new HashSet<>();
  private final Set<FilePath> unsettled = new HashSet<>();
  private boolean begun;
  private long walkNanos;
  private long lastWalk;
  private long lastPoll = System.nanoTime();

  /** Unless it is to look {@code everywhere}, it only finds what it was told to follow. */
  HiddenFileSearch(HiddenPaths paths, boolean everywhere, Visitor visitor, Diagnostics onRefusal) {
    this.paths = paths;
    this.everywhere = everywhere;
    this.visitor = visitor;
    this.watches = new InotifyWatches(onRefusal);
  }

  /** Searches some grants again, by new rules. */
  void update(HiddenPaths present, List<FilePath> changed) {
    paths = present;
    if (begun) {
      visitKnown();
      for (FilePath path : changed) {
        visit(path, 0);
        if (Stat.isFolder(path) && isWanted(path, true)) {
          unlisted.add(path);
        }
      }
    }
  }

  /** Also finds a path that no rule leads to, and with {@code writes} each write to it. */
  void follow(FilePath path, boolean writes) {
    boolean isNew = followed.add(path);
    followedNames.add(path.name());
    if ((writes && watchedForWrites.add(path.parent())) || isNew) {
      unlisted.push(Stat.nearestExisting(path.parent()));
    }
  }

  /** Finds each write to a file that is found already. Its folder is listed again only once. */
  void followWrites(FilePath file) {
    if (watchedForWrites.add(file.parent())) {
      unlisted.push(file.parent());
    }
  }

  /** For a file that the sandbox is about to write. Every write after this gives an event. */
  void followNow(FilePath path) {
    followed.add(path);
    followedNames.add(path.name());
    followWrites(path);
    watches.add(path.parent(), true);
  }

  Optional<Fd> queue() {
    return watches.queue();
  }

  boolean isWalking() {
    return !unlisted.isDone();
  }

  /** Whether there is work that no event will announce. */
  boolean polls() {
    return watches.haveEnded() || !closedFolders.isEmpty() || !unsettled.isEmpty();
  }

  void readEvents() {
    if (!watches.read(this::changed)) {
      restart();
    }
  }

  /** Does a little of the work that is waiting. */
  void step() {
    readEvents();
    long start = System.nanoTime();
    boolean rested = start - lastWalk >= Math.max(POLL_NANOS, REST_PER_WALK * walkNanos);
    if (!begun || (watches.haveEnded() && !isWalking() && rested)) {
      restart();
    } else if (polls() && start - lastPoll >= POLL_NANOS) {
      poll();
    }
    if (isWalking()) {
      unlisted.step();
      lastWalk = System.nanoTime();
      walkNanos += lastWalk - start;
    }
  }

  /** After this, the steps up to the end of the walk find every change so far. */
  void requireAll() {
    readEvents();
    if (!begun || watches.haveEnded()) {
      restart();
    } else if (polls()) {
      poll();
    }
  }

  /** Finds all that is in one folder now. */
  void walk(FilePath top) {
    if (isWanted(top, true)) {
      FolderWalk unwatched =
          new FolderWalk((folder, entries, walk) -> visitEntries(folder, entries, true, walk));
      unwatched.add(top);
      unwatched.finish();
    }
  }

  private void restart() {
    begun = true;
    walkNanos = 0;
    visitor.expectMoves();
    visitKnown();
    if (everywhere) {
      paths.roots().forEach(unlisted::add);
    }
    followed.forEach(path -> unlisted.add(Stat.nearestExisting(path.parent())));
  }

  private void poll() {
    lastPoll = System.nanoTime();
    if (watches.haveEnded()) {
      visitKnown();
    }
    List.copyOf(unsettled).forEach(path -> visit(path, 0));
    closedFolders.forEach(unlisted::add);
  }

  /** These are the likeliest to change, and a long walk would come to them late. */
  private void visitKnown() {
    if (everywhere) {
      paths.named().forEach(path -> visit(path, 0));
    }
    List.copyOf(followed).forEach(path -> visit(path, 0));
  }

  @Override
  public boolean enter(FilePath folder) {
    closedFolders.remove(folder);
    boolean watched = watches.add(folder, watchedForWrites.contains(folder));
    if (!watched) {
      closedFolders.add(folder);
    }
    return watched;
  }

  @Override
  public void visit(FilePath folder, List<NoFollowFiles.Entry> entries, FolderWalk walk) {
    visitEntries(folder, entries, everywhere, walk);
  }

  private void visitEntries(
      FilePath folder, List<NoFollowFiles.Entry> entries, boolean byRules, FolderWalk walk) {
    boolean all = paths.mayMatchAllIn(folder);
    for (NoFollowFiles.Entry entry : entries) {
      if (all
          || mayMatch(entry.name())
          || (entry.kind() == Stat.Kind.SOCKET && paths.masksSockets())) {
        visit(folder.child(entry.name()), 0);
      }
      if (entry.kind() == Stat.Kind.FOLDER && isWanted(folder.child(entry.name()), byRules)) {
        walk.push(folder.child(entry.name()));
      }
    }
  }

  private void changed(FilePath folder, String name, int events) {
    boolean isFolder = (events & Inotify.FOLDER) != 0;
    if (isFolder && (events & Inotify.MOVED_IN) != 0) {
      visitor.expectMoves();
    }
    // An event does not tell a socket from a file.
    boolean mayBeSocket =
        paths.masksSockets() && (events & (Inotify.CREATED | Inotify.FOLDER)) == Inotify.CREATED;
    if (mayMatch(name)
        || paths.mayMatchAllIn(folder)
        || (mayBeSocket && Stat.is(folder.child(name), Stat.Kind.SOCKET))) {
      visit(folder.child(name), events);
    }
    if (isFolder && isWanted(folder.child(name), everywhere)) {
      unlisted.push(folder.child(name));
    }
  }

  private void visit(FilePath path, int events) {
    if (visitor.visit(path, events)) {
      unsettled.add(path);
    } else {
      unsettled.remove(path);
    }
  }

  private boolean mayMatch(String name) {
    return paths.mayMatch(name) || followedNames.contains(name);
  }

  private boolean isWanted(FilePath folder, boolean byRules) {
    FilePath next = followed.higher(folder);
    return (next != null && next.within(folder))
        || (byRules
            && paths.mayLieBeneath(folder)
            && !(mayMatch(folder.name()) && visitor.isCovered(folder)));
  }

  @Override
  public void close() {
    watches.close();
  }
}
