package dev.berm.features.server;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.KernelFixture;
import dev.berm.harness.OneUser;
import dev.berm.harness.Processes;
import dev.berm.harness.WebServer;
import java.util.List;
import org.junit.jupiter.api.Test;

/** berm serve on one machine, with E2B's own SDK. */
@OneUser
class ServeTest extends KernelFixture {
  @Test
  void theSdkMakesEveryCallAndTwoKeysShareNothing() throws Exception {
    WebServer web = closing(new WebServer(WebServer.PUBLIC, 80));
    env.put("OTHER_KEY", berm("keys", "add", "other").ok());
    ServerFixture fixture = ServerFixture.withKey(this);

    assertThat(fixture.client().startSdk().type("\n").finish().ok()).endsWith("kill\ndone");
    assertThat(web.requests()).hasSize(1);
    assertThat(unconfined("curl -s other.test 11.22.33.44").ok()).isEqualTo("hellohello");
    fixture.awaitNoSandbox();
    assertThat(fixture.client().send("GET /metrics", "").text())
        .contains(
            "berm_sandboxes 0.0",
            "berm_sandbox_create_seconds_count 5",
            "berm_requests_total{status=\"501\"}");
  }

  @Test
  void aSandboxHasNothingOfTheOperatorsAndKeepsToItsQuotas() throws Exception {
    write("~/.gitconfig", "[user]\nname = The Operator\n");
    write("~/.m2/repository/private.jar", "made up");
    write("~/data/shared", "granted");
    write("~/notes", "made-up notes");
    env.put("GIT_AUTHOR_NAME", "The Operator");
    HostingContract client =
        ServerFixture.withKey(this, "--read", "~/data", "--max-disk", "8M", "--max-memory", "64M")
            .client();

    String seen =
        client.sdk(
            """
            const box = await Sandbox.create();
            const home = process.env.HOME;
            await sh(box, `ln -s ${home}/notes link`);
            const said = [
              await sh(box, `echo $(whoami) $HOME; git config user.name; env | grep -c 'Operator\\\\|e2b_'; ls -A ${home}`),
              await box.files.read(`${home}/data/shared`),
              await box.files.read("link").catch((e) => e.name),
              await box.files.write(`${home}/data/shared`, "x").catch((e) => e.message.slice(0, 3)),
              await box.files.write("fits", new ArrayBuffer(7 << 20)).then((file) => file.name),
              await box.files.write("more", new ArrayBuffer(2 << 20)).catch((e) => e.name),
              await sh(box, "python3 -c 'bytearray(16 << 20); print(16)'"),
              await box.commands.run("python3 -c 'import time; b = b\\"x\\" * (200 << 20); time.sleep(60)'").catch((e) => /memory/.test(e.message)),
            ];
            return said.join("|");
            """);
    assertThat(seen)
        .isEqualTo(
            "user /home/user\n0\ndata\n|granted|FileNotFoundError|403|fits|NotEnoughSpaceError|16\n|true");
    assertThat(read("~/data/shared")).isEqualTo("granted");
  }

  @Test
  void aSignalEndsItTidilyAndItsLogsOutliveIt() throws Exception {
    ServerFixture first = ServerFixture.withKey(this);
    String ended = first.client().create("{}");
    first.server().handle().destroy();
    first.server().finish().exits(0);
    berm(
            "verify",
            berm("runs", "--all")
                .ok()
                .lines()
                .filter(line -> line.contains(ended))
                .findFirst()
                .orElseThrow()
                .split(" ", 2)[0])
        .ok();

    ServerFixture second = ServerFixture.start(this);
    String lost = second.client().create("{\"timeout\": 600}");
    List<ProcessHandle> tree = second.server().handle().descendants().toList();

    second.server().close();
    Processes.awaitEnd(tree);

    HostingContract third = ServerFixture.start(this).client();
    third.send("GET /sandboxes/" + lost, "").refuses(404, "not found");
    assertThat(third.send("GET /v2/sandboxes/" + ended + "/logs", "").text())
        .contains("the server is shutting down")
        .doesNotContain(home.toString());
  }
}
