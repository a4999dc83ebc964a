package dev.berm.git.provenance;

import dev.berm.core.os.ChildProcess;
import dev.berm.core.os.Fd;
import dev.berm.core.os.OsText;
import java.io.IOException;
import java.util.List;

/** A git that {@link HostGit} has started. Closing this kills it, and whatever it has started. */
public record HostGitProcess(ChildProcess child, Fd output) implements AutoCloseable {
  private static final int MAX_OUTPUT = 64 << 20;

  /** A way to read the output to its end, or to a limit. */
  public interface Reader {
    byte[] readUpTo(int limit) throws IOException;
  }

  /** All that it prints. */
  public String read(Reader reader) throws IOException {
    byte[] printed = reader.readUpTo(MAX_OUTPUT);
    if (printed.length == MAX_OUTPUT) {
      throw new IOException("git printed more than 64 MiB");
    }
    return OsText.decode(printed);
  }

  /** Git's messages on one line. */
  public static String reason(List<String> messages) {
    return String.join("; ", messages).replace("fatal: ", "");
  }

  @Override
  public void close() {
    child.kill();
    output.close();
  }
}
