package dev.berm.git.provenance;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.git.format.ObjectFormat;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What is trusted without asking a remote. */
class LocalTrustTest extends ProvenanceFixture {
  @Test
  void agreementLastsAndIsForOnePathAndMode() throws Exception {
    assertThat(trusts(".envrc", "one")).isFalse();
    provenance.approve(root.child(".envrc"), line("one"));
    nextRun();
    assertThat(trusts(".envrc", "one")).isTrue();
    assertThat(trusts("sub/.envrc", "one")).isFalse();
    Blob executable = new Blob(Blob.Kind.EXECUTABLE, line("one").content());
    assertThat(provenance.trusts(root.child(".envrc"), executable, false)).isFalse();
    assertThat(calls("--no-pager")).isZero();
  }

  @ParameterizedTest
  @ValueSource(strings = {"sha1", "sha256"})
  void theUsersCommitsAreTrustedAndASandboxsAreNotEvenAfterGc(String format) throws Exception {
    user("rm -rf .git; git init -q --object-format=" + format);
    user("commit .envrc old; commit .envrc new");
    sandbox("commit .envrc planted; git checkout -q HEAD~ .envrc");
    assertOnlyTheUsersIsTrusted();
    sandbox("git gc -q");
    assertOnlyTheUsersIsTrusted();
    user("git repack -adfq");
    assertOnlyTheUsersIsTrusted();
  }

  private void assertOnlyTheUsersIsTrusted() {
    assertThat(trusts(".envrc", "old")).isTrue();
    assertThat(trusts(".envrc", "planted")).isFalse();
    assertThat(trusts("sub/.envrc", "old")).isFalse();
    nextRun();
  }

  @Test
  void modesLinksAndLineEndsCount() throws Exception {
    user("commit .envrc one; ln -sf there .envrc; git commit -qam link; git rm -q .envrc");
    assertThat(trusts(".envrc", "one\r")).isTrue();
    for (Blob.Kind kind : Blob.Kind.values()) {
      assertThat(
              provenance.trusts(root.child(".envrc"), new Blob(kind, line("one").content()), false))
          .isEqualTo(kind == Blob.Kind.FILE);
      assertThat(
              provenance.trusts(
                  root.child(".envrc"), new Blob(kind, "there".getBytes(UTF_8)), false))
          .isEqualTo(kind == Blob.Kind.LINK);
    }
  }

  @Test
  void aCommitOnTopLaundersNothingEvenIfItsParentIsHidden() throws Exception {
    sandbox("commit .envrc first"); // the blob is the user's, from the README
    user("commit README second; rm .envrc");
    assertThat(trusts(".envrc", "first")).isFalse();
    sandbox(
        "rm -f $(object HEAD~); git rev-parse HEAD >.git/shallow; git reflog expire --expire=all --all");
    assertThat(user("git log --format= --name-status -- .envrc")).isEqualTo("A\t.envrc");
    nextRun();
    assertThat(trusts(".envrc", "first")).isFalse();
  }

  @Test
  void theUsersAmendLaundersNothing() throws Exception {
    sandbox("commit .envrc planted");
    user("git commit -q --amend -m Mine; rm .envrc");
    assertThat(trusts(".envrc", "planted")).isFalse();
  }

  @Test
  void aForgedObjectIsNotBelieved() throws Exception {
    user("commit .envrc one");
    sandbox("git checkout -qb other; commit .envrc first; rm .envrc");
    user("cp -f $(object other:) $(object main:)");
    assertThat(user("git log -1 --format= --raw --no-abbrev main"))
        .contains(line("first").id(ObjectFormat.SHA1));
    assertThat(trusts(".envrc", "first")).isFalse();
  }

  @Test
  void aMergeIntroducesWhatNoParentHad() throws Exception {
    user(
        """
        git checkout -qb side; commit .envrc left; git checkout -q main; commit .envrc right
        git merge -q side || commit .envrc resolved; rm .envrc
        """);
    assertThat(trusts(".envrc", "resolved")).isTrue();
  }

  @Test
  void aCommitThatTheUserMakesDuringTheRunIsSeen() throws Exception {
    user("commit .envrc one; rm .envrc");
    assertThat(trusts(".envrc", "one")).isTrue();
    user("commit .envrc two; rm .envrc; git gc -q");
    assertThat(trusts(".envrc", "two")).isTrue();
  }

  @ParameterizedTest
  @ValueSource(strings = {"git worktree add -q", "git clone -q ."})
  void theProjectVouchesForOtherWorkTrees(String command) throws Exception {
    user("commit .envrc committed; echo edited >.envrc");
    sandbox(command + " trees/a; rm trees/a/.envrc");
    assertThat(trusts("trees/a/.envrc", "edited")).isTrue();
    assertThat(calls("--no-pager")).isZero();
    assertThat(trusts("trees/a/.envrc", "committed")).isTrue();
    assertThat(trusts("trees/a/.envrc", "first")).isFalse();
  }

  @ParameterizedTest
  @ValueSource(strings = {"git worktree add -q --detach", "git init -q"})
  void anOrdinaryFileVouchesForNothing(String command) throws Exception {
    sandbox("echo planted >settings.json; " + command + " .claude");
    assertThat(trusts(".claude/settings.json", "planted")).isFalse();
    user("git add settings.json; git commit -qm All");
    assertThat(trusts(".claude/settings.json", "planted")).isFalse();
  }

  @Test
  void aRenamedRepositoryKeepsItsRecord() throws Exception {
    user("git init -q a; cd a; commit .envrc mine");
    sandbox("cd a; commit .envrc planted; rm .envrc");
    user("mv a b");
    assertThat(trusts("b/.envrc", "mine")).isTrue();
    assertThat(trusts("b/.envrc", "planted")).isFalse();
  }

  @Test
  void aSubmoduleIsTrustedAtTheCommitsThatTheUserPinned() throws Exception {
    user(
        """
        git init -q ../library; (cd ../library; commit .envrc pinned)
        git submodule -q add "$HOME/library" lib; git commit -qm Pin
        rm -rf lib .git/modules; (cd ../library; commit .envrc later)
        """);
    sandbox(
        "git submodule -q update; git -C lib checkout -q main; git commit -qam Move; rm lib/.envrc");
    assertThat(trusts("lib/.envrc", "pinned")).isTrue();
    assertThat(trusts("lib/.envrc", "later")).isFalse();
  }

  @Test
  void onlyTheSystemsGitIsRunIfEveryPlaceMayBeWritable() throws Exception {
    user("commit .envrc one; rm .envrc");
    try (Provenance wary = new Provenance(host, project, _ -> true)) {
      assertThat(wary.trusts(root.child(".envrc"), line("one"), false)).isTrue();
    }
    assertThat(calls("--no-pager")).isZero();
  }

  @Test
  void oneWalkServesAFolder() throws Exception {
    user(
        """
        mkdir .claude; for n in $(seq 200); do echo $n >.claude/$n; done
        git add .; git commit -qm Many; rm -r .claude
        """);
    for (int n = 1; n <= 200; n++) {
      assertThat(trusts(".claude/" + n, "" + n)).isTrue();
      assertThat(trusts(".claude/" + n, "first")).isFalse();
    }
    assertThat(calls("--no-pager")).isOne();
  }

  @Test
  void aGitThatFailsGivesNoTrustAndOneInTheProjectIsNotRun() throws Exception {
    user("commit .envrc one; rm .envrc; printf '#!/bin/sh\\nexit 1\\n' >../bin/git");
    assertThat(trusts(".envrc", "one")).isFalse();
    user("mv ../bin/git broken; ln -s \"$PWD/broken\" ../bin/git");
    nextRun();
    assertThat(trusts(".envrc", "one")).isTrue();
  }
}
