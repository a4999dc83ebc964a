package dev.berm.workspace.overlay;

import dev.berm.core.os.Digest;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Stat;
import dev.berm.git.format.RefFiles;
import dev.berm.state.Project;
import java.security.MessageDigest;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;

/** Tells whether held changes are still as they were shown. */
public final class ChangeSetDigest {
  private ChangeSetDigest() {}

  /**
   * Only a further run changes a layer, except that a live run can replace a protected file. So the
   * digest covers the list of runs, and the inode and ctime of those files and of the host's.
   */
  public static String of(Project project, ChangeSet set) {
    MessageDigest digest = Digest.start("SHA-256");
    digest.update(OsText.encode(ChangeStore.runs(project, set.run()).toString()));
    FilePath layers = ChangeStore.layerFolder(ChangeStore.folderOf(project, set.run()), 0).parent();
    for (PathChange change : set.changes()) {
      Optional<FileVersion> after = change.after();
      List<Object> facts =
          List.of(
              change.path(),
              change.needsConsent(),
              change.conflict(),
              after.map(own -> List.of(own.kind(), own.mode())),
              after
                  .filter(own -> change.needsConsent() && own.content().within(layers))
                  .map(own -> StatFingerprint.at(own.content())),
              Stat.of(change.path())
                  .or(() -> tableList(change))
                  .map(found ->
                      found.isFolder()
                          ? found.mode() + ""
                          : found.inode() + " " + found.changed()));
      digest.update(OsText.encode(facts + "\0"));
    }
    return HexFormat.of().formatHex(digest.digest());
  }

  /** A ref in a reftable has no file of its own. */
  private static Optional<Stat> tableList(PathChange change) {
    return change
        .gitFolder()
        .flatMap(_ -> RefFiles.owner(change.path()))
        .flatMap(git -> Stat.of(git.resolve(RefFiles.TABLE_LIST)));
  }

  /** A digest of the runs' results outside git's folders. It uses mtimes, which a copy keeps. */
  public static String ofResults(List<ChangeSet> sets) {
    MessageDigest digest = Digest.start("SHA-256");
    for (ChangeSet set : sets) {
      for (PathChange change : set.changes()) {
        if (change.gitFolder().isEmpty()) {
          Optional<FileVersion> file = change.after().filter(own -> !own.isFolder());
          List<Object> facts =
              List.of(
                  change.path(),
                  change.after().map(own -> List.of(own.kind(), own.mode(), own.size())),
                  file.flatMap(own -> Stat.of(own.content())).map(Stat::modified));
          digest.update(OsText.encode(facts + "\0"));
        }
      }
    }
    return HexFormat.of().formatHex(digest.digest());
  }
}
