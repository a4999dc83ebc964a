package dev.berm.git.provenance;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class WorkTreeDeletionTest extends ProvenanceFixture {
  private boolean explained(String old) {
    return provenance.explainsDeletion(root.child(".envrc"), line(old));
  }

  @Test
  void aSwitchToABranchThatNeverHadTheFileExplainsIt() throws Exception {
    user("git branch old; commit .envrc one");
    sandbox("rm .envrc");
    assertThat(explained("one")).isFalse();
    sandbox("git checkout -q old; commit README second; git pack-refs --all");
    assertThat(explained("one")).isTrue();
    assertThat(explained("edited")).isFalse();
  }

  @Test
  void itMattersWhoRemovedTheFile() throws Exception {
    user("commit .envrc one; git checkout -qb clean; git rm -q .envrc; git commit -qm Mine");
    sandbox("git checkout -q main; git rm -q .envrc; git commit -qm Theirs");
    assertThat(explained("one")).isFalse();
    user("commit README second");
    assertThat(explained("one")).isFalse();
    sandbox("git reset -q --hard HEAD~2; commit other file; git merge -q --no-edit clean");
    assertThat(explained("one")).isTrue();
  }

  @Test
  void aSandboxsOwnRootCommitExplainsNothing() throws Exception {
    user("commit .envrc one");
    sandbox("git checkout -q --orphan new; git rm -qf .envrc; git commit -qm Root");
    assertThat(explained("one")).isFalse();
  }

  @Test
  void anUntrackedFileStaysUnexplainedThoughASandboxCommitsIt() throws Exception {
    sandbox("git checkout -qb side; commit .envrc private; git checkout -q main");
    assertThat(explained("private")).isFalse();
  }

  @Test
  void aPullExplainsItOnceTheRemovalIsOnTheDefaultBranch() throws Exception {
    user("commit .envrc one");
    addRemote();
    user("cd ../mate; git rm -q .envrc; git commit -qm Drop; git push -q origin HEAD:side");
    sandbox("git pull -q origin side");
    assertThat(explained("one")).isFalse();
    user("cd ../mate; git push -q origin main");
    nextRun();
    assertThat(explained("one")).isTrue();
  }
}
