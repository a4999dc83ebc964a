package dev.berm.features.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.CommandResult;
import dev.berm.harness.EngineFixture;
import dev.berm.harness.OneUser;
import dev.berm.harness.RunningCommand;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

/** Whose the images and volumes are, and what frees them. */
@OneUser
class ContainerStoreTest extends EngineFixture {
  private static final String VOLUMES = "podman volume ls -q";

  @Test
  void onlyPruneWithTheFlagFreesAStoreAndNeverOneInUse() throws Exception {
    write("file", "");
    commitAll();
    Path outside = write(base + "/outside/precious", "kept").getParent();
    String fill =
        "podman run --rm --network none -v data:/v %s sh -c 'cd /v && mkdir closed && ln -s %s closed/link"
                .formatted(TINY, outside)
            + " && head -c 9000000 /dev/zero >closed/big && chown -hR 999:999 . && chmod 0 closed'";
    RunningCommand first =
        startConfined(fill + " && echo filled; read line", withEngine()).awaitOutput("filled");
    CommandResult second = confined(VOLUMES, withEngine());
    assertThat(second.ok()).isEmpty();
    assertThat(second.err()).contains("another run has this project's images and volumes");
    assertThat(berm("prune", "--containers").exits(0).err())
        .contains("kept the images and volumes of ~/project: a run uses them")
        .contains("removed the images and volumes of ~/project");
    first.type("\n").finish().exits(0);

    assertThat(confined(VOLUMES, withEngine("--worktree", "a")).ok()).isEmpty();
    assertThat(berm("prune", "--worktrees").exits(0).err()).contains("removed the work tree a");
    berm("prune", "--all", "--unapplied", "--older-than", "0").ok();
    assertThat(berm("prune", "--containers", "--older-than", "1h").exits(0).err())
        .contains("freed 0 bytes");

    assertThat(confined(VOLUMES, withEngine()).ok()).isEqualTo("data");

    // Another repository at the same path does not get the volume.
    folder = home;
    unconfined("mv project earlier && git init -q project").ok();
    assertThat(berm("prune", "--containers", "--project", "earlier").exits(0).err())
        .contains("freed 0 bytes");
    assertThat(confined(VOLUMES, withEngine("--project", "project")).ok()).isEmpty();
    unconfined("rm -rf project && mv earlier project").ok();
    folder = project;

    assertThat(berm("prune", "--containers").exits(0).err())
        .contains("berm-worktrees")
        .containsPattern("freed 1\\d\\.\\d MiB");
    assertThat(path("~/.local/state/berm/containers/v1")).isEmptyDirectory();
    assertThat(read(outside + "/precious")).isEqualTo("kept");
  }
}
