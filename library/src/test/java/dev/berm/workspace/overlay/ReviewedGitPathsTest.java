package dev.berm.workspace.overlay;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.core.os.FilePath;
import dev.berm.os.NoFollowDirs;
import dev.berm.policy.files.ProtectedPaths;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Which files of a repository that a reviewed run made reach the user's git without consent. */
class ReviewedGitPathsTest extends ProjectFixture {
  /** In the content, | ends a line and a leading > makes a symbolic link. */
  private void hold(String name, String content) throws IOException {
    try (ChangeStore changes = ChangeStore.create(project, RUN, true)) {
      UpperDir dir = changes.addLayer(project.root(), project.root());
      for (String folder : List.of("bare/objects", "bare/refs")) {
        Files.createDirectories(dir.pathOf(path(folder)).nio());
      }
      Files.writeString(dir.pathOf(path("bare/HEAD")).nio(), "ref: refs/heads/main\n");
      FilePath file = dir.pathOf(path(name));
      Files.createDirectories(file.parent().nio());
      if (content.startsWith(">")) {
        NoFollowDirs.makeLink(file, content.substring(1));
      } else {
        Files.writeString(file.nio(), content.replace('|', '\n'));
      }
      changes.addRun(RUN, ProtectedPaths.read(List.of(Map.of("git", List.of(path("users/.git"))))));
      changes.save(Long.MAX_VALUE);
    }
  }

  @ParameterizedTest
  @CsvSource({
    "src/hooks/pre-commit,x,passes",
    "src/config,[core],passes",
    ".git/HEAD,ref: refs/heads/a,passes",
    ".git/refs/heads/config,ref: refs/heads/a,passes",
    ".git/objects/ab/cd,x,passes",
    ".git/hooks/update.sample,x,passes",
    ".git/hooks/pre-commit,x,consent",
    ".GIT/hooks/pre-commit,x,consent",
    ".git/modules/a/b/hooks/update,x,consent",
    "deep/er/.git/hooks/update,x,consent",
    ".git/hooks,>../scripts,consent",
    ".git/config,>../settings,consent",
    ".git/refs/heads/a,>../../config,consent",
    ".git/commondir,../..,consent",
    ".git/worktrees/a/commondir,../..|,passes",
    ".git/worktrees/a/commondir,../../x|,consent",
    ".git/rebase-merge/git-rebase-todo,pick 1|,passes",
    ".git/rebase-merge/git-rebase-todo,pick 1|exec x|,consent",
    ".git/rebase-merge/strategy,own,consent",
    ".git/remotes/origin,URL: ext::x,consent",
    ".git/Hooks/update,x,consent",
    ".git/modules/a/refs/b/config,[core]|,consent",
    ".git/objects/pack/multi-pack-index.d/a.midx,x,consent",
    ".git/objects/info/alternates,/x,passes",
    "users/.git/objects/info/alternates,/x,consent",
    ".git/index.lock,x,dropped",
    ".git/config,[core]|fsmonitor = x|,dropped",
    ".git/config.worktree,[alias]|st = !x|,dropped",
    ".git/modules/a/config,[include]|path = x|,dropped",
    ".git/config,[user]|name = A|,passes",
    "sub/.git,gitdir: ../.git/modules/sub|,passes",
    "sub/.git,gitdir: ../.git/refs/sub|,consent",
    "sub/.git,gitdir: ../elsewhere|,consent",
    "sub/.git,>../.git,consent",
    "bare/config,[user]|name = A|,consent",
    "bare/config.worktree,x,consent",
    "bare/commondir,x,consent",
    "bare/hooks/update,x,consent",
    "bare/description,x,passes"
  })
  void aFilePassesNeedsConsentOrIsDropped(String name, String content, String expected)
      throws IOException {
    hold(name, content);
    List<String> changes = changes();
    String found =
        changes.contains("add " + name)
            ? "consent"
            : changes.contains("add " + name + " without consent") ? "passes" : "dropped";
    assertThat(found).isEqualTo(expected);
  }

  @Test
  void anApplyWritesOnlyTheHarmlessKeys() throws IOException {
    hold(".git/config", "[user]|name = A|[core]|sshCommand = x|");
    applyAll();
    assertThat(read(".git/config")).isEqualTo("[user]\n\tname = A\n");
  }
}
