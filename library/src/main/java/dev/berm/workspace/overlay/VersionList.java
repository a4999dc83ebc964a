package dev.berm.workspace.overlay;

import dev.berm.core.os.FilePath;
import dev.berm.git.provenance.Blob;
import dev.berm.os.Sha256;
import dev.berm.state.Json;
import dev.berm.state.StateFile;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** A stored list of paths, each with a digest of one version that was held for it. */
final class VersionList {
  private final FilePath file;
  private final Map<FilePath, String> digests = new HashMap<>();

  VersionList(FilePath file) {
    this.file = file;
    List<?> pairs = Json.list(StateFile.read(file), "versions");
    for (int i = 0; i + 1 < pairs.size(); i += 2) {
      digests.put(FilePath.of(pairs.get(i).toString()), pairs.get(i + 1).toString());
    }
  }

  boolean isEmpty() {
    return digests.isEmpty();
  }

  boolean hasPath(FilePath path) {
    return digests.containsKey(path);
  }

  /** Whether this very version is listed. */
  boolean has(PathChange change) {
    return hasPath(change.path()) && digest(change).equals(digests.get(change.path()));
  }

  void add(List<PathChange> changes) {
    if (changes.isEmpty()) {
      return;
    }
    changes.forEach(change -> digests.put(change.path(), digest(change)));
    List<Object> pairs = new ArrayList<>(); // a JSON key cannot hold bytes that are not UTF-8
    digests.forEach((path, digest) -> Collections.addAll(pairs, path, digest));
    StateFile.write(file, Json.object("versions", pairs));
  }

  private static String digest(PathChange change) {
    return change
        .after()
        .map(own -> own.kind() + " " + own.mode() + " " + (own.isFolder() ? "" : content(own)))
        .orElse("deleted");
  }

  /** A file that is too large to read is identified by its fingerprint. */
  private static String content(FileVersion version) {
    return Blob.read(version.content())
        .map(blob -> Sha256.hex(blob.content()))
        .orElseGet(() -> StatFingerprint.at(version.content()));
  }
}
