package dev.berm.workspace.diff;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.berm.BermException;
import dev.berm.core.os.FilePath;
import dev.berm.git.format.ObjectFormat;
import dev.berm.git.format.Repository;
import dev.berm.state.HostEnvironment;
import dev.berm.workspace.diff.DiffOutput.Style;
import dev.berm.workspace.overlay.ChangeSet;
import dev.berm.workspace.overlay.PathChange;
import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;

/** A run's changes, sorted for showing: as a summary, a patch, counts of lines or JSON. */
public final class DiffReport {
  final ChangeSet set;
  final boolean held;
  final PathLabels labels;
  final IgnoredChanges ignored;
  final List<DiffEntry> needingConsent = new ArrayList<>();
  final List<DiffEntry> ordinary;

  /** The changes that git ignores, which are only counted. */
  final List<DiffEntry> collapsed = new ArrayList<>();

  /** Every change in a git folder, by the outermost one. */
  final Map<FilePath, List<PathChange>> inGit = new TreeMap<>();

  /**
   * Reads the host's ignore rules, and finds renames.
   *
   * @param named paths that the user asked for, which are shown even if git ignores them
   * @param held false if the changes were made in place
   */
  public DiffReport(HostEnvironment host, ChangeSet set, List<FilePath> named, boolean held) {
    this.held = held;
    this.set = set;
    labels = PathLabels.of(host, set.project());
    ignored = new IgnoredChanges(labels, set.changes());
    List<PathChange> rest = new ArrayList<>();
    for (PathChange change : set.changes()) {
      Optional<FilePath> git = change.gitFolder();
      git.ifPresent(folder -> inGit.computeIfAbsent(folder, _ -> new ArrayList<>()).add(change));
      if (change.needsConsent()) {
        needingConsent.add(DiffEntry.of(change));
      } else if (change.conflict() || git.isEmpty()) {
        Optional<FilePath> root =
            change.conflict() ? Optional.empty() : ignored.root(change.path());
        if (root.isPresent() && !isNamed(change.path(), root.get(), named)) {
          collapsed.add(DiffEntry.of(change));
        } else {
          rest.add(change);
        }
      }
    }
    ordinary =
        RenameDetector.among(rest, change -> !change.conflict() && labels.gitApplies(change));
  }

  /** A report that collapses no ignored changes. */
  public static DiffReport ofAll(HostEnvironment host, ChangeSet set) {
    return new DiffReport(host, set, List.of(FilePath.ROOT), true);
  }

  /** Naming a folder of sources does not ask for the build output somewhere beneath it. */
  private static boolean isNamed(FilePath path, FilePath root, List<FilePath> named) {
    return named.stream()
        .anyMatch(given -> given.isRoot() || (path.within(given) && given.within(root)));
  }

  /** The summary, and then the patch. */
  public void print(DiffOutput output) {
    output.expectPatch();
    output.fill(() -> {
      new DiffSummary(this, output).write(Optional.empty());
      output.comment(Style.PLAIN, "");
      patch(output);
    });
  }

  /** The summary, with the lines added to and removed from each file. */
  public void printStat(DiffOutput output) {
    output.fill(() -> new DiffSummary(this, output).writeWithCounts());
  }

  /** The patch alone, escaped as for a terminal. If it is cut, its last line has no end. */
  public String excerpt(int mostBytes) {
    ByteArrayOutputStream text = new ByteArrayOutputStream();
    DiffContent.Sink sink =
        (bytes, offset, length) -> {
          text.write(bytes, offset, Math.min(length, mostBytes - text.size()));
          if (text.size() == mostBytes) {
            throw new EOFException();
          }
        };
    DiffOutput output = new DiffOutput(sink, () -> {}, true, false);
    output.fill(() -> patch(output));
    return text.size() == mostBytes ? text.toString(UTF_8).stripTrailing() : text.toString(UTF_8);
  }

  public Map<String, Object> json(boolean withCounts) {
    return json(List.of(this), withCounts);
  }

  /** One object for all the parts of a run's changes. The list must not be empty. */
  public static Map<String, Object> json(List<DiffReport> parts, boolean withCounts) {
    return JsonReport.object(parts, withCounts);
  }

  private void patch(DiffOutput output) {
    ObjectFormat format =
        Repository.at(labels.top()).map(Repository::objectFormat).orElse(ObjectFormat.SHA1);
    Set<FilePath> left = foldersLeftByGit();
    List<String> failures = new ArrayList<>();
    for (DiffEntry entry : compared()) {
      try {
        boolean applies = labels.gitApplies(entry.change()) && !left.contains(entry.path());
        new FilePatch(output, labels, entry, applies && !output.isTerminal())
            .write(new BinaryPatch(format));
      } catch (IOException | UncheckedIOException e) {
        IOException cause =
            (IOException) (e instanceof IOException ? e : requireNonNull(e.getCause()));
        failures.add("  " + labels.shown(entry) + ": " + BermException.reason(cause));
      }
    }
    if (!failures.isEmpty()) {
      output.fill(() -> {});
      throw new BermException(
          BermException.REFUSED,
          "the patch lacks these files, which cannot be read; make them readable, or name other paths",
          failures);
    }
  }

  /** The folders that "git apply" would not empty, and so could not replace with a file. */
  private Set<FilePath> foldersLeftByGit() {
    Set<FilePath> parents = new HashSet<>();
    set.changes().forEach(change -> parents.add(change.path().parent()));
    Set<FilePath> unpatched = new HashSet<>();
    collapsed.forEach(entry -> unpatched.add(entry.path()));
    Set<FilePath> left = new HashSet<>();
    for (PathChange change : set.changes().reversed()) {
      FilePath path = change.path();
      if (change.after().isEmpty()
          && (left.contains(path)
              || unpatched.contains(path)
              || !labels.gitApplies(change)
              || (DiffEntry.isFolder(change) && !parents.contains(path)))) {
        left.add(path.parent());
      }
    }
    return left;
  }

  /** The entries whose content is shown, in order. */
  List<DiffEntry> compared() {
    List<DiffEntry> all = new ArrayList<>(needingConsent);
    ordinary.stream().filter(entry -> entry.change().gitFolder().isEmpty()).forEach(all::add);
    return all;
  }
}
