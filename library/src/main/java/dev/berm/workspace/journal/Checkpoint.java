package dev.berm.workspace.journal;

import dev.berm.BermException;
import dev.berm.backend.EnforcementReport;
import dev.berm.backend.Feature;
import dev.berm.core.os.Darwin;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import dev.berm.core.plan.Mount;
import dev.berm.core.plan.Plan;
import dev.berm.core.plan.WriteControl;
import dev.berm.git.GitLocations;
import dev.berm.os.Diagnostics;
import dev.berm.os.NoFollowDirs;
import dev.berm.state.FolderLock;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Json;
import dev.berm.state.Project;
import dev.berm.state.RunFolder;
import dev.berm.state.StateFile;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;

/**
 * Clones of the project and its write grants, made at launch where no gate sees a run's changes.
 * They become a journal of one step when the run ends, or after a kill at the next command.
 */
public record Checkpoint(Project project, FilePath folder, Fd lock) implements AutoCloseable {

  private static FilePath home(Project project) {
    return project.state().child("checkpoints");
  }

  /** Written last and removed first, so the clones are complete while it exists. */
  private FilePath record() {
    return folder.child("checkpoint.json");
  }

  /** Whether a run has neither a gate nor a layer, and works on the user's files. */
  public static boolean isNeeded(Project project, Plan plan) {
    return plan.overlayRoots().control() == WriteControl.RULES && !project.isHosted();
  }

  /** Says what a checkpoint cannot do, and for which of the plan's grants there will be none. */
  public static void report(Project project, Plan plan, EnforcementReport found) {
    found.gap(
        Feature.JOURNAL,
        "a run is compared with a checkpoint when it ends, so what you change meanwhile counts as the run's; berm undo holds what it takes away");
    found.gap(Feature.STEPS, "a whole run is one step");
    unclonableRoots(project, plan)
        .forEach((root, reason) -> {
          found.gap(Feature.JOURNAL, noJournalWarning(root, reason));
          found.warn(noJournalWarning(root, reason));
        });
  }

  private static String noJournalWarning(FilePath root, String reason) {
    return "there is no journal for "
        + root
        + ", so berm undo cannot take back changes there: "
        + reason;
  }

  private static List<FilePath> roots(Plan plan) {
    return plan.mounts().stream()
        .filter(mount -> mount.kind() == Mount.Kind.WRITE)
        .map(Mount::path)
        .toList();
  }

  private static Map<FilePath, String> unclonableRoots(Project project, Plan plan) {
    String remedy = "; set XDG_STATE_HOME to a folder outside it on the same APFS volume";
    Map<FilePath, String> reasons = new TreeMap<>();
    try (RunFolder trial = new RunFolder(project)) {
      NoFollowFiles.create(trial.path().child("file")).close();
      Darwin.cloneTree(trial.path().child("file"), trial.path().child("clone"));
      Optional<Long> volume = Stat.of(trial.path()).map(Stat::device);
      for (FilePath root : roots(plan)) {
        if (trial.path().within(root)) {
          reasons.put(root, "it holds Berm's state folder" + remedy);
        } else if (!Stat.of(root).map(Stat::device).equals(volume)) {
          reasons.put(root, "it is on another volume than Berm's state folder" + remedy);
        }
      }
    } catch (Errno e) {
      String reason = "Berm's state folder takes no clones (" + BermException.reason(e) + ")";
      roots(plan).forEach(root -> reasons.put(root, reason + remedy));
    }
    return reasons;
  }

  /** Call this before any command runs. It warns of a grant that cannot be cloned. */
  public static Checkpoint take(
      Project project,
      Plan plan,
      GitLocations git,
      String run,
      List<String> command,
      Diagnostics diagnostics) {
    FilePath folder = home(project).child(run);
    try {
      Checkpoint checkpoint = new Checkpoint(project, folder, FolderLock.await(folder));
      try {
        checkpoint.fill(plan, git, command, diagnostics);
        return checkpoint;
      } catch (IOException | RuntimeException e) {
        checkpoint.close();
        throw e;
      }
    } catch (IOException e) {
      throw new BermException(
          "make a checkpoint in " + folder, e, "make room there, as with: berm prune --all");
    }
  }

  private void fill(Plan plan, GitLocations git, List<String> command, Diagnostics diagnostics)
      throws IOException {
    long start = Stat.of(lock).changed(); // by the file system's own clock
    Set<FilePath> barred = unclonableRoots(project, plan).keySet();
    List<FilePath> cloned = new ArrayList<>();
    for (FilePath root : roots(plan)) {
      FilePath clone = folder.child(Integer.toString(cloned.size()));
      try {
        if (!barred.contains(root)) {
          Darwin.cloneTree(root, clone);
          cloned.add(root);
        }
      } catch (Errno e) {
        NoFollowDirs.removeTree(clone);
        diagnostics.report(
            noJournalWarning(root, "it cannot be cloned (" + BermException.reason(e) + ")"));
      }
    }
    List<FilePath> denied =
        plan.mounts().stream()
            .filter(mount -> mount.kind() == Mount.Kind.READ || mount.kind() == Mount.Kind.HIDE)
            .map(Mount::path)
            .filter(path -> path.withinAny(cloned) && Stat.is(path, Stat.Kind.FILE))
            .toList();
    StateFile.write(
        record(),
        Json.object(
            "start", Long.toString(start),
            "command", StepCommand.shown(command),
            "roots", cloned,
            "git", List.copyOf(git.folders()),
            "denied", denied));
  }

  /** Turns the checkpoints of killed runs into journals. */
  public static void recover(HostEnvironment host, Project project, Diagnostics diagnostics) {
    for (FilePath folder : NoFollowDirs.children(home(project))) {
      try (Fd lock = FolderLock.ifFree(folder).orElse(null)) {
        if (lock != null) {
          new Checkpoint(project, folder, lock)
              .conclude(host, diagnostics)
              .ifPresent(summary ->
                  diagnostics.report("run " + folder.name() + " was killed, having " + summary));
        }
      } catch (Errno _) {
        // The next command tries again.
      }
    }
  }

  /** Once nothing runs inside: writes the journal, closes this, and says how much has changed. */
  public Optional<String> conclude(HostEnvironment host, Diagnostics diagnostics) {
    JournalFolder journal = JournalFolder.of(project, folder.name());
    boolean isNew = Stat.exists(record()) && !journal.exists();
    try {
      if (isNew) {
        JournalFolder draft = new JournalFolder(folder.child("journal"));
        NoFollowDirs.removeTree(draft.path());
        compare(draft);
        NoFollowFiles.makeFolders(journal.path().parent());
        NoFollowDirs.move(draft.path(), journal.path());
      }
      NoFollowDirs.remove(record());
      NoFollowDirs.removeTree(folder);
    } catch (IOException e) {
      diagnostics.report(
          "cannot turn %s into a journal: %s; make room there, and the next command tries again"
              .formatted(folder, BermException.reason(e)));
    } catch (BermException damaged) {
      diagnostics.report(String.valueOf(damaged.getMessage()));
    } finally {
      close();
    }
    return isNew ? JournalSession.conclude(host, project, journal, diagnostics) : Optional.empty();
  }

  private void compare(JournalFolder draft) throws IOException {
    Map<String, Object> record = StateFile.read(record());
    List<FilePath> roots = StateFile.paths(record, "roots");
    Set<FilePath> skipped = new HashSet<>(StateFile.paths(record, "denied"));
    skipped.addAll(roots); // each has its own clone
    NoFollowFiles.makeFolders(draft.store());
    try (Fd log = NoFollowFiles.create(draft.log())) {
      for (LogRecord first :
          LogRecord.start(project.root(), roots, StateFile.paths(record, "git"))) {
        log.write(first.encode());
      }
      log.write(
          LogRecord.of(LogRecord.COMMAND, 1, record.getOrDefault("command", ""), "").encode());
      log.write(LogRecord.of(LogRecord.STEP, 1, "", "").encode());
      long start = Long.parseLong(record.getOrDefault("start", 0).toString());
      CloneComparison comparison = new CloneComparison(log, draft.store(), start, skipped);
      for (int i = 0; i < roots.size(); i++) {
        comparison.compare(folder.child(Integer.toString(i)), roots.get(i));
      }
    }
  }

  /** If {@link #conclude} was not called, the next command does it. */
  @Override
  public void close() {
    lock.close();
  }
}
