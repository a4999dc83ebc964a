package dev.berm.workspace.diff;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.Quantity;
import dev.berm.git.format.Commit;
import dev.berm.git.format.GitObjects;
import dev.berm.os.Ellipsis;
import dev.berm.workspace.diff.DiffOutput.Style;
import dev.berm.workspace.overlay.PathChange;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;

/** The overview of a report. What needs the user's attention most comes first. */
record DiffSummary(DiffReport report, DiffOutput output) {
  private static final int MAX_COMMITS = 30;
  private static final int MAX_IGNORED_NAMES = 8;

  void writeWithCounts() {
    List<DiffEntry> files = report.compared().stream().filter(entry -> !entry.isFolder()).toList();
    Map<FilePath, LineCount> counts = LineCount.of(files);
    write(Optional.of(counts));
    long added = counts.values().stream().mapToLong(LineCount::added).sum();
    long removed = counts.values().stream().mapToLong(LineCount::removed).sum();
    String lines = Quantity.count(added, "line") + " added, " + removed + " removed";
    output.comment(Style.HEADING, Quantity.count(files.size(), "file") + " changed, " + lines);
  }

  void write(Optional<Map<FilePath, LineCount>> counts) {
    ChangeListing listing = new ChangeListing(report, output, counts);
    String title = report.held ? "Held changes of run " : "Changes made by run ";
    output.comment(Style.HEADING, title + report.set.run());
    String warning = "Your machine may run these, so they need consent (berm apply --protected)";
    section(listing, Style.ALERT, warning, report.needingConsent);
    Predicate<DiffEntry> inside = entry -> entry.path().within(report.labels.project());
    section(listing, Style.HEADING, "In the project", only(report.ordinary, inside));
    section(listing, Style.HEADING, "Outside the project", only(report.ordinary, inside.negate()));
    report.inGit.forEach(this::git);
    ignored(listing.worthListing(report.collapsed));
    report.set.notes().forEach(note -> output.comment(Style.ALERT, "Note: " + note));
  }

  private void section(ChangeListing listing, Style style, String title, List<DiffEntry> all) {
    List<DiffEntry> entries = listing.worthListing(all);
    if (!entries.isEmpty()) {
      output.comment(style, title + ": " + DiffEntry.tally(entries));
      listing.write(entries);
    }
  }

  private void git(FilePath outermost, List<PathChange> changes) {
    long files =
        changes.stream()
            .filter(change -> !change.needsConsent() && !change.conflict())
            .filter(change -> !DiffEntry.isFolder(change))
            .count();
    if (files > 0) {
      String count = Quantity.count(files, "file");
      output.comment(
          Style.HEADING, "In " + report.labels.shown(outermost) + "/: " + count + " of git's own");
    }
    for (GitChangeSummary summary : GitChangeSummary.of(outermost, changes)) {
      String where =
          summary.folder().equals(outermost) && files > 0
              ? ""
              : report.labels.shown(summary.folder()) + ": ";
      summary.moves().forEach(move -> output.comment(Style.PLAIN, "  " + describe(move, where)));
      List<Commit> commits = summary.commits();
      for (Commit commit : commits.subList(0, Math.min(commits.size(), MAX_COMMITS))) {
        String title = commit.subject() + "  (" + commit.author() + ")";
        output.comment(Style.PLAIN, "  commit    " + brief(commit.id()) + " " + title);
      }
      if (commits.size() > MAX_COMMITS || !summary.complete()) {
        String total = commits.size() + (summary.complete() ? "" : " or more");
        output.comment(Style.PLAIN, "  and more commits: " + total + " in all");
      }
    }
  }

  private static String describe(RefDiff.Move move, String where) {
    String ref = move.name().replaceFirst("^refs/heads/", "branch ");
    String name = where + ref.replaceFirst("^refs/tags/", "tag ");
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

  private void ignored(List<DiffEntry> collapsed) {
    Predicate<DiffEntry> byNewRules = entry -> report.ignored.isByNewRules(entry.path());
    ignored("Ignored by git", only(collapsed, byNewRules.negate()), MAX_IGNORED_NAMES);
    String title = "Ignored only by .gitignore files that the run added";
    ignored(title, only(collapsed, byNewRules), Integer.MAX_VALUE);
  }

  private static List<DiffEntry> only(List<DiffEntry> entries, Predicate<DiffEntry> wanted) {
    return entries.stream().filter(wanted).toList();
  }

  private void ignored(String title, List<DiffEntry> entries, int most) {
    if (entries.isEmpty()) {
      return;
    }
    Set<FilePath> roots = new HashSet<>();
    entries.forEach(entry -> roots.add(report.ignored.root(entry.path()).orElseThrow()));
    List<String> names = FilePath.outermost(roots).stream().map(report.labels::shown).toList();
    String text = DiffEntry.tally(entries) + " (" + Ellipsis.join(names, most) + ")";
    output.comment(Style.PLAIN, title + ": " + text + "; berm diff --all shows them");
  }
}
