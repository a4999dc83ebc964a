package dev.berm.session;

import dev.berm.BermException;
import dev.berm.backend.Backend;
import dev.berm.config.MergedSettings;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.core.plan.WriteControl;
import dev.berm.git.worktree.WorkTrees;
import dev.berm.os.Diagnostics;
import dev.berm.policy.files.FilePolicy;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import java.util.List;

/** The steps that a run in one of Berm's git work trees has besides the usual ones. */
final class WorkTreeRun {
  private WorkTreeRun() {}

  static Project project(
      HostEnvironment host, Project from, RunRequest request, Diagnostics diagnostics) {
    WorkTrees workTree = new WorkTrees(host, from, request.workTree().orElseThrow());
    Project project = workTree.project();
    if (!workTree.isReady()) {
      CrashRecovery.run(host, project.shared(), diagnostics);
      MergedSettings settings =
          MergedSettings.read(host, project, request.policyFiles(), request.flags());
      settings.requireTrust(project); // before git runs outside
      Backend backend = Backends.of(settings);
      requireGate(backend, backend.capabilities(host, project.root()).writeControl());
      List<FilePath> grants = FilePolicy.writableGrants(host, project, settings);
      workTree.make(path -> path.withinAny(grants) || path.within(from.root()), diagnostics);
    }
    return project;
  }

  /** A user who starts outside the project keeps their folder, from which their paths count. */
  static HostEnvironment changeInto(HostEnvironment host, FilePath from, FilePath workTree) {
    FilePath folder = host.folder().moved(from, workTree);
    if (!Stat.isFolder(folder) || !ResolvedPath.real(folder).equals(folder)) {
      throw new BermException(
          "the work tree has no folder %s; start in %s"
              .formatted(folder.shownFrom(workTree), from));
    }
    return HostEnvironment.of(host.variables(), folder, host.program());
  }

  /** This holds however the run came to the work tree, by the flag or by cd. */
  static void requireIsolation(ResolvedPolicy resolved) {
    var _ = WorkTrees.verified(resolved.host(), resolved.project());
    requireGate(resolved.backend(), resolved.policy().files().overlayRoots().control());
  }

  private static void requireGate(Backend backend, WriteControl control) {
    if (control != WriteControl.GATE) {
      throw new BermException(
          "the %s backend cannot enforce --worktree: it has no write gate here, which keeps a run from other branches; choose another backend, or add a work tree with git"
              .formatted(backend.name()));
    }
  }
}
