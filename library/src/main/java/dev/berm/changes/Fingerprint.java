package dev.berm.changes;

import dev.berm.host.Project;
import dev.berm.sys.Stat;
import dev.berm.text.Digest;
import dev.berm.text.OsText;
import java.security.MessageDigest;
import java.util.HexFormat;
import java.util.List;

/** Tells whether held changes are still as they were shown. */
public final class Fingerprint {
  private Fingerprint() {}

  /** Only a further run writes to the held side. The host's side is known by its inodes' times. */
  public static String of(Project project, ChangeSet set) {
    MessageDigest digest = Digest.start("SHA-256");
    digest.update(OsText.encode(Held.runs(project, set.run()).toString()));
    for (Change change : set.changes()) {
      List<Object> facts =
          List.of(
              change.path(),
              change.guarded(),
              change.conflict(),
              change.after().map(own -> List.of(own.kind(), own.mode())),
              Stat.of(change.path())
                  .map(found ->
                      found.kind() == Stat.Kind.FOLDER
                          ? found.mode() + ""
                          : found.inode() + " " + found.changed()));
      digest.update(OsText.encode(facts + "\0"));
    }
    return HexFormat.of().formatHex(digest.digest());
  }
}
