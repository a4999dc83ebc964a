package dev.berm.workspace.apply;

import dev.berm.BermException;
import dev.berm.core.os.Errno;
import dev.berm.core.os.FilePath;
import dev.berm.os.SyncBatch;
import dev.berm.state.Project;
import dev.berm.workspace.overlay.ApplyFolders;
import dev.berm.workspace.overlay.Baseline;
import dev.berm.workspace.overlay.ChangeStore;
import dev.berm.workspace.overlay.PagedList;
import dev.berm.workspace.overlay.StatFingerprintMap;
import java.util.List;

/**
 * A rollback or an undo renames a file back, which changes its ctime. This updates the stored
 * fingerprints, so that other held changes see no conflict there.
 */
final class FingerprintRefresh {
  private static final char BECAME = '>';

  private final Project project;
  private final StatFingerprintMap moved = new StatFingerprintMap();

  FingerprintRefresh(Project project) {
    this.project = project;
  }

  void add(FilePath path, String before, String after) {
    if (!before.equals(after)) {
      moved.put(path, before + BECAME + after);
    }
  }

  private String current(FilePath path, String stamp) {
    String both = moved.get(path).orElse("");
    return both.startsWith(stamp + BECAME) ? both.substring(stamp.length() + 1) : stamp;
  }

  /** Renews the stamps in all held changes and their applies, but for one journal. */
  void run(FilePath except, SyncBatch batch) {
    for (String held : moved.size() == 0 ? List.<String>of() : ChangeStore.names(project)) {
      try {
        renew(new Baseline(ChangeStore.folderOf(project, held)), batch);
        for (String name : ApplyFolders.names(project, held)) {
          FilePath folder = ApplyFolders.of(project, held, name);
          if (!folder.equals(except)) {
            renew(ApplyJournal.read(project, folder).orElseThrow(), batch);
          }
        }
      } catch (BermException | Errno e) {
        // Neither another run's damage nor a full disk may stop this. More counts as a conflict.
      }
    }
  }

  private void renew(Baseline baseline, SyncBatch batch) {
    boolean any = false;
    for (int i = 0; i < moved.size(); i++) {
      FilePath path = moved.path(i);
      String stamp = baseline.knows(path) ? baseline.stamp(path) : "";
      String now = current(path, stamp);
      if (!now.equals(stamp)) {
        baseline.set(path, now);
        any = true;
      }
    }
    if (any) {
      baseline.save(batch);
    }
  }

  private void renew(ApplyJournal apply, SyncBatch batch) throws Errno {
    List<String> stamps = apply.stamps(ApplyJournal.DONE);
    boolean any = false;
    for (int i = 0; i < stamps.size() && !any; i++) {
      any = !current(apply.steps().get(i).path(), stamps.get(i)).equals(stamps.get(i));
    }
    if (any) {
      try (PagedList.Writer<String> mark = apply.mark(ApplyJournal.DONE)) {
        for (int i = 0; i < stamps.size(); i++) {
          mark.add(current(apply.steps().get(i).path(), stamps.get(i)));
        }
        mark.finish(batch);
      }
    }
  }
}
