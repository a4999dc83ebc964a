package dev.berm.patch;

import dev.berm.changes.Version;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import dev.berm.text.Json;
import java.util.AbstractList;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A report for programs. It folds nothing away. */
final class JsonReport {
  private static final int VERSION = 1;

  private final Report report;
  private final List<Delta> deltas = new ArrayList<>();
  private final List<Object> works = new ArrayList<>();
  private final Map<FilePath, LineCount> counts;

  private JsonReport(Report report, boolean withCounts) {
    this.report = report;
    this.counts = withCounts ? LineCount.of(report.compared()) : Map.of();
    deltas.addAll(report.guarded());
    deltas.addAll(report.ordinary());
    deltas.addAll(report.folded());
    report
        .inGit()
        .forEach((folder, changes) -> {
          changes.stream()
              .filter(change -> !change.guarded() && !change.conflict())
              .map(Delta::of)
              .forEach(deltas::add);
          GitWork.of(folder, changes).forEach(work -> works.add(work(work)));
        });
  }

  static Map<String, Object> object(List<Report> reports, boolean withCounts) {
    List<JsonReport> parts =
        reports.stream().map(report -> new JsonReport(report, withCounts)).toList();
    return Json.object(
        "version", VERSION,
        "run", reports.getFirst().set().run(),
        "project", reports.getFirst().set().project(),
        "changes", changes(parts),
        "git", parts.stream().flatMap(part -> part.works.stream()).toList(),
        "notes", reports.stream().flatMap(report -> report.set().notes().stream()).toList());
  }

  /** Lazily, so that the objects of a great many changes are never all held at once. */
  private static List<Object> changes(List<JsonReport> parts) {
    int size = parts.stream().mapToInt(part -> part.deltas.size()).sum();
    return new AbstractList<>() {
      @Override
      public Object get(int index) {
        int at = index;
        for (JsonReport part : parts) {
          if (at < part.deltas.size()) {
            Delta delta = part.deltas.get(at);
            return part.change(delta, part.counts.get(delta.path()));
          }
          at -= part.deltas.size();
        }
        throw new IndexOutOfBoundsException(index);
      }

      @Override
      public int size() {
        return size;
      }
    };
  }

  private Object change(Delta delta, @Nullable LineCount count) {
    return Json.object(
        "path", path(delta.path()),
        "action", delta.action().word(),
        "from", delta.isRename() ? path(delta.source().path()) : null,
        "before", delta.before().map(JsonReport::version).orElse(null),
        "after", delta.after().map(JsonReport::version).orElse(null),
        "held", report.isHeld(),
        "protected", delta.change().guarded(),
        "conflict", delta.change().conflict(),
        "ignored", report.ignored().root(delta.path()).isPresent(),
        "git", delta.change().gitFolder().isPresent(),
        "lines",
            count == null || !count.obstacle().isEmpty() || delta.isFolder()
                ? null
                : Json.object("added", count.added(), "removed", count.removed()));
  }

  private String path(FilePath path) {
    FilePath project = report.set().project();
    return path.within(project) ? path.relativeTo(project) : path.toString();
  }

  private static Object version(Version version) {
    return Json.object(
        "type",
        kind(version),
        "mode",
        mode(version),
        "size",
        version.kind() == Stat.Kind.FILE ? version.size() : null,
        "target",
        version.kind() == Stat.Kind.LINK
            ? ExactFiles.readLink(version.content()).orElse(null)
            : null);
  }

  private Object work(GitWork work) {
    return Json.object(
        "folder", path(work.folder()),
        "held", report.isHeld(),
        "refs",
            work.moves().stream()
                .map(move ->
                    Json.object(
                        "name", move.name(),
                        "before", move.before().isEmpty() ? null : move.before(),
                        "after", move.after().isEmpty() ? null : move.after()))
                .toList(),
        "commits",
            work.commits().stream()
                .map(commit ->
                    Json.object(
                        "id", commit.id(),
                        "parents", commit.parents(),
                        "author", commit.author(),
                        "time", commit.time(),
                        "subject", commit.subject()))
                .toList(),
        "complete", work.complete());
  }

  static String kind(Version version) {
    return version.kind().name().toLowerCase(Locale.ROOT);
  }

  static String mode(Version version) {
    return Integer.toOctalString(01000 | (version.mode() & 0777)).substring(1);
  }
}
