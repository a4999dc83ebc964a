package dev.berm.git.provenance;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import dev.berm.git.format.ObjectFormat;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What a remote vouches for. Every remote here is a folder. */
class RemoteTrustTest extends ProvenanceFixture {
  @BeforeEach
  void pushAsTeammate() throws Exception {
    addRemote();
    user(
        """
        cd ../mate; commit .envrc older; commit .envrc newer; git checkout -qb side
        commit .envrc aside; git push -q origin main side; git checkout -q main
        """);
  }

  @Test
  void onlyTheHistoryOfTheDefaultBranchCounts() throws Exception {
    sandbox("git fetch -q; git update-ref refs/remotes/origin/main origin/side");
    assertThat(trusts(".envrc", "newer")).isFalse();
    assertThat(calls("ls-remote")).isZero();
    assertThat(trustsAsking(".envrc", "newer")).isTrue();
    assertThat(trustsAsking(".envrc", "older")).isTrue();
    assertThat(trustsAsking(".envrc", "aside")).isFalse();
    assertThat(calls("--symref")).isOne();
    assertThat(calls("fetch")).isZero();
  }

  @Test
  void itIsAskedAgainAfterAFetch() throws Exception {
    assertThat(trustsAsking(".envrc", "latest")).isFalse();
    user("cd ../mate; commit .envrc latest; git push -q origin main");
    sandbox("git fetch -q");
    assertThat(trustsAsking(".envrc", "latest")).isTrue();
  }

  @Test
  void aMissingTipIsFetchedElsewhere() throws Exception {
    String listing = "find .git -type f | sort | xargs cksum";
    String before = user(listing);
    assertThat(trustsAsking(".envrc", "older")).isTrue();
    assertThat(user(listing)).isEqualTo(before);
    assertThat(NoFollowFiles.list(new ProvenanceStore(project).fetched())).hasSize(1);
    provenance.close();
    assertThat(NoFollowFiles.list(new ProvenanceStore(project).fetched())).isEmpty();
  }

  @Test
  void aForgedAncestorIsNotBelieved() throws Exception {
    sandbox("git fetch -q; commit .envrc planted; commit README second; rm .envrc");
    user("cp -f $(object HEAD) $(object origin/main~)");
    assertThat(trustsAsking(".envrc", "newer")).isTrue();
    assertThat(trustsAsking(".envrc", "planted")).isFalse();
  }

  @Test
  void anAddressThatASandboxSetIsNeverAsked() throws Exception {
    provenance.noteConfig(
        root.child(".git"), Map.of(), Map.of("remote.any.url", List.of(top + "/remote.git")));
    nextRun();
    assertThat(trustsAsking(".envrc", "newer")).isFalse();
    assertThat(calls("ls-remote")).isZero();
  }

  @Test
  void aRemoteNamedAfterTheAddressDoesNotReplaceIt() throws Exception {
    user(
        """
        git config --global url."$HOME/".insteadOf team:; git remote set-url origin team:remote.git
        git clone -q . ../granted; cd ../granted; commit .envrc planted
        """);
    provenance.noteConfig(
        root.child(".git"), Map.of(), Map.of("remote.any.url", List.of(top + "/granted")));
    user("git config remote.team:remote.git.url \"$HOME/granted\"");
    assertThat(trustsAsking(".envrc", "planted")).isFalse();
    assertThat(trustsAsking(".envrc", "newer")).isTrue();
  }

  @ParameterizedTest
  @CsvSource({
    "../remote.git, true",
    "../remote, true",
    "file://$HOME/remote.git, true",
    "../granted/copy.git, false",
    "file://$HOME/%67ranted/copy.git, false",
    "../granted/link, false",
    "../link, false",
    "../linked-tree, false",
    "short:copy.git, false",
    "inner.git, false"
  })
  void aRemoteThatASandboxCanWriteIsNotBelieved(String address, boolean believed) throws Exception {
    user(
        """
        mkdir ../granted; cp -r ../remote.git ../granted/copy.git; cp -r ../remote.git inner.git
        ln -s ../remote.git ../granted/link; ln -s granted/copy.git ../link.git
        git -C ../granted/copy.git worktree add -q --detach "$HOME/linked-tree"
        git config url."$HOME/granted/".insteadOf short:
        """);
    user("git remote set-url origin \"" + address + "\"; git ls-remote --exit-code origin HEAD");
    assertThat(trustsAsking(".envrc", "newer")).isEqualTo(believed);
  }

  @Test
  @Timeout(30)
  void aSlowQuestionHoldsUpNeitherNotesNorTheEnd() throws Exception {
    user("printf '#!/bin/sh\\n: >\"$HOME/started\"\\nsleep 60\\n' >../bin/git");
    CompletableFuture<Boolean> answer =
        CompletableFuture.supplyAsync(
            () -> trustsAsking(".envrc", "newer"), Thread.ofPlatform()::start);
    while (!Stat.exists(top.child("started"))) {
      Thread.sleep(10);
    }
    provenance.noteObject(root.resolve(".git/objects"), line("new").id(ObjectFormat.SHA1));
    provenance.approve(root.child(".envrc"), line("agreed"));
    assertThat(trusts(".envrc", "agreed")).isTrue();
    assertThat(answer).isNotDone();
    CompletableFuture.runAsync(provenance::close).get(5, SECONDS);
    assertThat(answer.get()).isFalse();
  }
}
