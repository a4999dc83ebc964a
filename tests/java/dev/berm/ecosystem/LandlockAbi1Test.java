package dev.berm.ecosystem;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.features.server.ServerFixture;
import dev.berm.harness.CommandResult;
import dev.berm.harness.KernelFixture;
import dev.berm.harness.OneUser;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Builds work on Ubuntu 22.04's kernel, whose Landlock forbids renames and links across folders.
 */
@OneUser
class LandlockAbi1Test extends KernelFixture {
  /** Python, unlike mv, does not fall back to copying. */
  @BeforeEach
  void writePrograms() throws Exception {
    write(
        "move.py",
        """
        import os, sys, tempfile
        for top in sys.argv[1:]:
            os.chdir(tempfile.mkdtemp(dir=top))
            os.makedirs("a/folder"), os.mkdir("b"), open("a/file", "w").close()
            os.replace("a/file", "b/file"), os.link("b/file", "a/folder/link")
            os.rename("a/folder", "b/folder")
            assert os.path.samefile("b/file", "b/folder/link") and not os.listdir("a")
        print("moved")
        """);
    write(
        "attempt.py",
        """
        import errno, os, sys
        for call, old, new in zip(*[iter(sys.argv[1:])] * 3):
            try:
                getattr(os, call)(old, new)
                print("made", call, old, new)
            except OSError as error:
                print(errno.errorcode[error.errno])
        """);
  }

  /** The control of the others: it is the kernel that refuses, as the real one would. */
  @Test
  void withoutTheGateTheKernelRefusesAndBermSaysSo() throws Exception {
    without("landlock-2"); // which takes the one listener for itself
    confined("python3 move.py /tmp").failsWith("Invalid cross-device link", "Landlock ABI 1");
  }

  @Test
  void buildsWorkAndCanBeUndone() throws Exception {
    write("Cargo.toml", "[package]\nname = \"app\"\nversion = \"0.1.0\"\nedition = \"2021\"\n");
    write("src/lib.rs", "pub fn one() -> i32 { 1 }\n");
    write("part/package.json", "{\"name\": \"part\", \"version\": \"1.0.0\"}");
    write("package.json", "{}");
    write("notes", "mine");
    makeFolder(path("~/.npm/_cacache"));
    commitAll();
    without("after-5.15");
    String script =
        """
        set -e
        python3 move.py $PWD $HOME /tmp /dev/shm $HOME/.npm/_cacache
        git mv notes src/ && cargo build -q --offline
        npm pack --silent ./part && npm install --silent --offline --no-audit part-1.0.0.tgz
        """;
    CommandResult built = confined(script, "--profile", "cargo", "--profile", "npm");
    assertThat(built.ok()).startsWith("moved");
    assertThat(built.err()).doesNotContain("ABI", "hard link");
    assertThat(path("target/debug/libapp.rlib")).exists();
    assertThat(path("node_modules/part/package.json")).exists();
    wrapper.clear();
    assertThat(events("plan").getFirst()).containsEntry("landlock_abi", 1);
    berm("undo").ok();
    assertThat(read("notes")).isEqualTo("mine");
  }

  @Test
  void foldersMoveUnderReview() throws Exception {
    write("old/inner/file", "mine");
    without("after-5.15");
    String script =
        "python3 move.py $PWD $HOME /tmp && mkdir new && python3 attempt.py rename old new/old && cat new/old/inner/file";
    assertThat(confined(script, "--review").ok()).isEqualTo("moved\nmade rename old new/old\nmine");
    assertThat(read("old/inner/file")).isEqualTo("mine");
  }

  /** A hosted sandbox has no gated folder, and so elsewhere no gate. */
  @Test
  void filesMoveInAHostedSandbox() throws Exception {
    without("after-5.15");
    String script =
        """
        const box = await Sandbox.create();
        await box.files.write("move.py", require("fs").readFileSync("move.py", "utf8"));
        return await sh(box, "python3 move.py $HOME /tmp");
        """;
    assertThat(ServerFixture.withKey(this).client().sdk(script)).isEqualTo("moved");
  }

  @ParameterizedTest
  @ValueSource(strings = {"bubblewrap", "landlock"})
  void nothingMovesIntoOrOutOfTheWritableFolders(String backend) throws Exception {
    Path secret = write(base + "/outside/secret", "made up");
    Path shown = write("~/shown/file", "mine");
    Path granted = write("~/granted/file", "mine");
    write("own/settings.json", "{}");
    String attempts =
        """
        touch $T/own && python3 attempt.py link %1$s $T/a  rename %1$s $T/b  link %2$s $T/c \\
          rename %2$s $T/d  link %2$s e  link $T/own %2$s.new  rename $T/own %2$s.new  rename %3$s folder
        """
            .formatted(secret, shown, granted.getParent());
    without("after-5.15");
    String script =
        "T=${TMPDIR-/tmp}; python3 move.py $T $HOME >/dev/null || exit; "
            + attempts
            + "python3 attempt.py link $T/own $T/same rename $T $HOME/root rename own .vscode";
    String[] options = {"--backend", backend, "--read", "~/shown", "--write", "~/granted"};
    assertThat(confined(script, options).ok().lines().limit(10))
        .hasSize(10)
        .filteredOn(line -> !line.startsWith("E"))
        .singleElement()
        .asString()
        .endsWith("/same");
    assertThat(path(".vscode/settings.json")).doesNotExist();
    assertThat(path("~/shown/file.new")).doesNotExist();
    assertThat(
            unconfined(
                    "T="
                        + makeFolder(base.resolve("control"))
                        + "; "
                        + attempts.replace("link " + shown + " e", ""))
                .ok()
                .lines())
        .filteredOn(line -> line.startsWith("made"))
        .hasSize(7);
  }
}
