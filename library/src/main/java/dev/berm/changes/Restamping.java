package dev.berm.changes;

import dev.berm.BermException;
import dev.berm.host.Project;
import dev.berm.sys.Errno;
import dev.berm.sys.Flush;
import dev.berm.text.FilePath;
import java.util.List;

/** A file that was moved away and back has a new stamp, which is to be no conflict anywhere. */
final class Restamping {
  private static final char BECAME = '>';

  private final Project project;
  private final StampMap moved = new StampMap();

  Restamping(Project project) {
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
  void run(FilePath except, Flush flush) {
    for (String held : moved.size() == 0 ? List.<String>of() : Held.names(project)) {
      try {
        renew(new Baseline(Held.home(project).child(held)), flush);
        for (String name : History.of(project, held)) {
          FilePath folder = History.folder(project, held, name);
          if (!folder.equals(except)) {
            renew(Journal.read(project, folder).orElseThrow(), flush);
          }
        }
      } catch (BermException | Errno e) {
        // Neither another run's damage nor a full disk may stop this. More counts as a conflict.
      }
    }
  }

  private void renew(Baseline baseline, Flush flush) {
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
      baseline.save(flush);
    }
  }

  private void renew(Journal apply, Flush flush) throws Errno {
    List<String> stamps = apply.stamps(Journal.DONE);
    boolean any = false;
    for (int i = 0; i < stamps.size() && !any; i++) {
      any = !current(apply.steps().get(i).path(), stamps.get(i)).equals(stamps.get(i));
    }
    if (any) {
      try (Rows.Writer<String> mark = apply.mark(Journal.DONE)) {
        for (int i = 0; i < stamps.size(); i++) {
          mark.add(current(apply.steps().get(i).path(), stamps.get(i)));
        }
        mark.finish(flush);
      }
    }
  }
}
