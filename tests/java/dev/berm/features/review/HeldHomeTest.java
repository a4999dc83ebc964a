package dev.berm.features.review;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.OneUser;
import dev.berm.harness.ReviewFixture;
import dev.berm.harness.RunningCommand;
import org.junit.jupiter.api.Test;

/** What a reviewed run writes where later runs would obey it shares the fate of its changes. */
@OneUser
class HeldHomeTest extends ReviewFixture {
  private static final String NOTE = "holding what the run wrote to its private home";
  private static final String PLANT = "echo 'echo planted' >~/.bash_profile";
  private static final String LOG_IN = "bash -lc 'echo in' 2>/dev/null";
  private static final String LOGIN = "~/.claude/.credentials.json";

  private static String login(String token) {
    return "{\"claudeAiOauth\":{\"accessToken\":\"" + token + "\"}}";
  }

  @Test
  void aProfileRunsOnlyForTheRunsThatContinueUntilItIsApplied() throws Exception {
    assertThat(reviewed("true")).contains("changed nothing").doesNotContain(NOTE);
    assertThat(reviewed(PLANT)).contains(NOTE + " (~/.bash_profile)").hasLineCount(1);
    assertThat(confined(LOG_IN).ok()).isEqualTo("in");
    assertThat(confined(LOG_IN, "--continue").ok()).isEqualTo("planted\nin");
    assertThat(berm("prune").exits(0).err()).contains("--unapplied drops");
    assertThat(berm("diff").exits(0).err()).contains(NOTE);
    berm("discard").ok();
    assertThat(confined(LOG_IN, "--continue").ok()).isEqualTo("in");
    assertThat(confined(LOG_IN).ok()).isEqualTo("in");

    reviewed(PLANT);
    berm("apply").ok();
    assertThat(confined(LOG_IN).ok()).isEqualTo("planted\nin");
    assertThat(berm("diff").exits(0).err()).doesNotContain(NOTE);
  }

  @Test
  void theLastOfTheChangesDecides() throws Exception {
    reviewed(PLANT + "; touch a b");
    assertThat(berm("diff").ok().lines().filter(line -> line.contains("bash_profile"))).hasSize(1);
    berm("apply", "--", "a").ok();
    assertThat(confined(LOG_IN).ok()).isEqualTo("in");
    berm("discard", "--", "b").ok();
    berm("apply").ok();
    assertThat(confined(LOG_IN).ok()).isEqualTo("in");

    reviewed(PLANT + "; touch c d");
    berm("discard", "--", "c").ok();
    berm("apply").ok();
    assertThat(confined(LOG_IN).ok()).isEqualTo("planted\nin");
  }

  @Test
  void aHomeThatIsKeptEqualsOneWrittenInPlace() throws Exception {
    String before =
        "mkdir -p ~/t && cd ~/t && mkdir -p gone/deep anew moved/in to-file closed"
            + " && for f in gone/deep/f anew/old moved/in/f to-file/f to-folder edited closed/f;"
            + " do echo old >$f; done && chmod 500 closed";
    String work =
        "cd ~/t && rm -r gone anew to-file to-folder && mkdir anew to-folder && mv moved there"
            + " && for f in anew/new to-file to-folder/f edited closed/f; do echo new >>$f; done"
            + " && ln -s /etc link && chmod 700 edited && mkdir ro && touch ro/f && chmod 500 ro";
    String look = "cd ~/t && find . -printf '%p %y %m %l\\n' | sort && grep -r . | sort";
    String wanted =
        confined(before + " && " + work + " && " + look + " && chmod -R u+w . && rm -r ~/t").ok();
    String untouched = confined(before + " && " + look).ok();
    reviewed(work);
    assertThat(confined(look).ok()).isEqualTo(untouched);
    berm("apply").ok();
    assertThat(confined(look).ok()).isEqualTo(wanted);
  }

  @Test
  void theLaterWriteWinsAndADatabaseStaysWhole() throws Exception {
    confined("mkdir ~/d; echo old >~/d/old").ok();
    reviewed("cd; echo held | tee both mine db db-wal; rm -r d");
    confined("cd; echo later | tee both db d/new").ok();
    berm("apply").ok();
    assertThat(confined("cd; grep -r . both mine db* d").ok())
        .isEqualTo("both:later\nmine:held\ndb:later\nd/new:later");
  }

  @Test
  void aModelsToolReadsWhatIsHeldInTheHome() throws Exception {
    write("~/note", "the host's");
    reviewed("echo the-runs >~/note");
    String calls =
        """
        {"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}
        {"jsonrpc":"2.0","method":"notifications/initialized"}
        {"jsonrpc":"2.0","id":"read","method":"tools/call","params":{"name":"read_file","arguments":{"path":"%s"}}}
        """
            .formatted(path("~/note"));
    RunningCommand server = startBerm("mcp", "--continue").type(calls);
    assertThat(server.awaitOutput("\"read\"").finish().ok()).contains("the-runs");
  }

  @Test
  void aCacheIsHeldToo() throws Exception {
    write("pom.xml", "");
    write("~/.m2/repository/hosts", "host\n");
    write("~/.m2/repository/gone", "host\n");
    String work = "cd ~/.m2/repository; echo run >>hosts; echo run >added; rm gone";
    String look = "cd ~/.m2/repository; grep . *";
    assertThat(reviewed(work)).contains(NOTE + " (~/.m2/repository)");
    assertThat(confined(look, "--continue").ok()).isEqualTo("added:run\nhosts:host\nhosts:run");
    berm("discard").ok();
    assertThat(confined(look).ok()).isEqualTo("gone:host\nhosts:host");
    reviewed(work);
    berm("apply").ok();
    assertThat(confined(look).ok()).isEqualTo("added:run\nhosts:host\nhosts:run");
    assertThat(unconfined(look).ok()).isEqualTo("gone:host\nhosts:host");
  }

  @Test
  void aNewLoginOutsideReachesTheRun() throws Exception {
    write(LOGIN, login("first"));
    RunningCommand run =
        startConfined(
                "cp %1$s /tmp/old; echo ready; while cmp -s %1$s /tmp/old; do sleep 0.1; done"
                    .formatted(LOGIN),
                "--review",
                "--profile",
                "claude")
            .awaitOutput("ready");
    write(LOGIN, login("second"));
    assertThat(run.finish().exits(0).err()).contains("changed nothing");
  }

  @Test
  void aKilledRunsLoginAndConversationOutliveADiscardAndItsSettingsDoNot() throws Exception {
    String script =
        """
        cd ~/.claude && mkdir -p projects/p/memory && echo '%s' >.credentials.json &&
          echo planted | tee settings.json projects/p/memory/MEMORY.md &&
          echo talk >projects/p/c.jsonl && echo ready && read -r _
        """
            .formatted(login("second"));
    RunningCommand run =
        startConfined(script, "--review", "--profile", "claude").awaitOutput("ready");
    run.handle().destroyForcibly();
    run.finish();
    berm("discard").ok();
    assertThat(confined("grep -r . ~/.claude", "--profile", "claude").ok())
        .contains("c.jsonl:talk", "second")
        .doesNotContain("planted");
    assertThat(path(LOGIN)).doesNotExist();
  }
}
