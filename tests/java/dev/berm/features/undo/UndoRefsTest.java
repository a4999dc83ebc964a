package dev.berm.features.undo;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.GitKind;
import dev.berm.harness.OneUser;
import dev.berm.harness.RefsFixture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** An undo of a run in place takes back git's refs as refs, around what the user has done since. */
@OneUser
class UndoRefsTest extends RefsFixture {
  private void inPlace(String script) throws Exception {
    confined(git.script(COMMIT + script), GitKind.options()).ok();
  }

  @ParameterizedTest
  @EnumSource(names = {"SYSTEM", "REFTABLE_SHA256"})
  void theUsersBranchAndStashStayAndTheRunIsRedoneAfterPruning(GitKind kind) throws Exception {
    init(kind);
    host("echo 1 >>first; git stash -qm old");
    inPlace(
        "commit work; git stash drop -q; echo 2 >>first; git stash -qm runs; git tag -am runs v1");
    host("git switch -qc mine; commit later; echo 3 >>first; git stash -qm users; git gc -q");
    berm("undo").ok();
    assertThat(state())
        .containsExactly(
            "main=first mine=later stash=On mine: users",
            "## mine",
            " D work",
            "On mine: users",
            "On main: old");
    host(GC);
    berm("apply").ok();
    assertThat(state())
        .containsExactly(
            "main=work mine=later stash=On mine: users v1=runs",
            "## mine",
            "On mine: users",
            "On main: runs");
  }

  @Test
  void aRefThatWasWrittenInPlaceIsShownAndOneThatIsCheckedOutStays() throws Exception {
    init(GitKind.SYSTEM);
    host("commit second");
    inPlace("id=$(git rev-parse HEAD~); echo $id >.git/refs/heads/main");
    assertThat(berm("diff", "--stat").ok()).contains("moved     branch main");
    berm("undo").ok();
    assertThat(state()).containsExactly("main=second", "## main");
    inPlace("git branch side");
    host("git switch -q side");
    assertThat(berm("undo").exits(1).err()).contains(".git/refs/heads/side");
  }
}
