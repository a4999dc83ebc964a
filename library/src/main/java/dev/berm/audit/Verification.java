package dev.berm.audit;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.berm.BermException;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Stat;
import java.io.IOException;
import java.util.Arrays;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * What checking a log's chain found.
 *
 * @param intact how many records from the first on are as Berm wrote them
 * @param torn whether half a record follows them, as after a crash
 */
public record Verification(State state, long intact, boolean torn) {
  /** The faults are those of the record after the intact ones. */
  public enum State {
    COMPLETE,
    RUNNING,
    CRASHED,
    EDITED,
    REMOVED,
    REORDERED,
    INSERTED,
    CUT_OFF,
    /** The records may be intact, but nothing says how many there were. */
    BAD_SEAL,
    /** The log has no hashes at all. */
    UNSEALED,
    NO_KEY;

    public boolean isSound() {
      return this == COMPLETE || this == RUNNING || this == CRASHED;
    }

    @Override
    public String toString() {
      return name().toLowerCase(Locale.ROOT);
    }
  }

  private static final int ENDING = HmacChain.HASH_LENGTH + AuditLog.END.length();
  private static final Pattern SEAL = Pattern.compile("1 0(\\d{18}) (ended|going) [0-9a-f]+\n");

  public static Verification of(RunLog run) {
    try {
      boolean running = run.isRunning();
      Verification found = check(run, running);
      // A live run may have been rewriting its seal just as that was read.
      return running && found.state == State.BAD_SEAL ? check(run, true) : found;
    } catch (IOException e) {
      throw new BermException("verify " + run.file(), e, "check the file's permissions");
    }
  }

  private static Verification check(RunLog run, boolean running) throws IOException {
    FilePath folder = run.file().parent();
    // Before the log, which is written first: so the seal is never ahead of what is read.
    String seal = OsText.ofFile(folder.child(AuditLog.SEAL_NAME));
    if (seal.isEmpty() && !run.start().containsKey("hash")) {
      return new Verification(State.UNSEALED, 0, false);
    }
    Optional<byte[]> key = HmacChain.key(folder.parent());
    if (key.isEmpty()) {
      return new Verification(State.NO_KEY, 0, false);
    }
    Matcher parts = SEAL.matcher(seal);
    long sealed = parts.matches() ? Long.parseLong(parts.group(1)) : -1;
    boolean ended = sealed >= 0 && parts.group(2).equals("ended");
    HmacChain chain = new HmacChain(key.get(), run.id());
    boolean sealFits = false;
    boolean torn = false;
    if (Stat.exists(run.file())) {
      try (LogTailer tailer = new LogTailer(run.file())) {
        while (true) {
          sealFits |=
              chain.count() == sealed && seal.equals(new String(chain.seal(ended), US_ASCII));
          Optional<byte[]> line = tailer.next();
          if (line.isEmpty()) {
            break;
          }
          if (!follows(chain, line.get())) {
            long intact = chain.count();
            return new Verification(
                fault(chain, line.get(), tailer, ended && intact == sealed), intact, false);
          }
        }
        torn = tailer.rest().length > 0;
      }
    }
    long count = chain.count();
    if (count < sealed) {
      return new Verification(State.CUT_OFF, count, torn);
    }
    State state =
        !sealFits
            ? State.BAD_SEAL
            : ended
                ? (torn ? State.INSERTED : State.COMPLETE)
                : running ? State.RUNNING : State.CRASHED;
    return new Verification(state, count, torn && !running);
  }

  /** Advances the chain if the line is its next record. */
  private static boolean follows(HmacChain chain, byte[] line) {
    int start = line.length - ENDING;
    if (start < 0) {
      return false;
    }
    byte[] hash = chain.hashOf(line, start);
    boolean fits =
        Arrays.equals(hash, 0, hash.length, line, start, start + hash.length)
            && new String(line, start + hash.length, AuditLog.END.length(), US_ASCII)
                .equals(AuditLog.END);
    if (fits) {
      chain.advance(hash);
    }
    return fits;
  }

  /** Tells what became of a record from the line in its place, and whether it comes later. */
  private static State fault(HmacChain chain, byte[] line, LogTailer later, boolean pastTheEnd)
      throws IOException {
    long wanted = chain.count() + 1;
    long found = number(line);
    for (Optional<byte[]> next = later.next(); next.isPresent(); next = later.next()) {
      if (number(next.get()) == wanted && follows(chain, next.get())) {
        return found > wanted ? State.REORDERED : State.INSERTED;
      }
    }
    return pastTheEnd ? State.INSERTED : found > wanted ? State.REMOVED : State.EDITED;
  }

  /** The number that a line claims, or 0. */
  private static long number(byte[] line) {
    int length = Math.min(line.length, 100);
    String tail = new String(line, line.length - length, length, US_ASCII);
    int start = tail.lastIndexOf(AuditLog.NUMBER) + AuditLog.NUMBER.length();
    int end = tail.lastIndexOf(AuditLog.HASH);
    try {
      return start < AuditLog.NUMBER.length() || end < start
          ? 0
          : Long.parseLong(tail, start, end, 10);
    } catch (NumberFormatException e) {
      return 0;
    }
  }
}
