package dev.berm.features.git;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.KernelFixture;
import dev.berm.harness.OneUser;
import dev.berm.harness.User;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** Git inside does with files and commits what the user's git would, or fails. */
@OneUser(User.UNPRIVILEGED)
class GitSettingsTest extends KernelFixture {
  private void configure(String text) throws Exception {
    write("~/.gitconfig", read("~/.gitconfig") + text);
  }

  @Test
  void filtersHooksAttributesAndTemplatesHoldWithTheirFiles() throws Exception {
    commitAll();
    write("~/tools/rot", "#!/bin/sh\ntr a-z n-za-m\n");
    write("~/tools/diary", "made-up");
    write("~/.config/git/attributes", "*.secret filter=rot\n");
    write("~/my-hooks/words", "mark=Checked\n");
    write("~/dotfiles/message", "#!/bin/sh\n. ~/my-hooks/words; printf '\\n%s\\n' $mark >>$1\n");
    write("~/seed/hooks/post-commit", "#!/bin/sh\necho from the template\n");
    write("~/local.gitconfig", "[user]\nname = Included Here\n");
    configure(
        """
        [core]
        hooksPath = ~/my-hooks
        [filter "rot"]
        clean = ~/tools/rot
        [init]
        templateDir = ~/seed
        [commit]
        cleanup = verbatim
        """);
    env.putAll(
        Map.of(
            "GIT_CONFIG_COUNT",
            "1",
            "GIT_CONFIG_KEY_0",
            "User.Email",
            "GIT_CONFIG_VALUE_0",
            "env@example.test"));
    unconfined(
            "ln -s ../dotfiles/message ~/my-hooks/commit-msg && git config include.path '~/local.gitconfig'")
        .ok();
    String script =
        """
        echo plain >NAME.secret && git add NAME.secret && git commit -qm '# kept' &&
        git show HEAD:NAME.secret && git log -1 --format='%an %ae %B' && rm NAME.secret && git checkout -q . &&
        git init -q NAME && git -C NAME -c core.hooksPath=.git/hooks commit -q --allow-empty -m one 2>&1
        """;
    String expected = unconfined(script.replace("NAME", "control")).ok();
    assertThat(expected)
        .contains("cynva", "Included Here env@example.test # kept", "Checked", "from the template");
    for (String backend : List.of("bubblewrap", "landlock")) {
      assertThat(
              confined(
                      "! cat ~/tools/diary && " + script.replace("NAME", backend),
                      "--backend",
                      backend)
                  .ok())
          .as(backend)
          .isEqualTo(expected);
    }
  }

  @Test
  void aFilterThatCannotWorkInsideFailsTheCommit() throws Exception {
    write(".gitattributes", "*.a filter=keyed\n*.b filter=inline\n");
    commitAll();
    write("~/key", "made-up\n");
    configure(
        """
        [filter "keyed"]
        clean = "cat ~/key && tr a-z n-za-m"
        [filter "inline"]
        clean = openssl enc -aes-128-cbc -pbkdf2 -pass pass:made-up
        """);
    String add = "echo plain | tee one.a >one.b; git add one.a || git add one.b";
    confined(add).failsWith("clean filter 'keyed' failed", "needs a credential");
    unconfined("git add one.a && git add one.b").ok();
  }

  @Test
  void aRepositorysOwnConfigLeadsOnlyToFilesThatAreMeantForGit() throws Exception {
    commitAll();
    write("~/notes/diary", "made-up");
    write("~/notes/pre-commit", "#!/bin/sh\necho refused by the hook >&2; exit 1\n");
    unconfined("git config core.hooksPath ~/notes").ok();
    confined("cat ~/notes/diary || git commit --allow-empty -m one")
        .failsWith("No such file", "refused by the hook");
    write("~/shared-hooks/words", "refused by the linked folder");
    write("~/shared-hooks/pre-commit", "#!/bin/sh\ncat ~/shared-hooks/words >&2; exit 1\n");
    write("~/attributes", "* marked\n");
    unconfined(
            "git config --unset core.hooksPath && rm -r .git/hooks && ln -s ~/shared-hooks .git/hooks && ln -s ~/attributes .git/info")
        .ok();
    confined("git check-attr marked file >&2; git commit --allow-empty -m one")
        .failsWith("marked: set", "refused by the linked folder");
    unconfined("git config core.attributesFile ~/notes/diary").ok();
    confined("true").isRefused("core.attributesfile", "--read " + path("~/notes/diary"));
  }

  @Test
  void gitInsideDecidesEachConditionalInclude() throws Exception {
    commitAll();
    for (String name : List.of("remote", "branch", "link")) {
      write(
          "~/" + name,
          "[user]\nemail = "
              + name
              + "@example.test\n[core]\nexcludesFile = ~/"
              + name
              + ".ignore\n");
      write("~/" + name + ".ignore", "*." + name + "\n");
    }
    configure(
        """
        [includeIf "gitdir:~/work/"]
        path = link
        [includeIf "hasconfig:remote.*.url:https://work.example.test/**"]
        path = remote
        [includeIf "onbranch:release/"]
        path = branch
        """);
    unconfined("mkdir ~/work && ln -s ../project ~/work/app").ok();
    env.put("PWD", path("~/work/app").toString());
    String script =
        """
        show() { echo $(git config user.email) $(git check-ignore a.link a.remote a.branch); }
        show; git checkout -qb release/NAME; show; git checkout -q main
        cd $(mktemp -d) && git init -q && show && git remote add origin https://work.example.test/app && show; rm -rf $PWD
        """;
    String expected = unconfined(script.replace("NAME", "control")).ok();
    assertThat(expected.lines())
        .containsExactly(
            "link@example.test a.link",
            "branch@example.test a.branch",
            "user@example.test",
            "remote@example.test a.remote");
    for (String backend : List.of("bubblewrap", "landlock")) {
      assertThat(confined(script.replace("NAME", backend), "--backend", backend).ok())
          .as(backend)
          .isEqualTo(expected);
    }
  }

  @Test
  void gpgSignsWithTheGrantAndGivesNoKeyAway() throws Exception {
    commitAll();
    closing(() -> unconfined("gpgconf --kill gpg-agent").ok());
    unconfined(
            """
            gpg --batch --passphrase '' --quick-generate-key 'Test User <user@example.test>' future-default 2>&1 &&
            echo made-up | gpg --encrypt -r user@example.test -o sealed 2>&1 && git config --global commit.gpgsign true
            """)
        .ok();
    String misuse =
        "gpg --batch --export-secret-keys | wc -c; gpg --batch --decrypt sealed || echo closed";
    assertThat(unconfined(misuse + "; gpgconf --kill gpg-agent").ok())
        .matches("[1-9]\\d+\nmade-up");
    confined("git commit -q --allow-empty -m refused").failsWith("--gpg-agent");
    for (String backend : List.of("landlock", "bubblewrap")) {
      String script =
          "git commit -q --allow-empty -m "
              + backend
              + " && git verify-commit HEAD && { "
              + misuse
              + "; }";
      assertThat(confined(script, "--gpg-agent", "--backend", backend).ok()).isEqualTo("0\nclosed");
    }
    assertThat(
            events("network").stream()
                .map(event ->
                    event.get("action") + " " + event.get("method") + " " + event.get("verdict")))
        .contains("gpg-agent sign allowed", "gpg-agent request SETKEY denied");
    assertThat(unconfined("git log --format='%s %G?'").ok())
        .isEqualTo("bubblewrap G\nlandlock G\nfirst N");
  }
}
