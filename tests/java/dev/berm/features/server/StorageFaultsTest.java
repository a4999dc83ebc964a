package dev.berm.features.server;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.OneUser;
import dev.berm.harness.ReviewFixture;
import dev.berm.state.Json;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** What berm serve stores holds no secret, and a fault of the disk harms only what it has hit. */
@OneUser
class StorageFaultsTest extends ReviewFixture {
  private static final String STORED = "~/.local/state/berm/hosted/stored";
  private static final String CREATE = "POST /v2/sandboxes";

  /**
   * Each is a script, with a snapshot's record and its three layers, from the bottom, as $1 to $4.
   */
  private static List<String> damages() {
    List<String> damages = new ArrayList<>();
    for (String file :
        List.of(
            "$1",
            "$4/manifest",
            "$4/summary",
            "$3/folders",
            "$2/data",
            "$2/tree/home/folder/plain")) {
      damages.add("truncate -s -3 " + file);
      damages.add(
          "printf '#' | dd of=%1$s bs=1 conv=notrunc seek=$(($(wc -c <%1$s) / 2))".formatted(file));
      damages.add("rm " + file);
    }
    damages.addAll(
        List.of(
            "sed -i s/$(basename $2)/$(basename $2 | tr 0-9a-f 1-9a-f0)/ $1",
            "rm $2/tree/home/link",
            "ln -sfn other $2/tree/home/link",
            "rm $3/tree/home/removed",
            "touch $2/tree/home/added",
            "rm -r $2/tree/home/folder",
            "rm -r $3"));
    return damages;
  }

  private List<String> recordAndLayers(String snapshot) throws Exception {
    String id = snapshot.replace(":default", "");
    Path record = Path.of(unconfined("echo " + STORED + "/*/*/snapshots/" + id).ok());
    List<String> paths = new ArrayList<>(List.of(record.toString()));
    for (Object layer : (List<?>) Json.readObject(Files.readAllBytes(record)).get("files")) {
      paths.add(
          record.getParent().resolveSibling("layers") + "/" + ((Map<?, ?>) layer).get("name"));
    }
    return paths;
  }

  private static String from(String snapshot) {
    return Json.write(Map.of("templateID", snapshot));
  }

  @Test
  void aDamagedSnapshotIsRefusedAndHarmsNoOther() throws Exception {
    List<String> damages = damages();
    ServerFixture first = ServerFixture.withKey(this);
    List<String> snapshots =
        first
            .client()
            .sdk(
                """
                const made = [];
                while (made.length <= %d) {
                  const box = await Sandbox.create();
                  const steps = [];
                  for (const script of [
                    "mkdir folder; seq 99 | tee folder/plain removed >linked; ln linked twice; ln -s linked link",
                    "rm removed",
                    "echo later >later",
                  ]) {
                    await box.commands.run(script);
                    steps.push((await box.createSnapshot()).snapshotId);
                  }
                  made.push(steps.pop());
                  await Promise.all([box.kill(), ...steps.map((id) => Sandbox.deleteSnapshot(id))]);
                }
                return made.join("\\n");
                """
                    .formatted(damages.size()))
            .lines()
            .toList();
    first.server().close();
    first.server().finish();
    for (int i = 0; i < damages.size(); i++) {
      String arguments = String.join(" ", recordAndLayers(snapshots.get(i)));
      unconfined("set -e " + arguments + "; " + damages.get(i)).ok();
    }

    HostingContract client = ServerFixture.start(this).client();
    for (int i = 0; i < damages.size(); i++) {
      HostingContract.Answer answer = client.send(CREATE, from(snapshots.get(i)));
      boolean hasRecord = !damages.get(i).contains("$1");
      assertThat(answer.status()).as(damages.get(i)).isNotEqualTo(201);
      answer.refuses(hasRecord ? 500 : 404, hasRecord ? "damaged" : "there is no template");
    }
    assertThat(client.send("GET /v2/sandboxes", "").text()).isEqualTo("[]");
    assertThat(
            client.sdk(
                """
                const box = await Sandbox.create("%s");
                await box.pause({ mode: "filesystem" });
                return sh(await box.connect(), "echo *; cat folder/plain link twice | wc -l");
                """
                    .formatted(snapshots.getLast())))
        .isEqualTo("folder later link linked twice\n297");
  }

  @Test
  void savesThatWouldFillTheDiskAreRefusedWhileOthersWorkOn() throws Exception {
    mountSmallDisk(path("~/.local/state"), "32m");
    HostingContract client = ServerFixture.withKey(this).client();

    String seen =
        client.sdk(
            """
            const [greedy, other, paused] = await Promise.all([1, 2, 3].map(() => Sandbox.create()));
            await sh(paused, "echo paused >file");
            await paused.pause({ mode: "filesystem" });
            await sh(other, "echo other >file");
            await sh(greedy, "head -c 40M /dev/urandom >large");
            const status = (call) => call.then(() => "done", (e) => e.statusCode ?? e.message);
            const said = [await status(greedy.pause()), await status(greedy.fork())];
            said.push(await sh(greedy, "wc -c <large; rm large"));

            const snapshots = [];
            for (let size = 16 << 20; size >= 4096; ) {
              await sh(greedy, `head -c ${size} /dev/urandom >${snapshots.length}`);
              await greedy.createSnapshot().then(
                ({ snapshotId }) => snapshots.push(snapshotId),
                (e) => e.statusCode === 507 ? (size >>= 2) : Promise.reject(e));
            }
            for (let i = 0; i < 20; i++) await other.commands.run("true " + "x".repeat(1000));
            said.push(await sh(other, "cat file"), await sh(await paused.connect(), "cat file"));

            await Promise.all([greedy.kill(), ...snapshots.map((id) => Sandbox.deleteSnapshot(id))]);
            await sh(other, "head -c 8M /dev/urandom >large");
            while ((await status(other.pause())) === 507); // layers are removed in the background
            said.push((await other.getInfo()).state);
            return said.join(" ").replaceAll("\\n", "");
            """);
    assertThat(seen).isEqualTo("507 507 41943040 other paused paused");
  }

  @Test
  void aDiskThatIsFullFromOutsideLosesNothingStored() throws Exception {
    mountSmallDisk(path("~/.local/state"), "32m");
    ServerFixture first = ServerFixture.withKey(this);
    String[] made =
        first
            .client()
            .sdk(
                """
                const box = await Sandbox.create();
                await sh(box, "echo kept >file");
                const made = [await box.createSnapshot(), await box.createSnapshot()];
                await box.pause();
                await sh(await box.connect(), "echo later >other");
                return [box.sandboxId, ...made.map((one) => one.snapshotId)].join(" ");
                """)
            .split(" ", -1);
    String sandbox = "POST /sandboxes/" + made[0];

    unconfined("cat /dev/zero >~/.local/state/filler").exits(1);
    for (String call : List.of("/pause", "/snapshots", "/fork")) {
      first.client().send(sandbox + call, "").refuses(507, "disk is full");
    }
    first.server().close();
    first.server().finish();
    HostingContract client = ServerFixture.start(this).client();
    unconfined("cat /dev/zero >>~/.local/state/filler").exits(1);
    client.send(sandbox + "/connect", "").refuses(500, "No space left");
    client.send(CREATE, from(made[1])).refuses(500, "No space left");
    assertThat(client.send("DELETE /templates/" + made[2], "").status()).isEqualTo(204);

    unconfined("rm ~/.local/state/filler").ok();
    assertThat(
            client.sdk(
                "return await sh(await Sandbox.connect('%s'), 'cat *') + await sh(await Sandbox.create('%s'), 'cat *');"
                    .formatted(made[0], made[1])))
        .isEqualTo("kept\nkept");
  }

  @Test
  void aSnapshotHoldsNoSecretAndNoSandboxSeesTheStore() throws Exception {
    write(
        "~/.config/berm/templates/secret.toml",
        """
        network.allow = ["allowed.test"]
        files.read = ["%s"]
        [[secrets]]
        env = "EXAMPLE_TOKEN"
        hosts = ["allowed.test"]
        """
            .formatted(path("~/.local")));
    env.put("EXAMPLE_TOKEN", "made-up-operators-token");
    HostingContract client = ServerFixture.withKey(this).client();

    List<String> secrets =
        client
            .sdk(
                """
                const box = await Sandbox.create("secret", {
                  envs: { OWN: "made-up-variable" },
                  metadata: { note: "made-up-metadata" },
                });
                await sh(box, "echo written-by-the-sandbox $EXAMPLE_TOKEN >file");
                const { snapshotId } = await box.createSnapshot();
                const copy = await Sandbox.create(snapshotId);
                const seen = await sh(copy, `echo "$OWN"; cut -d' ' -f1 file; grep -rs written-by ${process.env.HOME}`);
                require("node:assert").equal(seen, "\\nwritten-by-the-sandbox\\n");
                require("node:assert").deepEqual((await copy.getInfo()).metadata, {});
                return [box.envdAccessToken, box.trafficAccessToken].join("\\n");
                """)
            .lines()
            .toList();

    assertThat(secrets).allMatch(token -> token.matches("[0-9a-f]{32,}"));
    assertThat(unconfined("find " + STORED + " -type f -exec cat {} +").ok())
        .contains("written-by-the-sandbox")
        .doesNotContain("made-up", "PRIVATE KEY", ServerFixture.KEY.substring(4))
        .doesNotContain(secrets);
  }
}
