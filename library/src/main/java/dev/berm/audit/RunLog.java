package dev.berm.audit;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.BermException;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Stat;
import dev.berm.os.NoFollowDirs;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Json;
import dev.berm.state.Project;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.time.DateTimeException;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.LongConsumer;

/** A run's audit log, for reading. */
public record RunLog(String id, FilePath file) {
  private static final int TAIL = 1 << 14;
  private static final long FOLLOW_NANOS = 100_000_000;

  public static RunLog of(HostEnvironment host, String id) {
    return new RunLog(id, AuditLog.folder(host).child(id).child(AuditLog.FILE_NAME));
  }

  /** Every run, the latest first. */
  public static List<RunLog> all(HostEnvironment host) {
    return begun(host).stream()
        .filter(run ->
            Stat.exists(run.file) || Stat.exists(run.file.parent().child(AuditLog.SEAL_NAME)))
        .sorted((one, other) -> other.id.compareTo(one.id))
        .toList();
  }

  /** Every run that has a folder, even if it was killed before it wrote anything there. */
  public static List<RunLog> begun(HostEnvironment host) {
    return NoFollowDirs.children(AuditLog.folder(host)).stream()
        .map(folder -> new RunLog(folder.name(), folder.child(AuditLog.FILE_NAME)))
        .toList();
  }

  /** When a run started, by its name. A name of another form gives {@link Instant#MAX}. */
  public static Instant started(String id) {
    try {
      return Instant.parse(
          id.replaceFirst("^(....)(..)(..)-(..)(..)(..)-(...).*", "$1-$2-$3T$4:$5:$6.$7Z"));
    } catch (DateTimeException e) {
      return Instant.MAX;
    }
  }

  /**
   * Passes on each event, and the number of each damaged line.
   *
   * @param follow asked whenever the end is reached in a live run, whether to wait for more
   */
  public void read(
      Consumer<Map<String, Object>> reader, LongConsumer damaged, BooleanSupplier follow) {
    try (LogTailer tailer = new LogTailer(file)) {
      long number = 0;
      for (boolean more = true; more; ) {
        boolean running = isRunning(); // asked first, so that the last lines are not missed
        for (Optional<byte[]> line = tailer.next(); line.isPresent(); line = tailer.next()) {
          pass(line.get(), ++number, reader, damaged);
        }
        more = running && follow.getAsBoolean();
        if (more) {
          LockSupport.parkNanos(FOLLOW_NANOS);
        } else if (!running && tailer.rest().length > 0) {
          pass(tailer.rest(), ++number, reader, damaged);
        }
      }
    } catch (IOException e) {
      throw new BermException("read " + file, e, "upgrade Berm, or check the file's permissions");
    }
  }

  /** Passes on the events so far, and skips damaged lines. */
  public void read(Consumer<Map<String, Object>> reader) {
    read(reader, _ -> {}, () -> false);
  }

  private static void pass(
      byte[] line, long number, Consumer<Map<String, Object>> reader, LongConsumer damaged)
      throws IOException {
    Map<String, Object> event = Json.readOrEmpty(line);
    if (event.isEmpty()) {
      damaged.accept(number);
    } else if (!Objects.equals(event.get("version"), AuditLog.VERSION)) {
      throw new IOException("line " + number + " has format version " + event.get("version"));
    } else {
      reader.accept(event);
    }
  }

  /** The first event, or an empty map if the log is damaged. */
  public Map<String, Object> start() {
    return Json.readOrEmpty(firstLine());
  }

  private byte[] firstLine() {
    try (LogTailer lines = new LogTailer(file)) {
      return lines.next().orElseGet(lines::rest);
    } catch (IOException e) {
      return new byte[0];
    }
  }

  /** The exit event, or an empty map if the run has not written one. */
  public Map<String, Object> exit() {
    try (InputStream in = Files.newInputStream(file.nio())) {
      in.skipNBytes(Math.max(0, Files.size(file.nio()) - TAIL));
      List<String> lines = OsText.split(new String(in.readNBytes(TAIL), UTF_8), '\n');
      Map<String, Object> last =
          Json.readOrEmpty((lines.isEmpty() ? "" : lines.getLast()).getBytes(UTF_8));
      return Objects.equals(last.get("kind"), "exit") ? last : Map.of();
    } catch (IOException e) {
      return Map.of();
    }
  }

  public boolean isOf(FilePath project) {
    return project.toString().equals(start().get("project"));
  }

  /** Whether it ran in the project, or in another work tree of the same repository. */
  public boolean isSharedWith(Project project) {
    Map<String, Object> start = start();
    Object root = start.getOrDefault("project", "");
    return project.root().toString().equals(root)
        || project.checkout().toString().equals(start.getOrDefault("checkout", root));
  }

  public boolean isRunning() {
    try (Fd log = NoFollowFiles.open(file)) {
      return log.isLocked();
    } catch (IOException e) {
      return false;
    }
  }
}
