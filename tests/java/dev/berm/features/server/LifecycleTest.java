package dev.berm.features.server;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.KernelFixture;
import dev.berm.harness.OneUser;
import dev.berm.harness.Processes;
import dev.berm.harness.RunningCommand;
import dev.berm.harness.WebServer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Pausing, snapshots and forks on one machine, with E2B's own SDK. */
@OneUser
class LifecycleTest extends KernelFixture {
  private static final String STORED = "~/.local/state/berm/hosted/stored";

  private static void run(ServerFixture fixture, String... steps) throws Exception {
    fixture.client().startScript("lifecycle.js", steps).finish().ok();
  }

  private static void terminate(ServerFixture fixture) throws Exception {
    fixture.server().handle().destroy();
    fixture.server().finish().exits(0);
  }

  private List<Path> storedFiles() throws Exception {
    try (Stream<Path> all = Files.walk(path(STORED))) {
      return all.filter(Files::isRegularFile).toList();
    }
  }

  private long countPaused() throws Exception {
    try (Stream<Path> owners = Files.list(path(STORED));
        Stream<Path> all = Files.list(owners.findFirst().orElseThrow().resolve("0/sandboxes"))) {
      return all.count();
    }
  }

  @Test
  void theSdkPausesSnapshotsAndForksWithinItsKeysQuota() throws Exception {
    closing(new WebServer(WebServer.PUBLIC, 80));
    env.put("OTHER_KEY", berm("keys", "add", "other").ok());
    env.put("BRIEF_KEY", berm("keys", "add", "brief", "--max-lifetime", "2s").ok());
    env.put(
        "SMALL_KEY",
        berm("keys", "add", "small", "--max-sandboxes", "2", "--max-storage", "2M").ok());
    ServerFixture fixture = ServerFixture.withKey(this);

    run(fixture, "frozen", "statuses", "timeouts", "snapshots", "forks", "quotas");

    assertThat(berm("keys", "storage").ok())
        .matches("[0-9a-f]{32} +small +3 paused +0 snapshots .*");
    berm("keys", "revoke", "small").ok();
    RunningCommand.until("its data is gone", () -> berm("keys", "storage").ok().isEmpty());
    terminate(fixture);
    assertThat(storedFiles()).isEmpty();
  }

  @Test
  void pausedSandboxesOutlastTheServerAndItsKeys() throws Exception {
    closing(new WebServer(WebServer.PUBLIC, 80));
    ServerFixture first = ServerFixture.withKey(this);
    run(first, "beforeRestart");
    List<ProcessHandle> tree = first.server().handle().descendants().toList();
    first.server().close();
    Processes.awaitEnd(tree);

    ServerFixture second = ServerFixture.start(this);
    run(second, "afterSigkill");
    terminate(second);

    // A server that does not know the key keeps its data, and does not take it from the next one.
    env.put("BERM_API_KEY", "e2b_changed");
    ServerFixture stranger = ServerFixture.start(this);
    RunningCommand.until("the shortest timeout has passed", () -> countPaused() == 2);
    String listed = berm("keys", "storage").ok();
    assertThat(listed).containsPattern("\\(unknown key\\) +2 paused +1 snapshot ");
    ServerFixture third = ServerFixture.withKey(this);
    write("~/.config/berm/templates/web.toml", "network.allow = [\"other.test\"]\n");
    run(third, "afterTerm");
    String owner = listed.split(" ", 2)[0];
    berm("keys", "purge", owner).isRefused("a server is using");
    terminate(stranger);
    terminate(third);

    assertThat(storedFiles()).isNotEmpty();
    berm("keys", "purge", "../..").isRefused("berm keys storage");
    berm("keys", "purge", owner).ok();
    assertThat(storedFiles()).isEmpty();
  }

  @Test
  void twoServersShareAKeyAndBadRecordsHarmNoOther() throws Exception {
    ServerFixture first = ServerFixture.withKey(this);
    ServerFixture second = ServerFixture.start(this);
    String good = paused(first.client());
    String damaged = paused(first.client());
    String newer = paused(first.client());
    String beside = paused(second.client());
    second.client().send("DELETE /sandboxes/" + good, "").refuses(409, "another server");
    terminate(first);

    Files.writeString(record(damaged), "{\"version\":1,\"files\":");
    String future = Files.readString(record(newer)).replace("\"version\":1", "\"version\":2");
    Files.writeString(record(newer), future);
    HostingContract client = second.client();
    client
        .send("POST /sandboxes/" + damaged + "/connect", "")
        .refuses(500, "cannot read the record");
    client.send("DELETE /sandboxes/" + newer, "").refuses(500, "format version is 2");
    assertThat(client.send("GET /v2/sandboxes", "").text())
        .contains(good, beside)
        .doesNotContain(damaged);
    assertThat(client.send("DELETE /sandboxes/" + damaged, "").status()).isEqualTo(204);
    for (String id : List.of(good, beside)) {
      assertThat(client.send("POST /sandboxes/" + id + "/connect", "").status()).isEqualTo(201);
      assertThat(client.send("GET /files?path=id", "", "E2b-Sandbox-Id", id).text()).isEqualTo(id);
    }
    assertThat(record(newer)).hasContent(future);
  }

  private static String paused(HostingContract client) throws Exception {
    String id = client.create("{}");
    client.send(
        "POST /files?path=id",
        id,
        "E2b-Sandbox-Id",
        id,
        "Content-Type",
        "application/octet-stream");
    assertThat(client.send("POST /sandboxes/" + id + "/pause", "").status()).isEqualTo(204);
    return id;
  }

  private Path record(String id) throws Exception {
    return storedFiles().stream().filter(file -> file.endsWith(id)).findFirst().orElseThrow();
  }
}
