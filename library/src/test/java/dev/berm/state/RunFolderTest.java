package dev.berm.state;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A run folder lasts exactly as long as its lock. */
class RunFolderTest {
  private FilePath parent;

  @BeforeEach
  void chooseParent(@TempDir Path folder) throws IOException {
    parent = FilePath.of(folder.toRealPath()).child("running");
  }

  @Test
  void aNewFolderRemovesOnlyTheUnlockedOnes() throws IOException {
    try (RunFolder live = new RunFolder(parent)) {
      NoFollowFiles.makeFolders(parent.resolve("killed/content"));
      try (RunFolder next = new RunFolder(parent)) {
        assertThat(NoFollowFiles.list(parent))
            .map(NoFollowFiles.Entry::name)
            .containsExactlyInAnyOrder(live.path().name(), next.path().name());
      }
    }
    assertThat(parent.nio()).isEmptyDirectory();
  }

  @Test
  void aNameHasOneOwnerAtATime() throws IOException {
    NoFollowFiles.makeFolders(parent.resolve("name/stale"));
    RunFolder first = RunFolder.claim(parent.child("name")).orElseThrow();
    assertThat(first.path().nio()).isEmptyDirectory();
    assertThat(RunFolder.claim(first.path())).isEmpty();
    first.close();
    try (RunFolder _ = RunFolder.claim(first.path()).orElseThrow()) {
      first.close();
      assertThat(RunFolder.inUse(parent)).containsExactly("name");
    }
  }
}
