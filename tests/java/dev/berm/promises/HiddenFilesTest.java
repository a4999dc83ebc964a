package dev.berm.promises;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.KernelFixture;
import dev.berm.harness.RunningCommand;
import dev.berm.harness.Shell;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Hidden files that the user makes or saves while a sandbox runs. */
class HiddenFilesTest extends KernelFixture {
  private static final String SAVE = "save() { echo secret >new && mv new \"$1\"; }; ";

  private void awaitHidden(Shell shell, String... files) throws Exception {
    for (String file : files) {
      assertThat(unconfined("cat " + file).ok()).isEqualTo("secret");
      RunningCommand.until(
          file + " is hidden", () -> !shell.execute("cat " + file).contains("secret"));
    }
  }

  /** Returns once the watcher has begun, so that what follows is found by events. */
  private Shell watched(String... options) throws Exception {
    Shell shell = new Shell(this, options);
    write(".env.first", "secret");
    awaitHidden(shell, ".env.first");
    return shell;
  }

  private String exec(String script) throws Exception {
    return berm("exec", "box", "--", "sh", "-c", script).ok();
  }

  private void up() throws Exception {
    berm("up", "box").ok();
    closing(() -> berm("down", "box"));
  }

  @Test
  void envFilesAreHiddenHoweverTheyArrive() throws Exception {
    commitAll();
    write(".env", "old");
    write("~/outside/deep/.env", "secret");
    write("target", "secret");
    Shell shell = watched();
    unconfined(
            SAVE
                + "echo plain >.env.example && save .env && mkdir -p 'a b/c' && echo secret >'a b/c/.env.local'"
                + " && mv ~/outside moved && ln -s target .env.link")
        .ok();
    awaitHidden(shell, ".env", "'a b/c/.env.local'", "moved/deep/.env", "target");
    unconfined(
            SAVE + "mv moved again && save again/deep/.env && save target && rm .env && save .env")
        .ok();
    awaitHidden(shell, "again/deep/.env", "target", ".env");
    assertThat(shell.execute("cat .env.example")).isEqualTo("plain");
    assertThat(shell.execute("git status --porcelain -uall"))
        .contains(".env.example")
        .doesNotContain(".env.local", "deep", "target");
  }

  @Test
  void theUsersRulesCredentialsAndSecretsFilesHoldToo() throws Exception {
    write("~/.config/other", "plain");
    write("token", "an old value, long enough");
    write("kept", "old");
    write(
        "~/policy.toml",
        "[[secrets]]\nenv = \"TOKEN\"\nfile = \""
            + path("token")
            + "\"\nhosts = [\"allowed.test\"]\n");
    Shell shell =
        watched(
            "--hide",
            "*.pem",
            "--hide",
            "a/b/private",
            "--protect",
            "kept",
            "--read",
            path("~/.config").toString(),
            "--policy",
            path("~/policy.toml").toString());
    unconfined(
            SAVE
                + "mkdir -p node_modules/x a/b/private ~/.config/gh && save kept && save node_modules/x/k.pem"
                + " && save a/b/private/file && save ~/.config/gh/hosts.yml && save token")
        .ok();
    awaitHidden(
        shell, "node_modules/x/k.pem", "a/b/private/file", "~/.config/gh/hosts.yml", "token");
    assertThat(shell.execute("cat ~/.config/other")).isEqualTo("plain");
    assertThat(shell.execute("grep '/kept ' /proc/self/mountinfo")).contains(" ro,");
  }

  @Test
  void aNameInTheIndexDoesNotExposeALaterFileButACheckoutShowsItsOwn() throws Exception {
    write(".env.test", "tracked");
    commitAll();
    unconfined(
            "git switch -qc other && echo new >.env.ci && git add -A && git commit -qm ci && git switch -q main")
        .ok();
    up();
    exec("git update-index --add --cacheinfo 100644,$(git hash-object -w /dev/null),.env");
    write(".env", "secret");
    unconfined("git show other:.env.ci >.env.ci && echo edited >new && mv new .env.test").ok();
    assertThat(exec("cat .env .env.ci .env.test")).isEqualTo("edited");
    unconfined("git add .env.ci").ok();
    assertThat(exec("cat .env .env.ci")).isEqualTo("new");
    assertThat(confined("cat .env .env.ci").ok()).isEqualTo("new");
  }

  @Test
  void underReviewTheyAreHiddenThroughTheLayer() throws Exception {
    write(".env", "old");
    berm("up", "box", "--review").ok();
    closing(() -> berm("down", "box"));
    exec("cat .env; test ! -e .env.local");
    unconfined(SAVE + "mkdir a && save a/.env && save .env && save .env.local && echo plain >a/b")
        .ok();
    assertThat(unconfined("cat .env .env.local a/.env").ok()).contains("secret");
    assertThat(exec("ls -la . a >/dev/null 2>&1; cat .env .env.local a/.env a/b; true"))
        .isEqualTo("plain");
  }

  @Test
  void theSandboxSeesItsOwnEnvFileUntilTheUserSavesIt() throws Exception {
    write(".env.example", "A=1\n");
    up();
    exec("cp .env.example .env && echo B=2 >>.env && sed -i s/1/3/ .env && mkdir a && cp .env a");
    assertThat(exec("cat .env a/.env")).isEqualTo("A=3\nB=2\nA=3\nB=2");
    unconfined(SAVE + "save .env && echo secret >>a/.env").ok();
    assertThat(exec("cat .env a/.env; ! rm .env && ! mv a/.env a/x")).isEmpty();
    assertThat(read(".env")).isEqualTo("secret\n");
  }

  @Test
  void aFolderMovesAndWhatIsHiddenInItStaysHidden() throws Exception {
    String[] hide = {"--hide", "config/key"};
    write("config/plain", "plain");
    commitAll();
    write("config/key", "secret");
    write("config/.env", "secret");
    Shell shell = watched(hide);
    assertThat(
            shell.execute("mkdir node_modules && mv config node_modules/x && cat node_modules/x/*"))
        .contains("plain", "key: Permission denied")
        .doesNotContain("secret");
    assertThat(shell.execute("git add -A && git ls-files node_modules"))
        .isEqualTo("node_modules/x/plain");
    unconfined(SAVE + "save node_modules/x/key && save node_modules/x/.env").ok();
    awaitHidden(shell, "node_modules/x/key", "node_modules/x/.env");
    assertThat(
            confined("cd node_modules/x; cat plain .env key", hide)
                .failsWith("key: Permission denied")
                .out())
        .isEqualTo("plain");
  }

  @Test
  void eventsThatTheQueueDroppedAreMadeUpFor() throws Exception {
    makeFolder(path("busy"));
    Shell shell = watched();
    long queue =
        Long.parseLong(
            Files.readAllLines(Path.of("/proc/sys/fs/inotify/max_queued_events")).getFirst());
    long berm = shell.running().supervisor().pid();
    asRoot("kill", "-STOP", "" + berm);
    unconfined("cd busy && seq " + (queue + 1000) + " | xargs touch && echo secret >.env").ok();
    asRoot("kill", "-CONT", "" + berm);
    awaitHidden(shell, "busy/.env");
  }

  @ParameterizedTest
  @ValueSource(strings = {"watches", "instances"})
  void withoutInotifyTheUserIsToldOnceAndSearchesTakeOver(String limit) throws Exception {
    without("inotify-" + limit);
    Shell shell = watched();
    unconfined(SAVE + "mkdir -p a/b && save a/b/.env && save .env.first").ok();
    awaitHidden(shell, "a/b/.env", ".env.first");
    assertThat(shell.execute("grep -c /.env.first /proc/self/mountinfo")).isEqualTo("1");
    assertThat(shell.running().finish().err()).containsOnlyOnce("fs.inotify.max_user_" + limit);
  }
}
