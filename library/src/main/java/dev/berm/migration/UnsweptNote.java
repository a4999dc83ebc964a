package dev.berm.migration;

import dev.berm.audit.PastRun;
import dev.berm.host.Host;
import dev.berm.host.Project;
import dev.berm.host.StateFile;
import dev.berm.policy.FileRule;
import dev.berm.policy.FileView;
import dev.berm.policy.Policy;
import dev.berm.policy.WriteControl;
import dev.berm.settings.Layers;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import dev.berm.text.Json;
import java.io.IOException;
import java.time.Instant;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Consumer;

/**
 * The protected files that a run of Berm 0.1.0 started with. It looked for new ones only as it
 * ended, so what a killed run made would now pass for the user's own.
 */
final class UnsweptNote {
  private static final String DRAFT = ".draft-";

  private UnsweptNote() {}

  /** Names the protected files that have appeared since, and removes the note. */
  static void tell(Host host, Project project, FilePath note, Consumer<String> tell)
      throws IOException {
    String run = note.name().replace(DRAFT, "");
    if (PastRun.of(host, run).isRunning()) {
      return;
    }
    if (run.equals(note.name())) {
      List<?> known = Json.list(StateFile.read(note), "paths");
      for (FilePath path : protectedPaths(host, project)) {
        if (!known.contains(path.toString())
            && Stat.of(path)
                .filter(
                    stat -> !Instant.EPOCH.plusNanos(stat.changed()).isBefore(PastRun.started(run)))
                .isPresent()) {
          tell.accept(
              path
                  + " appeared during or after run "
                  + run
                  + ", which was killed, and your machine may run what it says; read it first");
        }
      }
    }
    ExactFiles.remove(note);
  }

  private static Set<FilePath> protectedPaths(Host host, Project project) {
    Layers layers = Layers.read(host, project, List.of(), List.of());
    FileView files = Policy.of(host, project, layers, List.of(), false, WriteControl.GATE).files();
    Set<FilePath> paths = new TreeSet<>(files.git().folders());
    for (FilePath path : files.rules().pathsInGrants()) {
      if (files.rules().ruling(path).effect() == FileRule.Effect.PROTECT
          && !files.git().folders().contains(path.parent())) {
        paths.add(path);
      }
    }
    return paths;
  }
}
