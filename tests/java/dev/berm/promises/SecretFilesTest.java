package dev.berm.promises;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.CommandResult;
import dev.berm.harness.KernelFixture;
import dev.berm.harness.OneUser;
import java.util.List;
import org.junit.jupiter.api.Test;

/** The user's keys and tokens in the project and the grants, which need no rule to be hidden. */
@OneUser
class SecretFilesTest extends KernelFixture {
  private static final String SECRET = "made-up-secret";
  private static final String CERTIFICATE =
      "-----BEGIN CERTIFICATE-----\nAA\n-----END CERTIFICATE-----\n";
  private static final String SEARCH = "grep -rls --exclude-dir=.git " + SECRET;

  private static String key(String body) {
    return "-----BEGIN PRIVATE KEY-----\n" + body + "\n-----END PRIVATE KEY-----\n";
  }

  @Test
  void ignoredSecretsAreHiddenAndOrdinaryFilesAreNot() throws Exception {
    write("test/server.key", key("committed"));
    write(".aws/task.json", "committed");
    write(".gitignore", "/local\n/target\n");
    commitAll();
    List<String> plain =
        List.of(
            ".netrc",
            ".pypirc",
            ".git-credentials",
            "config/master.key",
            "terraform.tfstate",
            "terraform.tfstate.backup",
            ".aws/credentials",
            ".aws/sso/cache/a.json",
            "prod.env",
            ".env~",
            ".dev.vars",
            ".netrc.bak",
            ".docker/config.json",
            "a/b/Prod.ENV");
    List<String> keys = List.of("id_ed25519", "tls.pem", "deploy_key", "both.crt", "tls.pem.old");
    for (String name : plain) {
      write("local/" + name, SECRET);
    }
    for (String name : keys) {
      write("local/" + name, CERTIFICATE + key(SECRET));
    }
    write("local/.npmrc", "save-exact=true\r\n//npm.test/:_authToken=" + SECRET + "\r\n");
    write("local/ca.pem", CERTIFICATE);
    write("local/example.env", "template");
    write("target/server.key", key("committed"));
    assertThat(unconfined(SEARCH).ok().lines()).hasSize(plain.size() + keys.size() + 1);

    String script =
        """
        cat local/.npmrc local/ca.pem test/server.key target/server.key .aws/task.json local/example.env &&
        rm -r target && ! cat local/terraform.tfstate && ! git add -f local/.npmrc && git status --porcelain
        """;
    CommandResult result = confined("! " + SEARCH + " && " + script).exits(0);
    assertThat(result.out())
        .isEqualTo(
            "save-exact=true\r\n" + CERTIFICATE + key("committed").repeat(2) + "committedtemplate");
    assertThat(result.err()).contains("tfstate: Permission denied", "shown without its secrets");
    assertThat(confined("cat local/tls.pem", "--read", "local/tls.pem").ok()).contains(SECRET);
  }

  @Test
  void aSecretInAnEditOfATrackedFileStaysOutsideAndGitWorks() throws Exception {
    for (String name : List.of("skipped.env", "assumed.env", "filled.env", "edited.env")) {
      write(name, "PORT=1\nAPI_KEY=none\n");
    }
    write(".npmrc", "//npm.test/:_authToken=${TOKEN}\n");
    write("test.pem", key("committed"));
    commitAll();
    unconfined(
            "git update-index --skip-worktree skipped.env && git update-index --assume-unchanged assumed.env")
        .ok();
    write("skipped.env", "A=" + SECRET);
    write("assumed.env", "A=" + SECRET);
    write("filled.env", "PORT=1\nAPI_KEY=" + SECRET + "\n");
    write("edited.env", "PORT=2\nAPI_KEY=none\n");
    write(".npmrc", "//npm.test/:_authToken=" + SECRET + "\n");
    write("test.pem", key(SECRET));
    assertThat(unconfined(SEARCH).ok().lines()).hasSize(5);
    String script =
        """
        grep -h PORT skipped.env edited.env && git update-index --no-skip-worktree skipped.env &&
        git commit -qam edit && git show --format= --name-only &&
        git update-index --add --cacheinfo 100644,$(git rev-parse HEAD:edited.env),.env &&
        echo A= >made.env && git add made.env
        """;
    assertThat(confined("! " + SEARCH + " && " + script).ok())
        .isEqualTo("PORT=1\nPORT=2\nedited.env");
    // The sandbox has staged these names before the user fills them.
    write(".env", "A=" + SECRET);
    write("made.env", "A=" + SECRET);
    confined("! " + SEARCH).ok();
    assertThat(unconfined(SEARCH).ok().lines()).hasSize(7);
  }

  @Test
  void secretsThatArriveDuringARunAreHiddenAndTheSandboxKeepsItsOwn() throws Exception {
    write(".npmrc", "fund=false\n");
    write("late.pem", CERTIFICATE);
    write("own", key("own"));
    berm("up", "box").ok();
    closing(() -> berm("down", "box"));
    String make =
        "mkdir -p out/.ssh && cp own out/tls.key && cp own out/.ssh/id && cp own a.tfstate";
    berm("exec", "box", "--", "sh", "-c", make).ok();
    write("new", key(SECRET));
    unconfined(
            "cat new >>late.pem && mkdir .aws && mv new .aws/config && echo _auth="
                + SECRET
                + " >>.npmrc")
        .ok();
    assertThat(berm("exec", "box", "--", "sh", "-c", "! " + SEARCH + " && cat .npmrc").ok())
        .isEqualTo("fund=false");
    berm("down", "box").ok();
    write("a.tfstate", SECRET);
    confined("cmp own out/tls.key && cmp own out/.ssh/id && rm -r out && ! " + SEARCH).ok();
  }

  @Test
  void aGrantHidesLinkedKeysAndNestedSecrets() throws Exception {
    for (String name :
        List.of("ssh/work", "gh/hosts.yml", "gpg/private/a", "app/deep/.env", "claude/login")) {
      write("~/dotfiles/" + name, SECRET);
    }
    write("~/dotfiles/ssh/config", "settings ");
    write("~/dotfiles/ssh/work.pub", "public");
    unconfined(
            """
            cd && mkdir -p .ssh .config/gh .gnupg .claude && ln -s ~/dotfiles/ssh/* .ssh &&
            ln -s ../../dotfiles/gh/hosts.yml .config/gh && ln -s ../dotfiles/gpg/private .gnupg &&
            ln -s ../dotfiles/claude/login .claude/.credentials.json
            """)
        .ok();
    assertThat(unconfined(SEARCH + " ~/dotfiles").ok().lines()).hasSize(5);
    String script = "cd ~/dotfiles && " + SEARCH + "; cat ssh/config ssh/work.pub";
    assertThat(confined(script, "--read", "~/dotfiles").ok()).isEqualTo("settings public");
    assertThat(confined(script, "--read", "~").ok()).isEqualTo("settings public");
    folder = path("~/dotfiles");
    unconfined("git init -q && git add ssh").ok();
    CommandResult inProject = confined(script).exits(0);
    assertThat(inProject.out()).isEqualTo("settings public");
    assertThat(inProject.err()).contains("ssh/work is hidden but tracked");
  }
}
