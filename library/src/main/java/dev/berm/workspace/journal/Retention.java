package dev.berm.workspace.journal;

import dev.berm.BermException;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import dev.berm.workspace.overlay.ApplyFolders;
import dev.berm.workspace.overlay.ChangeStore;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** Removes old journals, in every project. Changes that are held always stay. */
public final class Retention {
  static final Duration MAX_AGE = Duration.ofDays(14);
  static final long MAX_BYTES = 10L << 30;

  /** All journals are checked this often, and after a run that saved {@link #NOTABLE_BYTES}. */
  private static final Duration INTERVAL = Duration.ofHours(1);

  private static final long NOTABLE_BYTES = 64 << 20;

  private Retention() {}

  /** Call this when a run has left a journal. */
  static void afterRun(HostEnvironment host, JournalFolder added) throws IOException {
    if (isDue(host) || added.size() >= NOTABLE_BYTES) {
      enforce(host);
    }
  }

  /** Call this when a run without a journal has had its layers applied. */
  public static void afterApply(HostEnvironment host) throws IOException {
    if (isDue(host)) {
      enforce(host);
    }
  }

  private static boolean isDue(HostEnvironment host) {
    long checked = Stat.of(mark(host)).map(Stat::modified).orElse(0L);
    return age(checked, Instant.now()).abs().compareTo(INTERVAL) > 0;
  }

  private static FilePath mark(HostEnvironment host) {
    return Project.states(host).parent().child("journals-checked");
  }

  private static void enforce(HostEnvironment host) throws IOException {
    Instant now = Instant.now();
    NoFollowFiles.replace(mark(host), _ -> {});
    enforce(JournalFolder.all(host), now, MAX_BYTES);
    for (Project project : ChangeStore.projects(host)) {
      for (String name :
          ApplyFolders.isPendingIn(project.state())
              ? List.<String>of()
              : ChangeStore.names(project)) {
        removeIfSpent(project, name, now.minus(MAX_AGE));
      }
    }
  }

  /** Removes only stores that serve as a journal: those of runs without review, and of redos. */
  private static void removeIfSpent(Project project, String name, Instant before)
      throws IOException {
    List<String> applies = ApplyFolders.names(project, name);
    if (applies.isEmpty() || Long.parseLong(applies.getFirst()) > before.toEpochMilli()) {
      return;
    }
    try (ChangeStore store = ChangeStore.openIfFree(project, name).orElse(null)) {
      if (store != null
          && !store.isReview()
          && !store.isDamaged()
          && store.compare().changeSet().changes().isEmpty()) {
        store.delete();
      }
    } catch (BermException _) {
      // What cannot be compared may still be wanted.
    }
  }

  /** A project's latest journal goes only by age, so that any size of deletion can be undone. */
  static void enforce(List<JournalFolder> journals, Instant now, long maxBytes) throws IOException {
    Set<FilePath> projects = new HashSet<>();
    long bytes = 0;
    for (JournalFolder journal : JournalFolder.latestFirst(journals)) {
      if (!journal.isInUse()) {
        boolean latest = projects.add(journal.projectState());
        bytes += journal.size();
        if (age(journal.lastChange(), now).compareTo(MAX_AGE) > 0
            || (bytes > maxBytes && !latest)) {
          bytes -= journal.size();
          journal.delete();
        }
      }
    }
  }

  private static Duration age(long nanos, Instant now) {
    return Duration.between(Instant.EPOCH.plusNanos(nanos), now);
  }
}
