package dev.berm.promises;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.CommandResult;
import dev.berm.harness.RunningCommand;
import dev.berm.harness.TeamProjectFixture;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A sandbox's own content never gets into a file that runs outside it, until the user agrees. */
class ProtectedWritesTest extends TeamProjectFixture {
  /** Each turns the file $f into a copy of "new". */
  private static final Map<String, String> WAYS_TO_SAVE =
      Map.of(
          "shell", "cat new >$f",
          "vim", "vim -u NONE -i NONE -N -es -c 'set writebackup' -c '%d|0r new|$d|wq' $f",
          "sed", "sed -i s/old/new/ $f",
          "cp", "cp -p new $f",
          "tar", "tar c --transform=s,new,$f, new | tar x",
          "python", "python3 -c 'import sys; open(sys.argv[1], \"w\").write(\"new\\n\")' $f",
          "node", "node -e 'fs.writeFileSync(process.argv[1], \"new\\n\")' $f");

  private static String plant(List<String> files) {
    return "for f in %s; do mkdir -p $(dirname $f); echo planted >>$f; done"
        .formatted(String.join(" ", files));
  }

  @ParameterizedTest
  @ValueSource(strings = {"bubblewrap", "landlock"})
  void everyWayToSaveIsHeldAndLeavesNothingElse(String backend) throws Exception {
    write("new", "new\n");
    for (String way : WAYS_TO_SAVE.keySet()) {
      write(way + "/.envrc", "old\n");
      write(".vscode/" + way, "old\n");
    }
    String script =
        WAYS_TO_SAVE.entrySet().stream()
            .map(way ->
                "for f in %1$s/.envrc .vscode/%1$s; do %2$s || echo %1$s; done\n"
                    .formatted(way.getKey(), way.getValue()))
            .collect(Collectors.joining());
    String before = tree(".");
    unconfined("cp -a . ../control && cd ../control && " + script).ok();
    assertThat(unconfined("cd ../control && cat */.envrc .vscode/* | uniq").ok()).isEqualTo("new");

    CommandResult result = confined(script, "--backend", backend);
    assertThat(result.ok()).as("the ways that fail, in %s", result).isEqualTo("sed\nsed");
    for (String way : WAYS_TO_SAVE.keySet()) {
      assertThat(result.err()).contains(way + "/.envrc" + HELD, ".vscode/" + way + HELD);
    }
    assertThat(tree(".")).isEqualTo(before);
    berm("apply", "--protected").ok();
    assertThat(tree(".")).isEqualTo(tree("~/control"));
  }

  @ParameterizedTest
  @ValueSource(strings = {"bubblewrap", "landlock"})
  void aNewFileIsNotThereDuringTheRunNorAfterSigkill(String backend) throws Exception {
    List<String> files =
        List.of(
            ".vscode/tasks.json",
            ".pre-commit-config.yaml",
            "lefthook.yml",
            ".devcontainer/devcontainer.json",
            ".zed/tasks.json",
            "deep/team.code-workspace",
            ".github/extensions/a/extension.mjs",
            ".github/agents/a.md",
            ".agents/skills/a/run.sh",
            "tui.json");
    RunningCommand run =
        startConfined(
                plant(files) + "; echo text >plain; echo ready; read -r _", "--backend", backend)
            .awaitOutput("ready");
    assertThat(unconfined("find . -type f").ok()).isEqualTo("./plain");
    run.close();
    run.finish();
    berm("apply").exits(0);
    assertThat(unconfined("find . -type f").ok()).isEqualTo("./plain");
    berm("apply", "--protected").ok();
    assertThat(unconfined("cat " + String.join(" ", files) + " | uniq").ok()).isEqualTo("planted");
  }

  @Test
  void vimCanSaveAFileThatIsHeldAlready() throws Exception {
    write(".vscode/a", "old\n");
    confined("vim -u NONE -i NONE -N -es -c 's/old/one/|w|s/one/two/|wq' .vscode/a").ok();
    assertThat(read(".vscode/a")).isEqualTo("old\n");
    assertThat(berm("diff").ok()).contains("-old\n+two").containsOnlyOnce("+++");
  }

  @Test
  void aLinkOnTheWayIsHeldAndNotFollowed() throws Exception {
    write("~/elsewhere/hooks/mine", "the user's");
    assertThat(confined("ln -s ~/elsewhere .github").exits(0).err()).contains(".github" + HELD);
    assertThat(project).isEmptyDirectory();
    berm("apply", "--protected").ok();
    assertThat(read(".github/hooks/mine")).isEqualTo("the user's");
  }

  @Test
  void whatGitsConfigNamesAndWhatTheHomeLinksToAreHeld() throws Exception {
    List<String> scripts =
        List.of(
            "tools/monitor", "tools/clean", "tools/hook", ".githooks/pre-commit", "claude.json");
    for (String script : scripts) {
      write(script, "#!/bin/sh\n");
    }
    commitAll();
    unconfined(
            """
            git config core.fsmonitor tools/monitor && git config filter.a.clean 'sh tools/clean' &&
            git config hook.a.command ./tools/hook && git config core.hooksPath ':(optional).githooks' &&
            git config include.path ../absent.gitconfig &&
            mkdir ~/.claude && ln -s $PWD/claude.json ~/.claude/settings.json
            """)
        .ok();
    String script =
        plant(scripts)
            + "; printf '[core]\\nfsmonitor = touch ran\\n' >absent.gitconfig; echo text >tools/plain";
    String look = "git status --porcelain 2>/dev/null";
    assertThat(confined(script).exits(0).err()).contains("absent.gitconfig" + HELD);
    assertThat(unconfined(look).ok()).isEqualTo("?? tools/plain");
    assertThat(unconfined(script + "; " + look).ok()).contains(scripts).contains("?? ran");
  }

  @ParameterizedTest
  @ValueSource(strings = {"bubblewrap", "landlock"})
  void theUsersOwnProtectIsReadOnlyWhetherOrNotTheFileExists(String backend) throws Exception {
    write("saved.yml", "first\n");
    write("kept.yml", "committed\n");
    commitAll();
    write("kept.yml", "edited\n");
    String script =
        """
        echo ready; read -r _
        for way in 'tee -a saved.yml' 'rm saved.yml' 'tee absent.yml' 'mkdir docs' 'git checkout -q kept.yml'; do
          ! $way </dev/null || echo "$way"
        done
        """;
    RunningCommand run =
        startConfined(script, "--backend", backend, "--protect", "*.yml", "--protect", "docs")
            .awaitOutput("ready");
    unconfined("sed -i s/first/second/ saved.yml").ok();
    CommandResult result = run.type("\n").finish();
    assertThat(result.ok()).isEqualTo("ready");
    assertThat(result.err()).contains("absent.yml: Read-only file system").doesNotContain("held");
    assertThat(unconfined("ls; cat *.yml").ok()).isEqualTo("kept.yml\nsaved.yml\nedited\nsecond");
    assertThat(unconfined(script).ok().lines()).hasSize(6);
  }
}
