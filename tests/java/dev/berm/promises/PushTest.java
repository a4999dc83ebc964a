package dev.berm.promises;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpExchange;
import dev.berm.harness.CommandResult;
import dev.berm.harness.GatewayFixture;
import dev.berm.harness.MockForge;
import dev.berm.harness.OneUser;
import dev.berm.harness.Pasted;
import dev.berm.harness.RunningCommand;
import dev.berm.harness.WebServer;
import java.io.IOException;
import java.net.URL;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** --push, with real git against a mock forge. */
@OneUser
class PushTest extends GatewayFixture {
  private static final String[] PUSH = {"--push", "agent/*"};
  private static final String URL = "https://allowed.test/acme/app.git";
  private static final String SAVE =
      "save() { echo $1 >> notes; git add -A; git commit -qm $1; }; ";

  private MockForge forge;
  private WebServer server;
  private Path app;

  @BeforeEach
  void startForge() throws Exception {
    forge = new MockForge(this);
    server = https(this::serve);
    env.put("GIT_SSL_CAINFO", authority.certificate().toString());
  }

  private void serve(HttpExchange exchange) throws IOException {
    if (exchange.getRequestURI().getPath().startsWith("/moved.git")) {
      String target = exchange.getRequestURI().toString().replace("/moved", "/acme/other");
      exchange.getResponseHeaders().add("Location", "https://allowed.test" + target);
      exchange.sendResponseHeaders(301, -1);
    } else {
      forge.serveGit(exchange);
    }
  }

  private void makeProject() throws Exception {
    write("notes", "a line that later versions are deltas of\n".repeat(50));
    commitAll();
    forge.logIn("allowed.test");
    app = forge.create("acme/app.git");
    unconfined("git remote add origin " + URL).ok();
  }

  private void addCommitToRemote() throws Exception {
    unconfined(
            "cd %s && git update-ref HEAD $(git commit-tree -p HEAD -m teammate HEAD^{tree})"
                .formatted(app))
        .ok();
  }

  private List<String> remoteRefs() throws Exception {
    return unconfined("git -C " + app + " for-each-ref --format='%(refname) %(subject)'")
        .ok()
        .lines()
        .toList();
  }

  private List<String> logged() throws Exception {
    return events("network").stream()
        .filter(event -> event.containsKey("ref"))
        .map(event -> event.get("verdict") + " " + event.get("ref"))
        .toList();
  }

  @Test
  void onlyFastForwardsOfMatchingBranchesReachTheRemote() throws Exception {
    makeProject();
    addCommitToRemote();
    Path hook = app.resolve("hooks/update");
    write(hook.toString(), "#!/bin/sh\necho seen $1; test $1 != refs/heads/agent/locked\n");
    CommandResult result =
        confined(
            SAVE
                + """
                set -e; git remote get-url origin; git pull -q origin main; git switch -qc agent/a
                save one; git push -qu origin agent/a
                head -c 2000000 /dev/urandom > large; save two; git push -q
                git status -sb; set +e
                git tag v1; git push origin HEAD:main v1 :agent/a HEAD:refs/for/main \\
                  HEAD:refs/pull/1/head HEAD:agent/A HEAD:agent/locked HEAD:agent/b
                git push --atomic origin HEAD:agent/c HEAD:main
                git push -o merge_request.merge_when_pipeline_succeeds origin HEAD:agent/c
                git push --signed origin HEAD:agent/c
                git reset -q --hard HEAD~; save rewritten; git push -f
                git replace --graft HEAD origin/agent/a; git push
                git replace -d $(git rev-parse HEAD)
                echo $(git rev-parse HEAD origin/agent/a) > .git/info/grafts; git push
                { env; git config -l; cat ~/.git-credentials /proc/*/environ; } 2>&1
                """,
            PUSH);
    assertThat(result.out()).startsWith(URL).contains("## agent/a...origin/agent/a\n");
    assertThat(result.err())
        .contains(
            "remote: seen refs/heads/agent/a",
            "! [remote rejected] HEAD -> main (berm: only branches that match agent/* can be pushed; to allow it: --push main)",
            "v1 -> v1 (berm: only branches can be pushed",
            "HEAD -> refs/for/main (berm: only branches",
            "HEAD -> refs/pull/1/head (berm: only branches",
            "agent/a (berm: no branch can be deleted)",
            "agent/A (berm: another branch has this name",
            "agent/locked (hook declined)",
            "agent/c (berm: another update of this atomic push",
            "agent/c (berm: no push option",
            "does not support --signed");
    assertThat(result.err().lines().filter(line -> line.contains("(berm: only a fast-forward")))
        .hasSize(3);
    assertThat(result.out() + result.err() + berm("log", "--json").ok())
        .doesNotContain(MockForge.TOKEN);
    assertThat(remoteRefs())
        .containsExactly(
            "refs/heads/agent/a two", "refs/heads/agent/b two", "refs/heads/main teammate");
    assertThat(logged())
        .hasSize(17)
        .contains(
            "allowed refs/heads/agent/b", "denied refs/tags/v1", "failed refs/heads/agent/locked");
    unconfined("rm .git/info/grafts && git push -qf origin HEAD:main v1 :agent/b HEAD:agent/a")
        .ok();
  }

  @Test
  void noOtherRepositoryIsReached() throws Exception {
    makeProject();
    String other = URL.replace("app", "other");
    forge.create("acme/other.git");
    unconfined(
            """
            set -e; git remote add moved https://allowed.test/moved.git; git ls-remote moved
            git remote add upstream %s; git config remote.upstream.pushurl no_push
            git remote add fork %s; git config --global http.https://allowed.test.followRedirects true
            """
                .formatted(URL, URL))
        .ok();
    int before = server.requests().size();
    confined(
            """
            git fetch moved; git push upstream HEAD:agent/a; git push OTHER HEAD:agent/a
            git remote add mine OTHER; git fetch mine
            git config --unset remote.upstream.pushurl; git push upstream HEAD:agent/a
            git remote set-url fork OTHER; git fetch fork
            """
                .replace("OTHER", other),
            PUSH)
        .failsWith(
            "Berm follows no redirect",
            "--push needs a remote's name",
            "refused git push upstream: this is no https or ssh address that the user set",
            "refused git fetch fork");
    CommandResult later =
        confined(
            "git fetch mine; git fetch fork; git push upstream HEAD:agent/a; git fetch -q origin",
            PUSH);
    assertThat(later.exits(0).err()).contains("--push does not cover upstream, fork, mine");
    assertThat(server.requests().stream().skip(before))
        .noneMatch(request -> request.contains("other") || request.contains("receive-pack"));
    write("berm.toml", "[network]\ndeny = ['allowed.test']\n");
    confined("git fetch origin", PUSH).failsWith("refused git fetch origin: network.deny");
  }

  @Test
  void aRemoteInARepositoryThatASandboxMadeEarnsNothing() throws Exception {
    confined(
            """
            set -e; mkdir -p made/objects made/refs
            printf '[remote "early"]\\n\\turl = URL\\n' > made/config
            echo 'ref: refs/heads/main' > made/HEAD; mv made .git
            mkdir again; cd again; git init -q; git remote add kept URL
            cp .git/config saved; rm -rf .git; mkdir .git; cp saved .git/config; git init -q
            """
                .replace("URL", URL))
        .ok();
    confined("git fetch early", PUSH).failsWith("--push does not cover early");
    confined("git fetch kept", "--project", "again", "--push", "agent/*")
        .failsWith("--push does not cover kept");
    assertThat(server.requests()).isEmpty();
  }

  @Test
  void theRefusalWithoutTheFlagOffersIt() throws Exception {
    makeProject();
    CommandResult refused = confined("git push -q origin HEAD:agent/a || ! cat $BERM_REFUSALS");
    assertThat(refused.out()).contains("--push agent/a");
    unconfined(Pasted.offeredBy(refused)).ok();
    assertThat(remoteRefs()).contains("refs/heads/agent/a first");
    assertThat(berm("log").ok()).contains("allowed  push allowed.test:443 /acme/app.git as origin");
    assertThat(unconfined("ls -A ~/.local/state/berm/projects/v1/*/git").ok()).isEmpty();
    confined("git push origin HEAD:agent/b", "--allow-host", "allowed.test")
        .failsWith("--push PATTERN");
    confined("true", "--push", "a..b").isRefused("is no pattern of branches");
  }

  @Test
  void sshRemotesWorkWithAliasesAndRewritesAndNoAgentInside() throws Exception {
    makeProject();
    addCommitToRemote();
    unconfined("mkdir -m 700 ~/.ssh && ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/id_ed25519").ok();
    MockForge.startSshd(this);
    write(
        "~/.ssh/config",
        "Host work\nHostName allowed.test\nPort 2223\nUser git\nHost *\nUserKnownHostsFile %s\n"
            .formatted(path("~/.ssh/known_hosts")));
    env.put("SSH_AUTH_SOCK", base.resolve("agent").toString());
    start(List.of("/usr/bin/ssh-agent", "-D", "-a", env.get("SSH_AUTH_SOCK")));
    RunningCommand.until(
        "the agent listens", () -> unconfined("ssh-add -q ~/.ssh/id_ed25519").status() == 0);
    unconfined(
            """
            set -e; rm ~/.ssh/id_ed25519; git config --global core.sshCommand "ssh -F $HOME/.ssh/config"
            git remote add alias work:APP; git remote add plain ssh://git@allowed.test:2222APP
            git remote add short https://other.test/app.git
            git config --global url.work:ROOT/acme/.insteadOf https://other.test/
            git config remote.origin.pushurl ssh://git@allowed.test:2222APP
            """
                .replace("APP", app.toString())
                .replace("ROOT", forge.root.toString()))
        .ok();
    confined(
            SAVE
                + """
                set -e; save own; git fetch -q alias main:other; git -c protocol.version=0 pull -q --rebase plain main
                git push -q short HEAD:agent/a; save more; git push -q origin HEAD:agent/a
                ssh-add -l || git push -f plain HEAD~:agent/a
                """,
            "--worktree",
            "task",
            "--push",
            "agent/*")
        .failsWith("(berm: only a fast-forward");
    assertThat(remoteRefs()).containsExactly("refs/heads/agent/a more", "refs/heads/main teammate");
  }

  @Test
  void aShallowSha256WorkTreeUnderReviewWorksWithAnOldServer() throws Exception {
    env.put("GIT_DEFAULT_HASH", "sha256");
    makeProject();
    addCommitToRemote();
    unconfined("git clone -q --depth 1 " + URL + " ~/clone && git -C ~/clone worktree add ../tree")
        .ok();
    addCommitToRemote();
    forge.version0 = true;
    folder = path("~/tree");
    confined(
            SAVE
                + "set -e; git pull -q origin main; save one; git push -q origin HEAD:agent/a;"
                + " save two; git push -q origin HEAD:agent/a",
            "--review",
            "--push",
            "agent/*")
        .ok();
    assertThat(unconfined("git -C " + app + " log --format=%s agent/a").ok().lines())
        .containsExactly("two", "one", "teammate", "teammate", "first");
  }

  /** The landlock backend shares /proc, where every command line is readable. */
  @Test
  void aTokenInTheAddressIsOnNoCommandLine() throws Exception {
    makeProject();
    unconfined(
            "rm ~/.git-credentials && git config --global url.https://user:%s@allowed.test/.insteadOf https://allowed.test/"
                .formatted(MockForge.TOKEN))
        .ok();
    write(
        app.resolve("hooks/update").toString(),
        "#!/bin/sh\ncat /proc/[0-9]*/cmdline > %s/seen; true\n".formatted(forge.root));
    confined("git push -q origin HEAD:agent/a", "--backend", "landlock", "--push", "agent/*").ok();
    assertThat(read(forge.root + "/seen")).contains(URL).doesNotContain(MockForge.TOKEN);
  }

  @Test
  void malformedRequestsAreNotPassedOn() throws Exception {
    makeProject();
    write(
        "send.py",
        """
        import subprocess, sys
        def packet(text):
            return b"%04x%s" % (len(text) + 4, text)
        def send(service, request):
            helper = subprocess.Popen(["git", "remote-berm", "origin", sys.argv[1]], stdin=-1, stdout=-1)
            helper.stdin.write(b"capabilities\\nconnect git-" + service + b"\\n")
            helper.stdin.flush()
            helper.stdout.read(len("connect\\n\\n\\n"))
            while length := int(helper.stdout.read(4), 16):
                helper.stdout.read(length - 4)
            helper.stdin.write(request)
            helper.stdin.close()
            print(helper.stdout.read())
        update = b"0" * 40 + b" " + sys.argv[2].encode() + b" refs/heads/agent/a"
        send(b"receive-pack", packet(update + b"\\0report-status side-band-64k") + b"0000PACK and no more")
        send(b"receive-pack", packet(b"push-cert\\0report-status side-band-64k") + b"0000")
        send(b"upload-pack", packet(b"command=ls-refs") + packet(b"server-option=x") + b"0000")
        """);
    assertThat(confined("python3 send.py " + URL + " $(git rev-parse HEAD)", PUSH).ok())
        .contains("its pack is invalid", "not an update of a ref", "not part of a fetch");
    assertThat(server.requests())
        .isNotEmpty()
        .noneMatch(request -> request.contains("receive-pack"));
  }
}
