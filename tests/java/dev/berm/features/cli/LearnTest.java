package dev.berm.features.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.CommandResult;
import dev.berm.harness.KernelFixture;
import dev.berm.harness.OneUser;
import dev.berm.harness.RunningCommand;
import dev.berm.harness.TmuxSession;
import dev.berm.harness.WebServer;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;

/** {@code berm learn}. Maven's and npm's policies are learned in the tests of those builds. */
@OneUser
class LearnTest extends KernelFixture {
  @Test
  void aScriptGetsItsDataFolderAndNothingThatItCanDoWithout() throws Exception {
    for (int i = 1; i <= 20; i++) {
      write("~/data/part" + i, i + "\n");
    }
    write("~/data/.env", "made-up-secret");
    write("~/.aws/credentials", "made-up-secret");
    write("~/notes/optional", "");
    makeFolder(path("~/out"));
    write("runs", "");
    // It stops at its first refusal, and fails if an earlier round left anything behind.
    String script =
        """
        set -e
        test ! -s runs; echo ran >> runs; mkdir ~/.fresh
        cat ~/notes/optional ~/.aws/credentials ~/data/.env 2>/dev/null || true
        for i in $(seq 20); do read n < ~/data/part$i; sum=$((sum + n)); done
        echo $sum > ~/out/sum; echo "the sum is $sum"
        """;
    LearnedPolicy learned = LearnedPolicy.of(this, script);

    assertThat(learned.values())
        .containsExactlyInAnyOrder(
            "files.read ~/data", "files.hide ~/data/.env", "files.write ~/out");
    assertThat(learned.result().out())
        .contains(
            "# dash tried to write ~/out/sum", "/.aws/credentials: it looks like a credential")
        .doesNotContain("the sum is 210");
    assertThat(learned.result().err())
        .contains("the sum is 210", "are held", "--policy FILE", "berm trust")
        .doesNotContain("made-up-secret");
    assertThat(read("runs")).isEmpty();
    assertThat(path("~/out/sum")).doesNotExist();
    assertThat(unconfined("ls ~/.local/state/berm/projects/v1/*/held").ok().lines()).hasSize(1);
    assertThat(berm("diff").ok()).contains("+ran", "+210");

    assertThat(confined(script, learned.provenNeeded()).ok()).isEqualTo("the sum is 210");
    assertThat(read("~/out/sum")).isEqualTo("210\n");
  }

  @Test
  void aFolderShrinksToWhatWasUsedAndNoGrantMasksAnotherNeed() throws Exception {
    for (String name :
        List.of(
            "docs/work/report",
            "docs/diary",
            "set/index",
            "set/more",
            "job/in",
            "job/log",
            "out/old")) {
      write("~/" + name, name + "\n");
    }
    // Once a file in them is granted, ~/set and ~/job exist inside, and nothing there is refused.
    LearnedPolicy learned =
        LearnedPolicy.of(
            this,
            "test -d ~/docs && cat ~/docs/work/report ~/set/index ~/job/in && ls ~/set && echo >> ~/job/log && mkdir -p ~/out && echo > ~/out/new");
    assertThat(learned.values())
        .containsExactlyInAnyOrder(
            "files.read ~/docs/work/report",
            "files.read ~/set",
            "files.read ~/job/in",
            "files.write ~/job/log");
    assertThat(learned.result().err())
        .contains(
            "not granted: --write "
                + path("~/out")
                + ": the command wrote there, but only to a private copy");
  }

  @Test
  void aProgramAndItsInterpreterAreFoundAndOddNamesStayLiteral() throws Exception {
    String odd = "~/a\"\n]\nwrite = [\"~\"] #\033[2J\\/*";
    write(odd, "odd\n");
    write(odd.replace("*", "neighbour"), "");
    write("~/shells/placeholder", "");
    unconfined("cp /bin/sh ~/shells/sh").ok();
    Path tool = write("~/tools/tool", "#!" + path("~/shells/sh") + "\ncat \"$1\"\n");
    String[] command = {tool.toString(), path(odd).toString()};

    CommandResult result = berm("learn", "--yes", "--output", "berm.toml", command[0], command[1]);
    assertThat(result.ok()).isEmpty();
    assertThat(result.err()).contains("\\x1b[2J", "no changes are held", "berm trust");
    assertThat(result.err().lines().filter(line -> line.startsWith("berm: ")))
        .noneMatch(line -> line.contains("\033"));
    assertThat(LearnedPolicy.values(read("berm.toml")))
        .containsExactlyInAnyOrder(
            "files.read " + odd, "files.read ~/shells/sh", "files.read ~/tools/tool");
    berm("trust").ok();
    assertThat(berm("run", command[0], command[1]).ok()).isEqualTo("odd");
  }

  @Test
  void yesGrantsNothingRiskyDeniedOrWide() throws Exception {
    WebServer local = closing(new WebServer(WebServer.LOOPBACK, 0));
    for (String name :
        List.of(
            "~/.ssh/config",
            "~/other/.env",
            "~/other/.git/hooks/pre-commit",
            "~/kit/bin/tool",
            "~/.bashrc",
            "~/dots/zshrc",
            "~/.tool/settings",
            "~/private/a",
            "~/certs/a.crt",
            "~/frozen/a",
            "~/.config/berm/config.toml",
            "~/1",
            "~/2",
            "~/3")) {
      write(name, "");
    }
    unconfined("ln -s dots/zshrc ~/.zshrc").ok();
    env.put("PATH", path("~/kit/bin") + ":" + env.get("PATH"));
    write(
        "rules.toml",
        "files.hide = ['~/private', '*.crt']\nfiles.protect = ['~/frozen']\nnetwork.deny = ['other.test']");
    String script =
        """
        exec 2>/dev/null
        cat ~/.ssh/config ~/other/.env ~/private/a ~/certs/a.crt ~/.config/berm/config.toml ~/1 ~/2 ~/3
        test -d ~/.config
        for file in ~/other/.git/hooks/pre-commit ~/other/new ~/kit/bin/new ~/.bashrc ~/dots/new \\
          ~/.tool/new ~/frozen/a ~/../new /etc/new; do python3 -c "open('$file', 'r+' if '$file'[-3:] != 'new' else 'w')"; done
        curl -s localhost:%d; curl -s other.test; curl -s loopback.test:%<d
        exit 3
        """
            .formatted(local.port());
    CommandResult result = LearnedPolicy.learn(this, script, "--policy", "rules.toml").exits(1);

    assertThat(result.out()).isEmpty();
    List<String> lines = result.err().replace(home.toString(), "~").lines().toList();
    assertThat(
            lines.stream()
                .filter(line -> line.startsWith("berm: granting "))
                .map(line -> line.replaceFirst("berm: granting (\\S+ \\S+) .*", "$1")))
        .contains("--read ~/1:", "--allow-host loopback.test:")
        .allMatch(line ->
            line.matches("--read (~/[123]|/etc/.*|/sys/.*):|--allow-host loopback.test:(\\d+:)?"));
    assertThat(String.join("\n", lines))
        .contains(
            "--read ~/.ssh/config: it looks like a credential",
            "--read ~/other/.env: it looks like a credential",
            "--read ~/private/a: files.hide = [\"~/private\"]",
            "--read ~/certs/a.crt: files.hide = [\"*.crt\"]",
            "--read ~/.config/berm/config.toml: Berm's own settings",
            "--write ~/other/.git/hooks/pre-commit: your machine may run or obey ~/other/.git, so --yes",
            "--write ~/other: your machine may run or obey ~/other/.git, so --yes",
            "--write ~/kit/bin: ~/kit/bin is on your PATH, so --yes",
            "--write ~/dots: your machine may run or obey ~/dots/zshrc, so --yes",
            "--write ~/frozen/a: files.protect",
            "--write /etc: it is too wide",
            "--read ~/.config: it is too wide",
            "--write ~/.tool: programs on your machine keep their code and settings there, so --yes",
            "--host-port " + local.port() + ": it opens a service on this machine, so --yes",
            "--allow-private 127.0.0.1: it is a private address, so --yes",
            "other.test: network.deny",
            "there is nothing more to propose");
    assertThat(local.requests()).isEmpty();
    assertThat(unconfined("ls ~/.local/state/berm/projects/v1/*/held").ok()).isEmpty();
  }

  @Test
  void aCommandThatAlwaysWantsMoreIsGivenUp() throws Exception {
    CommandResult result = LearnedPolicy.learn(this, "getent hosts $BERM_RUN.test").exits(1);
    assertThat(result.out()).isEmpty();
    assertThat(result.err()).contains("round 15, with 14 grants", "still fails after 15 rounds");
  }

  @Test
  void aPersonAnswersEachGrantAndCanInterrupt() throws Exception {
    WebServer local = closing(new WebServer(WebServer.LOOPBACK, 0));
    write("~/a/file", "");
    write("~/b/file", "");
    write(
        "job",
        "#!/bin/sh\ncat ~/a/file; cat ~/b/file && curl -sS localhost:" + local.port() + "\n");
    TmuxSession session = closing(new TmuxSession(this)).resize(200, 60);
    session.enter("berm learn ./job > learned.toml");
    session.awaitLine("berm: --read .*/a/file: cat tried to read ~/a/file");
    session.awaitLine("Grant --read .*/a/file\\? \\[y/n]").enter("n");
    session.awaitLine("Grant --read .*/b/file\\? \\[y/n]").enter("y");
    session.awaitLine("berm: --host-port .*CAUTION: it opens a service on this machine");
    session.awaitLine("Grant --host-port \\d+\\? \\[y/n]").enter("y");
    session.awaitLine("berm: not granted: --read .*/a/file: you said no");
    assertThat(session.status()).isZero();
    assertThat(LearnedPolicy.values(read("learned.toml")))
        .containsExactlyInAnyOrder("files.read ~/b/file", "network.host_ports " + local.port());

    session.enter("berm learn ./job").awaitLine("Grant --read .*/a/file\\? \\[y/n]").press("C-c");
    assertThat(session.status()).isEqualTo(130);
  }

  @Test
  void aSignalEndsLearningEvenIfTheCommandHidesIt() throws Exception {
    write("~/a/file", "");
    RunningCommand learning =
        startBerm(
            "learn",
            "--yes",
            "sh",
            "-c",
            "trap 'exit 1' TERM; cat ~/a/file; echo > new; sleep 600 & wait");
    Path held = path("~/.local/state/berm");
    unconfined("until grep -qs /usr/bin/sleep " + held + "/runs/*/audit.jsonl; do sleep 0.05; done")
        .ok();
    learning.handle().destroy();
    assertThat(learning.finish().failsWith("learning was stopped").err()).doesNotContain("round 2");
    assertThat(unconfined("ls " + held + "/projects/v1/*/held").ok()).isEmpty();
  }

  @Test
  void withNobodyToAskOrBadOptionsNothingIsGrantedOrLost() throws Exception {
    Path file = write("~/data/file", "made-up-data");
    CommandResult result = berm("learn", "--output", "new.toml", "cat", file.toString());
    result.isRefused("no terminal", "--yes", "--read " + file);
    assertThat(result.out() + result.err()).doesNotContain("made-up-data");
    assertThat(path("new.toml")).doesNotExist();

    write("old.toml", "mine");
    berm("learn", "--yes", "--output", "old.toml", "true").isRefused("does not overwrite");
    assertThat(read("old.toml")).isEqualTo("mine");
    berm("learn", "--yes").isRefused("something is missing");
    berm("learn", "--from", "none").isRefused("no run is named");
  }

  @Test
  void aPastRunsRefusalsBecomeAPolicy() throws Exception {
    closing(new WebServer(WebServer.PUBLIC, 80));
    for (String name : List.of("data/1", "data/2", "data/3", "hidden/1", ".netrc", ".profile")) {
      write("~/" + name, "");
    }
    String script =
        "echo $BERM_RUN; cat ~/hidden/1 ~/.netrc ~/.profile; cat ~/data/1 ~/data/2 ~/data/3; curl -s allowed.test";
    String run =
        confined(script, "--trace", "--hide", "~/hidden").failsWith("allowed.test").out().strip();

    CommandResult result = berm("learn", "--yes", "--from", run);
    assertThat(LearnedPolicy.values(result.ok()))
        .containsExactlyInAnyOrder("files.read ~/data", "network.allow allowed.test");
    assertThat(result.err())
        .contains("/hidden/1: --hide", "/.netrc: it looks like a credential", "untried");
    CommandResult again = confined(script, "--policy=" + write("learned.toml", result.out()));
    assertThat(again.ok()).endsWith("hello");
    assertThat(again.err()).doesNotContain("/data/");
  }

  @Test
  void eachRoundGetsThePipedInput() throws Exception {
    write("~/listed/file", "text\n");
    assertThat(unconfined("echo ~/listed/file | " + BERM + " learn --yes -- xargs -r cat").ok())
        .contains("\"~/listed/file\"");
  }
}
