package dev.berm.workspace.gate;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.core.os.FilePath;
import dev.berm.git.filter.GitPathKind;
import java.util.Optional;
import java.util.Set;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Which git folder a path belongs to. */
class GitPathTest {
  private static final Set<String> WITH_HEAD =
      Set.of("/p/new", "/p/new/hooks/x", "/p/known/tree/r");

  private static Optional<GitPath> of(String path) {
    return GitPath.of(
        FilePath.of(path),
        Set.of(FilePath.of("/p/known"), FilePath.of("/p/known/modules/a")),
        folder -> WITH_HEAD.contains(folder.toString()));
  }

  @ParameterizedTest
  @CsvSource({
    "/p/.git/config,/p/.git,true,CONFIG",
    "/p/.GIT/Hooks/update,/p/.GIT,true,HOOK",
    "/p/.git/refs/heads/config,/p/.git,true,OTHER",
    "/p/.git/x/.git/config,/p/.git/x/.git,true,CONFIG",
    "/p/known/modules/a/config,/p/known,true,CONFIG",
    "/p/known/tree/.git/config,/p/known/tree/.git,true,CONFIG",
    "/p/known/tree/r/config,/p/known/tree/r,false,CONFIG",
    "/p/new/hooks/update,/p/new,false,HOOK",
    "/p/new/hooks/x/config,/p/new,false,HOOK"
  })
  void theFolderDecidesWhatAFileIs(String path, String folder, boolean certain, GitPathKind kind) {
    GitPath found = of(path).orElseThrow();
    assertThat(found.folder()).isEqualTo(FilePath.of(folder));
    assertThat(found.certain()).isEqualTo(certain);
    assertThat(found.kind()).isEqualTo(kind);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"/p/config", "/p/src/hooks/a", "/p/new/src/config", "/p/known/tree/config"})
  void otherPathsAreNotGits(String path) {
    assertThat(of(path)).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({
    "worktrees/a,worktrees/a",
    "worktrees/a/logs/HEAD,worktrees/a",
    "modules/x/y/worktrees/a/index,modules/x/y/worktrees/a",
    "worktrees,",
    "refs/heads/worktrees/a,"
  })
  void aLinkedWorkTreesFolderIsFound(String path, String folder) {
    assertThat(of("/p/.git/" + path).orElseThrow().linkedFolder())
        .isEqualTo(Optional.ofNullable(folder).map(FilePath.of("/p/.git")::resolve));
  }
}
