package dev.berm.workspace.journal;

import dev.berm.BermException;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Quantity;
import dev.berm.core.os.Stat;
import dev.berm.git.filter.GitPath;
import dev.berm.git.filter.GitPathKind;
import dev.berm.git.format.Commit;
import dev.berm.git.format.RefUpdate;
import dev.berm.state.Project;
import dev.berm.workspace.journal.RunStep.ChangedFile;
import dev.berm.workspace.journal.RunStep.FileAction;
import dev.berm.workspace.overlay.RefChanges;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.BooleanSupplier;

/** What one run has changed in place, as its log had it when this was made. */
public final class RunJournal {
  final Project project;
  final JournalFolder folder;
  final JournalReader log;
  final UndoMarks undone;

  private RunJournal(Project project, JournalFolder folder, JournalReader reader) {
    this.project = project;
    this.folder = folder;
    this.log = reader;
    this.undone = new UndoMarks(project, folder);
  }

  /** Empty if the run has no journal: it changed nothing in place, or the journal has gone. */
  public static Optional<RunJournal> read(Project project, String run) {
    JournalFolder folder = JournalFolder.of(project, run);
    try {
      return folder.exists()
          ? Optional.of(new RunJournal(project, folder, new JournalReader(folder)))
          : Optional.empty();
    } catch (IOException e) {
      throw new BermException("read " + folder.log(), e, "check its permissions");
    }
  }

  public String run() {
    return folder.run();
  }

  /** The outermost git folder that is or holds a path. */
  Optional<FilePath> gitFolder(FilePath path, boolean isFolder) {
    String text = isFolder ? path + "/" : path.toString();
    int at = text.indexOf("/.git/");
    FilePath found = at < 0 ? null : FilePath.of(text.substring(0, at + "/.git".length()));
    for (FilePath known : log.gitFolders) {
      found = path.within(known) && (found == null || found.within(known)) ? known : found;
    }
    return Optional.ofNullable(found);
  }

  /** The paths that the run changed, parents first. */
  List<FilePath> paths() {
    List<FilePath> paths = new ArrayList<>(log.edits.keySet());
    Collections.sort(paths);
    return paths;
  }

  List<PathEdit> history(FilePath path) {
    PathEdit last = log.edits.get(path);
    return last == null ? List.of() : last.history();
  }

  /** The ref updates after a step, without those that an undo has marked. */
  List<RefUpdate> refUpdatesAfter(int step) {
    return log.refs.stream()
        .filter(
            edit -> edit.step() > step && !undone.cover(edit.path(), edit.step(), edit.position()))
        .map(JournalReader.LoggedRefUpdate::update)
        .toList();
  }

  /** How many of a path's edits no undo has marked. */
  int unmarked(FilePath path, List<PathEdit> edits) {
    int count = edits.size();
    while (count > 0
        && undone.cover(path, edits.get(count - 1).step, edits.get(count - 1).position)) {
      count--;
    }
    return count;
  }

  /** The steps that changed something. */
  public List<RunStep> steps() {
    Map<Integer, List<Commit>> commits = NewCommits.byStep(log);
    Map<Integer, List<RefUpdate>> refs = new HashMap<>();
    log.refs.forEach(
        edit -> refs.computeIfAbsent(edit.step(), _ -> new ArrayList<>()).add(edit.update()));
    List<RunStep> steps = new ArrayList<>();
    NavigableMap<Integer, List<ChangedFile>> changed = filesByStep();
    changed.forEach((step, files) -> {
      LogRecord command = log.commands.get(step);
      steps.add(
          new RunStep(
              steps.size() + 1,
              command == null ? "" : command.path(),
              command != null && !command.other().isEmpty() && changed.size() > 1,
              withoutImpliedFolders(files),
              net(refs.getOrDefault(step, List.of())),
              commits.getOrDefault(step, List.of())));
    });
    return steps;
  }

  /** The gate's number for a step, counted as {@link #steps} does. Zero is the run's start. */
  int gateNumber(int number) {
    List<Integer> steps = number == 0 ? List.of() : List.copyOf(filesByStep().keySet());
    if (number > steps.size()) {
      throw new BermException(
          "run %s has only %s; list them with: berm diff --steps %s"
              .formatted(run(), Quantity.count(steps.size(), "step"), run()));
    }
    return number == 0 ? 0 : steps.get(number - 1);
  }

  /** A step that changed only files in a git folder has an empty list. */
  private NavigableMap<Integer, List<ChangedFile>> filesByStep() {
    NavigableMap<Integer, List<ChangedFile>> steps = new TreeMap<>();
    log.refs.forEach(edit -> steps.putIfAbsent(edit.step(), new ArrayList<>()));
    for (FilePath path : paths()) {
      Map<Integer, FileState> before = new HashMap<>();
      Map<Integer, FileState> after = new HashMap<>();
      for (PathEdit edit : history(path)) {
        before.putIfAbsent(edit.step, edit.before);
        after.put(edit.step, edit.after);
      }
      before.forEach((step, first) -> {
        FileState last = after.getOrDefault(step, first);
        Optional<FilePath> git = gitFolder(path, first.isFolder() || last.isFolder());
        if (first.differsFrom(last)
            && (git.isEmpty() || makesStep(GitPath.in(git.get(), path).kind(), first, last))) {
          List<ChangedFile> files = steps.computeIfAbsent(step, _ -> new ArrayList<>());
          if (git.isEmpty()) {
            files.add(file(path, first, last));
          }
        }
      });
    }
    return steps;
  }

  /** A git status rewrites the index and keeps its size, which staging seldom does. */
  private static boolean makesStep(GitPathKind kind, FileState before, FileState after) {
    return kind != GitPathKind.SCRATCH
        && (kind != GitPathKind.INDEX || before.size() != after.size());
  }

  boolean hasSteps() {
    return !filesByStep().isEmpty();
  }

  private static ChangedFile file(FilePath path, FileState before, FileState after) {
    FileAction ofExisting = after.exists() ? FileAction.EDITED : FileAction.DELETED;
    boolean isLink = (after.exists() ? after : before).kind() == Stat.Kind.LINK;
    return new ChangedFile(path, before.exists() ? ofExisting : FileAction.ADDED, isLink);
  }

  /** Drops each added or deleted folder that has a listed entry. The list must be sorted. */
  private static List<ChangedFile> withoutImpliedFolders(List<ChangedFile> files) {
    List<ChangedFile> kept = new ArrayList<>();
    for (int i = 0; i < files.size(); i++) {
      ChangedFile file = files.get(i);
      if (i + 1 == files.size()
          || file.action() == FileAction.EDITED
          || !files.get(i + 1).path().within(file.path())) {
        kept.add(file);
      }
    }
    return kept;
  }

  private static List<RefUpdate> net(List<RefUpdate> updates) {
    return RefChanges.net(updates).stream()
        .filter(update -> !update.before().equals(update.after()))
        .toList();
  }

  /** How much the whole run changed, in a few words. Empty if it left everything as it was. */
  public Optional<String> summary() {
    List<ChangedFile> files = new ArrayList<>();
    List<BooleanSupplier> inGit = new ArrayList<>(); // deferred, since one reads the whole index
    for (FilePath path : paths()) {
      List<PathEdit> edits = history(path);
      FileState before = edits.getFirst().before;
      FileState after = edits.getLast().after;
      if (before.differsFrom(after)) {
        Optional<FilePath> git = gitFolder(path, before.isFolder() || after.isFolder());
        if (git.isEmpty()) {
          files.add(file(path, before, after));
        } else {
          inGit.add(() -> isWorthTelling(path, git.get(), before, after));
        }
      }
    }
    List<String> parts = new ArrayList<>();
    List<ChangedFile> shown = withoutImpliedFolders(files);
    if (!shown.isEmpty()) {
      parts.add(
          "changed " + Quantity.count(shown.size(), "file") + " (" + RunStep.tally(shown) + ")");
    }
    int commits = NewCommits.byStep(log).values().stream().mapToInt(List::size).sum();
    int refs = net(refUpdatesAfter(0)).size();
    if (commits > 0) {
      parts.add("made " + Quantity.count(commits, "commit"));
    } else if (refs > 0) {
      parts.add((parts.isEmpty() ? "changed " : "") + Quantity.count(refs, "git ref"));
    } else if (inGit.stream().anyMatch(BooleanSupplier::getAsBoolean)) {
      parts.add((parts.isEmpty() ? "changed " : "") + "git's own files");
    }
    return parts.isEmpty() ? Optional.empty() : Optional.of(String.join(" and ", parts));
  }

  private boolean isWorthTelling(
      FilePath path, FilePath gitFolder, FileState before, FileState after) {
    return switch (GitPath.in(gitFolder, path).kind()) {
      case SCRATCH -> false;
      case OBJECT -> !after.exists();
      case INDEX -> {
        VersionLookup lookup = new VersionLookup(this);
        yield !before.exists()
            || !after.exists()
            || !VersionLookup.same(path, lookup.find(path, before), lookup.find(path, after));
      }
      default -> true;
    };
  }
}
