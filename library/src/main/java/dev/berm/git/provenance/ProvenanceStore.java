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
import java.util.Optional;

/**
 * What Berm remembers across runs and projects: the objects and remote addresses that came from
 * sandboxes, and the content that the user agreed to. No note is ever taken out, and any number of
 * threads and processes may add at once. An address or an agreement is an empty file named by its
 * hash.
 */
final class ProvenanceStore {
  private final Project project;
  private final FilePath folder;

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
    return true;
  }

  /** Notes the new objects of a pack that is about to be added, and returns their prefixes. */
  long[] addPackIndex(FilePath objects, FilePath indexFile) throws IOException {
    long[] prefixes = NewObjects.in(indexFile, objects);
    if (prefixes.length > 0) {
      ObjectLog.append(objectLog(objects), prefixes);
    }
    return prefixes;
  }

  FilePath objectLog(FilePath objects) throws IOException {
    return folder.child("objects").child(identity(objects));
  }

  /**
   * Takes all trust from a repository that is about to appear at a path, since nothing can be noted
   * for it before its folders exist. If Berm is killed meanwhile, it stays so.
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

  /** Goes by the folder of the config, which can be written before there is one for objects. */
  private FilePath addressMark(FilePath gitFolder, String address) throws IOException {
    return hashed("addresses", identity(Repository.commonFolderOf(gitFolder)) + " " + address);
  }

  /** Agreement in a linked work tree holds for the project's too, so that its branch can merge. */
  void agree(FilePath path, Blob content) throws IOException {
    mark(agreementMark(path, content));
    Optional<Repository> own = WorkTrees.above(path);
    Optional<Repository> main = WorkTrees.of(project);
    if (own.isPresent()
        && main.isPresent()
        && own.get().commonFolder().equals(main.get().commonFolder())) {
      FilePath same = main.get().workTree().resolve(path.relativeTo(own.get().workTree()));
      mark(agreementMark(same, content));
    }
  }

  boolean isAgreed(FilePath path, Blob content) {
    return Stat.exists(agreementMark(path, content));
  }

  private FilePath agreementMark(FilePath path, Blob content) {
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
   * Lasts when a folder is renamed. The device is left out, since its number can change at a
   * reboot; two folders that are taken for one only get less trust.
   */
  private static String identity(FilePath path) throws IOException {
    Stat stat =
        Stat.of(path)
            .filter(found -> found.kind() == Stat.Kind.FOLDER)
            .orElseThrow(() -> new Errno(Errno.ENOENT));
    return Long.toHexString(stat.inode()) + "-" + Long.toHexString(stat.born());
  }
}
