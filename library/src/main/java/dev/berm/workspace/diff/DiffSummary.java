package dev.berm.workspace.diff;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.Quantity;
import dev.berm.git.format.Commit;
import dev.berm.git.format.GitObjects;
import dev.berm.workspace.overlay.PathChange;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/** The overview of a report. What needs the user's attention most comes first. */
final class DiffSummary {
  private static final int MAX_COMMITS = 30;
  private static final int MAX_IGNORED_NAMES = 8;

  private final DiffReport report;
  private final PathLabels labels;
  private final DiffOutput output;

  DiffSummary(DiffReport report, DiffOutput output) {
    this.report = report;
    this.labels = report.names();
    this.output = output;
  }

  void write() {
    write(Optional.empty());
  }

  void writeWithCounts() {
    List<DiffEntry> files = report.compared().stream().filter(entry -> !entry.isFolder()).toList();
    Map<FilePath, LineCount> counts = LineCount.of(files);
    write(Optional.of(counts));
    output.remark(
        DiffOutput.Style.HEADING,
        Quantity.count(files.size(), "file")
            + " changed, "
            + Quantity.count(counts.values().stream().mapToLong(LineCount::added).sum(), "line")
            + " added, "
            + counts.values().stream().mapToLong(LineCount::removed).sum()
            + " removed");
  }

  private void write(Optional<Map<FilePath, LineCount>> counts) {
    ChangeListing listing = new ChangeListing(report, output, counts);
    output.remark(
        DiffOutput.Style.HEADING,
        (report.isHeld() ? "Held changes of run " : "Changes made by run ") + report.set().run());
    section(
        listing,
        DiffOutput.Style.ALERT,
        "The host may run these, so they need consent (berm apply --protected)",
        report.guarded());
    Map<Boolean, List<DiffEntry>> inside =
        report.ordinary().stream()
            .collect(Collectors.partitioningBy(entry -> entry.path().within(labels.project())));
    section(
        listing, DiffOutput.Style.HEADING, "In the project", inside.getOrDefault(true, List.of()));
    section(
        listing,
        DiffOutput.Style.HEADING,
        "Outside the project",
        inside.getOrDefault(false, List.of()));
    report.inGit().forEach(this::git);
    ignored(listing.worthListing(report.folded()));
    report.set().notes().forEach(note -> output.remark(DiffOutput.Style.ALERT, "Note: " + note));
  }

  private void section(
      ChangeListing listing, DiffOutput.Style style, String title, List<DiffEntry> all) {
    List<DiffEntry> deltas = listing.worthListing(all);
    if (!deltas.isEmpty()) {
      output.remark(style, title + ": " + DiffEntry.tally(deltas));
      listing.write(deltas);
    }
  }

  private void git(FilePath outermost, List<PathChange> changes) {
    long files =
        changes.stream()
            .filter(change ->
                !change.needsConsent() && !change.conflict() && !DiffEntry.isFolder(change))
            .count();
    if (files > 0) {
      output.remark(
          DiffOutput.Style.HEADING,
          "In "
              + labels.shown(outermost)
              + "/: "
              + Quantity.count(files, "file")
              + " of git's own");
    }
    for (GitChangeSummary work : GitChangeSummary.of(outermost, changes)) {
      String where =
          work.folder().equals(outermost) && files > 0 ? "" : labels.shown(work.folder()) + ": ";
      work.moves()
          .forEach(move -> output.remark(DiffOutput.Style.PLAIN, "  " + describe(move, where)));
      List<Commit> commits = work.commits();
      for (Commit commit : commits.subList(0, Math.min(commits.size(), MAX_COMMITS))) {
        output.remark(
            DiffOutput.Style.PLAIN,
            "  commit    "
                + brief(commit.id())
                + " "
                + commit.subject()
                + "  ("
                + commit.author()
                + ")");
      }
      if (commits.size() > MAX_COMMITS || !work.complete()) {
        output.remark(
            DiffOutput.Style.PLAIN,
            "  and more commits: "
                + commits.size()
                + (work.complete() ? "" : " or more")
                + " in all");
      }
    }
  }

  private static String describe(RefDiff.Move move, String where) {
    String name =
        where
            + move.name()
                .replaceFirst("^refs/heads/", "branch ")
                .replaceFirst("^refs/tags/", "tag ");
    if (move.before().isEmpty()) {
      return "new       " + name + " at " + brief(move.after());
    }
    return move.after().isEmpty()
        ? "deleted   " + name + ", which was at " + brief(move.before())
        : "moved     " + name + " from " + brief(move.before()) + " to " + brief(move.after());
  }

  private static String brief(String value) {
    return GitObjects.isId(value) ? value.substring(0, 8) : value.replaceFirst("^refs/heads/", "");
  }

  private void ignored(List<DiffEntry> folded) {
    Map<Boolean, List<DiffEntry>> byNewRules =
        folded.stream()
            .collect(
                Collectors.partitioningBy(entry -> report.ignored().isByNewRules(entry.path())));
    ignored("Ignored by git", byNewRules.getOrDefault(false, List.of()), MAX_IGNORED_NAMES);
    ignored(
        "Ignored only by .gitignore files that the run added",
        byNewRules.getOrDefault(true, List.of()),
        Integer.MAX_VALUE);
  }

  private void ignored(String title, List<DiffEntry> deltas, int most) {
    Set<FilePath> roots = new HashSet<>();
    deltas.forEach(entry -> roots.add(report.ignored().root(entry.path()).orElseThrow()));
    List<FilePath> outermost = FilePath.outermost(roots);
    if (!deltas.isEmpty()) {
      output.remark(
          DiffOutput.Style.PLAIN,
          title
              + ": "
              + DiffEntry.tally(deltas)
              + " ("
              + outermost.stream().limit(most).map(labels::shown).collect(Collectors.joining(", "))
              + (outermost.size() > most ? " and " + (outermost.size() - most) + " more" : "")
              + "); berm diff --all shows them");
    }
  }
}
