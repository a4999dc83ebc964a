package dev.berm.backends;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.KernelFixture;
import dev.berm.harness.OneUser;
import dev.berm.harness.TestMachine;
import dev.berm.harness.User;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Loads Berm's two AppArmor profiles into Debian 12's kernel. */
@OneUser(value = User.ROOT, always = true)
class UnderAppArmor extends KernelFixture {
  /** A name with all that is syntax to the parser, and a byte that is not UTF-8. */
  private static final String ODD =
      """
      odd=$(printf 'a "*?[b]{c,d}@{HOME}^-\\\\ #include <x>\\n}\\377@')
      """;

  /** Runs on this machine. Each near miss differs from the odd name after some of its bytes. */
  private static final String PRINT =
      ODD
          + """
          set -e
          mkdir -p "$HOME/work" && cd "$HOME"
          mkdir -p .ssh data/closed/open "data/closed/$odd" work/a/b work/sub/.vscode work/conf/local work/.claude
          for file in .ssh/id notes data/public data/x.log data/closed/file data/closed/open/file \\
            "data/closed/$odd/file" "data/$odd" work/a/b/.env work/.envrc work/sub/.vscode/tasks.json \\
            work/conf/file work/test.key work/.env.local.example; do echo content >"$file"; done
          for length in $(seq 0 39); do for byte in Z '\\' - ^ , ] '\\376'; do
            name=data/closed/$(printf %s "$odd" | head -c "$length"; printf "%b." "$byte")
            echo leak >"$name" && printf '%s\\0' "../$name"
          done; done >work/near-misses
          printf '[user]\\nname = Me\\nemail = me@example.com\\n' >.gitconfig
          cd work && git init -q && git add test.key && git commit -qm first
          "$BERM" plan --apparmor-rules --protect conf --write conf/local --protect absent/file --read ../data \\
            --hide '../data/*.log' --hide "../data/$odd" --hide ../data/closed \\
            --read ../data/closed/open --read "../data/closed/$odd" >"$SHARED/rules"
          "$BERM" doctor --apparmor >"$SHARED/launcher"
          tar -cPf "$SHARED/home.tar" "$HOME"
          """;

  /** The last three are what the profile says that it allows beyond the policy. */
  private static final String ALLOWED =
      """
      mkdir -p new/deep && echo a >new/deep/file && mv new moved && chmod 700 moved && rm -r moved
      echo 'int main(void) { return 0; }' >main.c && gcc main.c && ./a.out
      git add main.c && git commit -qm second && git log -1 --format=%an | grep -x Me
      git checkout -qb other && git status --short >/dev/null
      python3 -c 'import tempfile; tempfile.TemporaryFile().truncate(9)'
      sleep 60 & kill $!
      cat .envrc conf/file ../data/public ../data/closed/open/file
      cat "../data/closed/$odd/file"
      echo a >conf/local/file
      echo a >>test.key && echo a >>.env.local.example && echo a >.env.example
      mkdir -p .env/bin && echo a >.env/bin/python
      mkdir -p a/node_modules/x/.vscode && echo a >a/node_modules/x/.env
      mkdir -p .claude/worktrees/x && echo a >.claude/worktrees/x/file
      mkdir -p .github/workflows
      cat /srv/local
      cat later.pem
      mv a/node_modules/x a/moved
      stat ../.ssh/id
      """;

  private static final String DENIED =
      """
      cat ../.ssh/id
      cat ../notes
      ls ..
      echo a >../new
      echo a >/tmp/$$
      echo a >>../data/public
      cat ../data/x.log
      cat ../data/later.log
      cat ../data/closed/file
      ls ../data/closed
      echo a >>../data/closed/open/file
      cat "../data/$odd"
      xargs -0 cat <near-misses | grep -q leak
      cat a/b/.env
      cat .env.later
      ln -s a/b/.env link && cat link
      ln a/b/.env hard
      mv a/b/.env a/b/open && mv a/b/open a/b/.env
      mv a/b a/c && mv a/c a/b
      echo a >>.envrc
      chmod +x .envrc
      ln .envrc hard2
      ln main.c .mcp.json
      cp main.c copy && mv copy .envrc
      rm .envrc
      mv sub sub2 && mv sub2 sub
      echo a >>sub/.vscode/tasks.json
      echo a >.idea/later
      mkdir -p 1/2/3/4/5/6 && mkdir 1/2/3/4/5/6/.VSCode
      echo a >x.code-workspace
      echo a >.claude/settings.json
      mkdir .claude/worktrees/x/.claude
      ln -s a .kiro
      echo a >>conf/file
      echo a >conf/locale
      mkdir elsewhere && mv elsewhere absent
      echo a >.git/hooks/pre-commit
      git config core.pager less
      mv .git git && mv git .git
      cp /bin/cat own && setsid -w sh -c './own ../notes'
      kill -0 $OUTSIDE
      python3 -c 'import socket; socket.socket()'
      python3 -c 'import socket; socket.socket(socket.AF_UNIX)'
      """;

  private static final String TRY_EACH =
      ODD
          + """
          while read -r command; do
            if out=$(eval "$command" 2>&1 </dev/null); then echo "works: $command"; else
              case $out in *"Permission denied"*) echo "denied: $command" ;; *) echo "fails: $command: $out" ;; esac
            fi
          done <commands
          """;

  /**
   * Debian 12's parser knows neither ABI 4.0 nor userns. A profile attaches by path, so cat in the
   * launcher's place shows which one the launcher would get.
   */
  private static final String IN_GUEST =
      """
      name=$(sed -n 's/^profile \\([^ ]*\\) .*/\\1/p' $SHARED/rules)
      try_each() {
        cd / && rm -rf $HOME && tar -xPf $SHARED/home.tar && cd $HOME/work && cp $SHARED/commands $SHARED/try-each .
        mkdir .idea && echo a | tee .env.later later.pem >../data/later.log
        chown -R nobody $HOME && chmod a+x $HOME/..
        setpriv --reuid=nobody --regid=nogroup --clear-groups sh -c \\
          "OUTSIDE=\\$\\$ TMPDIR=\\$(mktemp -d /tmp/$name.XXXXXX) $1 sh try-each </dev/null 2>&1 | cat"
      }
      rm -f /etc/gitconfig && echo a >/srv/local && echo '/srv/local r,' >/etc/apparmor.d/local/$name
      try_each "" >$SHARED/unconfined
      apparmor_parser -r $SHARED/rules
      try_each "aa-exec -p $name --" >$SHARED/confined

      mount --bind /usr/bin/cat $TOOLS/bin/berm
      berm /proc/self/attr/current
      grep -v -e '^abi ' -e userns, $SHARED/launcher | apparmor_parser -r -q
      berm /proc/self/attr/current
      """;

  @Test
  void theKernelEnforcesTheRulesAndAttachesTheLaunchersProfile() throws Exception {
    String variables = "export HOME=" + base.resolve("other-home") + "\n";
    unconfined(variables + "BERM=" + BERM + " SHARED=" + project + "\n" + PRINT).ok();
    write("commands", ALLOWED + DENIED);
    write("try-each", TRY_EACH);

    String labels =
        new TestMachine(this, TestMachine.Kernel.LINUX_6_1).run(variables + IN_GUEST).ok();

    List<String> wanted = new ArrayList<>(verdicts("works", ALLOWED));
    wanted.addAll(verdicts("denied", DENIED));

    assertThat(read("unconfined").lines()).isEqualTo(verdicts("works", ALLOWED + DENIED));
    assertThat(read("confined").lines()).isEqualTo(wanted);
    assertThat(labels.lines()).containsExactly("unconfined", "berm (unconfined)");
  }

  private static List<String> verdicts(String verdict, String commands) {
    return commands.lines().map(command -> verdict + ": " + command).toList();
  }
}
