package dev.berm.git.filter;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.core.os.FilePath;
import dev.berm.state.Project;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Where the paths in a sandbox's git config may lead. */
class GitTargetsTest {
  private Path top;

  @BeforeEach
  void layOut(@TempDir Path folder) throws IOException {
    top = folder.toRealPath();
    Files.createDirectories(top.resolve("project/.git/modules/sub"));
    Files.createDirectories(top.resolve("project/sub"));
    Files.writeString(top.resolve("project/sub/.git"), "gitdir: ../.git/modules/sub\n");
    Files.createSymbolicLink(top.resolve("project/link"), top.resolve("elsewhere"));
    Files.createSymbolicLink(top.resolve("users"), top.resolve("elsewhere"));
    Files.createSymbolicLink(top.resolve("suffix.git"), top.resolve("state/home"));
    Files.createSymbolicLink(top.resolve("process"), Path.of("/proc/self/root/absent"));
  }

  private ConfigFilter.Limits limits(boolean isNew) {
    FilePath root = FilePath.of(top + "/project");
    return GitTargets.heldLimits(
        root.resolve(".git/modules/sub"),
        new Project(root, FilePath.of(top + "/state")),
        isNew,
        path -> path.within(root));
  }

  @Test
  void aRemoteLiesWhereNoSandboxCanWrite() {
    assertThat(limits(false).mayBeRemote())
        .accepts(top + "/elsewhere/r.git", top + "/users/r.git")
        .rejects(top + "/project/r", top + "/project/link/r", top + "/state/home/r")
        .rejects(top + "/suffix", top + "/suffix/", top + "/process/r", "/proc/1/root/tmp/r")
        .rejects("~/r", "../r", top + "/st%61te/r", top + "/project/later/../../elsewhere");
  }

  @Test
  void aWorkTreeLiesInTheProject() {
    assertThat(limits(true).mayBeWorkTree())
        .accepts("../../../sub", "../../../other")
        .rejects("../../../..", "../../../link", "../../hooks", "../../../sub/../other");
  }

  @Test
  void theUsersSubmoduleGetsOnlyAWorkTreeThatPointsBack() {
    assertThat(limits(false).mayBeWorkTree()).accepts("../../../sub").rejects("../../../other");
  }
}
