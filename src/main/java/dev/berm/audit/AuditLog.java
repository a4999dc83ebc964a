package dev.berm.audit;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.berm.BermException;
import dev.berm.host.Host;
import dev.berm.host.Trail;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Fd;
import dev.berm.text.Digest;
import dev.berm.text.FilePath;
import dev.berm.text.Json;
import java.io.IOException;
import java.time.Instant;
import java.util.HashSet;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/** Writes one run's events, one JSON object a line, where no sandbox can reach them. */
public final class AuditLog implements AutoCloseable {
  static final int VERSION = 1;
  static final String FILE_NAME = "audit.jsonl";

  /** After this many, a repeated event is only counted. After twice as many, every one is. */
  private static final int FLOOD = 50_000;

  private final String id;
  private final FilePath path;
  private final Fd file;
  private final Set<Object> seenInFlood = new HashSet<>();
  private long repeatable;
  private long omitted;
  private long second;
  private String secondText = "";
  private boolean closed;
  private @Nullable BermException failure;
  private Runnable onFailure = () -> {};

  private AuditLog(String id, FilePath path, Fd file) {
    this.id = id;
    this.path = path;
    this.file = file;
  }

  static FilePath folder(Host host) {
    return Trail.real(host.stateFolder()).child("runs");
  }

  /** Starts a new run's log. Its name sorts by time. */
  public static AuditLog create(Host host) {
    StringBuilder id = new StringBuilder();
    now().chars().filter(Character::isDigit).forEach(id::appendCodePoint);
    id.insert(8, '-')
        .insert(15, '-')
        .append(HexFormat.of().toHexDigits(ThreadLocalRandom.current().nextInt()), 0, 4);
    FilePath path = folder(host).child(id.toString()).child(FILE_NAME);
    try {
      ExactFiles.makeFolders(path.parent());
      Fd file = ExactFiles.create(path);
      file.lock(); // tells readers that the run is alive
      return new AuditLog(id.toString(), path, file);
    } catch (IOException e) {
      throw cannotWrite(path, e);
    }
  }

  private static String now() {
    String time = Instant.ofEpochMilli(System.currentTimeMillis()).toString();
    return time.contains(".") ? time : time.replace("Z", ".000Z");
  }

  /** Like {@link #now}, but it formats the date once a second. */
  private String time() {
    long millis = System.currentTimeMillis();
    if (millis / 1000 != second) {
      second = millis / 1000;
      secondText = Instant.ofEpochSecond(second).toString().replace('Z', '.');
    }
    return secondText + Long.toString(1000 + millis % 1000).substring(1) + "Z";
  }

  private static BermException cannotWrite(FilePath path, IOException cause) {
    return new BermException(
        "write the audit log " + path, cause, "make room there, or set XDG_STATE_HOME");
  }

  public String id() {
    return id;
  }

  /** What stops the run if a record cannot be written. */
  public synchronized void onFailure(Runnable action) {
    onFailure = action;
  }

  /** Throws if this record or any before it could not be written, so that nothing goes unlogged. */
  public void record(String kind, Map<String, Object> fields) {
    write(text(kind, fields));
  }

  /** An event's JSON from its kind on, which is all but the version and the time. */
  private static String text(String kind, Map<String, Object> fields) {
    Map<String, Object> event = Json.object("kind", kind);
    event.putAll(fields);
    return Json.write(event).substring(1);
  }

  private synchronized void write(String text) {
    if (failure == null && !closed) {
      try {
        file.write(
            ("{\"version\":" + VERSION + ",\"time\":\"" + time() + "\"," + text + "\n")
                .getBytes(US_ASCII));
      } catch (IOException e) {
        failure = cannotWrite(path, e);
        onFailure.run();
      }
    }
    if (failure != null) {
      throw failure;
    }
  }

  /** Records an event that the sandbox can cause as often as it likes. */
  public void recordRepeatable(String kind, Map<String, Object> fields) {
    repeatable(kind, fields).run();
  }

  /** Prepares such an event, to be recorded each time that the result is run. */
  public Runnable repeatable(String kind, Map<String, Object> fields) {
    String text = text(kind, fields);
    return () -> writeRepeatable(text);
  }

  private synchronized void writeRepeatable(String text) {
    if (++repeatable <= FLOOD
        || (seenInFlood.size() < FLOOD
            && seenInFlood.add(Digest.sha256(text.getBytes(US_ASCII))))) {
      write(text);
    } else {
      omitted++;
    }
  }

  /** Writes the last record. */
  public synchronized void recordExit(Map<String, Object> fields) {
    Map<String, Object> all = new LinkedHashMap<>(fields);
    if (omitted > 0) {
      all.put("omitted", omitted);
    }
    record("exit", all);
    close();
  }

  @Override
  public synchronized void close() {
    closed = true;
    file.close();
  }
}
