package dev.berm.packaging;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.CommandResult;
import dev.berm.harness.KernelFixture;
import dev.berm.harness.OneUser;
import dev.berm.harness.User;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Every build opens the home that Berm 0.1.0 left. See tests/fixtures/0.1.0/make-home. */
@OneUser(value = User.UNPRIVILEGED, always = true) // the owner of the image's files
class StoredFormatsTest extends KernelFixture {
  private static final String TREE = "ls . replaced | xargs; cat edited";
  private static final String BEFORE = ".: deleted edited replaced replaced: old\nold";
  private static final String AFTER = ".: edited link replaced replaced: new\nnew";

  @BeforeEach
  void mountHome() throws Exception {
    // In the mount namespace of this JVM alone.
    String mount = "gzip -dc tests/fixtures/0.1.0/home.ext4.gz >$0 && mount -o loop $0 /srv";
    asRoot("sh", "-c", mount, base + "/image");
    closing(() -> asRoot("umount", "--lazy", "/srv"));
    home = Path.of("/srv/home");
    env.put("HOME", home.toString());
    enter("project");
  }

  private void enter(String name) {
    project = home.resolve(name);
    folder = project;
  }

  @Test
  void policiesAndProfilesApply() throws Exception {
    assertThat(confined("echo $FROM_CONFIG $FROM_PROFILE", "--profile", "mine").ok())
        .isEqualTo("config profile");
    enter("initialized");
    assertThat(berm("plan").ok()).contains("maven");
  }

  @Test
  void aTrustRecordHoldsUntilTheFileChanges() throws Exception {
    assertThat(berm("why", "host", "trusted.test").ok()).contains("berm.toml:4");
    write("berm.toml", read("berm.toml").replace("trusted.test", "other.test"));
    confined("true").isRefused("berm trust");
  }

  @Test
  void anAnswerOfAlwaysAllowsItsHost() throws Exception {
    assertThat(berm("why", "host", "answered.test:80").ok()).contains("allow.toml");
    berm("why", "host", "other.test:80").exits(1);
  }

  @Test
  void thePrivateHomeTheCacheLayerAndTheAgentsFolderKeepTheirFiles() throws Exception {
    env.put("PATH", path("~/bin") + ":" + env.get("PATH"));
    String script = "cd; cat note .m2/repository/note .claude/note .claude/projects/*/talk.jsonl";
    assertThat(berm("run", "claude", script).ok()).isEqualTo("home\ncached\nagent\n{}");
  }

  @Test
  void auditLogsAreReadAndVerifiedWithTheirKey() throws Exception {
    List<String> runs = unconfined("ls ~/.local/state/berm/runs").ok().lines().toList();
    assertThat(runs).hasSize(6);
    for (String run : runs) {
      berm("verify", run).ok();
    }
    assertThat(berm("runs").ok()).contains(runs.subList(0, 3));
    assertThat(berm("log", "--all", runs.get(2)).ok()).contains("answered.test");

    String log = "~/.local/state/berm/runs/" + runs.get(2) + "/audit.jsonl";
    write(log, read(log).replace("answered.test", "tampered.test"));
    berm("verify", runs.get(2)).exits(1);
  }

  @Test
  void heldChangesAreShownAndApplied() throws Exception {
    enter("reviewed");
    assertThat(unconfined(TREE).ok()).isEqualTo(BEFORE);
    assertThat(berm("diff").ok()).contains("-old", "+new", "deleted", "replaced/old", "link");
    berm("apply").ok();
    assertThat(unconfined(TREE).ok()).isEqualTo(AFTER);
  }

  @Test
  void anApplyIsUndone() throws Exception {
    enter("applied");
    assertThat(unconfined(TREE).ok()).isEqualTo(AFTER);
    berm("undo").ok();
    assertThat(unconfined(TREE).ok()).isEqualTo(BEFORE);
  }

  @Test
  void theServerKnowsItsKeyItsTemplateAndAnEndedSandbox() throws Exception {
    startBerm("serve").awaitOutput("E2B_SANDBOX_URL");
    assertThat(request("/$(cat ~/sandbox)/logs").ok()).contains("\"logs\"", "start");
    String create = " -d '{\"templateID\": \"mine\"}'";
    assertThat(request(create).json()).containsEntry("templateID", "mine");
    assertThat(request(create).json()).as("the key's quota").containsEntry("code", 429);
  }

  private CommandResult request(String rest) throws Exception {
    return unconfined("curl -sS -H \"X-API-Key: $(cat ~/key)\" 127.0.0.1:7421/v2/sandboxes" + rest);
  }
}
