package dev.berm.git.format;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.core.os.OsText;
import dev.berm.git.filter.ConfigFilter;
import dev.berm.git.filter.GitPathKind;
import java.util.List;
import java.util.function.Predicate;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What may pass from a sandbox's git folder to the host's. */
class GitFiltersTest {
  private static ConfigFilter.Carried carry(String base, String changed, String host) {
    return ConfigFilter.carry(
        base, changed, host, new ConfigFilter.Limits(_ -> true, _ -> true, false));
  }

  @Test
  void onlyTheHarmlessDifferenceIsApplied() {
    String base = "[core]\n\tpager = less\n[remote \"old\"]\n\turl = /old\n[user]\n\tname = A\n";
    String host = "# mine\n" + base + "\t# why\n[alias]\n  st = status\n";
    String changed =
        "[user]\nname = B C\nemail = b@c\n[core]\nfsmonitor = x\n[remote \"new\"]\nurl = h:p\n";
    assertThat(carry(base, changed, host))
        .isEqualTo(
            new ConfigFilter.Carried(
                "# mine\n[core]\n\tpager = less\n[user]\n\tname = \"B C\"\n\temail = b@c\n\t# why\n[alias]\n  st = status\n[remote \"new\"]\n\turl = h:p\n",
                List.of("user.name", "user.email", "remote.new.url", "remote.old.url"),
                List.of("core.fsmonitor", "core.pager")));
    assertThat(carry("", "[user]\nname = B\n", "[core]\neditor = \\").passed()).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({
    "remote,url,https://user:p%40ss@example.org/a::b,true",
    "remote,url,git@example.org:a/b.git,true",
    "remote,url,ssh://git@[::1]:22/a,true",
    "remote,url,../a b,true",
    "remote,url,ext::sh -c x,false",
    "remote,url,own://x,false",
    "remote,url,ssh://-oProxyCommand=x/a,false",
    "remote,url,a`x`:b,false",
    "remote,pushurl,--receive-pack=x,false",
    "remote,uploadpack,x,false",
    "remote,promisor,true,true",
    "branch,remote,ext::x,false",
    "branch,rebase,merges,true",
    "branch,rebase,banana,false",
    "submodule,update,rebase,true",
    "submodule,update,!x,false",
    "includeif,path,x,false",
    "filter,clean,x,false"
  })
  void valuesAreChecked(String section, String name, String value, boolean passes) {
    String changed = "[" + section + " \"x\"]\n" + name + " = " + GitConfig.quote(value);
    assertThat(carry("", changed, "").text().contains(value)).isEqualTo(passes);
  }

  @Test
  void noRemoteIsLeftWithANameThatGitWouldTakeForAPath() {
    String remote = "[remote \"r\"]\n\turl = h:p\n";
    String choice = "[branch \"main\"]\n\tpushremote = r\n";
    assertThat(carry("", remote + choice, "").refused()).isEmpty();
    assertThat(carry("", choice, "").refused()).containsExactly("branch.main.pushremote");
    assertThat(carry(remote + choice, choice, remote + choice).text()).isEmpty();
    assertThat(
            carry(remote + choice, remote.replace("\"r", "\"s") + choice, remote + choice).text())
        .contains("pushremote = s");
    assertThat(carry(choice, choice + "[user]\nname = A\n", choice).text())
        .as("the user's own")
        .startsWith(choice);
  }

  @Test
  void aNewGitFolderKeepsItsFormat() {
    String fresh = "[core]\nbare = false\nworktree = ../a\n[extensions]\nobjectformat = sha256\n";
    assertThat(carry("", fresh, "").passed()).containsExactly("core.worktree");
    assertThat(
            ConfigFilter.carry(
                    "", fresh, "", new ConfigFilter.Limits("../a"::equals, _ -> true, true))
                .refused())
        .isEmpty();
    assertThat(
            ConfigFilter.carry("", fresh, "", new ConfigFilter.Limits(_ -> false, _ -> true, true))
                .refused())
        .containsExactly("core.worktree");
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
            GitPathKind.isHarmless(
                OsText.split(path, '/'), OsText.encode(text.replace('|', '\n').replace("\"", "")));
    assertThat(passes).accepts(harmless).rejects(harmful);
  }
}
