package dev.berm.workspace.diff;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import dev.berm.git.format.Commit;
import dev.berm.state.Json;
import dev.berm.workspace.overlay.FileVersion;
import java.util.AbstractList;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;

/** A report for programs. It collapses no ignored changes. */
final class JsonReport {
  private static final int VERSION = 1;

  private final DiffReport report;
  private final List<DiffEntry> entries = new ArrayList<>();
  private final List<Object> summaries = new ArrayList<>();
  private final Map<FilePath, LineCount> counts;

  private JsonReport(DiffReport report, boolean withCounts) {
    this.report = report;
    this.counts = withCounts ? LineCount.of(report.compared()) : Map.of();
    entries.addAll(report.needingConsent);
    entries.addAll(report.ordinary);
    entries.addAll(report.collapsed);
    report.inGit.forEach((folder, changes) -> {
      changes.stream()
          .filter(change -> !change.needsConsent() && !change.conflict())
          .map(DiffEntry::of)
          .forEach(entries::add);
      GitChangeSummary.of(folder, changes).forEach(summary -> summaries.add(summary(summary)));
    });
  }

  static Map<String, Object> object(List<DiffReport> reports, boolean withCounts) {
    List<JsonReport> parts =
        reports.stream().map(report -> new JsonReport(report, withCounts)).toList();
    return Json.object(
        "version", VERSION,
        "run", reports.getFirst().set.run(),
        "project", reports.getFirst().set.project(),
        "changes", changes(parts),
        "git", parts.stream().flatMap(part -> part.summaries.stream()).toList(),
        "notes", reports.stream().flatMap(report -> report.set.notes().stream()).toList());
  }

  /** Lazily, so that the objects of a great many changes are never all held at once. */
  private static List<Object> changes(List<JsonReport> parts) {
    int size = parts.stream().mapToInt(part -> part.entries.size()).sum();
    return new AbstractList<>() {
      @Override
      public Object get(int index) {
        int at = index;
        for (JsonReport part : parts) {
          if (at < part.entries.size()) {
            return part.change(part.entries.get(at));
          }
          at -= part.entries.size();
        }
        throw new IndexOutOfBoundsException(index);
      }

      @Override
      public int size() {
        return size;
      }
    };
  }

  private Object change(DiffEntry entry) {
    LineCount count = counts.get(entry.path());
    return Json.object(
        "path", path(entry.path()),
        "action", entry.action().word(),
        "from", entry.isRename() ? path(entry.source().path()) : null,
        "before", entry.before().map(JsonReport::version).orElse(null),
        "after", entry.after().map(JsonReport::version).orElse(null),
        "held", report.held,
        "protected", entry.change().needsConsent(),
        "conflict", entry.change().conflict(),
        "ignored", report.ignored.root(entry.path()).isPresent(),
        "git", entry.change().gitFolder().isPresent(),
        "lines",
            count == null || !count.whyUncounted().isEmpty() || entry.isFolder()
                ? null
                : Json.object("added", count.added(), "removed", count.removed()));
  }

  private String path(FilePath path) {
    return path.shownFrom(report.set.project());
  }

  private static Object version(FileVersion version) {
    boolean isLink = version.kind() == Stat.Kind.LINK;
    Optional<String> target = isLink ? NoFollowFiles.readLink(version.content()) : Optional.empty();
    return Json.object(
        "type", kind(version),
        "mode", mode(version),
        "size", version.kind() == Stat.Kind.FILE ? version.size() : null,
        "target", target.orElse(null));
  }

  private Object summary(GitChangeSummary summary) {
    return Json.object(
        "folder", path(summary.folder()),
        "held", report.held,
        "refs", summary.moves().stream().map(JsonReport::move).toList(),
        "commits", summary.commits().stream().map(JsonReport::commit).toList(),
        "complete", summary.complete());
  }

  private static Object move(RefDiff.Move move) {
    return Json.object(
        "name", move.name(),
        "before", move.before().isEmpty() ? null : move.before(),
        "after", move.after().isEmpty() ? null : move.after());
  }

  private static Object commit(Commit commit) {
    return Json.object(
        "id", commit.id(),
        "parents", commit.parents(),
        "author", commit.author(),
        "time", commit.time(),
        "subject", commit.subject());
  }

  static String kind(FileVersion version) {
    return version.kind().name().toLowerCase(Locale.ROOT);
  }

  static String mode(FileVersion version) {
    return Integer.toOctalString(01000 | (version.mode() & 0777)).substring(1);
  }
}
