package dev.berm.patch;

import dev.berm.changes.Change;
import dev.berm.git.Commit;
import dev.berm.git.GitObjects;
import dev.berm.text.FilePath;
import dev.berm.text.Quantity;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/** The overview of a report. What needs the user's attention most comes first. */
final class Summary {
  private static final int MAX_COMMITS = 30;
  private static final int MAX_IGNORED_NAMES = 8;

  private final Report report;
  private final Names names;
  private final Page page;

  Summary(Report report, Page page) {
    this.report = report;
    this.names = report.names();
    this.page = page;
  }

  void write() {
    write(Optional.empty());
  }

  void writeWithCounts() {
    List<Delta> files = report.compared().stream().filter(delta -> !delta.isFolder()).toList();
    Map<FilePath, LineCount> counts = LineCount.of(files);
    write(Optional.of(counts));
    page.remark(
        Page.Style.HEADING,
        Quantity.count(files.size(), "file")
            + " changed, "
            + Quantity.count(counts.values().stream().mapToLong(LineCount::added).sum(), "line")
            + " added, "
            + counts.values().stream().mapToLong(LineCount::removed).sum()
            + " removed");
  }

  private void write(Optional<Map<FilePath, LineCount>> counts) {
    Listing listing = new Listing(report, page, counts);
    page.remark(
        Page.Style.HEADING,
        (report.isHeld() ? "Held changes of run " : "Changes made by run ") + report.set().run());
    section(
        listing,
        Page.Style.ALERT,
        "The host may run these, so they need consent (berm apply --protected)",
        report.guarded());
    Map<Boolean, List<Delta>> inside =
        report.ordinary().stream()
            .collect(Collectors.partitioningBy(delta -> delta.path().within(names.project())));
    section(listing, Page.Style.HEADING, "In the project", inside.getOrDefault(true, List.of()));
    section(
        listing, Page.Style.HEADING, "Outside the project", inside.getOrDefault(false, List.of()));
    report.inGit().forEach(this::git);
    ignored(listing.worthListing(report.folded()));
    report.set().notes().forEach(note -> page.remark(Page.Style.ALERT, "Note: " + note));
  }

  private void section(Listing listing, Page.Style style, String title, List<Delta> all) {
    List<Delta> deltas = listing.worthListing(all);
    if (!deltas.isEmpty()) {
      page.remark(style, title + ": " + Delta.tally(deltas));
      listing.write(deltas);
    }
  }

  private void git(FilePath outermost, List<Change> changes) {
    long files =
        changes.stream()
            .filter(change -> !change.guarded() && !change.conflict() && !Delta.isFolder(change))
            .count();
    if (files > 0) {
      page.remark(
          Page.Style.HEADING,
          "In " + names.shown(outermost) + "/: " + Quantity.count(files, "file") + " of git's own");
    }
    for (GitWork work : GitWork.of(outermost, changes)) {
      String where =
          work.folder().equals(outermost) && files > 0 ? "" : names.shown(work.folder()) + ": ";
      work.moves().forEach(move -> page.remark(Page.Style.PLAIN, "  " + describe(move, where)));
      List<Commit> commits = work.commits();
      for (Commit commit : commits.subList(0, Math.min(commits.size(), MAX_COMMITS))) {
        page.remark(
            Page.Style.PLAIN,
            "  commit    "
                + brief(commit.id())
                + " "
                + commit.subject()
                + "  ("
                + commit.author()
                + ")");
      }
      if (commits.size() > MAX_COMMITS || !work.complete()) {
        page.remark(
            Page.Style.PLAIN,
            "  and more commits: "
                + commits.size()
                + (work.complete() ? "" : " or more")
                + " in all");
      }
    }
  }

  private static String describe(Refs.Move move, String where) {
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

  private void ignored(List<Delta> folded) {
    Map<Boolean, List<Delta>> byNewRules =
        folded.stream()
            .collect(
                Collectors.partitioningBy(delta -> report.ignored().isByNewRules(delta.path())));
    ignored("Ignored by git", byNewRules.getOrDefault(false, List.of()), MAX_IGNORED_NAMES);
    ignored(
        "Ignored only by .gitignore files that the run added",
        byNewRules.getOrDefault(true, List.of()),
        Integer.MAX_VALUE);
  }

  private void ignored(String title, List<Delta> deltas, int most) {
    Set<FilePath> roots = new HashSet<>();
    deltas.forEach(delta -> roots.add(report.ignored().root(delta.path()).orElseThrow()));
    List<FilePath> outermost = FilePath.outermost(roots);
    if (!deltas.isEmpty()) {
      page.remark(
          Page.Style.PLAIN,
          title
              + ": "
              + Delta.tally(deltas)
              + " ("
              + outermost.stream().limit(most).map(names::shown).collect(Collectors.joining(", "))
              + (outermost.size() > most ? " and " + (outermost.size() - most) + " more" : "")
              + "); berm diff --all shows them");
    }
  }
}
