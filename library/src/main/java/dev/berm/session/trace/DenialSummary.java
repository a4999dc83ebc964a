package dev.berm.session.trace;

import dev.berm.audit.RemedyText;
import dev.berm.core.rules.Remedy;
import dev.berm.core.rules.RuleSource;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Groups refused files by rule and folder, and refused commands by rule, for after the run. */
final class DenialSummary {
  private static final int MAX_GROUPS = 1000;
  private static final int MAX_NAMED = 3;
  private static final int MAX_LINES = 10;

  private final Map<String, Group> groups = new LinkedHashMap<>();
  private final Map<String, Group> probes = new LinkedHashMap<>();
  private final Map<String, String> commands = new LinkedHashMap<>();
  private final Map<String, Long> attempts = new HashMap<>();
  private long ungrouped;

  private static final class Group {
    final TracedAccess first;
    final Set<String> names = new LinkedHashSet<>();
    final Set<Remedy> flags = new LinkedHashSet<>();
    long count;
    boolean moreFlags;
    boolean folderLiftsAll = true;

    Group(TracedAccess first) {
      this.first = first;
    }

    void add(TracedAccess access) {
      count++;
      folderLiftsAll &= access.wholeFolder().isPresent();
      if (names.size() < MAX_NAMED) {
        names.add(access.path().name());
      }
      access
          .decision()
          .remedy()
          .ifPresent(flag -> {
            if (flags.size() < MAX_NAMED) {
              flags.add(flag);
            }
            moreFlags |= !flags.contains(flag);
          });
    }

    String line(String seeLog) {
      String named = String.join(", ", names) + (count > names.size() ? ", ..." : "");
      String what =
          count == 1
              ? first.path().toString()
              : "of %s paths in %s (%s)".formatted(count, first.path().parent(), named);
      RuleSource rule = first.decision().rule();
      return "refused %s %s: %s; %s"
          .formatted(first.access().action, what, rule, fix(rule, seeLog));
    }

    /** Those that {@link #line} names. */
    List<Remedy> remedies() {
      return moreFlags && folderLiftsAll
          ? List.of(first.wholeFolder().orElseThrow())
          : List.copyOf(flags);
    }

    private String fix(RuleSource rule, String seeLog) {
      if (flags.isEmpty()) {
        return RemedyText.withoutRemedy(rule);
      }
      return (RemedyText.hidesCredentials(rule)
              ? "only if you trust the command with them, allow it with "
              : "allow it with ")
          + String.join(" ", remedies().stream().map(Remedy::brief).toList())
          + (moreFlags && !folderLiftsAll ? " and more; " + seeLog : "");
    }
  }

  void add(TracedAccess access) {
    Map<String, Group> into = access.probe() ? probes : groups;
    String key =
        access.access().action + "\0" + access.decision().rule() + "\0" + access.path().parent();
    if (into.size() < MAX_GROUPS || into.containsKey(key)) {
      into.computeIfAbsent(key, _ -> new Group(access)).add(access);
    } else if (!access.probe()) {
      ungrouped++;
    }
  }

  void add(String command, RuleSource rule) {
    commands.putIfAbsent(rule.toString(), command);
    attempts.merge(rule.toString(), 1L, Long::sum);
  }

  List<Remedy> remedies() {
    return groups.values().stream().flatMap(group -> group.remedies().stream()).toList();
  }

  /** Probes are listed last, and only if the command failed, since one may be the cause. */
  List<String> lines(String run, boolean failed) {
    String seeLog = "see: berm log " + run;
    List<String> lines = new ArrayList<>();
    commands.forEach((rule, command) -> {
      long others = attempts.getOrDefault(rule, 1L) - 1;
      String what = command + (others > 0 ? " and " + others + " more" : "");
      lines.add("refused to run " + what + ": " + rule + "; to allow it, remove that rule");
    });
    List<Group> ranked = new ArrayList<>(groups.values());
    int shown = Math.min(ranked.size(), MAX_LINES);
    if (failed) {
      ranked.addAll(probes.values());
      shown = Math.min(ranked.size(), Math.min(shown + MAX_NAMED, MAX_LINES));
    }
    ranked
        .subList(0, shown)
        .forEach(group ->
            lines.add((group.first.probe() ? "probably harmless: " : "") + group.line(seeLog)));
    long rest = ungrouped;
    for (Group group : ranked.subList(shown, ranked.size())) {
      rest += group.count;
    }
    if (rest > 0) {
      lines.add("refused " + rest + " more " + (rest == 1 ? "path; " : "paths; ") + seeLog);
    }
    return lines;
  }
}
