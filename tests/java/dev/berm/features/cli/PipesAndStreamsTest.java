package dev.berm.features.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.CommandResult;
import dev.berm.harness.KernelFixture;
import dev.berm.harness.OneUser;
import java.util.List;
import org.junit.jupiter.api.Test;

/** What a read-only mount does not stop: writing to a named pipe, and changing a stream's file. */
@OneUser
class PipesAndStreamsTest extends KernelFixture {
  @Test
  void aNamedPipeInAReadGrantCannotBeWritten() throws Exception {
    String script =
        """
        for folder in ~/data %s; do echo word 1<>$folder/pipe && echo reached; done
        for own in ~/own /var/tmp/own own; do mkfifo $own && echo word 1<>$own && rm $own && echo own; done
        """
            .formatted(base.resolve("data"));
    unconfined("for folder in ~/data ../../data; do mkdir $folder; mkfifo $folder/pipe; done").ok();
    assertThat(unconfined(script.lines().findFirst().orElseThrow()).ok())
        .isEqualTo("reached\nreached");
    for (String mode : List.of("--quiet", "--review")) {
      CommandResult result = confined(script, mode, "--read", "../data", "--read", "../../data");
      assertThat(result.ok()).isEqualTo("own\nown\nown");
      assertThat(result.err()).contains("data/pipe: Read-only file system");
    }
  }

  @Test
  void theFileBehindAStreamKeepsItsModeAndTime() throws Exception {
    write(
        "change",
        """
        #!/bin/sh
        chmod 707 /proc/self/fd/0; touch -cd 2001-01-01 /proc/self/fd/0
        python3 -Sc 'import os; os.fchmod(0, 0o707)'
        touch ~/own /tmp/own && chmod 700 ~/own /tmp/own && echo own
        """);
    for (String name : List.of("~/control", "~/file", "../../file", "held")) {
      write(name, "text\n");
    }
    unconfined("chmod 707 /proc/self/fd/0 <~/control").ok();
    assertThat(unconfined("stat -c %a ~/control").ok()).isEqualTo("707");
    String state = "stat -c '%a %y' ~/file ../../file held";
    String before = unconfined(state).ok();
    CommandResult result =
        unconfined(
            "berm="
                + BERM
                + """
                ; $berm run ./change <~/file; $berm run --review ./change <held
                $berm up box --review >&2; $berm exec box ./change <../../file; $berm down box
                """);
    assertThat(result.ok()).isEqualTo("own\nown\nown");
    assertThat(result.err()).contains("PermissionError");
    assertThat(unconfined(state).ok()).isEqualTo(before);
  }
}
