package dev.berm.workspace.diff;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Quantity;
import dev.berm.core.os.Stat;
import dev.berm.workspace.diff.DiffOutput.Style;
import dev.berm.workspace.overlay.FileVersion;
import dev.berm.workspace.overlay.PathChange;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** The summary's lines for a list of changes: one a file, and one for a folder that moved whole. */
final class ChangeListing {
  private static final Set<Integer> USUAL_MODES = Set.of(0644, 0664, 0755, 0775);

  private final PathLabels labels;
  private final DiffOutput output;
  private final Optional<Map<FilePath, LineCount>> counts;
  private final Set<FilePath> parents = new HashSet<>();
  private final Set<FilePath> goneFolders = new HashSet<>();
  private final Set<FilePath> newFolders = new HashSet<>();

  ChangeListing(DiffReport report, DiffOutput output, Optional<Map<FilePath, LineCount>> counts) {
    this.labels = report.labels;
    this.output = output;
    this.counts = counts;
    for (PathChange change : report.set.changes()) {
      parents.add(change.path().parent());
      if (change.before().isEmpty() != change.after().isEmpty() && DiffEntry.isFolder(change)) {
        (change.before().isEmpty() ? newFolders : goneFolders).add(change.path());
      }
    }
  }

  /** Leaves out the folders that the files in them imply. */
  List<DiffEntry> worthListing(List<DiffEntry> entries) {
    return entries.stream().filter(entry -> !isImplied(entry)).toList();
  }

  private boolean isImplied(DiffEntry entry) {
    return entry.isFolder()
        && entry.action() != DiffEntry.Action.MODE
        && parents.contains(entry.path())
        && !entry.change().conflict()
        && entry.after().filter(folder -> !USUAL_MODES.contains(folder.mode())).isEmpty();
  }

  void write(List<DiffEntry> entries) {
    Map<String, Integer> moved = new HashMap<>();
    entries.forEach(
        entry -> folderMove(entry).ifPresent(move -> moved.merge(move, 1, Integer::sum)));
    for (DiffEntry entry : entries) {
      Optional<String> move = folderMove(entry);
      Integer files = move.isPresent() ? moved.remove(move.get()) : null;
      if (files != null) {
        String text = move.orElseThrow() + "  (" + Quantity.count(files, "file") + ")";
        row(Style.PLAIN, DiffEntry.Action.RENAMED, LineCount.NONE, text);
      }
      LineCount count = counts.orElse(Map.of()).getOrDefault(entry.path(), LineCount.NONE);
      List<String> details = details(entry, count);
      if (move.isEmpty() || !details.isEmpty()) {
        String notes = details.isEmpty() ? "" : "  (" + String.join("; ", details) + ")";
        row(style(entry), entry.action(), count, labels.shown(entry) + notes);
      }
    }
  }

  /** The outermost folder that went, with the new one in which this file has the same place. */
  private Optional<String> folderMove(DiffEntry entry) {
    Optional<String> move = Optional.empty();
    FilePath from = entry.source().path();
    FilePath to = entry.path();
    while (entry.isRename()
        && from.name().equals(to.name())
        && goneFolders.contains(from.parent())
        && newFolders.contains(to.parent())) {
      from = from.parent();
      to = to.parent();
      move = Optional.of(labels.shown(from) + "/ -> " + labels.shown(to) + "/");
    }
    return move;
  }

  private static List<String> details(DiffEntry entry, LineCount count) {
    List<String> details = new ArrayList<>();
    if (entry.change().conflict()) {
      details.add("conflict: it changed outside too");
    }
    if (entry.isRename() && entry.edited()) {
      details.add("edited");
    }
    FileVersion before = entry.before().orElse(null);
    FileVersion after = entry.after().orElse(null);
    boolean alike = before != null && after != null && before.kind() == after.kind();
    if (before != null && after != null && !alike) {
      details.add("was a " + JsonReport.kind(before) + ", now a " + JsonReport.kind(after));
    }
    if (after != null && after.kind() == Stat.Kind.LINK) {
      details.add("link to " + NoFollowFiles.readLink(after.content()).orElse("?"));
    } else if (after != null && before != null && alike) {
      if (before.mode() != after.mode()) {
        details.add("mode " + JsonReport.mode(before) + " -> " + JsonReport.mode(after));
      }
    } else if (after != null && !USUAL_MODES.contains(after.mode())) {
      details.add("mode " + JsonReport.mode(after));
    }
    if (!count.whyUncounted().isEmpty()) {
      details.add(count.whyUncounted());
    }
    return details;
  }

  private static Style style(DiffEntry entry) {
    if (entry.change().needsConsent() || entry.change().conflict()) {
      return Style.ALERT;
    }
    return entry.before().isEmpty()
        ? Style.ADDED
        : entry.after().isEmpty() ? Style.REMOVED : Style.PLAIN;
  }

  private void row(Style style, DiffEntry.Action action, LineCount count, String text) {
    StringBuilder line = new StringBuilder("  ").append(action.word());
    padTo(line, 12);
    if (counts.isPresent()) {
      padTo(count.added() > 0 ? line.append('+').append(count.added()) : line, 19);
      padTo(count.removed() > 0 ? line.append('-').append(count.removed()) : line, 26);
    }
    output.comment(style, line.append(text).toString());
  }

  private static void padTo(StringBuilder line, int column) {
    line.repeat(' ', Math.max(1, column - line.length()));
  }
}
