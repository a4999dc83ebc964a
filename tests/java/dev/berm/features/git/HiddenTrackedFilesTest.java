package dev.berm.features.git;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.KernelFixture;
import org.junit.jupiter.api.Test;

/** Git inside, when a rule hides a file that is tracked. */
class HiddenTrackedFilesTest extends KernelFixture {
  private static final String[] HIDE = {"--hide", "**/.env.*"};

  @Test
  void gitWorksAndLeavesTheFileAndItsLocalEditsAlone() throws Exception {
    write(".env.example", "KEY=committed\n");
    write("it's here/.env.sh", "#!/bin/sh\n" + "# committed\n".repeat(1000));
    write("code", "one\n");
    commitAll();
    write(".env.example", "KEY=edited locally\n");
    assertThat(unconfined("git status --porcelain").ok()).isEqualTo("M .env.example");
    String script =
        """
        set -e
        git status --porcelain
        cat .env.example */.env.sh | tr -d '\\n\\0'
        echo two >code; echo new >new; git add -A; git commit -qm add
        echo three >code; git commit -qam all
        echo four >code; git stash -q; cat code; git stash pop -q; cat code
        """;
    assertThat(confined(script, HIDE).ok()).isEqualTo("three\nfour");
    assertThat(read(".env.example")).isEqualTo("KEY=edited locally\n");
    assertThat(unconfined("git diff --name-only HEAD~2 HEAD").ok()).isEqualTo("code\nnew");
    assertThat(unconfined("git status --porcelain").ok()).isEqualTo("M .env.example\n M code");
    assertThat(unconfined("git ls-files -v | cut -c1 | sort -u").ok()).isEqualTo("H");
  }

  @Test
  void theStandInFollowsWhatTheUserCommits() throws Exception {
    write(".env.example", "KEY=\n");
    commitAll();
    berm("up", "box", HIDE[0], HIDE[1]).ok();
    closing(() -> berm("down", "box"));
    for (String edit :
        new String[] {
          "echo MORE= >>.env.example", "echo A= >n && mv n .env.example", "echo B= >.env.new"
        }) {
      unconfined(edit + " && git add -A && git commit -qm edit").ok();
      assertThat(berm("exec", "box", "--", "sh", "-c", "git status --porcelain; cat .env.*").ok())
          .isEmpty();
    }
  }

  @Test
  void aMovedFolderIsCommittedWithWhatWasStaged() throws Exception {
    write("a/.env.example", "KEY=\n");
    commitAll();
    confined("git mv a b && git add -A && git commit -qam moved", HIDE).ok();
    assertThat(unconfined("git show HEAD:b/.env.example").ok()).isEqualTo("KEY=");
    assertThat(read("b/.env.example")).isEqualTo("KEY=\n");
  }

  @Test
  void aProgramThatIgnoresTheFilterCannotStageTheStandIn() throws Exception {
    write(".env.example", "KEY=\n".repeat(1000));
    commitAll();
    String add = "git -c filter.berm-hidden.clean=cat add -u";
    confined(add, HIDE).failsWith("blank stand-in");
    assertThat(unconfined("git status --porcelain").ok()).isEmpty();
    write(".env.example", "\n");
    assertThat(unconfined(add + " && git status --porcelain").ok()).isEqualTo("M  .env.example");
  }

  @Test
  void aFileOfThatNameInAnotherCloneIsCommittedAsItIs() throws Exception {
    write(".env.example", "KEY=\n");
    commitAll();
    String script =
        "git clone -q . /tmp/c && cd /tmp/c && echo NEW= >>.env.example && git commit -qam x && git show HEAD:.env.example";
    assertThat(confined(script, HIDE).ok()).isEqualTo("KEY=\nNEW=");
  }

  @Test
  void underAFilterOfTheRepositorysOwnNoStandInIsStaged() throws Exception {
    write(".env.example", "KEY=\n");
    write(".gitattributes", ".env.* filter=crypt\n");
    commitAll();
    confined("git add -A", HIDE).failsWith(".env.example");
    assertThat(unconfined("git show :.env.example").ok()).isEqualTo("KEY=");
  }
}
