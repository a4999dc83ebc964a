package dev.berm.backends;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.core.os.OsText;
import dev.berm.harness.CommandResult;
import dev.berm.harness.OneUser;
import dev.berm.harness.RunningCommand;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The copied workspace, through the launcher and a real sshd. */
@OneUser
class RemoteCopyTest extends BackendFixture {
  @Override
  String backend() {
    return "ssh";
  }

  @Override
  List<String> options() {
    return List.of("--backend", "ssh", "--target", "box");
  }

  private Path smallDisk(String name) throws Exception {
    Path point = makeFolder(base.resolve(name));
    asRoot(
        "mount", "-t", "tmpfs", "-o", "size=4m,mode=755,uid=" + user.id, "none", point.toString());
    closing(() -> asRoot("umount", "-l", point.toString()));
    return point;
  }

  @Test
  void aLiveSandboxsWorkComesBackAndCanBeUndone() throws Exception {
    RemoteAccount remote = RemoteAccount.start(this);
    write(".env", "TOKEN=made-up-1\n");
    write("file", "old\n");
    unconfined("mkdir locked; echo in >locked/in; chmod 555 locked; echo plain >unreadable").ok();
    unconfined("echo .env >.gitignore").ok();
    commitAll();
    unconfined("git remote add origin https://me:made-up-2@example.test/app; chmod 0 unreadable")
        .ok();
    berm("plan").ok();
    assertThat(filesThere(remote)).isNotEmpty().noneMatch(text -> text.equals("old\n"));

    berm("up", "box").ok();
    closing(() -> berm("down", "box"));
    String work =
        "echo new >file; git commit -qm second file; mkdir shut; echo x >shut/x; chmod 0 shut/x shut";
    berm("exec", "box", "--", "sh", "-ec", work).ok();
    berm("diff").isRefused("on another machine until the run ends");
    berm("down", "box").ok();

    assertThat(filesThere(remote)).contains("new\n").noneMatch(text -> text.contains("made-up"));
    assertThat(unconfined("git log --format=%s; cat file; stat -c %a shut unreadable").ok())
        .isEqualTo("second\nfirst\nnew\n0\n0");
    assertThat(read("shut/x")).isEqualTo("x\n");
    berm("undo").ok();
    assertThat(confined("git log --format=%s; cat file; ls").ok())
        .isEqualTo("first\nold\nfile\nlocked\nunreadable");
  }

  private static List<String> filesThere(RemoteAccount remote) throws IOException {
    List<String> contents = new ArrayList<>();
    try (Stream<Path> paths = Files.walk(remote.folder().resolve("copies"))) {
      for (Path file : paths.filter(Files::isRegularFile).toList()) {
        contents.add(OsText.decode(Files.readAllBytes(file)));
      }
    }
    return contents;
  }

  @Test
  void aKilledBermsWorkSurvivesALaterRunAndAPrune() throws Exception {
    RemoteAccount.start(this);
    write("file", "old\n");
    commitAll();
    String address = "https://me:made-up@example.test/app";
    unconfined("git remote add origin " + address).ok();
    RunningCommand run =
        startConfined(
                "echo work >file; git commit -qam work; echo note >~/note; echo up; sleep 900")
            .awaitOutput("up");
    run.supervisor().destroyForcibly();
    run.finish();

    CommandResult later = confined("cat file");
    assertThat(later.ok()).isEqualTo("old");
    assertThat(later.err()).contains("still on another machine; run: berm fetch");
    assertThat(berm("prune").exits(0).err()).contains("berm fetch");
    berm("apply").isRefused("berm fetch");
    assertThat(berm("diff").exits(125).err()).containsOnlyOnce("berm fetch");
    assertThat(berm("fetch").exits(0).err()).contains("holding changes");
    assertThat(berm("diff").ok()).contains("-old", "+work").doesNotContain("config", "origin");
    berm("apply").ok();
    assertThat(
            unconfined("git log --format=%s; git status --short; git remote get-url origin").ok())
        .isEqualTo("work\nfirst\n" + address);
    assertThat(confined("cat ~/note").ok()).isEqualTo("note");
    berm("fetch").isRefused("no run of this project has left work");
  }

  @Test
  void aFullDiskOnEitherSideLosesNothing() throws Exception {
    smallDisk("remote");
    RemoteAccount.start(this);
    Path state = smallDisk("state");
    env.put("XDG_STATE_HOME", state.toString());
    unconfined("head -c 5M /dev/zero >large").ok();
    confined("touch ran").isRefused("No space left on device there", "large", "nothing has run");

    unconfined("rm large; head -c 3M /dev/zero >" + state + "/ballast").ok();
    write("kept", "");
    confined("echo work >made; rm kept; truncate -s 1T sparse; cat /dev/zero >filler")
        .isRefused("free here", "sparse", "berm fetch", "--without");
    unconfined("rm " + state + "/ballast").ok();
    berm("fetch", "--without", "sparse,kept").ok();
    assertThat(berm("diff", "--stat").ok()).contains("filler").doesNotContain("sparse", "kept");
    berm("apply", "--", "made").ok();
    assertThat(read("made")).isEqualTo("work\n");
  }
}
