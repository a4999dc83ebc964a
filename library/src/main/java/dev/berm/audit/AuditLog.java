package dev.berm.audit;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.berm.BermException;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.rules.Remedy;
import dev.berm.core.rules.RuleDecision;
import dev.berm.os.OpenFiles;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Json;
import java.io.IOException;
import java.time.LocalDate;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/** Writes one run's events, one JSON object a line, where no sandbox can reach them. */
public final class AuditLog implements AutoCloseable {
  static final int VERSION = 1;
  static final String FILE_NAME = "audit.jsonl";
  static final String SEAL_NAME = "seal";

  /** Every line ends with NUMBER, its sequence number, HASH, its HMAC and END. */
  static final String NUMBER = ",\"seq\":";

  static final String HASH = ",\"hash\":\"";
  static final String END = "\"}";

  private final String id;
  private final FilePath path;
  private final Fd file;
  private final Fd seal;
  private final HmacChain chain;
  private final Redactor redactor;
  private final EventRateLimiter limiter = new EventRateLimiter();
  private long second;
  private String secondText = "";
  private boolean closed;
  private @Nullable BermException failure;
  private Runnable onFailure = () -> {};

  private AuditLog(String id, FilePath path, Redactor redactor) throws IOException {
    this.id = id;
    this.path = path;
    this.redactor = redactor;
    NoFollowFiles.makeFolders(path.parent());
    this.chain = new HmacChain(HmacChain.keyOrNew(path.parent().parent()), id);
    this.seal = NoFollowFiles.createSeekable(path.parent().child(SEAL_NAME));
    OpenFiles.writeAtStart(seal, chain.seal(false));
    this.file = NoFollowFiles.create(path);
    file.lock(); // tells readers that the run is alive
  }

  static FilePath folder(HostEnvironment host) {
    return ResolvedPath.real(host.stateFolder()).child("runs");
  }

  /** Starts a new run's log. Its name sorts by time. */
  public static AuditLog create(HostEnvironment host, Redactor redactor) {
    long millis = System.currentTimeMillis();
    StringBuilder id = new StringBuilder();
    (wholeSecond(millis) + fraction(millis))
        .chars()
        .filter(Character::isDigit)
        .forEach(id::appendCodePoint);
    id.insert(8, '-')
        .insert(15, '-')
        .append(HexFormat.of().toHexDigits(ThreadLocalRandom.current().nextInt()), 0, 4);
    FilePath path = folder(host).child(id.toString()).child(FILE_NAME);
    try {
      return new AuditLog(id.toString(), path, redactor);
    } catch (IOException e) {
      throw cannotWrite(path, e);
    }
  }

  /** Not by {@code Instant}, whose formatter takes milliseconds to set up. */
  static String wholeSecond(long millis) {
    long seconds = millis / 1000 % 86_400;
    long digits = seconds / 3600 * 10_000 + seconds / 60 % 60 * 100 + seconds % 60;
    String clock = Long.toString(1_000_000 + digits);
    return LocalDate.ofEpochDay(millis / 86_400_000)
        + "T"
        + String.join(":", clock.substring(1, 3), clock.substring(3, 5), clock.substring(5))
        + ".";
  }

  private static String fraction(long millis) {
    return Long.toString(1000 + millis % 1000).substring(1) + "Z";
  }

  private String time() {
    long millis = System.currentTimeMillis();
    if (millis / 1000 != second) {
      second = millis / 1000;
      secondText = wholeSecond(millis);
    }
    return secondText + fraction(millis);
  }

  private static BermException cannotWrite(FilePath path, IOException cause) {
    return new BermException(
        "write the audit log " + path, cause, "make room there, or set XDG_STATE_HOME");
  }

  public String id() {
    return id;
  }

  /** Redacts a command as an event would, for other records of the run. */
  public List<String> redact(List<String> command) {
    return redactor.redactCommand(command);
  }

  /** What stops the run if a record cannot be written. */
  public synchronized void onFailure(Runnable action) {
    onFailure = action;
  }

  /** Throws if this record or any before it could not be written, so that nothing goes unlogged. */
  public void record(String kind, Map<String, Object> fields) {
    write(text(kind, fields), false);
  }

  /** An event's members from its kind on, without braces. */
  private String text(String kind, Map<String, Object> fields) {
    Map<String, Object> event = Json.object("kind", kind);
    fields.forEach((name, value) -> event.put(name, redactor.redact(name, value)));
    String json = Json.write(event);
    return json.substring(1, json.length() - 1);
  }

  private synchronized void write(String text, boolean last) {
    if (failure == null && !closed) {
      String head = "{\"version\":" + VERSION + ",\"time\":\"" + time() + "\",";
      String start = head + text + NUMBER + (chain.count() + 1) + HASH;
      byte[] line = (start + " ".repeat(HmacChain.HASH_LENGTH) + END + "\n").getBytes(US_ASCII);
      byte[] hash = chain.hashOf(line, start.length());
      System.arraycopy(hash, 0, line, start.length(), hash.length);
      try {
        file.write(line);
        chain.advance(hash);
        OpenFiles.writeAtStart(seal, chain.seal(last));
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
    String category = kind + " " + fields.get("verdict");
    return () -> writeRepeatable(category, text);
  }

  private synchronized void writeRepeatable(String category, String text) {
    if (limiter.admits(category, text)) {
      write(text, false);
    }
  }

  /** Writes the last record, after the counts of rate-limited events. */
  public synchronized void recordExit(Map<String, Object> fields) {
    limiter.folded().forEach((text, count) -> write(text + ",\"repeated\":" + count, false));
    Map<String, Object> all = new LinkedHashMap<>(fields);
    if (limiter.omitted() > 0) {
      all.put("omitted", limiter.omitted());
    }
    write(text("exit", all), true);
    close();
  }

  @Override
  public synchronized void close() {
    closed = true;
    seal.close();
    file.close();
  }

  /** The fields of a decision, which events and {@code why --json} share. */
  public static Map<String, Object> describe(RuleDecision decision) {
    return Json.object(
        "verdict", decision.allowed() ? "allowed" : "denied",
        "rule", decision.rule().text(),
        "source", decision.rule().source(),
        "flag", decision.remedy().flatMap(Remedy::flag).orElse(null),
        "line", decision.remedy().map(Remedy::line).orElse(null));
  }
}
