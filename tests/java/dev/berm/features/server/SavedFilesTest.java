package dev.berm.features.server;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.KernelFixture;
import dev.berm.harness.OneUser;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

/** A hosted sandbox's files come back from a snapshot as they were, and work goes on in them. */
@OneUser
class SavedFilesTest extends KernelFixture {
  private static final int SEED = Integer.getInteger("berm.seed", 1);

  /**
   * Two sandboxes get the same random changes. One is never saved, and is the control. Returns the
   * file system of the last copy's home.
   */
  private String compareRandomRounds(HostingContract client, int rounds) throws Exception {
    env.put("PROGRAM", Files.readString(Path.of("tests/fixtures/py/random_files.py")));
    return client.sdk(
        """
        const assert = require("assert");
        const run = async (box, words) =>
          (await box.commands.run(`python3 -S -c "$PROGRAM" ${words}`, { envs: { PROGRAM: process.env.PROGRAM } })).stdout;
        const timeless = (listing) => listing.replace(/@-?\\d+/g, "");
        let [plain, box] = [await Sandbox.create(), await Sandbox.create()];
        for (let round = 1; round <= %d; round++) {
          const change = `change ${1000 * %d + round}`;
          assert.equal(await run(box, change), await run(plain, change), change);
          const { snapshotId } = await box.createSnapshot();
          if (round %% 2 == 0) {
            const copy = await Sandbox.create(snapshotId);
            const listing = await run(copy, "list");
            assert.equal(listing, await run(box, "list"), change);
            assert.equal(timeless(listing), timeless(await run(plain, "list")), change);
            await box.kill();
            box = copy;
          }
        }
        return await sh(box, "stat -fc %%T ~");
        """
            .formatted(rounds, SEED));
  }

  @Test
  void randomChangesComeBackFromLayers() throws Exception {
    // Enough rounds for the layers to be merged.
    assertThat(compareRandomRounds(ServerFixture.withKey(this).client(), 18))
        .isEqualTo("overlayfs");
  }

  @Test
  void randomChangesComeBackWhereNoOverlayCanBeMounted() throws Exception {
    without("overlay");
    assertThat(compareRandomRounds(ServerFixture.withKey(this).client(), 4)).isEqualTo("tmpfs");
  }

  @Test
  void randomChangesComeBackUnderGvisor() throws Exception {
    HostingContract client = ServerFixture.withKey(this, "--backend", "gvisor").client();
    assertThat(compareRandomRounds(client, 2)).isEqualTo("tmpfs");
  }

  @Test
  void aBackgroundWriterIsSavedWhateverItIsCalled() throws Exception {
    env.put(
        "PROGRAM",
        """
        import os, time
        with open("/proc/self/comm", "w") as name: name.write("berm-init")
        if os.fork() == 0:
          os.closerange(0, 3)
          while True:
            with open("count", "a") as count: count.write("x")
            time.sleep(0.01)
        """);
    String script =
        """
        const box = await Sandbox.create();
        await box.commands.run('touch count; python3 -S -c "$PROGRAM"', { envs: { PROGRAM: process.env.PROGRAM } });
        const saved = async () => sh(await Sandbox.create((await box.createSnapshot()).snapshotId), "wc -c <count");
        const first = await saved();
        for (let tries = 0; tries < 20; tries++) if ((await saved()) != first) return "saved";
        """;
    assertThat(ServerFixture.withKey(this).client().sdk(script)).isEqualTo("saved");
  }

  @Test
  void workGoesOnOverLayersAndTheQuotaCoversThem() throws Exception {
    write("~/shown/note", "granted");
    HostingContract client =
        ServerFixture.withKey(this, "--max-disk", "200M", "--read", "~").client();

    String seen =
        client.sdk(
            """
            const first = await Sandbox.create();
            await first.commands.run(`git init -q repo && cd repo && echo one >file && git add file &&
              git -c user.name=U -c user.email=u@example.test commit -qm first && cd &&
              head -c 20M /dev/zero >large && truncate -s 1T sparse && echo kept >kept &&
              python3 -c 'if True:
                import os
                os.mknod("whiteout", 0o20000)
                os.setxattr("repo", "user.overlay.opaque", b"y")
                os.setxattr("repo", "user.overlay.redirect", b"/etc")
                for _ in range(3000): os.mkdir("d"); os.chdir("d")'`);
            const box = await Sandbox.create((await first.createSnapshot()).snapshotId);
            const fits = (size) => sh(box, `fallocate -l ${size} new 2>/dev/null && echo ${size} fits; rm new`);
            const state = process.env.HOME + "/.local/state";
            const [{ diskUsed, diskTotal }] = await box.getMetrics();
            return [
              await sh(box, "stat -fc %T .; echo *; find d | wc -l; stat -c '%s %b' sparse"),
              `${diskUsed >> 20} of ${diskTotal >> 20}\\n`,
              await sh(box, "git clone -q repo clone && cat clone/file"),
              await sh(box, `python3 -c 'import os; os.rename("repo", "moved")' && git -C moved status -s && echo clean`),
              await sh(box, "ln kept link && test kept -ef link && echo more >>link && cat kept"),
              await fits("185M"),
              await fits("175M"),
              await sh(box, "rm large"),
              await fits("195M"),
              await fits("201M"),
              await sh(box, `cat ${process.env.HOME}/shown/note; find ${state} -name manifest 2>/dev/null; grep -o 'hosted/stored' /proc/self/mountinfo`),
            ].join("");
            """);

    assertThat(seen.lines())
        .containsExactly(
            "overlayfs",
            "d kept large repo sparse",
            "3000",
            "1099511627776 0",
            "20 of 200",
            "one",
            "clean",
            "kept",
            "more",
            "175M fits",
            "195M fits",
            "granted");
    assertThat(unconfined("find ~/.local/state -name manifest").ok())
        .as("the control")
        .isNotEmpty();
  }
}
