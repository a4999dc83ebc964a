package dev.berm.git.provenance;

import dev.berm.core.os.Errno;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Stat;
import dev.berm.git.format.GitObjects;
import dev.berm.git.format.Repository;
import dev.berm.os.NoFollowDirs;
import dev.berm.os.Sha256;
import dev.berm.state.Project;
import java.io.IOException;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Records, across runs and projects, the objects and remote URLs that came from sandboxes, and the
 * content that the user approved. Records are only added, by any number of threads and processes at
 * once. A URL or an approval is an empty file named by its hash.
 */
final class ProvenanceStore {
  private final Project project;
  private final FilePath folder;

  /** The new objects that were noted through this instance, by objects folder. */
  final Map<FilePath, RunObjects> added = new ConcurrentHashMap<>();

  ProvenanceStore(Project project) {
    this.project = project;
    this.folder = project.projects().resolve("../../provenance/v1");
  }

  /** Notes a loose object that is about to be added, and returns whether it is a new one. */
  boolean addObject(FilePath objects, String id) throws IOException {
    if (!GitObjects.isId(id)) {
      throw new IOException("not the id of an object");
    }
    if (NewObjects.isPresent(objects, id)) {
      return false;
    }
    ObjectLog.append(objectLog(objects), IdSet.prefix(id));
    added.computeIfAbsent(objects, _ -> new RunObjects()).add(id);
    return true;
  }

  /** Notes the new objects of a pack that is about to be added, and returns their prefixes. */
  long[] addPackIndex(FilePath objects, FilePath indexFile) throws IOException {
    long[] prefixes = NewObjects.in(indexFile, objects);
    if (prefixes.length > 0) {
      ObjectLog.append(objectLog(objects), prefixes);
      added.computeIfAbsent(objects, _ -> new RunObjects()).add(prefixes);
    }
    return prefixes;
  }

  FilePath objectLog(FilePath objects) throws IOException {
    return folder.child("objects").child(identity(objects));
  }

  /**
   * Distrusts a repository that is about to appear, until {@link #resume}. Its objects cannot be
   * noted before its folders exist, and Berm may be killed in between.
   */
  void suspend(FilePath gitFolder) throws IOException {
    mark(hashed("suspended", gitFolder.toString()));
  }

  void resume(FilePath gitFolder) throws IOException {
    NoFollowDirs.remove(hashed("suspended", gitFolder.toString()));
  }

  boolean isSuspended(FilePath gitFolder) {
    return Stat.exists(hashed("suspended", gitFolder.toString()));
  }

  void addAddress(FilePath gitFolder, String address) throws IOException {
    mark(addressMark(gitFolder, address));
  }

  boolean hasAddress(FilePath gitFolder, String address) throws IOException {
    return Stat.exists(addressMark(gitFolder, address));
  }

  /**
   * Keyed by the config's folder, since a config can be written before the objects folder exists.
   */
  private FilePath addressMark(FilePath gitFolder, String address) throws IOException {
    return hashed("addresses", identity(Repository.commonFolderOf(gitFolder)) + " " + address);
  }

  /**
   * An approval in a linked work tree also holds in the project's, so that its branch can merge.
   */
  void approve(FilePath path, Blob content) throws IOException {
    mark(approvalMark(path, content));
    Optional<RepositoryPath> own = RepositoryPath.nearest(path);
    Optional<Repository> main = RepositoryPath.repositoryOf(project);
    if (own.isPresent() && main.isPresent() && own.get().sharesObjectsWith(main.get())) {
      mark(approvalMark(main.get().workTree().resolve(own.get().path()), content));
    }
  }

  boolean isApproved(FilePath path, Blob content) {
    return Stat.exists(approvalMark(path, content));
  }

  private FilePath approvalMark(FilePath path, Blob content) {
    return hashed("agreed", content.kind() + " " + Sha256.hex(content.content()) + " " + path);
  }

  /** Holds what Berm fetches for itself, for as long as a run lasts. */
  FilePath fetched() {
    return folder.child("fetched");
  }

  private FilePath hashed(String kind, String text) {
    return folder.child(kind).child(Sha256.hex(OsText.encode(text)));
  }

  private static void mark(FilePath file) throws IOException {
    if (!Stat.exists(file)) {
      NoFollowFiles.makeFolders(file.parent());
      NoFollowFiles.openForAppending(file).close();
    }
  }

  /**
   * Identifies a folder across renames. The device number is left out, since it can change at a
   * reboot; a collision only makes more objects untrusted.
   */
  private static String identity(FilePath path) throws IOException {
    Stat stat =
        Stat.of(path)
            .filter(found -> found.kind() == Stat.Kind.FOLDER)
            .orElseThrow(() -> new Errno(Errno.ENOENT));
    return Long.toHexString(stat.inode()) + "-" + Long.toHexString(stat.born());
  }
}
