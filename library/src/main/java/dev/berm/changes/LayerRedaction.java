package dev.berm.changes;

import dev.berm.git.Credentials;
import dev.berm.policy.FileView;
import dev.berm.sys.Entries;
import dev.berm.sys.Errno;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import dev.berm.text.OsText;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * Lays copies of git's files without their credentials into the layers, where they cover the user's
 * whatever the run does. Afterwards it takes back that much, so that it shows as no change.
 */
final class LayerRedaction {
  private record Laid(
      FilePath upper, String original, String redacted, boolean wasHeld, boolean isLog) {}

  private final List<Laid> laid = new ArrayList<>();

  void lay(Held held, FileView files) throws IOException {
    for (FilePath file : files.git().redacted()) {
      Optional<Layer> layer = held.layerOf(file).filter(_ -> files.holds(file));
      if (layer.isPresent()) {
        lay(held, layer.get(), file, !files.git().configs().contains(file));
      }
    }
  }

  private void lay(Held held, Layer layer, FilePath file, boolean isLog) throws IOException {
    FilePath upper = layer.held(file);
    FilePath nearest = layer.nearest(file);
    boolean wasHeld = nearest.equals(file);
    if (wasHeld ? !Stat.is(upper, Stat.Kind.FILE) : isCovered(layer, nearest)) {
      return; // an earlier run has deleted it
    }
    FilePath source = wasHeld ? upper : file;
    String original = Credentials.textOf(source);
    String redacted =
        (isLog ? Credentials.redactLog(original) : Credentials.redactConfig(original, Set.of()))
            .orElse(original);
    int mode = Stat.of(source).map(Stat::mode).orElse(0600);
    layer.makeWayTo(file, new Modes(held.folder()));
    write(upper, redacted, mode);
    laid.add(new Laid(upper, original, redacted, wasHeld, isLog));
  }

  private static boolean isCovered(Layer layer, FilePath folder) {
    FilePath upper = layer.held(folder);
    return !Stat.is(upper, Stat.Kind.FOLDER)
        || Entries.isOpaque(upper)
        || (!folder.equals(layer.top()) && isCovered(layer, folder.parent()));
  }

  /** A config that the run has changed stays redacted, and is merged key by key. */
  void lift() throws IOException {
    for (Laid one : laid) {
      String now = Credentials.textOf(one.upper);
      if (now.isEmpty() || !(one.isLog ? now.startsWith(one.redacted) : now.equals(one.redacted))) {
        continue;
      }
      try {
        if (!one.wasHeld && now.equals(one.redacted)) {
          ExactFiles.remove(one.upper);
        } else {
          write(
              one.upper,
              one.original + now.substring(one.redacted.length()),
              Stat.of(one.upper).orElseThrow().mode());
        }
      } catch (Errno _) {
        // The run has closed the folder. The redacted text is compared instead, as after a kill.
      }
    }
    laid.clear();
  }

  private static void write(FilePath upper, String text, int mode) throws IOException {
    ExactFiles.replace(upper, out -> out.write(OsText.encode(text)));
    Entries.setMode(upper, mode & 0777);
  }
}
