package dev.berm.git.provenance;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;

class CommitReportTest extends ProvenanceFixture {
  private List<String> report() {
    return provenance.commitsTouching(guarded).stream()
        .map(line -> line.replace(CommitReport.ADVICE, ""))
        .toList();
  }

  private String name(String revision) throws Exception {
    return "commit " + user("git rev-parse " + revision).substring(0, 8);
  }

  @Test
  void ordinaryCommitsNeedNoProcess() throws Exception {
    user("commit .envrc one");
    sandbox("commit src/a one; commit src/b two");
    assertThat(report()).isEmpty();
    assertThat(calls("--no-pager")).isZero();
  }

  @Test
  void namesThisRunsReachableCommitsWithUntrustedContent() throws Exception {
    user("commit .envrc old; commit .envrc new");
    sandbox("commit .claude/earlier run; rm -r .claude");
    nextRun();
    sandbox(
        """
        commit .envrc dropped; git reset -q HEAD~
        commit .envrc old; commit .envrc "$(printf 'a\\033b')"
        git rm -q .envrc; git commit -qm Drop
        """);
    assertThat(report())
        .containsExactly(
            name("HEAD") + " (Drop) changes .envrc",
            name("HEAD~") + " (Set a\\x1bb) changes .envrc");
  }

  @Test
  void findsCommitsThatArePackedDetachedNestedOrHidden() throws Exception {
    sandbox(
        """
        git worktree add -q --detach tree; git init -q nested
        (cd nested; commit .envrc inner; rm .envrc; git gc -q)
        cd tree; commit .envrc planted; commit README second; git rev-parse HEAD >../.git/shallow
        """);
    assertThat(report())
        .map(line -> line.substring("commit 12345678 ".length()))
        .containsExactly("(Set planted) changes .envrc", "(Set inner) changes nested/.envrc");
  }

  @Test
  void whatWasPulledFromTheDefaultBranchIsNotNamed() throws Exception {
    addRemote();
    user(
        """
        cd ../mate; commit .envrc one; git rm -q .envrc; git commit -qm Drop
        commit .claude/a shared; git push -q
        """);
    sandbox("commit .claude/b own; git pull -q --no-rebase --no-edit origin main; rm -r .claude");
    assertThat(report()).containsExactly(name("HEAD^") + " (Set own) changes .claude/b");
  }
}
