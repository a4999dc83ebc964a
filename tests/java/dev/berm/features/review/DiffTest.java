package dev.berm.features.review;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.KernelFixture;
import dev.berm.harness.OneUser;
import dev.berm.harness.TmuxSession;
import dev.berm.harness.User;
import dev.berm.state.Json;
import java.util.HashMap;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** berm diff, on what real runs have held. */
@OneUser(User.ROOT)
class DiffTest extends KernelFixture {
  private static final String TREE =
      "find . -name .git -prune -o ! -type d -printf '%p %y %m %l ' -exec sh -c '[ -L \"$1\" ] || cksum <\"$1\"; echo' - {} \\; | sort";

  private String sh(String script) throws Exception {
    return unconfined("berm() { " + BERM + " \"$@\"; }; umask 022; " + script).ok();
  }

  @Test
  void gitAppliesThePatchAndGetsWhatTheRunSaw() throws Exception {
    makeFolder(path("~/sibling"));
    sh(
        """
        mkdir old; seq 50 >old/a; seq 99 >old/b; printf 'one\\r\\ntwo' >crlf; printf '\\0old' >binary
        echo x >gone; echo x >touched; echo y >tool; echo z >turns
        """);
    commitAll();
    String inside =
        confined(
                """
                set -e; umask 022; mv old new; echo 100 >>new/b; printf '\\r\\n\\377' >>crlf; rm gone turns
                head -c 99999 /dev/urandom >>binary; touch touched empty; chmod +x tool; ln -s /etc/passwd link
                mkdir turns; echo odd >"$(printf 'turns/\\377\\ndiff --git a b')"; echo far >../sibling/file
                """
                    + TREE,
                "--review",
                "--write",
                "../sibling")
            .ok();
    assertThat(sh(TREE)).isNotEqualTo(inside);

    assertThat(sh("berm diff | tee ~/patch").lines())
        .contains("#   renamed   old/ -> new/  (2 files)", "#   added     ~/sibling/file", "# +far")
        .noneMatch(line -> line.contains("touched"));
    assertThat(sh("(berm diff; echo $? >~/status) 2>~/errors | head -c1; cat ~/status ~/errors"))
        .isEqualTo("#0");
    assertThat(sh("git apply --whitespace=nowarn ~/patch; " + TREE)).isEqualTo(inside);
    assertThat(path("~/sibling")).isEmptyDirectory();
  }

  @Test
  void commitsGuardedAndIgnoredFilesAreToldApart() throws Exception {
    write(".gitignore", "target/\n");
    write("both", "one\n");
    commitAll();
    confined(
            """
            set -e; git switch -qc topic; seq 3 >work; git add work; git commit -qm 'Do the work'
            mkdir target .vscode; echo built >target/out; echo planted >.vscode/tasks.json; echo run >both
            """,
            "--review")
        .ok();
    write("both", "host\n");

    assertThat(berm("diff").ok())
        .containsSubsequence(
            "berm apply --protected",
            ".vscode/tasks.json",
            "both  (conflict",
            "new       branch topic",
            "Do the work  (Test User <user@example.test>)",
            "Ignored by git: 1 added (target)",
            "+planted",
            "+++ b/work")
        .doesNotContain("+built");
    assertThat(berm("diff", "--", "target").ok()).contains("+built").doesNotContain("work");
    assertThat(berm("diff", "--all", "--stat").ok())
        .containsPattern("added +\\+3 +work")
        .endsWith("4 files changed, 6 lines added, 1 removed");

    Map<String, Object> json = berm("diff", "--json", "--stat").json();
    assertThat(json).containsEntry("version", 1);
    Map<Object, Map<?, ?>> changes = new HashMap<>();
    Json.list(json, "changes")
        .forEach(one -> changes.put(((Map<?, ?>) one).get("path"), (Map<?, ?>) one));
    Map.of(
            "target/out",
            "ignored",
            ".vscode/tasks.json",
            "protected",
            "both",
            "conflict",
            ".git/HEAD",
            "git")
        .forEach((path, flag) -> {
          assertThat(changes.get(path).get(flag)).as(path).isEqualTo(true);
          assertThat(changes.get("work").get(flag)).isEqualTo(false);
        });
    assertThat(changes.get("work").get("lines")).isEqualTo(Map.of("added", 3, "removed", 0));
    assertThat(Json.write(json.get("git")))
        .contains("refs/heads/topic", "\"subject\":\"Do the work\"");
  }

  @Test
  void aTerminalGetsEscapedTextThroughAPagerFromOutsideTheProject() throws Exception {
    write("bin/less", "#!/bin/sh\ntouch ~/ran\n");
    write("~/pager", "#!/bin/sh\n{ pwd; echo \"path $PYTHONPATH\"; cat; } >~/paged\n");
    env.put("PATH", path("bin") + ":" + env.get("PATH"));
    env.put("PYTHONPATH", project.toString());
    confined(
            "printf '\\t\\033[2J\\342\\200\\256\\n' >a; printf '\\0' >b; seq 99999 >long",
            "--review")
        .ok();
    TmuxSession session = closing(new TmuxSession(this));

    session.enter("berm diff").awaitLine("\\+\\s+\\\\x1b\\[2J\\\\xe2\\\\x80\\\\xae").awaitLine(":");
    assertThat(session.lines()).contains("Not shown: binary, 0 -> 1 bytes");
    assertThat(session.press("C-c").press("q").status()).isZero();

    session
        .enter("PAGER=" + path("bin/less") + " berm diff --stat")
        .awaitLine("berm: the pager .*");
    assertThat(session.awaitLine("3 files changed.*").status()).isZero();
    assertThat(path("~/ran")).doesNotExist();
    sh("less");
    assertThat(path("~/ran")).exists();

    session.enter("PAGER=false BERM_PAGER=~/pager berm diff -- a; echo ended").awaitLine("ended");
    assertThat(read("~/paged")).startsWith("/\npath \n").contains("\033[32m+\t\\x1b");
    session.enter("NO_COLOR=1 PAGER=~/pager berm diff -- a; echo again").awaitLine("again");
    assertThat(read("~/paged")).contains("\n+\t\\x1b").doesNotContain("\033");
  }
}
