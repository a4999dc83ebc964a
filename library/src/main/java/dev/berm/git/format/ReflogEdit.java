package dev.berm.git.format;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * A change to a reflog, which can be made to any version of that log and so never conflicts. It
 * replaces the lines at the log's end.
 */
public record ReflogEdit(List<String> removed, List<String> added) {
  public static final ReflogEdit NONE = new ReflogEdit(List.of(), List.of());

  public static ReflogEdit between(List<String> before, List<String> after) {
    int same = 0;
    while (same < Math.min(before.size(), after.size())
        && before.get(same).equals(after.get(same))) {
      same++;
    }
    return new ReflogEdit(
        List.copyOf(before.subList(same, before.size())),
        List.copyOf(after.subList(same, after.size())));
  }

  /** Adds what one log has and another lacks, and removes nothing. */
  public static ReflogEdit adding(List<String> before, List<String> after) {
    return new ReflogEdit(List.of(), without(after, before));
  }

  public boolean isEmpty() {
    return removed.isEmpty() && added.isEmpty();
  }

  public ReflogEdit reversed() {
    return new ReflogEdit(added, removed);
  }

  /** This edit and then another. */
  public ReflogEdit then(ReflogEdit next) {
    List<String> before = new ArrayList<>(without(next.removed, added));
    before.addAll(removed);
    return new ReflogEdit(List.copyOf(before), next.applyTo(added));
  }

  public List<String> applyTo(List<String> log) {
    int keep = log.size() - removed.size();
    boolean atEnd = keep >= 0 && log.subList(keep, log.size()).equals(removed);
    List<String> result =
        new ArrayList<>(atEnd ? log.subList(0, keep) : without(log, without(removed, added)));
    result.addAll(without(atEnd ? added : without(added, removed), result));
    return result;
  }

  /**
   * Removes the last occurrence of each unwanted line. The old id is not compared, since "git stash
   * drop" rewrites it.
   */
  public static List<String> without(List<String> lines, List<String> unwanted) {
    Map<String, Integer> counts = new HashMap<>();
    unwanted.forEach(line -> counts.merge(afterOldId(line), 1, Integer::sum));
    List<String> kept = new ArrayList<>();
    for (String line : lines.reversed()) {
      if (counts.merge(afterOldId(line), -1, Integer::sum) < 0) {
        kept.add(line);
      }
    }
    return List.copyOf(kept.reversed());
  }

  private static String afterOldId(String line) {
    return line.substring(line.indexOf(' ') + 1);
  }

  public static String oldId(String line) {
    return line.substring(0, Math.max(0, line.indexOf(' ')));
  }

  public static String newId(String line) {
    return oldId(afterOldId(line));
  }

  /** Whether an id is all zeros, which in a reflog means that the ref did not exist. */
  public static boolean isZero(String id) {
    return id.chars().allMatch(c -> c == '0');
  }

  /**
   * A log as a valid stash: no adjacent duplicates, and each old id equal to the previous new id.
   */
  public static List<String> asStash(List<String> log) {
    List<String> lines = new ArrayList<>();
    for (String line : log) {
      String id = newId(line);
      if (GitObjects.isId(id)
          && !isZero(id)
          && (lines.isEmpty() || !afterOldId(lines.getLast()).equals(afterOldId(line)))) {
        String old = lines.isEmpty() ? "0".repeat(id.length()) : newId(lines.getLast());
        lines.add(old + " " + afterOldId(line));
      }
    }
    return lines;
  }
}
