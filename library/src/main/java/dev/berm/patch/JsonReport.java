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

  JsonReport(Report report) {
    this.report = report;
  }

  Map<String, Object> object(boolean withCounts) {
    List<Delta> deltas = new ArrayList<>(report.guarded());
    deltas.addAll(report.ordinary());
    deltas.addAll(report.folded());
    List<Object> works = new ArrayList<>();
    report
        .inGit()
        .forEach((folder, changes) -> {
          changes.stream()
              .filter(change -> !change.guarded() && !change.conflict())
              .map(Delta::of)
              .forEach(deltas::add);
          GitWork.of(folder, changes).forEach(work -> works.add(work(work)));
        });
    Map<FilePath, LineCount> counts = withCounts ? LineCount.of(report.compared()) : Map.of();
    return Json.object(
        "version",
        VERSION,
        "run",
        report.set().run(),
        "project",
        report.set().project(),
        // Lazily, so that the objects of a great many changes are never all held at once.
        "changes",
        new AbstractList<Object>() {
          @Override
          public Object get(int index) {
            Delta delta = deltas.get(index);
            return change(delta, counts.get(delta.path()));
          }

          @Override
          public int size() {
            return deltas.size();
          }
        },
        "git",
        works,
        "notes",
        report.set().notes());
  }

  private Object change(Delta delta, @Nullable LineCount count) {
    return Json.object(
        "path", path(delta.path()),
        "action", delta.action().word(),
        "from", delta.isRename() ? path(delta.source().path()) : null,
        "before", delta.before().map(JsonReport::version).orElse(null),
        "after", delta.after().map(JsonReport::version).orElse(null),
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
