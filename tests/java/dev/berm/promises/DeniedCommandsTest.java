package dev.berm.promises;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.CommandResult;
import dev.berm.harness.KernelFixture;
import org.junit.jupiter.api.Test;

/** {@code commands.deny} stops a command wherever it is started. */
class DeniedCommandsTest extends KernelFixture {
  @Test
  void aForcedPushIsStoppedHoweverItStarts() throws Exception {
    commitAll();
    unconfined("git init -q --bare far && ln -s /usr/bin/git vcs").ok();
    write("nested.sh", "#!/bin/sh\nsh -c \"git push --force far main:$1\"\n");
    write(
        "held.py",
        "import os, sys\nos.execve(os.open('/usr/bin/git', 0), ['x', 'push', '--force', 'far', 'main:' + sys.argv[1]], os.environ)\n");
    String script =
        """
        git push --force far main:$0-1
        /usr/bin/git -C . push far main:$0-2 --force
        ./vcs push --force far main:$0-3
        env A=b git push --force far main:$0-4
        ./nested.sh $0-5
        python3 held.py $0-6
        git push -q --force-with-lease far main:$0-lease
        git commit -q --allow-empty -m 'push --force' && ls far/refs/heads | grep -c ^$0
        """;
    assertThat(berm("run", "sh", "-c", script, "control").ok()).isEqualTo("7");

    write("berm.toml", "[commands]\ndeny = ['git push --force']\n");
    CommandResult result = berm("run", "sh", "-c", script, "guarded");
    assertThat(result.ok()).isEqualTo("1");
    String rule = "commands.deny = [\"git push --force\"] (berm.toml:2)";
    assertThat(
            result
                .err()
                .lines()
                .filter(line -> line.startsWith("berm: refused this command: " + rule)))
        .hasSize(6);
    assertThat(result.err())
        .contains("berm: refused to run git push --force far main:guarded-1 and 5 more: " + rule);
    assertThat(events("exec"))
        .hasSize(6)
        .allSatisfy(event ->
            assertThat(event)
                .containsEntry("verdict", "denied")
                .containsEntry("program", "/usr/bin/git")
                .containsEntry("source", "berm.toml:2"));
    assertThat(events("file")).isEmpty();
  }

  @Test
  void rulesCoverScriptsAndTheCommandItselfAndShowInThePlan() throws Exception {
    write("deploy.sh", "#!/bin/sh\necho deployed\n");
    write("keep/file", "");
    write("berm.toml", "commands.deny = ['deploy.sh live', 'rm -rf']\n");
    CommandResult result =
        confined(
            "./deploy.sh test; ./deploy.sh live; sh deploy.sh live; rm -f -r keep; cat $BERM_REFUSALS");
    assertThat(result.ok().lines())
        .hasSize(4)
        .containsOnlyOnce("deployed")
        .anyMatch(line -> line.startsWith("refused to run rm -f -r keep: commands.deny"));
    berm("run", "rm", "-fr", "keep")
        .exits(126)
        .failsWith("refused to run rm: commands.deny", "berm.toml:1");
    assertThat(path("keep/file")).exists();
    assertThat(berm("plan").ok()).contains("not a boundary", "deploy.sh live");

    without("landlock-9"); // which takes the one listener for itself
    confined("rm -rf keep").isRefused("seccomp listener", "commands.deny");
    berm("plan").isRefused("seccomp listener");
    write("berm.toml", "commands.deny = ['rm *']\n");
    confined("true").isRefused("berm.toml:1: commands.deny", "write plain words");
  }
}
