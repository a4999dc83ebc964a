package dev.berm.patch;

import dev.berm.changes.Change;
import dev.berm.changes.Version;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import dev.berm.text.Quantity;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** The summary's lines for a list of changes: one a file, and one for a folder that moved whole. */
final class Listing {
  private static final Set<Integer> USUAL_MODES = Set.of(0644, 0664, 0755, 0775);

  private final Names names;
  private final Page page;
  private final Optional<Map<FilePath, LineCount>> counts;
  private final Set<FilePath> parents = new HashSet<>();
  private final Set<FilePath> goneFolders = new HashSet<>();
  private final Set<FilePath> newFolders = new HashSet<>();

  Listing(Report report, Page page, Optional<Map<FilePath, LineCount>> counts) {
    this.names = report.names();
    this.page = page;
    this.counts = counts;
    for (Change change : report.set().changes()) {
      parents.add(change.path().parent());
      if (change.before().isEmpty() != change.after().isEmpty() && Delta.isFolder(change)) {
        (change.before().isEmpty() ? newFolders : goneFolders).add(change.path());
      }
    }
  }

  /** Leaves out the folders that the files in them imply. */
  List<Delta> worthListing(List<Delta> deltas) {
    return deltas.stream().filter(delta -> !isImplied(delta)).toList();
  }

  private boolean isImplied(Delta delta) {
    return delta.isFolder()
        && delta.action() != Delta.Action.MODE
        && parents.contains(delta.path())
        && !delta.change().conflict()
        && delta.after().filter(folder -> !USUAL_MODES.contains(folder.mode())).isEmpty();
  }

  void write(List<Delta> deltas) {
    Map<String, Integer> moved = new HashMap<>();
    deltas.forEach(
        delta -> folderMove(delta).ifPresent(move -> moved.merge(move, 1, Integer::sum)));
    for (Delta delta : deltas) {
      Optional<String> move = folderMove(delta);
      Integer files = move.isPresent() ? moved.remove(move.get()) : null;
      if (files != null) {
        row(
            Page.Style.PLAIN,
            Delta.Action.RENAMED,
            LineCount.NONE,
            move.orElseThrow() + "  (" + Quantity.count(files, "file") + ")");
      }
      LineCount count =
          counts.isEmpty()
              ? LineCount.NONE
              : counts.get().getOrDefault(delta.path(), LineCount.NONE);
      List<String> details = details(delta, count);
      if (move.isEmpty() || !details.isEmpty()) {
        row(
            style(delta),
            delta.action(),
            count,
            details.isEmpty()
                ? names.shown(delta)
                : names.shown(delta) + "  (" + String.join("; ", details) + ")");
      }
    }
  }

  /** The outermost folder that went, with the new one in which this file has the same place. */
  private Optional<String> folderMove(Delta delta) {
    Optional<String> move = Optional.empty();
    FilePath from = delta.source().path();
    FilePath to = delta.path();
    while (delta.isRename()
        && from.name().equals(to.name())
        && goneFolders.contains(from.parent())
        && newFolders.contains(to.parent())) {
      from = from.parent();
      to = to.parent();
      move = Optional.of(names.shown(from) + "/ -> " + names.shown(to) + "/");
    }
    return move;
  }

  private static List<String> details(Delta delta, LineCount count) {
    List<String> details = new ArrayList<>();
    if (delta.change().conflict()) {
      details.add("conflict: the host changed it too");
    }
    if (delta.isRename() && delta.edited()) {
      details.add("edited");
    }
    Version before = delta.before().orElse(null);
    Version after = delta.after().orElse(null);
    boolean alike = before != null && after != null && before.kind() == after.kind();
    if (before != null && after != null && !alike) {
      details.add("was a " + JsonReport.kind(before) + ", now a " + JsonReport.kind(after));
    }
    if (after != null && after.kind() == Stat.Kind.LINK) {
      details.add("link to " + ExactFiles.readLink(after.content()).orElse("?"));
    } else if (after != null && before != null && alike) {
      if (before.mode() != after.mode()) {
        details.add("mode " + JsonReport.mode(before) + " -> " + JsonReport.mode(after));
      }
    } else if (after != null && !USUAL_MODES.contains(after.mode())) {
      details.add("mode " + JsonReport.mode(after));
    }
    if (!count.obstacle().isEmpty()) {
      details.add(count.obstacle());
    }
    return details;
  }

  private static Page.Style style(Delta delta) {
    if (delta.change().guarded() || delta.change().conflict()) {
      return Page.Style.ALERT;
    }
    return delta.before().isEmpty()
        ? Page.Style.ADDED
        : delta.after().isEmpty() ? Page.Style.REMOVED : Page.Style.PLAIN;
  }

  private void row(Page.Style style, Delta.Action action, LineCount count, String text) {
    StringBuilder line = new StringBuilder("  ").append(action.word());
    padTo(line, 12);
    if (counts.isPresent()) {
      padTo(count.added() > 0 ? line.append('+').append(count.added()) : line, 19);
      padTo(count.removed() > 0 ? line.append('-').append(count.removed()) : line, 26);
    }
    page.remark(style, line.append(text).toString());
  }

  private static void padTo(StringBuilder line, int column) {
    line.repeat(' ', Math.max(1, column - line.length()));
  }
}
