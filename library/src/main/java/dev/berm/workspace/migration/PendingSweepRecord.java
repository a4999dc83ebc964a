package dev.berm.workspace.migration;

import dev.berm.audit.RunLog;
import dev.berm.config.MergedSettings;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Stat;
import dev.berm.core.plan.Capabilities;
import dev.berm.core.plan.WriteControl;
import dev.berm.core.rules.FileRule;
import dev.berm.os.Diagnostics;
import dev.berm.os.NoFollowDirs;
import dev.berm.policy.EffectivePolicy;
import dev.berm.policy.files.FilePolicy;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Json;
import dev.berm.state.Project;
import dev.berm.state.StateFile;
import java.io.IOException;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/**
 * The protected files that a run of Berm 0.1.0 started with. It looked for new ones only as it
 * ended, so what a killed run made would now pass for the user's own.
 */
final class PendingSweepRecord {
  private static final String DRAFT = ".draft-";

  private PendingSweepRecord() {}

  /** Names the protected files that have appeared since, and removes the note. */
  static void tell(HostEnvironment host, Project project, FilePath note, Diagnostics diagnostics)
      throws IOException {
    String run = note.name().replace(DRAFT, "");
    if (RunLog.of(host, run).isRunning()) {
      return;
    }
    if (run.equals(note.name())) {
      List<?> known = Json.list(StateFile.read(note), "paths");
      for (FilePath path : protectedPaths(host, project)) {
        Optional<Instant> changed =
            Stat.of(path).map(stat -> Instant.EPOCH.plusNanos(stat.changed()));
        if (!known.contains(path.toString())
            && changed.isPresent()
            && !changed.get().isBefore(RunLog.started(run))) {
          diagnostics.report(
              "%s appeared during or after run %s, which was killed, and your machine may run what it says; read it first"
                  .formatted(path, run));
        }
      }
    }
    NoFollowDirs.remove(note);
  }

  private static Set<FilePath> protectedPaths(HostEnvironment host, Project project) {
    MergedSettings settings = MergedSettings.read(host, project, List.of(), List.of());
    FilePolicy files =
        EffectivePolicy.of(host, project, settings, Capabilities.of(WriteControl.GATE)).files();
    Set<FilePath> paths = new TreeSet<>(files.git().folders());
    for (FilePath path : files.rules().pathsInGrants()) {
      if (files.rules().effectiveRule(path).effect() == FileRule.Effect.PROTECT
          && !files.git().folders().contains(path.parent())) {
        paths.add(path);
      }
    }
    return paths;
  }
}
