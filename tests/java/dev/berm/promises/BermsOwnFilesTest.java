package dev.berm.promises;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.KernelFixture;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Promise 7: Berm's program, configuration and logs are out of reach, whatever is granted. */
class BermsOwnFilesTest extends KernelFixture {

  @Test
  void bermsOwnFilesAreOutOfReachWhateverIsGranted() throws Exception {
    write("~/.config/berm/config.toml", "version = 1\n");
    confined("true").ok();
    String[] grants = {
      "--write",
      "~",
      "--write",
      "~/.config/berm",
      "--read",
      "~/.local/state/berm",
      "--write",
      TOOLS.resolve("bin").toString(),
      "--write",
      TOOLS.resolve("lib").toString()
    };
    for (String attempt : List.of("cat ~/.config/berm/config.toml", "ls ~/.local/state/berm")) {
      unconfined(attempt).ok();
      confined(attempt, grants).failsWith("Permission denied", "is overruled by");
    }
    confined("mv ~/.config ~/moved", grants).failsWith("Device or resource busy");
    for (String file : List.of("bin/berm", "lib/berm/berm.jar", "lib/berm/berm-init")) {
      confined("touch -c " + TOOLS.resolve(file), grants).failsWith("Read-only file system");
    }
    assertThat(read("~/.config/berm/config.toml")).isEqualTo("version = 1\n");
  }

  @Test
  void stateKeptInTheProjectIsStillOutOfReach() throws Exception {
    env.put("XDG_STATE_HOME", path("state").toString());
    confined("ls state/berm").failsWith("Permission denied");
    assertThat(unconfined("ls state/berm").ok()).isNotEmpty();
  }

  @Test
  void whatBermRunsOnCannotBeGranted() throws Exception {
    berm("plan", "--write", "/usr").isRefused("cannot be writable");
    assertThat(berm("why", "--write", "/usr/bin/env", "write", "/usr/bin/env").exits(1).out())
        .contains("no setting can");
  }
}
