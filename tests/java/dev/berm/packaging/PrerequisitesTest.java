package dev.berm.packaging;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.CommandResult;
import dev.berm.harness.KernelFixture;
import dev.berm.harness.RunningCommand;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/**
 * Asking before installing, on a machine that seems to have no build tools. Nothing is installed.
 */
class PrerequisitesTest extends KernelFixture {
  private static final String PACKAGES =
      "apt-get install -y -qq --no-install-recommends bubblewrap gcc make maven";

  /** The input is a pipe, as when a prompt is piped to an agent. */
  private static final String INSTALL = "echo input | PATH=~/bin ~/scripts/install ~/prefix";

  @BeforeEach
  void makeStandIns() throws Exception {
    for (String name : List.of("install", "prerequisites.sh")) {
      write("~/scripts/" + name, Files.readString(Path.of("scripts", name)));
    }
    write("~/bin/apt-get", "#!/bin/sh\necho apt-get \"$@\" >>~/calls\nexit 1\n");
    write("~/bin/id", "#!/bin/sh\necho 1000\n");
    // It wants a password, which it may not ask for under -n.
    write("~/bin/sudo", "#!/bin/sh\n[ \"$1\" != -n ] && exec \"$@\"\n");
    unconfined("for p in dirname env mkdir readlink; do ln -s $(command -v $p) ~/bin; done").ok();
  }

  private CommandResult atATerminal(String answer) throws Exception {
    RunningCommand run = start(List.of("/usr/bin/script", "-qec", INSTALL, "/dev/null"));
    return run.awaitOutput("install bubblewrap gcc make maven with apt-get? [Y/n]")
        .type(answer + "\n")
        .finish();
  }

  @Test
  void aNoInstallsNothing() throws Exception {
    assertThat(atATerminal("n").exits(125).out()).contains("nothing was installed");
    assertThat(path("~/calls")).doesNotExist();
  }

  @Test
  void aYesLetsSudoAskForAPassword() throws Exception {
    assertThat(atATerminal("y").exits(125).out())
        .contains("cannot install bubblewrap gcc make maven");
    assertThat(read("~/calls")).contains(PACKAGES);
  }

  @Test
  void withNobodyToAskItNamesTheCommandThatNeedsRoot() throws Exception {
    unconfined(INSTALL).isRefused("run: sudo", PACKAGES);
    Files.delete(path("~/bin/sudo"));
    unconfined(INSTALL).isRefused("there is no sudo", PACKAGES);
    assertThat(path("~/calls")).doesNotExist();
  }
}
