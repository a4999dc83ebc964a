package dev.berm.workspace.overlay;

import dev.berm.core.os.Errno;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Stat;
import dev.berm.git.filter.CredentialFilter;
import dev.berm.os.NoFollowDirs;
import dev.berm.policy.files.FilePolicy;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * Writes copies of git's configs and logs without their credentials into the layers, where they
 * cover the user's files. After the run it reverses that, so that it shows as no change.
 */
final class LayerRedaction {
  private record Redaction(
      FilePath upper, String original, String redacted, boolean wasHeld, boolean isLog) {}

  private final List<Redaction> redactions = new ArrayList<>();

  void redact(ChangeStore store, FilePolicy files) throws IOException {
    for (FilePath file : files.git().redacted()) {
      Optional<UpperDir> layer = store.layerOf(file).filter(_ -> files.isOverlaid(file));
      if (layer.isPresent()) {
        redact(store, layer.get(), file, !files.git().configs().contains(file));
      }
    }
  }

  private void redact(ChangeStore store, UpperDir dir, FilePath file, boolean isLog)
      throws IOException {
    FilePath upper = dir.pathOf(file);
    FilePath nearest = dir.nearest(file);
    boolean wasHeld = nearest.equals(file);
    if (wasHeld ? !Stat.is(upper, Stat.Kind.FILE) : isCovered(dir, nearest)) {
      return; // an earlier run has deleted it
    }
    FilePath source = wasHeld ? upper : file;
    String original = CredentialFilter.textOf(source);
    String redacted =
        (isLog
                ? CredentialFilter.redactLog(original)
                : CredentialFilter.redactConfig(original, Set.of()))
            .orElse(original);
    int mode = Stat.of(source).map(Stat::mode).orElse(0600);
    dir.makeParents(file, new SavedPermissions(store.folder()));
    write(upper, redacted, mode);
    redactions.add(new Redaction(upper, original, redacted, wasHeld, isLog));
  }

  private static boolean isCovered(UpperDir dir, FilePath folder) {
    FilePath upper = dir.pathOf(folder);
    return !Stat.isFolder(upper)
        || NoFollowDirs.isOpaque(upper)
        || (!folder.equals(dir.top()) && isCovered(dir, folder.parent()));
  }

  /** A config that the run has changed stays redacted, and is merged key by key. */
  void restore() throws IOException {
    for (Redaction one : redactions) {
      String now = CredentialFilter.textOf(one.upper);
      if (now.isEmpty() || !(one.isLog ? now.startsWith(one.redacted) : now.equals(one.redacted))) {
        continue;
      }
      try {
        if (!one.wasHeld && now.equals(one.redacted)) {
          NoFollowDirs.remove(one.upper);
        } else {
          String restored = one.original + now.substring(one.redacted.length());
          write(one.upper, restored, Stat.of(one.upper).orElseThrow().mode());
        }
      } catch (Errno _) {
        // The run has closed the folder. The redacted text is compared instead, as after a kill.
      }
    }
    redactions.clear();
  }

  private static void write(FilePath upper, String text, int mode) throws IOException {
    NoFollowFiles.replace(upper, OsText.encode(text));
    NoFollowDirs.setMode(upper, mode & 0777);
  }
}
