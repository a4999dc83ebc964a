package dev.berm.workspace.apply;

import dev.berm.git.provenance.AppliedObjects;
import dev.berm.os.Diagnostics;
import dev.berm.workspace.overlay.FileVersion;
import dev.berm.workspace.overlay.OverlayDiff;
import dev.berm.workspace.overlay.PathChange;
import java.util.List;
import java.util.Optional;

/** Applies some of the held changes, all or none. One in conflict replaces the host's version. */
public final class HeldApply {
  private HeldApply() {}

  public static void run(OverlayDiff diff, List<PathChange> chosen, Diagnostics diagnostics) {
    run(diff, chosen, new AppliedObjects(diff.git().store().project()), diagnostics);
  }

  public static void run(
      OverlayDiff diff, List<PathChange> chosen, AppliedObjects objects, Diagnostics diagnostics) {
    GitApply.applyHeld(
        diff.git(),
        diff.changeSet().changes(),
        chosen,
        diff.found(),
        files -> {
          ApplyJournal journal = ApplyJournal.of(diff.git().store(), files, diff.found(), "");
          for (PathChange change : files) {
            Optional<FileVersion> file = change.after().filter(version -> !version.isFolder());
            if (file.isPresent() && change.gitFolder().isPresent()) {
              objects.addGitFile(change.path(), file.get().content());
            }
            if (file.isPresent() && change.needsConsent()) {
              objects.addConsented(change.path(), file.get().content(), file.get().mode());
            }
          }
          new Transaction(journal, diagnostics).run();
          objects.finish();
        });
  }
}
