package dev.berm.patch;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.berm.BermException;
import dev.berm.changes.Change;
import dev.berm.changes.ChangeSet;
import dev.berm.host.Host;
import dev.berm.text.FilePath;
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
public final class Report {
  private final ChangeSet set;
  private final boolean held;
  private final Names names;
  private final Ignored ignored;
  private final List<Delta> guarded = new ArrayList<>();
  private final List<Delta> ordinary;
  private final List<Delta> folded = new ArrayList<>();
  private final Map<FilePath, List<Change>> inGit = new TreeMap<>();

  /**
   * Reads the host's ignore rules, and finds renames.
   *
   * @param named paths that the user asked for, which are shown even if git ignores them
   */
  public Report(Host host, ChangeSet set, List<FilePath> named) {
    this(host, set, named, true);
  }

  /** Changes that are not {@code held} were made in place. */
  public Report(Host host, ChangeSet set, List<FilePath> named, boolean held) {
    this.held = held;
    this.set = set;
    names = Names.of(host, set.project());
    ignored = new Ignored(names, set.changes());
    List<Change> rest = new ArrayList<>();
    for (Change change : set.changes()) {
      change
          .gitFolder()
          .ifPresent(folder -> inGit.computeIfAbsent(folder, _ -> new ArrayList<>()).add(change));
      if (change.guarded()) {
        guarded.add(Delta.of(change));
      } else if (change.conflict() || change.gitFolder().isEmpty()) {
        Optional<FilePath> root =
            change.conflict() ? Optional.empty() : ignored.root(change.path());
        if (root.isPresent() && !isNamed(change.path(), root.get(), named)) {
          folded.add(Delta.of(change));
        } else {
          rest.add(change);
        }
      }
    }
    ordinary = Renames.among(rest, change -> !change.conflict() && names.gitApplies(change));
  }

  /** A report that folds nothing away. */
  public static Report ofAll(Host host, ChangeSet set) {
    return new Report(host, set, List.of(FilePath.ROOT));
  }

  /** Naming a folder of sources does not ask for the build output somewhere beneath it. */
  private static boolean isNamed(FilePath path, FilePath root, List<FilePath> named) {
    return named.stream()
        .anyMatch(given -> given.isRoot() || (path.within(given) && given.within(root)));
  }

  /** The summary, and then the patch. */
  public void print(Page page) {
    page.expectPatch();
    page.fill(() -> {
      new Summary(this, page).write();
      page.remark(Page.Style.PLAIN, "");
      patch(page);
    });
  }

  /** The summary, with the lines added to and removed from each file. */
  public void printStat(Page page) {
    page.fill(() -> new Summary(this, page).writeWithCounts());
  }

  /** The patch alone, escaped as for a terminal. If it is cut, its last line has no end. */
  public String excerpt(int mostBytes) {
    ByteArrayOutputStream text = new ByteArrayOutputStream();
    Content.Sink sink =
        (bytes, offset, length) -> {
          text.write(bytes, offset, Math.min(length, mostBytes - text.size()));
          if (text.size() == mostBytes) {
            throw new EOFException();
          }
        };
    Page page = new Page(sink, () -> {}, true, false);
    page.fill(() -> patch(page));
    return text.size() == mostBytes ? text.toString(UTF_8).stripTrailing() : text.toString(UTF_8);
  }

  public Map<String, Object> json(boolean withCounts) {
    return json(List.of(this), withCounts);
  }

  /** One object for the parts of one run's changes, of which there must be some. */
  public static Map<String, Object> json(List<Report> parts, boolean withCounts) {
    return JsonReport.object(parts, withCounts);
  }

  boolean isHeld() {
    return held;
  }

  private void patch(Page page) {
    BinaryPatch binary = new BinaryPatch(names);
    Set<FilePath> left = foldersLeftByGit();
    List<String> failures = new ArrayList<>();
    for (Delta delta : compared()) {
      try {
        boolean applies = names.gitApplies(delta.change()) && !left.contains(delta.path());
        new FilePatch(page, names, delta, applies).write(binary);
      } catch (IOException e) {
        failures.add("  " + names.shown(delta) + ": " + BermException.reason(e));
      } catch (UncheckedIOException e) {
        failures.add(
            "  " + names.shown(delta) + ": " + BermException.reason(requireNonNull(e.getCause())));
      }
    }
    if (!failures.isEmpty()) {
      page.fill(() -> {});
      throw new BermException(
          BermException.REFUSED,
          "the patch lacks these files, which cannot be read; make them readable, or name other paths",
          failures);
    }
  }

  /** Git cannot put a file where a folder stays: one that holds what the patch does not delete. */
  private Set<FilePath> foldersLeftByGit() {
    Set<FilePath> parents = new HashSet<>();
    set.changes().forEach(change -> parents.add(change.path().parent()));
    Set<FilePath> unpatched = new HashSet<>();
    folded.forEach(delta -> unpatched.add(delta.path()));
    Set<FilePath> left = new HashSet<>();
    for (Change change : set.changes().reversed()) {
      FilePath path = change.path();
      if (change.after().isEmpty()
          && (left.contains(path)
              || unpatched.contains(path)
              || !names.gitApplies(change)
              || (Delta.isFolder(change) && !parents.contains(path)))) {
        left.add(path.parent());
      }
    }
    return left;
  }

  /** The entries whose content is shown, in order. */
  List<Delta> compared() {
    List<Delta> all = new ArrayList<>(guarded);
    ordinary.stream().filter(delta -> delta.change().gitFolder().isEmpty()).forEach(all::add);
    return all;
  }

  ChangeSet set() {
    return set;
  }

  Names names() {
    return names;
  }

  Ignored ignored() {
    return ignored;
  }

  List<Delta> guarded() {
    return guarded;
  }

  List<Delta> ordinary() {
    return ordinary;
  }

  List<Delta> folded() {
    return folded;
  }

  /** Every change in a git folder, by the outermost one. */
  Map<FilePath, List<Change>> inGit() {
    return inGit;
  }
}
