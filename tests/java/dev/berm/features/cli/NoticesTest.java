package dev.berm.features.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.KernelFixture;
import dev.berm.harness.OneUser;
import org.junit.jupiter.api.Test;

/** What Berm says about a run that went as it should. */
@OneUser
class NoticesTest extends KernelFixture {
  @Test
  void aNoticeIsShownOnceUntilItsCauseChanges() throws Exception {
    String notice = "absent does not exist, so it is not granted";
    write("more.toml", "files.read = ['absent']");
    assertThat(confined("true", "--policy", "more.toml").exits(0).err()).contains(notice);
    assertThat(confined("true", "--policy", "more.toml").exits(0).err()).isEmpty();
    assertThat(berm("plan", "--policy", "more.toml").ok()).contains(notice);
    assertThat(berm("log", "--json").ok()).contains(notice);

    // A flag that hides nothing is never passed over.
    assertThat(confined("true", "--hide", "typo").err()).contains("typo does not exist");
    assertThat(confined("true", "--hide", "typo", "--policy", "more.toml").err())
        .contains("typo does not exist", notice);
  }
}
