package dev.berm.session.detach;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.berm.BermException;
import dev.berm.audit.RunLog;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Stat;
import java.io.IOException;
import java.util.List;
import java.util.Optional;

/** The files beside a detached run's log, which keep its end for whoever attaches later. */
public record DetachedRun(RunLog log) {
  private static final int MAX_FILE = 4 << 20;

  /** The supervisor's lines that nobody has seen. It is locked until the supervisor exits. */
  private FilePath messages() {
    return log.file().parent().child("messages.v1");
  }

  /** The command's recent output, once the command has ended. */
  private FilePath output() {
    return log.file().parent().child("output.v1");
  }

  /** Whether the run was started with --detach. */
  public boolean exists() {
    return Stat.exists(messages());
  }

  /** Marks the run as detached, and returns the file for Berm's last lines. */
  Fd create() throws Errno {
    Fd file = NoFollowFiles.create(messages());
    file.lock();
    return file;
  }

  void saveOutput(String text) throws IOException {
    NoFollowFiles.replace(output(), text.getBytes(ISO_8859_1));
  }

  Optional<String> savedOutput() throws IOException {
    return NoFollowFiles.read(output(), MAX_FILE).map(bytes -> new String(bytes, ISO_8859_1));
  }

  /** Waits until the supervisor has exited, and returns its last lines, each as it was printed. */
  public List<String> awaitLastLines() {
    try (Fd file = NoFollowFiles.open(messages())) {
      file.lockShared();
      return OsText.decode(file.readUpTo(MAX_FILE)).lines().toList();
    } catch (Errno e) {
      throw new BermException(
          "read " + messages(), e, "see what the run did with: berm log " + log.id());
    }
  }
}
