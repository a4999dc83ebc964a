package dev.berm.policy.secret;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import java.io.IOException;
import java.util.Optional;

/** A value in a file, which is read again whenever it has changed. */
public final class FileSource implements SecretSource {
  /** Takes the value out of the file's text. */
  public interface Reader {
    String read(String text) throws IOException;
  }

  private static final int MAX_SIZE = 32 << 20;

  private final FilePath file;
  private final Reader reader;
  private String value;
  private String stamp = "";

  /** Starts with the value that the file had at launch. */
  public FileSource(FilePath file, String value, Reader reader) {
    this.file = file;
    this.value = value;
    this.reader = reader;
  }

  @Override
  public synchronized Optional<String> value() {
    String now = stampOf(file);
    if (!now.equals(stamp)) {
      stamp = now;
      try {
        byte[] content = NoFollowFiles.readOrEmpty(ResolvedPath.real(file), MAX_SIZE);
        value = reader.read(OsText.decode(content));
      } catch (IOException _) {
        // A file that is missing or half written leaves the value as it was.
      }
    }
    return Optional.of(value);
  }

  /** Differs once a file has been written or replaced. */
  public static String stampOf(FilePath file) {
    return Stat.of(ResolvedPath.real(file))
        .map(stat -> stat.inode() + " " + stat.size() + " " + stat.changed())
        .orElse("absent");
  }
}
