package dev.berm.workspace.diff;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.core.os.FilePath;
import dev.berm.workspace.overlay.ChangeSet;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What the summary says, and what it folds away. */
class DiffSummaryTest extends TwoTrees {
  private List<String> summary(ChangeSet set, FilePath... named) {
    DiffReport report = new DiffReport(host(), set, List.of(named), true);
    return printed(
            true,
            output -> output.fill(() -> new DiffSummary(report, output).write(Optional.empty())))
        .lines()
        .toList();
  }

  @Test
  void everyKindOfChangeIsNamedWithTheGuardedFirst() throws Exception {
    ChangeSet set =
        changes(
            """
            mkdir -p old/deep hollow; seq 9 >old/a; : >old/deep/b; seq 100 200 >old/deep/c
            seq 300 400 >alike; echo x >same; echo 1 >clash; echo m >private; echo t >turns; echo g >gone
            """,
            """
            mv old new; echo more >>new/deep/c; mv alike similar; echo 5 >>similar; mv same twin
            echo 2 >clash; chmod 600 private; rm turns gone; ln -s /etc turns; rmdir hollow
            mkdir empty .vscode; echo run >.vscode/tasks.json; printf '\\0' >"$(printf 'bin\\033')"
            """);
    assertThat(printed(true, DiffReport.ofAll(host(), set)::printStat))
        .isEqualTo(
            """
            Held changes of run r1
            Your machine may run these, so they need consent (berm apply --protected): 1 added
              added     +1            .vscode/tasks.json
            In the project: 2 added, 1 edited, 2 deleted, 5 renamed, 1 replaced, 1 with a new mode
              added                   bin\\x1b  (binary, 0 -> 1 bytes)
              edited    +1     -1     clash  (conflict: it changed outside too)
              added                   empty/
              deleted          -1     gone
              deleted                 hollow/
              renamed                 old/ -> new/  (3 files)
              renamed   +1            old/deep/c -> new/deep/c  (edited)
              mode                    private  (mode 644 -> 600)
              renamed   +1            alike -> similar  (edited)
              replaced  +1     -1     turns  (was a file, now a link; link to /etc)
              renamed                 same -> twin
            11 files changed, 5 lines added, 3 removed
            """);
  }

  @ParameterizedTest
  @ValueSource(strings = {"true", "git gc -q"})
  void gitsFilesBecomeBranchesAndCommits(String packing) throws Exception {
    ChangeSet set =
        changes(
            "git commit -q --allow-empty -m first; git branch old; git branch kept",
            """
            git commit -q --allow-empty -m second; git branch -qD old; git switch -qc topic
            git commit -q --allow-empty -m "$(printf 'third\\033')"; git tag -am note v1
            """
                + packing);
    List<String> ids = sh(copy(), "git rev-parse kept main topic v1 | cut -c-8").lines().toList();
    assertThat(summary(set).stream().skip(2))
        .containsExactly(
            "  moved     HEAD from main to topic",
            "  moved     branch main from " + ids.get(0) + " to " + ids.get(1),
            "  deleted   branch old, which was at " + ids.get(0),
            "  new       branch topic at " + ids.get(2),
            "  new       tag v1 at " + ids.get(3),
            "  commit    " + ids.get(2) + " third\\x1b  (Ann <ann@example.com>)",
            "  commit    " + ids.get(1) + " second  (Ann <ann@example.com>)");
  }

  @Test
  void aRunCannotHideAChangeByIgnoringIt() throws Exception {
    ChangeSet set =
        changes(
            """
            printf 'target/\\n*.log\\n' >.gitignore; mkdir src; echo 1 >kept.log; echo 1 >src/notes
            git add -f .gitignore kept.log
            """,
            """
            mkdir -p target/.vscode venv/lib; echo 1 >target/out; echo 2 >target/.vscode/tasks.json
            echo 2 >kept.log; echo 3 >forced.log; git add -f forced.log; echo 4 >run.log
            echo planted >>.gitignore; echo 5 >planted
            echo '*' | tee src/.gitignore >venv/.gitignore; echo 6 >src/notes; echo 7 >src/new; echo 8 >venv/lib/x
            """);
    assertThat(summary(set))
        .contains(
            "  added     target/.vscode/tasks.json",
            "  edited    kept.log",
            "  added     forced.log",
            "  added     planted",
            "  added     src/.gitignore",
            "  edited    src/notes",
            "  added     src/new")
        .endsWith(
            "Ignored by git: 2 added (run.log, target); berm diff --all shows them",
            "Ignored only by .gitignore files that the run added: 2 added (venv); berm diff --all shows them")
        .doesNotContain("  added     target/out");
    assertThat(summary(set, project().child("target"))).contains("  added     target/out");
  }

  @Test
  void whatIsFoldedIsWhatGitIgnores() throws Exception {
    ChangeSet set =
        changes(
            """
            mkdir -p sub ~/.config/git; echo '*.user' >~/.config/git/ignore; echo '*.info' >.git/info/exclude
            printf '%s\\n' '# c' '*.o' '!keep.o' /top build/ '!build/x' 'doc/**/gen' '**/cache' 'a[0-9]?' \\
              'only/*' '!only/x' '\\#h' 'pad  ' 'all/**' '*a*a*a*a*a*a*a*a*a*a*b' >.gitignore
            printf '!*.o\\r\\n/x\\r\\n!k.user\\r\\n' >sub/.gitignore
            """,
            """
            for d in . sub sub/in build doc doc/p/q only all sub/cache sub/only; do
              mkdir -p $d
              for f in x f.o keep.o top gen a1z k.user k.info '#h' pad '# c' $(printf 'a%.0s' $(seq 200)); do : >"$d/$f"; done
            done
            : >sub/build
            """);
    IgnoredChanges ignored = new IgnoredChanges(PathLabels.of(host(), project()), set.changes());
    assertThat(
            set.changes().stream()
                .filter(change ->
                    !DiffEntry.isFolder(change) && ignored.root(change.path()).isPresent())
                .map(change -> change.path().relativeTo(project())))
        .containsExactlyInAnyOrderElementsOf(
            sh(copy(), "git ls-files -oi --exclude-standard").lines().toList());
  }
}
