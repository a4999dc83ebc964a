package dev.berm.features.network;

import static dev.berm.harness.Pasted.offeredBy;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.KernelFixture;
import dev.berm.harness.MockForge;
import dev.berm.harness.OneUser;
import dev.berm.harness.RunningCommand;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Real ssh, ssh-agent and git, with made-up keys. */
@OneUser
class SshTest extends KernelFixture {
  @BeforeEach
  void startAgent() throws Exception {
    commitAll();
    unconfined("mkdir -m 700 ~/.ssh && ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/id_ed25519").ok();
    env.put("SSH_AUTH_SOCK", base.resolve("agent").toString());
    start(List.of("/usr/bin/ssh-agent", "-D", "-a", env.get("SSH_AUTH_SOCK")));
    RunningCommand.until(
        "the agent listens", () -> unconfined("ssh-add -q ~/.ssh/id_ed25519").status() == 0);
  }

  @Test
  void gitReachesAnAllowedHostAndPortOverSsh() throws Exception {
    MockForge.startSshd(this);
    String list = "git ls-remote ssh://git@allowed.test:%d" + project + " main";
    String[] options = {"--allow-host", "allowed.test:2222", "--ssh-agent"};
    assertThat(confined(list.formatted(2222), options).ok()).endsWith("refs/heads/main");
    assertThat(events("network").stream().map(event -> event.get("action")))
        .contains("connect", "ssh-agent");
    unconfined(
            "GIT_SSH_COMMAND=\"ssh -F none -o UserKnownHostsFile=$HOME/.ssh/known_hosts\" "
                + list.formatted(2223))
        .ok();
    confined(list.formatted(2223), options).failsWith("--allow-host allowed.test:2223");
  }

  @Test
  void theCommandOfferedAfterAFailureReachesAnAliasOrARewrittenAddress() throws Exception {
    MockForge.startSshd(this);
    String plain = "git ls-remote ssh://git@allowed.test:2222" + project + " main";
    assertThat(unconfined(offeredBy(confined(plain))).ok()).endsWith("refs/heads/main");
    String allowed = offeredBy(confined(plain, "--allow-host", "allowed.test:2222"));
    assertThat(allowed).contains(" --ssh-agent -- ");

    write(
        "~/.ssh/config",
        "\uFEFFInclude conf.d/*\r\nHost *\r\n  ProxyCommand=none\r\n  SetEnv A=made-up\r\n");
    write(
        "~/.ssh/conf.d/work",
        "Host work # ours\n HostName allowed.test\n Port=2223\n User git\n IdentityFile ~/.ssh/id_ed25519\n IdentitiesOnly yes\n");
    String alias = "git ls-remote work:" + project + " main && ! grep made-up /etc/ssh/ssh_config";
    String line = offeredBy(confined(alias));
    assertThat(line).contains("--allow-host allowed.test:2223 --ssh-agent -- ");
    assertThat(unconfined(line).ok()).endsWith("refs/heads/main");

    unconfined(
            "git clone -q --bare . ~/mirror/app && git config --global url.$HOME/mirror/.insteadOf m:")
        .ok();
    assertThat(unconfined(offeredBy(confined("git ls-remote m:app main"))).ok())
        .endsWith("refs/heads/main");

    // With no agent running, the command starts one.
    env.remove("SSH_AUTH_SOCK");
    unconfined("git config --global url.work:" + home + "/.insteadOf https://other.test/").ok();
    line = offeredBy(berm("run", "git", "ls-remote", "https://other.test/project", "main"));
    assertThat(unconfined(line).ok()).endsWith("refs/heads/main");
  }

  @Test
  void aCommitIsSignedWithTheGrantAndClearlyRefusedWithout() throws Exception {
    unconfined(
            "git config --global gpg.format ssh && git config --global commit.gpgsign true && git config --global user.signingkey ~/.ssh/id_ed25519.pub")
        .ok();
    write("~/signers", "user@example.test " + read("~/.ssh/id_ed25519.pub"));
    assertThat(offeredBy(confined("git commit -q --allow-empty -m refused")))
        .contains(" --ssh-agent -- ");
    confined("git commit -q --allow-empty -m signed", "--ssh-agent").ok();
    assertThat(
            unconfined("git -c gpg.ssh.allowedSignersFile=$HOME/signers log --format='%s %G?'")
                .ok())
        .isEqualTo("signed G\nfirst N");
    assertThat(unconfined("cat ~/.ssh/id_ed25519").ok()).contains("PRIVATE KEY");
    confined("cat ~/.ssh/id_ed25519", "--ssh-agent").failsWith("No such file");
    confined("cat ~/.ssh/id_ed25519", "--ssh-agent", "--read", "~").failsWith("No such file");
  }

  @Test
  void theGrantCannotChangeTheAgent() throws Exception {
    assertThat(confined("ssh-add -l", "--ssh-agent").ok()).contains("ED25519");
    confined("ssh-add -D", "--ssh-agent").failsWith("only lists keys and signs");
    confined("ssh-keygen -q -t ed25519 -N '' -f /tmp/key && ssh-add /tmp/key", "--ssh-agent")
        .failsWith("only lists keys and signs");
    assertThat(unconfined("ssh-add -l").ok()).hasLineCount(1);
    unconfined("ssh-add -D && ! ssh-add -l").ok();
  }

  @Test
  void withoutTheGrantThereIsNoAgentAndWithoutAnAgentNoGrant() throws Exception {
    confined("ssh-add -l", "--env", "SSH_AUTH_SOCK").failsWith("connecting to agent");
    env.remove("SSH_AUTH_SOCK");
    confined("true", "--ssh-agent").isRefused("SSH_AUTH_SOCK", "start ssh-agent");
  }
}
