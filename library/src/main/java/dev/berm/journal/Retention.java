package dev.berm.journal;

import dev.berm.host.Host;
import dev.berm.host.Project;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** Removes old journals, in every project. Held changes are not journals, and stay. */
public final class Retention {
  static final Duration MAX_AGE = Duration.ofDays(14);
  static final long MAX_BYTES = 10L << 30;

  /** Going through all journals is worth it this often, and after a run that saved this much. */
  private static final Duration INTERVAL = Duration.ofHours(1);

  private static final long NOTABLE_BYTES = 64 << 20;

  private Retention() {}

  /** Call this when a run has left a journal. */
  public static void afterRun(Host host, JournalFolder added) throws IOException {
    FilePath mark = Project.states(host).parent().child("journals-checked");
    Instant now = Instant.now();
    long last = Stat.of(mark).map(Stat::modified).orElse(0L);
    if (added.size() >= NOTABLE_BYTES || age(last, now).abs().compareTo(INTERVAL) > 0) {
      ExactFiles.replace(mark, _ -> {});
      enforce(JournalFolder.all(host), now, MAX_BYTES);
    }
  }

  /** A project's latest journal goes only by age, so that any size of deletion can be undone. */
  static void enforce(List<JournalFolder> journals, Instant now, long maxBytes) throws IOException {
    Set<FilePath> projects = new HashSet<>();
    long bytes = 0;
    for (JournalFolder journal :
        journals.stream()
            .sorted(Comparator.comparingLong(JournalFolder::lastChange).reversed())
            .toList()) {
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
