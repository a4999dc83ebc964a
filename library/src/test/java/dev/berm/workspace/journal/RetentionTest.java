package dev.berm.workspace.journal;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RetentionTest {
  private static final Instant NOW = Instant.parse("2026-01-20T00:00:00Z");

  @TempDir Path states;

  private JournalFolder journal(String project, int daysOld, int kibibytes) throws IOException {
    Path folder = states.toRealPath().resolve(project + "/journals/" + daysOld);
    Files.write(
        Files.createDirectories(folder.resolve("saved")).resolve("2"), new byte[kibibytes << 10]);
    Files.setLastModifiedTime(
        Files.createFile(folder.resolve("log")),
        FileTime.from(NOW.minus(Duration.ofDays(daysOld))));
    return new JournalFolder(FilePath.of(folder.toString()));
  }

  @Test
  void theOldestGoFirstButNeverAProjectsLatestForItsSize() throws IOException {
    List<JournalFolder> all =
        List.of(
            journal("a", 1, 400),
            journal("a", 2, 400),
            journal("a", 3, 400),
            journal("b", 4, 2000),
            journal("c", 15, 4));
    Retention.enforce(all, NOW, 1000 << 10);
    assertThat(all)
        .filteredOn(JournalFolder::exists)
        .extracting(JournalFolder::run)
        .containsExactly("1", "2", "4");
  }

  @Test
  void aLiveRunsJournalStaysAtAnyAge() throws IOException {
    JournalFolder live = journal("a", 30, 4);
    try (Fd log = NoFollowFiles.open(live.log())) {
      log.lock();
      Retention.enforce(List.of(live), NOW, 0);
      assertThat(live.exists()).isTrue();
    }
    Retention.enforce(List.of(live), NOW, 0);
    assertThat(live.exists()).isFalse();
  }
}
