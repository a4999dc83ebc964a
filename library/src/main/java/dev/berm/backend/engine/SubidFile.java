package dev.berm.backend.engine;

import dev.berm.core.os.CurrentProcess;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * /etc/subuid or /etc/subgid, read as newuidmap(1) reads it. In both, a line names a user, by name
 * or by uid.
 *
 * @param ownId the user's own uid or gid, which the engine must never get
 */
record SubidFile(FilePath path, String text, String user, long uid, long ownId) {
  /** (uid_t) -1 is no id. */
  private static final long END_OF_IDS = 0xffff_ffffL;

  /** A line is malformed if it holds a range only once its BOM, CR, spaces or comment are gone. */
  private record Line(int number, String owner, IdRange range, boolean malformed) {}

  static SubidFile ofUids() {
    return read(FilePath.of("/etc/subuid"), CurrentProcess.uid());
  }

  static SubidFile ofGids() {
    return read(FilePath.of("/etc/subgid"), CurrentProcess.gid());
  }

  private static SubidFile read(FilePath path, int ownId) {
    return new SubidFile(
        path,
        OsText.ofFile(path),
        System.getProperty("user.name"), // from getpwuid(3), and "?" for no account
        Integer.toUnsignedLong(CurrentProcess.uid()),
        Integer.toUnsignedLong(ownId));
  }

  /** The user's first range that is long enough, with those that follow it without a gap. */
  Optional<IdRange> range() {
    List<IdRange> own = new ArrayList<>();
    for (Line line : lines()) {
      if (isOwn(line) && !line.malformed && line.range.start() > 0 && !line.range.contains(ownId)) {
        own.add(line.range);
      }
    }
    List<IdRange> sorted = IdRange.sorted(own);
    for (IdRange first : own) {
      long end = first.end();
      for (IdRange next : sorted) {
        end = next.contains(end) ? next.end() : end;
      }
      if (end - first.start() >= IdRange.NEEDED) {
        return Optional.of(new IdRange(first.start(), end - first.start()));
      }
    }
    return Optional.empty();
  }

  /** Says what is missing, for a file without a {@link #range}. */
  String problem() {
    String problem = "a range of 65,536 ids in " + path;
    for (Line line : lines()) {
      if (isOwn(line) && line.malformed) {
        return "%s (newuidmap ignores line %d, which has a space, a comment, a BOM or a CR)"
            .formatted(problem, line.number);
      }
    }
    return problem;
  }

  /** Everyone's ranges, and the user's own id. */
  List<IdRange> taken() {
    List<IdRange> taken = new ArrayList<>(List.of(new IdRange(ownId, 1)));
    lines().forEach(line -> taken.add(line.range));
    return taken;
  }

  /** The line that gives the user a range. */
  String lineFor(IdRange range) {
    return (user.equals("?") ? Long.toString(uid) : user)
        + ":"
        + range.start()
        + ":"
        + range.count();
  }

  private boolean isOwn(Line line) {
    return line.owner.equals(user) || line.owner.equals(Long.toString(uid));
  }

  private List<Line> lines() {
    List<Line> lines = new ArrayList<>();
    int number = 0;
    for (String line : text.split("\n", -1)) {
      number++;
      int comment = line.indexOf('#');
      String clean = (comment < 0 ? line : line.substring(0, comment)).replace("\ufeff", "");
      List<String> fields = OsText.split(clean, ':');
      if (fields.size() < 3) {
        continue;
      }
      try {
        // As in strtoul(3) with base 0, a leading 0 means octal.
        IdRange range =
            new IdRange(Long.decode(fields.get(1).strip()), Long.decode(fields.get(2).strip()));
        String owner = fields.getFirst().strip();
        boolean malformed =
            !line.startsWith(owner + ":")
                || comment >= 0
                || !fields.get(1).equals(fields.get(1).stripTrailing())
                || !fields.get(2).equals(fields.get(2).stripTrailing());
        if (range.start() >= 0
            && range.count() > 0
            && range.count() <= END_OF_IDS - range.start()) {
          lines.add(new Line(number, owner, range, malformed));
        }
      } catch (NumberFormatException _) {
        // newuidmap skips such a line too.
      }
    }
    return lines;
  }
}
