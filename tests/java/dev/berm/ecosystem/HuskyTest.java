package dev.berm.ecosystem;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.CommandResult;
import dev.berm.harness.OneUser;
import dev.berm.harness.TeamProjectFixture;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** An npm install whose "prepare" script is husky, which writes hooks and points git at them. */
@OneUser
class HuskyTest extends TeamProjectFixture {
  private static final String COMMIT = "git commit -q --allow-empty -m next";

  @BeforeEach
  void prepare() throws Exception {
    useHusky();
    share();
  }

  @ParameterizedTest
  @ValueSource(strings = {"bubblewrap", "landlock"})
  void inAFreshCloneTheUsersMachineGetsNoHook(String backend) throws Exception {
    CommandResult result = inside("npm install; " + COMMIT, "--backend", backend).exits(0);
    if (backend.equals("bubblewrap")) { // landlock has no mount to keep the hooks in
      assertThat(result.err()).doesNotContain("held");
      assertThat(unconfined("cat hooked && rm hooked").ok()).isEqualTo("ran");
    }
    assertThat(unconfined(COMMIT + " && git config core.hooksPath; ls -A .husky/_").ok()).isEmpty();
    assertThat(path("hooked")).doesNotExist();
    assertClean();
  }

  @ParameterizedTest
  @ValueSource(strings = {"bubblewrap", "landlock"})
  void afterTheUsersOwnInstallTheHooksRunOnBothSidesAndCannotBeChanged(String backend)
      throws Exception {
    unconfined("npm install").ok();
    String hooks = tree(".husky");
    assertThat(inside("npm install; " + COMMIT, "--backend", backend).exits(0).err())
        .doesNotContain("held");
    assertThat(inside("echo exit | tee .husky/_/h .husky/pre-commit", "--backend", backend).err())
        .contains(".husky/_/h" + HELD, ".husky/pre-commit" + HELD);
    assertThat(tree(".husky")).isEqualTo(hooks);
    assertThat(unconfined(COMMIT + " && cat hooked").ok()).isEqualTo("ran\nran");
  }
}
