package dev.berm.features.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.CommandResult;
import dev.berm.harness.KernelFixture;
import dev.berm.harness.OneUser;
import org.junit.jupiter.api.Test;

/** {@code berm plan --apparmor-rules}. UnderAppArmor gives its output to a kernel. */
@OneUser
class PlanAppArmorTest extends KernelFixture {
  @Test
  void itPrintsAProfileAndNamesTheKeysThatAreNotInIt() throws Exception {
    write("a b", "text");
    CommandResult result =
        berm("plan", "--apparmor-rules", "--hide", "a b", "--review", "--env", "KEY=made-up");
    assertThat(result.out())
        .contains("\"" + project + "{,/**}\" mrwkix,", "deny \"" + project + "/a\\040b\" mrwkx,")
        .contains("#       files.review\n", "#       env.set\n")
        .doesNotContain("made-up");
    assertThat(result.exits(0).err()).contains("AppArmor cannot express");
    berm("plan", "--apparmor-rules", "--json").isRefused("leave out --json");
  }
}
