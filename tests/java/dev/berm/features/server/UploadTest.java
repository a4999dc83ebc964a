package dev.berm.features.server;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.KernelFixture;
import dev.berm.harness.OneUser;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

/**
 * An upload leaves the old file or the whole new one, with its mode and links, and nothing else.
 */
@OneUser
class UploadTest extends KernelFixture {
  private void overwrite(String backend) throws Exception {
    ServerFixture.withKey(this, "--backend", backend, "--max-disk", "8M");
    write("~/uploads.js", Files.readString(Path.of("tests/fixtures/js/uploads.js")));
    assertThat(unconfined("node ~/uploads.js " + TOOLS.resolve("agents")).ok()).isEqualTo("done");
  }

  @Test
  void withAnUnnamedDraft() throws Exception {
    overwrite("bubblewrap");
  }

  /** gVisor has no O_TMPFILE. */
  @Test
  void withANamedDraft() throws Exception {
    overwrite("gvisor");
  }
}
