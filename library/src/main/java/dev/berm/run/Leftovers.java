package dev.berm.run;

import dev.berm.changes.DeletedFiles;
import dev.berm.changes.Recovery;
import dev.berm.host.Host;
import dev.berm.host.Project;
import dev.berm.journal.Checkpoint;
import dev.berm.migration.Migration;
import dev.berm.sys.Stat;
import java.util.function.Consumer;

/**
 * What a killed Berm can leave in a project: half an apply, a checkpoint, deleted files, an agent's
 * conversation in a layer, and what version 0.1.0 had not delivered. Also the state of another
 * project that had its path.
 */
public final class Leftovers {
  private Leftovers() {}

  public static void conclude(Host host, Project project, Consumer<String> tell) {
    Recovery.run(project, tell);
    Checkpoint.recover(host, project, tell);
    DeletedFiles.recover(host, project, tell);
    HomeLayers.recover(project, tell);
    Migration.run(host, project, tell);
    if (Stat.exists(project.state()) && Stat.exists(project.root())) {
      FormerProjects.check(host, project, tell);
    }
  }
}
