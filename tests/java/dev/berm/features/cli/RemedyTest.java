package dev.berm.features.cli;

import static dev.berm.harness.Pasted.offeredBy;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.CommandResult;
import dev.berm.harness.KernelFixture;
import dev.berm.harness.OneUser;
import dev.berm.harness.WebServer;
import org.junit.jupiter.api.Test;

/** After a failure, the last line is a command that succeeds when it is pasted into a shell. */
@OneUser
class RemedyTest extends KernelFixture {
  @Test
  void theCommandHasEveryHostWithItsPortAndKeepsTheUsersOwnWords() throws Exception {
    int far = closing(new WebServer(WebServer.PUBLIC, 0)).port();
    int near = closing(new WebServer(WebServer.LOOPBACK, 0)).port();
    write("~/my data", "it's data");
    env.put("MY_TOKEN", "made-up-token-4711");
    String script =
        """
        cat ~/my\\ data; echo " $A 100% $B" | cut -c -17
        for url in allowed.test:FAR loopback.test:NEAR localhost:NEAR; do curl -sS $url || s=1; done
        exit ${s-0}\
        """
            .replace("FAR", "" + far)
            .replace("NEAR", "" + near);
    String line =
        offeredBy(
            confined(
                script,
                "--read",
                "~/my data",
                "--env",
                "A=a 'b'",
                "--env",
                "B=made-up-token-4711"));
    assertThat(line)
        .contains("--allow-host allowed.test:" + far, "--allow-private 127.0.0.1", "\"$MY_TOKEN\"")
        .contains("--host-port " + near)
        .doesNotContain("4711");
    assertThat(unconfined(line).ok()).isEqualTo("it's data a 'b' 100% made-\nhellohellohello");
  }

  @Test
  void aPortIsFoundInAVariableOrInTheProjectsFiles() throws Exception {
    int one = closing(new WebServer(WebServer.PUBLIC, 0)).port();
    int other = closing(new WebServer(WebServer.PUBLIC, 0)).port();
    write("config/db.yml", "host: other.test\nport: " + other + "\n");
    write(
        "app.py",
        """
        import os, socket, sys
        failures = 0
        for host, port in [(os.environ["DB_HOST"], os.environ["DB_PORT"]), open("config/db.yml").read().split()[1::2]]:
            try:
                socket.create_connection((host, int(port))).sendall(b"GET / HTTP/1.0\\r\\n\\r\\n")
            except OSError:
                failures += 1
        sys.exit(failures)
        """);
    CommandResult failed =
        berm(
            "run", "--env", "DB_HOST=allowed.test", "--env", "DB_PORT=" + one, "python3", "app.py");
    assertThat(failed.err()).contains("refused other.test:" + other + "; allow it with");
    assertThat(unconfined(offeredBy(failed))).isEqualTo(new CommandResult(0, "", ""));
  }

  @Test
  void theCommandGrantsTheFilesThatWereMissed() throws Exception {
    write(".env", "KEY=made-up\n");
    write("deploy/.env", "OTHER=untouched\n");
    write("~/docs/read-only", "text");
    write("~/input", "input");
    makeFolder(path("~/notes"));
    String script =
        ". ./.env; echo a > ../notes/plan.md; echo b > ~/docs/new; cat \"$0\" && test -n \"$KEY\"";
    CommandResult failed =
        berm("run", "--read", "~/docs", "sh", "-c", script, path("~/input").toString());
    assertThat(failed.err())
        .contains(".env reads as empty inside", "only if you trust the command")
        .doesNotContain("deploy");
    assertThat(unconfined(offeredBy(failed)).ok()).isEqualTo("input");
    assertThat(read("~/notes/plan.md") + read("~/docs/new")).isEqualTo("a\nb\n");

    // Under review, this read grant brings a gate that has nobody to tell.
    confined("echo c > ~/docs/new", "--review", "--read", "~/docs")
        .failsWith("Read-only file system");
  }

  @Test
  void aSandboxCannotPutCodeOrCredentialsInTheCommand() throws Exception {
    write("~/.aws/credentials", "made-up");
    write("~/.bashrc", "");
    for (String name : new String[] {"$(touch pwned)'; touch pwned; '", "a\u001b[2Kb", "c\\'d"}) {
      write("~/data/" + name + "/file", "text");
    }
    write("names", unconfined("ls -d ~/data/*/file").ok() + "\n");
    String script =
        "cat ~/.aws/credentials; echo >> ~/.bashrc; while read -r name; do cat \"$name\"; done < names";
    CommandResult failed = confined(script, "--trace", "--read", "~/.bashrc");
    assertThat(failed.err()).contains("would give your credentials away").doesNotContain("\u001b");
    String line = offeredBy(failed);
    assertThat(line.substring(0, line.indexOf(" -- ")))
        .doesNotContain(".aws", "--write", "2K", "c\\");
    assertThat(unconfined(line).out()).isEqualTo("text");
    assertThat(path("pwned")).doesNotExist();

    write("~/other/berm.toml", "");
    makeFolder(path("~/other/.git/hooks"));
    script = "echo > ~/other/berm.toml; echo > ~/other/.git/hooks/pre-commit";
    assertThat(
            confined(script, "--read", "~/other")
                .failsWith("berm.toml would let", "hooks would let")
                .err())
        .doesNotContain("try again");
  }

  @Test
  void aSecretOnTheCommandLineIsNotPrinted() throws Exception {
    assertThat(berm("run", "curl", "-su", "me:made-up-password", "allowed.test").err())
        .endsWith("berm: to allow that, run it again with: --allow-host allowed.test\n")
        .doesNotContain("made-up");
  }

  @Test
  void inALiveSandboxTheCommandChangesThatSandbox() throws Exception {
    int port = closing(new WebServer(WebServer.PUBLIC, 0)).port();
    write(".env", "KEY=c\n");
    makeFolder(path("~/out"));
    berm("up", "work").ok();
    closing(() -> berm("down", "work"));
    String line =
        offeredBy(
            berm(
                "exec",
                "work",
                "--env",
                "A=b",
                "--",
                "sh",
                "-c",
                ". ./.env; echo d > ~/out/f; curl -sS allowed.test:" + port + " && echo $A$KEY"));
    assertThat(unconfined(line).ok()).isEqualTo("hellobc");
    assertThat(read("~/out/f")).isEqualTo("d\n");
  }
}
