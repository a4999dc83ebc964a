package dev.berm.git.filter;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Which git folder a path belongs to, and on what terms it may reach the user's git. */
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

  @ParameterizedTest
  @CsvSource({
    "CONFIG,config worktrees/a/config.worktree modules/a/b/config modules/refs/config modules/a/hooks/config modules/a/objects/config worktrees/a/modules/b/config",
    "HOOK,hooks/pre-commit hooks/lib/config hooks/a.lock modules/a/hooks/x modules/a/hooks/hooks/x modules/a/objects/hooks/x",
    "COMMONDIR,commondir worktrees/a/commondir modules/a/commondir",
    "INDEX,index sharedindex.1 modules/a/index worktrees/config/index",
    "TODO,rebase-merge/git-rebase-todo modules/a/sequencer/todo worktrees/a/rebase-merge/strategy remotes/a modules/a/branches/b",
    "OBJECT,objects/ab/cd modules/a/objects/pack/p modules/a/hooks/objects/ab/cd",
    "SCRATCH,FETCH_HEAD index.lock refs/heads/a.lock hooks/a.sample modules/a/hooks/a.sample modules/a/hooks/config.lock modules/a/ORIG_HEAD",
    "OTHER,HEAD refs/heads/config logs/refs/heads/hooks/x modules/a/refs/heads/config modules/a/logs/refs/heads/hooks/x modules/a/hooks/HEAD modules/a/objects/HEAD"
  })
  void filesAreKnownByName(GitPathKind kind, String paths) {
    assertThat(OsText.split(paths, ' '))
        .allSatisfy(path -> assertThat(GitPathKind.of(OsText.split(path, '/'))).isEqualTo(kind));
  }

  @ParameterizedTest
  @CsvSource({
    "worktrees/a/commondir,../..,../../x",
    "rebase-merge/git-rebase-todo,pick 1 exec|# exec x,pick 1|  x marker",
    "rebase-merge/strategy,ort,own",
    "rebase-apply/apply-opt,\" '-p1'\",\" '--unsafe-paths'\"",
    "sequencer/opts,[options]|\tstrategy = ours,[options]|\tstrategy = own",
    "modules/a/refs/b/config,ref: refs/heads/a,[core]"
  })
  void contentDecides(String path, String harmless, String harmful) {
    Predicate<String> passes =
        text ->
            of("/p/.git/" + path)
                .orElseThrow()
                .isHarmless(OsText.encode(text.replace('|', '\n').replace("\"", "")));
    assertThat(passes).accepts(harmless).rejects(harmful);
  }

  @ParameterizedTest
  @CsvSource({
    "DATA,.git/HEAD .git/index .git/refs/heads/config .git/hooks/a.sample .git/hooks/docs.url .git/objects/pack/p.pack new/objects/info/alternates",
    "LOOSE_OBJECT,.git/objects/01/23456789012345678901234567890123456789",
    "PACK_INDEX,.git/objects/pack/p.idx .git/modules/a/objects/pack/p.idx",
    "CONFIG,.git/config .git/CONFIG .git/worktrees/a/config.worktree known/modules/a/config new/config",
    "BY_CONTENT,.git/commondir .git/sequencer/todo .git/remotes/a .git/modules/a/refs/b/config",
    "CONSENT,.git/hooks/update .git/Hooks/update new/commondir .git/objects/info/alternates .git/objects/pack/multi-pack-index.d/a.midx"
  })
  void eachPathHasItsVerdict(GitVerdict verdict, String paths) {
    for (String path : OsText.split(paths, ' ')) {
      assertThat(of("/p/" + path).orElseThrow().verdict(FilePath.of("/p/new")::equals))
          .as(path)
          .isEqualTo(verdict);
    }
  }
}
