package dev.berm.git.filter;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.git.format.GitConfig;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Which config keys may pass from a sandbox to the user's git. */
class ConfigFilterTest {
  private static ConfigFilter.FilteredConfig carry(String base, String changed, String host) {
    return ConfigFilter.filter(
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
            new ConfigFilter.FilteredConfig(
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
            ConfigFilter.filter(
                    "", fresh, "", new ConfigFilter.Limits("../a"::equals, _ -> true, true))
                .refused())
        .isEmpty();
    assertThat(
            ConfigFilter.filter("", fresh, "", new ConfigFilter.Limits(_ -> false, _ -> true, true))
                .refused())
        .containsExactly("core.worktree");
  }
}
