package dev.berm.promises;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.KernelFixture;
import dev.berm.harness.OneUser;
import dev.berm.harness.RunningCommand;
import dev.berm.harness.User;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** The audit log shows any change to it, and can be filtered and followed. */
@OneUser(User.ROOT)
class VerifyTest extends KernelFixture {
  private static final String THREE_REFUSALS =
      "for n in a b c; do getent ahostsv4 $n.test; done; true";

  private Path log() throws Exception {
    return path(
        "~/.local/state/berm/runs/" + events("start").getFirst().get("run") + "/audit.jsonl");
  }

  @Test
  void theFirstRecordThatWasTouchedIsNamed() throws Exception {
    confined(THREE_REFUSALS).ok();
    Path other = log();
    confined(THREE_REFUSALS).ok();
    Path log = log();
    String run = log.getParent().getFileName().toString();
    assertThat(berm("verify").ok()).endsWith("intact, 6 records");
    Map<String, String> attempts = new LinkedHashMap<>();
    attempts.put("sed -i 4s/denied/allowed/ audit.jsonl", "record 4 was edited");
    attempts.put("sed -i 3d audit.jsonl", "record 3 was removed");
    attempts.put("sed -i '3{h;d};5G' audit.jsonl", "record 3 was moved");
    attempts.put("sed -i 3p audit.jsonl", "inserted after record 3");
    attempts.put("sed -i '5,$d' audit.jsonl", "record 5 and all after it were cut off");
    attempts.put("truncate -s -9 audit.jsonl", "record 6 and all after it were cut off");
    attempts.put("rm audit.jsonl", "record 1 and all after it were cut off");
    attempts.put(
        "sed -i '$d' audit.jsonl && sed -i 's/6 ended/5 going/' seal", "seal is missing or false");
    attempts.put("sed -i '$d' audit.jsonl && rm seal", "seal is missing or false");
    attempts.put("cp " + other.getParent() + "/* .", "record 1 was edited");
    unconfined("cp -a " + log.getParent() + " ~/sound").ok();
    for (Map.Entry<String, String> attempt : attempts.entrySet()) {
      unconfined("cd " + log.getParent() + " && cp ~/sound/* . && " + attempt.getKey()).ok();
      assertThat(berm("verify", run).exits(1).out())
          .as(attempt.getKey())
          .contains("tampered with", attempt.getValue());
    }
  }

  @Test
  void aCrashIsNotTamperingAndATornLineLosesNothing() throws Exception {
    RunningCommand run =
        startConfined(THREE_REFUSALS + "; echo ready; read -r _").awaitOutput("ready");
    assertThat(berm("verify").ok()).contains("5 records so far");
    run.close();
    run.finish();
    Path log = log();
    unconfined("printf '{\"version\":1,\"ti' >> " + log).ok();
    assertThat(berm("verify").ok()).contains("5 records and a torn line", "crash");
    assertThat(events("network")).hasSize(3);
    unconfined("sed -i '5,$d' " + log).ok();
    assertThat(berm("verify", "--json").exits(1).json())
        .containsEntry("state", "cut_off")
        .containsEntry("intact", 4);
  }

  @Test
  void theKeyIsOutOfReachAndALogWithoutHashesStillOpens() throws Exception {
    confined("true").ok();
    String look = "cat ~/.local/state/berm/audit-key.v1 | wc -c";
    assertThat(unconfined(look).ok()).isEqualTo("32");
    assertThat(confined(look, "--write", "~").ok()).isEqualTo("0");
    unconfined("cd " + log().getParent() + " && rm seal && sed -i 's/,\"seq\".*/}/' audit.jsonl")
        .ok();
    assertThat(berm("log", "--all").ok().lines()).hasSize(3);
    assertThat(berm("verify").exits(1).out()).contains("cannot be verified", "no hashes");
  }

  @Test
  void theLogIsFilteredAndFollowed() throws Exception {
    RunningCommand run =
        startConfined(
                "getent ahostsv4 early.test; echo ready; read -r _; getent ahostsv4 late.test; true")
            .awaitOutput("ready");
    RunningCommand follower =
        startBerm("log", "--follow", "--verdict", "denied").awaitOutput("early.test");
    run.type("\n").finish().ok();
    assertThat(follower.finish().ok().lines()).hasSize(2).last().asString().contains("late.test");
    assertThat(berm("log", "--kind", "start,exit").ok().lines())
        .hasSize(2)
        .noneMatch(line -> line.contains("denied"));
    assertThat(berm("log", "--kind", "network", "--verdict", "allowed").ok()).isEmpty();
    berm("log", "--verdict", "deny").isRefused("--verdict", "denied");
    berm("log", "--kind", "netwrk").isRefused("--kind", "network");
  }

  @Test
  void secretsInACommandAreRedacted() throws Exception {
    env.put("DEPLOY_TOKEN", "made-up-one");
    List<String> words =
        List.of(
            "x-made-up-one",
            "https://user:made-up-two@git.example.test/a",
            "--password",
            "made-up-three",
            "API_KEY=made-up-four",
            "Authorization: Bearer made-up-five",
            "ghp_made-up-0123456789abcdef",
            "plain");
    List<String> line = new ArrayList<>(List.of("run", "--env", "DEPLOY_TOKEN", "--", "echo"));
    line.addAll(words);
    assertThat(berm(line.toArray(String[]::new)).ok()).isEqualTo(String.join(" ", words));
    assertThat(Files.readString(log()))
        .doesNotContain("made-up")
        .contains("https://user:[redacted]@git.example.test/a", "\"plain\"");
  }
}
