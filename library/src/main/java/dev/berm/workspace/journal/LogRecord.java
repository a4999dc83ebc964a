package dev.berm.workspace.journal;

import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Stat;
import dev.berm.git.format.RefUpdate;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;

/**
 * One record of a journal's log, to which both the gate and the {@link Recorder} append. It is a
 * NUL and then the text {@code KIND NUMBER MODE SIZE MODIFIED LINKS LENGTH LENGTH PATHOTHER}, whose
 * lengths are those of the last two in bytes. A record that was cut short is passed over.
 *
 * @param number for most kinds, that of a saved version: 0 if none was needed, -1 if none was made
 * @param mode with the file's type, as stat gives it
 * @param modified in nanoseconds
 */
record LogRecord(
    char kind,
    long number,
    int mode,
    long size,
    long modified,
    int links,
    String path,
    String other) {
  /** The first record. Its number is the format's version, and its path the project. */
  static final char HEADER = 'V';

  static final char ROOT = 'R';
  static final char GIT_FOLDER = 'G';

  /** A folder that shows the sandbox's own files from now on. */
  static final char PRIVATE = 'P';

  /** What follows belongs to the step with this number. */
  static final char STEP = 'S';

  /** A step's command. The other text is not empty if that is the agent itself. */
  static final char COMMAND = 'T';

  // These come before the change, and describe the file as it was.
  static final char CREATED = 'N';
  static final char WRITTEN = 'W';
  static final char METADATA = 'C';
  static final char DELETED = 'D';
  static final char MOVED = 'M';
  static final char LINKED = 'L';

  /** The path's last change was not made after all. */
  static final char FAILED = 'F';

  /**
   * What the path's last change left. With no mode, the user replaced that before it was seen. The
   * number is 1 if the file was opened and never written, which its size and time cannot prove.
   */
  static final char RESULT = 'A';

  /** A saved copy of what a change left. */
  static final char RESULT_COPY = 'K';

  /** The path is a git folder. The other text has a ref's name and two values, on three lines. */
  static final char REF = 'U';

  /**
   * Not in the log, but beside it: an undo went back to the step with this number. The size is how
   * many records the log had then, and the time is the undo's, in milliseconds.
   */
  static final char UNDONE = 'X';

  static final int VERSION = 1;
  static final long NOT_NEEDED = 0;
  static final long NOT_SAVED = -1;

  private static final int NUMBERS = 7;
  private static final int MAX_SIZE = 1 << 16;

  static LogRecord of(char kind, long number, Object path, Object other) {
    return new LogRecord(kind, number, 0, 0, 0, 0, path.toString(), other.toString());
  }

  static LogRecord of(char kind, long number, Object path, Object other, Stat stat) {
    return new LogRecord(
        kind,
        number,
        fullMode(stat),
        stat.size(),
        stat.modified(),
        stat.links(),
        path.toString(),
        other.toString());
  }

  static LogRecord of(RefUpdate update) {
    String lines =
        update.name() + "\n" + update.before().orElse("") + "\n" + update.after().orElse("");
    return of(REF, 0, update.gitFolder(), lines);
  }

  /** The records that a log begins with. */
  static List<LogRecord> start(
      FilePath project, List<FilePath> roots, Collection<FilePath> gitFolders) {
    List<LogRecord> records = new ArrayList<>(List.of(of(HEADER, VERSION, project, "")));
    roots.forEach(root -> records.add(of(ROOT, 0, root, "")));
    gitFolders.forEach(git -> records.add(of(GIT_FOLDER, 0, git, "")));
    return records;
  }

  private static int fullMode(Stat stat) {
    int type =
        switch (stat.kind()) {
          case FILE -> 8;
          case FOLDER -> 4;
          case LINK -> 10;
          case SOCKET -> 12;
          case PIPE -> 1;
          case DEVICE, UNKNOWN -> 2;
        };
    return type << 12 | stat.mode();
  }

  byte[] encode() {
    StringBuilder text = new StringBuilder("\0").append(kind);
    int pathLength = OsText.encode(path).length;
    int otherLength = OsText.encode(other).length;
    for (long field : new long[] {number, mode, size, modified, links, pathLength, otherLength}) {
      text.append(' ').append(field);
    }
    return OsText.encode(text.append(' ').append(path).append(other).toString());
  }

  /** Passes on each whole record, in flat memory, until at least {@code enough} bytes are read. */
  static void read(Fd log, long enough, Consumer<LogRecord> reader) throws Errno {
    byte[] buffer = new byte[2 * MAX_SIZE];
    int filled = 0;
    long left = enough;
    for (int count; left > 0 && (count = log.read(buffer, filled, buffer.length - filled)) > 0; ) {
      left -= count;
      int start = 0;
      for (int at = filled; at < filled + count; at++) {
        if (buffer[at] == 0) {
          parse(buffer, start, at).ifPresent(reader);
          start = at + 1;
        }
      }
      filled = Math.min(filled + count - start, MAX_SIZE);
      System.arraycopy(buffer, start, buffer, 0, filled);
    }
    parse(buffer, 0, filled).ifPresent(reader);
  }

  private static Optional<LogRecord> parse(byte[] bytes, int start, int end) {
    long[] field = new long[NUMBERS];
    int at = start + 2;
    for (int i = 0; i < NUMBERS; i++, at++) {
      boolean negative = at < end && bytes[at] == '-';
      for (at += negative ? 1 : 0; at < end && bytes[at] != ' '; at++) {
        field[i] = 10 * field[i] + (negative ? '0' - bytes[at] : bytes[at] - '0');
      }
    }
    int first = (int) field[5];
    int second = (int) field[6];
    if (at > end || first < 0 || second < 0 || (long) first + second != end - at) {
      return Optional.empty();
    }
    return Optional.of(
        new LogRecord(
            (char) bytes[start],
            field[0],
            (int) field[1],
            field[2],
            field[3],
            (int) field[4],
            OsText.decode(bytes, at, first),
            OsText.decode(bytes, at + first, second)));
  }
}
