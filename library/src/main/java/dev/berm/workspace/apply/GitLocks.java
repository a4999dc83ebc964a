package dev.berm.workspace.apply;

import dev.berm.BermException;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Stat;
import dev.berm.git.format.RefFiles;
import dev.berm.os.NoFollowDirs;
import dev.berm.os.SyncBatch;
import dev.berm.state.FolderLock;
import dev.berm.state.Project;
import dev.berm.workspace.overlay.ApplyFolders;
import dev.berm.workspace.overlay.PagedList;
import java.io.IOException;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.locks.LockSupport;

/**
 * Git's own .lock files, held around a transaction. They are listed in locks.v1 before they are
 * created, so that after a kill they stay until recovery has finished the transaction.
 */
record GitLocks(FilePath folder, Fd projectLock) implements AutoCloseable {
  private static final String LIST = "locks.v1";
  private static final int MAX_ATTEMPTS = 150; // 20 ms apart
  private static final int OWN_FOLDERS = 2; // git keeps refs/heads and the like when they are empty

  private static FilePath folder(Project project) {
    return project.state().child("git-locks");
  }

  /** Waits until no other command in the project writes refs. */
  static GitLocks await(Project project) throws IOException {
    Fd projectLock = FolderLock.await(folder(project));
    try {
      ApplyRecovery.lock(project, _ -> {}).close();
      release(folder(project));
    } catch (IOException | RuntimeException e) {
      projectLock.close();
      throw e;
    }
    return new GitLocks(folder(project), projectLock);
  }

  /** Removes the locks of a command that was killed. Recover its transaction first. */
  static void releaseDead(Project project) {
    FilePath folder = folder(project);
    try (Fd projectLock = Stat.exists(folder) ? FolderLock.ifFree(folder).orElse(null) : null) {
      if (projectLock != null && !Stat.exists(ApplyFolders.pending(project.state()))) {
        release(folder);
        NoFollowDirs.removeTree(folder);
      }
    } catch (IOException e) {
      // The next command tries again, and git names any lock that is in its way.
    }
  }

  /** Locks some files, which are given by their paths in each git folder. Call it once. */
  void take(Map<FilePath, Set<String>> files) throws IOException {
    String token = "berm " + Long.toHexString(ThreadLocalRandom.current().nextLong());
    SyncBatch batch = new SyncBatch();
    try (PagedList.Writer<String> list = PagedList.writer(folder.child(LIST))) {
      list.add(token);
      for (Map.Entry<FilePath, Set<String>> git : files.entrySet()) {
        for (String name : git.getValue()) {
          list.add(git.getKey().toString());
          list.add(name);
        }
      }
      batch.addName(folder);
      var _ = list.finish(batch);
    }
    for (Map.Entry<FilePath, Set<String>> git : files.entrySet()) {
      FilePath draft = draft(git.getKey());
      writeDraft(draft, token);
      batch.add(draft);
      batch.run();
      for (String name : git.getValue()) {
        lock(git.getKey(), git.getKey().resolve(name + ".lock"), token);
      }
    }
  }

  /** Each lock is a hard link to this file, so that no lock ever exists without its token. */
  private static FilePath draft(FilePath git) {
    return git.child("berm-draft.lock");
  }

  private static void writeDraft(FilePath draft, String token) throws Errno {
    NoFollowDirs.remove(draft);
    try (Fd file = NoFollowFiles.create(draft)) {
      file.write(OsText.encode(token));
    }
  }

  private static void lock(FilePath git, FilePath lock, String token) throws IOException {
    for (int attempt = 0; ; attempt++) {
      try {
        makeFolders(lock.parent(), git);
        if (!NoFollowDirs.tryHardLink(draft(git), lock)) {
          NoFollowDirs.move(draft(git), lock);
          writeDraft(draft(git), token);
        }
        return;
      } catch (Errno e) {
        if (attempt == MAX_ATTEMPTS || (e.number() != Errno.EEXIST && e.number() != Errno.ENOENT)) {
          throw new BermException(
              "make " + lock,
              e,
              "nothing was changed; wait until git has ended, or remove that file if git has crashed");
        }
        LockSupport.parkNanos(20_000_000);
      }
    }
  }

  private static void makeFolders(FilePath folder, FilePath git) throws Errno {
    if (!folder.equals(git) && !Stat.exists(folder)) {
      makeFolders(folder.parent(), git);
      NoFollowDirs.makeFolder(folder, Stat.of(git).map(Stat::mode).orElse(0700));
    }
  }

  private static void release(FilePath folder) throws IOException {
    if (!Stat.exists(folder.child(LIST))) {
      return;
    }
    SyncBatch batch = new SyncBatch();
    Iterator<String> list = PagedList.read(folder.child(LIST)).iterator();
    String token = list.next();
    while (list.hasNext()) {
      FilePath git = FilePath.of(list.next());
      String name = list.next();
      for (FilePath lock : List.of(git.resolve(name + ".lock"), draft(git))) {
        if (lock.equals(draft(git)) ? Stat.exists(lock) : OsText.ofFile(lock).equals(token)) {
          NoFollowDirs.remove(lock);
          batch.addName(lock);
        }
      }
      removeEmptyFolders(git, name);
      removeEmptyFolders(git.resolve(RefFiles.LOGS), name);
    }
    batch.run();
    NoFollowDirs.remove(folder.child(LIST));
  }

  private static void removeEmptyFolders(FilePath top, String ref) {
    FilePath folder = top.resolve(ref).parent();
    int depth = OsText.split(ref, '/').size() - 1;
    while (depth-- > OWN_FOLDERS && NoFollowDirs.tryRemoveFolder(folder)) {
      folder = folder.parent();
    }
  }

  @Override
  public void close() {
    try (projectLock) {
      release(folder);
      NoFollowDirs.removeTree(folder);
    } catch (IOException e) {
      // The next command tries again.
    }
  }
}
