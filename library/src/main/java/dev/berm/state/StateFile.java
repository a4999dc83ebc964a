package dev.berm.state;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.BermException;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.os.NoFollowDirs;
import dev.berm.os.Sha256;
import dev.berm.os.SyncBatch;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** A small versioned JSON record in Berm's state folder. */
public final class StateFile {
  private static final int VERSION = 1;

  private StateFile() {}

  /** Empty if the record has not been written yet. */
  public static Map<String, Object> read(FilePath file) {
    return read(file, VERSION);
  }

  /** For a record that has had later versions, up to the one given. */
  public static Map<String, Object> read(FilePath file, int newest) {
    try {
      Optional<byte[]> content = NoFollowFiles.read(file, 1 << 30);
      if (content.isEmpty()) {
        return Map.of();
      }
      Map<String, Object> record = Json.readObject(content.get());
      if (!(record.get("version") instanceof Integer version
          && version >= 1
          && version <= newest)) {
        throw new IOException("its format version is " + record.get("version"));
      }
      return record;
    } catch (IOException e) {
      throw new BermException(
          "read " + file, e, "upgrade Berm, or delete the file if it is damaged");
    }
  }

  public static void write(FilePath file, Map<String, Object> fields) {
    try {
      NoFollowFiles.replace(file, encode(fields));
    } catch (IOException e) {
      throw new BermException("write " + file, e, "make room there, or set XDG_STATE_HOME");
    }
  }

  /** Syncs the batch and the draft before the rename, and the folder after it. */
  public static void write(FilePath file, Map<String, Object> fields, SyncBatch batch) {
    FilePath draft = file.parent().child(file.name() + ".draft");
    try {
      NoFollowDirs.remove(draft);
      NoFollowDirs.makeFile(draft, encode(fields));
      batch.add(draft);
      batch.run();
      NoFollowDirs.replace(draft, file);
      batch.addName(file);
      batch.run();
    } catch (IOException e) {
      throw new BermException("write " + file, e, "make room there, or set XDG_STATE_HOME");
    }
  }

  /** A record's content, for a caller that writes the file in a way of its own. */
  public static byte[] encode(Map<String, Object> fields) {
    Map<String, Object> record = Json.object("version", VERSION);
    record.putAll(fields);
    return (Json.write(record) + "\n").getBytes(UTF_8);
  }

  /** The strings listed under a key of a record. */
  public static List<String> strings(Map<?, ?> record, String key) {
    List<String> strings = new ArrayList<>();
    for (Object item : Json.list(record, key)) {
      strings.add(item.toString());
    }
    return strings;
  }

  /** The paths listed under a key of a record. */
  public static List<FilePath> paths(Map<?, ?> record, String key) {
    List<FilePath> paths = new ArrayList<>();
    for (Object item : Json.list(record, key)) {
      paths.add(FilePath.of(item.toString()));
    }
    return paths;
  }

  /** The file name that stands for a path in a flat state folder. */
  public static String nameFor(FilePath path) {
    return Sha256.hex(OsText.encode(path.toString())).substring(0, 32);
  }
}
