package dev.berm.session;

import dev.berm.core.os.Stat;
import dev.berm.os.Diagnostics;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import dev.berm.workspace.apply.ApplyRecovery;
import dev.berm.workspace.journal.Checkpoint;
import dev.berm.workspace.migration.Migration;
import dev.berm.workspace.overlay.DeletedFiles;

/**
 * Finishes or removes what a killed Berm left in a project: half an apply, a checkpoint, deleted
 * files, an agent's conversation in a layer, and changes that version 0.1.0 had not delivered. Then
 * checks whether another repository has taken the project's path.
 */
public final class CrashRecovery {
  private CrashRecovery() {}

  public static void run(HostEnvironment host, Project project, Diagnostics diagnostics) {
    ApplyRecovery.run(project, diagnostics);
    Checkpoint.recover(host, project, diagnostics);
    DeletedFiles.recover(host, project, diagnostics);
    HomeLayers.recover(project, diagnostics);
    Migration.run(host, project, diagnostics);
    if (Stat.exists(project.state()) && Stat.exists(project.root())) {
      FormerProjects.check(host, project, diagnostics);
    }
    if (project.link().isPresent() && Stat.exists(project.checkout())) {
      FormerProjects.check(host, project.shared(), diagnostics);
    }
  }
}
