package dev.berm.git.worktree;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.List;
import org.junit.jupiter.api.Test;

class WorkTreesTest {
  @Test
  void aNameMustSuitABranchAndAFolder() {
    for (String name : List.of("a", "fix/login-2", "v1.2_x", "größe", "config", "x".repeat(100))) {
      assertThat(WorkTrees.checked(name)).isEqualTo(name);
    }
    String others =
        "|.|..|../x|/x|x/|a//b|.git|a/.b|x.lock|x.|-b|HEAD|refs/heads/x|@|a b|a+b|a\nb|a\0|$x|a\u001b|";
    for (String name : (others + "x".repeat(101) + "|" + "a".repeat(40)).split("\\|", -1)) {
      assertThatThrownBy(() -> WorkTrees.checked(name))
          .as(name)
          .hasMessageContaining("cannot name a branch");
    }
  }
}
