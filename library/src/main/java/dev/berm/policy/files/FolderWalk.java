package dev.berm.policy.files;

import dev.berm.core.os.Errno;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.SequencedSet;
import java.util.Set;

/**
 * The walk behind every search for files to hide or protect, at launch and during a run. It lists
 * one folder in each step and follows no symbolic link. The visitor queues the folders to enter.
 */
public final class FolderWalk {
  /** What a search does with each folder. */
  public interface Visitor {
    /** Whether to list a queued folder. */
    default boolean enter(FilePath folder) {
      return true;
    }

    void visit(FilePath folder, List<NoFollowFiles.Entry> entries, FolderWalk walk);

    default void failed(FilePath folder, Errno cause) {}
  }

  private final SequencedSet<FilePath> queue = new LinkedHashSet<>();
  private final Visitor visitor;

  public FolderWalk(Visitor visitor) {
    this.visitor = visitor;
  }

  /** Whether a folder is /proc, /dev or /sys, which no search for patterns enters. */
  static boolean isKernelFileSystem(FilePath folder) {
    return folder.parent().isRoot() && Set.of("proc", "dev", "sys").contains(folder.name());
  }

  /** Queues a folder to be listed next, for a depth-first walk. */
  public void push(FilePath folder) {
    queue.addFirst(folder);
  }

  /** Queues a folder behind the others, for a breadth-first walk. */
  public void add(FilePath folder) {
    queue.add(folder);
  }

  public boolean isDone() {
    return queue.isEmpty();
  }

  public void step() {
    FilePath folder = queue.removeFirst();
    if (visitor.enter(folder)) {
      try {
        visitor.visit(folder, NoFollowFiles.list(folder), this);
      } catch (Errno e) {
        visitor.failed(folder, e);
      }
    }
  }

  public void finish() {
    while (!isDone()) {
      step();
    }
  }
}
