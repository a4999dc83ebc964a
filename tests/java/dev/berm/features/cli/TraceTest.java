package dev.berm.features.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.CommandResult;
import dev.berm.harness.KernelFixture;
import dev.berm.harness.OneUser;
import dev.berm.harness.Shell;
import dev.berm.harness.User;
import dev.berm.state.Json;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** {@code --trace} records what ran, what was written and what was refused. */
@OneUser(User.ROOT)
class TraceTest extends KernelFixture {
  private static final String TRACE = "--trace";

  /** The latest run's file events with a verdict, but for probes. */
  private List<Map<String, Object>> files(String verdict) throws Exception {
    return events("file").stream()
        .filter(event -> verdict.equals(event.get("verdict")) && !event.containsKey("probe"))
        .toList();
  }

  private List<String> brief(List<Map<String, Object>> events) {
    return events.stream()
        .map(event ->
            (event.get("action") + " " + event.get("path"))
                .replace(project + "/", "")
                .replace(home.toString(), "~"))
        .toList();
  }

  /** Field case S6. */
  @Test
  void aGrandchildsReadOfAHiddenFileIsReportedWithRuleAndFix() throws Exception {
    Path key = write("~/.aws/credentials", "made-up-key");
    write("child.sh", "#!/bin/sh\nsh -c 'echo $$ $PPID; exec cat ~/.aws/credentials'; exit $?\n");
    String script = "./child.sh; status=$?; cat $BERM_REFUSALS; exit $status";
    assertThat(unconfined("./child.sh").ok()).contains("made-up-key");

    CommandResult result =
        confined(script, TRACE)
            .failsWith(
                "berm: refused read "
                    + key
                    + ": credentials are hidden (built in); only if you trust the command with them, allow it with --read "
                    + key);
    assertThat(result.out())
        .contains(
            "refused read " + key + ": credentials are hidden",
            "Retrying will not help",
            "--read " + key)
        .doesNotContain("made-up-key");
    List<Integer> pids =
        Stream.of(result.out().lines().findFirst().orElseThrow().split(" "))
            .map(Integer::valueOf)
            .toList();
    assertThat(files("denied"))
        .singleElement()
        .satisfies(event ->
            assertThat(event)
                .containsEntry("path", key.toString())
                .containsEntry("pid", pids.getFirst())
                .containsEntry("rule", "credentials are hidden"));
    assertThat(events("exec"))
        .hasSize(5)
        .anySatisfy(event ->
            assertThat(event)
                .containsEntry("command", List.of("cat", key.toString()))
                .containsEntry("program", "/usr/bin/cat")
                .containsEntry("folder", project.toString())
                .containsEntry("pid", pids.getFirst())
                .containsEntry("parent", pids.getLast()));
    assertThat(berm("log", "--all").ok())
        .contains("cat " + key + " in " + project, "read " + key, "allow it with --read " + key);
    assertThat(confined("./child.sh", "--read", key.toString()).ok()).contains("made-up-key");
  }

  @Test
  void eachRefusalsLineLiftsIt() throws Exception {
    for (String name :
        List.of(
            "~/a/file",
            "~/b/file",
            "~/c/file",
            "~/d/file",
            "~/e/file",
            "~/f/file",
            "~/g/old",
            "~/real/file",
            ".env")) {
      write(name, "text\n");
    }
    write("~/tools/tool", "#!/bin/sh\n");
    unconfined("ln -s real ~/alias && ln -s ../b/file link && mkdir sub").ok();
    write(
        "steps",
        """
        cd sub && cat ../../a/file
        cat link
        python3 -c 'import os; os.open("../c/file", 0, dir_fd=os.open(".", 0))'
        test -e ~/d/file
        cat ~/alias/file
        grep text .env
        echo new > ~/e/new
        mkdir ~/f/new
        rm ~/g/old
        ~/tools/tool
        """);
    String script =
        "while read -r step; do sh -c \"$step\" >/dev/null 2>&1 && echo ok; done < steps; true";
    assertThat(confined(script, TRACE, "--read", "~/f", "--read", "~/g").ok()).isEmpty();
    List<Map<String, Object>> refused = files("denied");
    assertThat(brief(refused))
        .containsExactly(
            "read ~/a/file",
            "read ~/b/file",
            "read ~/c/file",
            "read ~/d/file",
            "read ~/alias/file",
            "read .env",
            "write ~/e/new",
            "mkdir ~/f/new",
            "delete ~/g/old",
            "execute ~/tools/tool");
    List<String> options = new ArrayList<>();
    for (Map<String, Object> event : refused) {
      options.add(
          "--policy=" + write("fix" + options.size() + ".toml", String.valueOf(event.get("line"))));
    }
    assertThat(confined(script, options.toArray(String[]::new)).ok().lines())
        .hasSize(refused.size());
  }

  @Test
  void anEarlierGrantLeavesNothingThatPassesForTheHostsFile() throws Exception {
    Path file = write("~/data/deep/file", "text");
    write("~/kept/file", "text");
    Shell live = new Shell(this, "--read", "~/data/deep/file", "--read", "~/kept/file");
    live.execute("echo own > ~/kept/own");
    confined("true").ok();
    assertThat(live.execute("cat ~/data/deep/file")).isEqualTo("text");
    live.running().type("exit\n");
    live.running().finish().ok();

    CommandResult later = confined("find ~/data ~/kept; cat ~/data/deep/file", TRACE);
    later.failsWith("refused read " + file);
    assertThat(later.out().lines()).containsExactly(home + "/kept", home + "/kept/own");
  }

  @Test
  void ordinaryWorkUnderReviewLogsItsWritesAndNoRefusal() throws Exception {
    write("old/main.c", "#include <stdio.h>\nint main(void) { return puts(\"built\") < 0; }\n");
    write("~/.bashrc", "");
    write("~/notes", "the host's");
    write("pom.xml", "");
    write("~/.m2/repository/a", "");
    commitAll();
    String script =
        """
        set -e
        mv old new; cc -o app new/main.c; ./app
        echo 1 > twice; echo 2 >> twice; rm twice
        echo own > ~/notes; cat ~/notes /etc/passwd /proc/self/status >/dev/null
        echo 1 > ~/.m2/repository/b; git add -A; git commit -qm next; python3 -c 'import json'
        cat absent ~/absent /opt/absent ~/.bashrc 2>/dev/null || no-such-program 2>/dev/null || true
        """;
    CommandResult result = confined(script, TRACE, "--review");
    assertThat(result.ok()).isEqualTo("built");
    assertThat(result.err()).doesNotContain("refused");
    assertThat(files("denied")).isEmpty();
    assertThat(brief(files("allowed")))
        .containsOnlyOnce(
            "rename old", "write new", "write app", "write twice", "delete twice", "write ~/notes")
        .noneMatch(line -> line.startsWith("read") || line.contains("/dev/"));
    assertThat(brief(events("file").stream().filter(event -> event.containsKey("probe")).toList()))
        .contains("read ~/.bashrc");
    assertThat(path("old/main.c")).exists();
  }

  @Test
  void theSummaryGroupsRefusalsAndShowsNamesAsText() throws Exception {
    for (String name :
        List.of(
            "~/data/1",
            "~/data/2",
            "~/data/3",
            "~/data/4",
            "a.pem",
            "~/odd/\033[2J\n",
            "~/.profile")) {
      write(name, "text");
    }
    String script =
        "cat ~/.profile ~/data/1 ~/data/2 ~/data/3 ~/data/4 ~/data/4 a.pem ~/odd/'\033[2J\n' 2>/dev/null; mkdir /etc/new 2>/dev/null";
    assertThat(
            confined(script, TRACE, "--hide", "*.pem")
                .exits(1)
                .err()
                .lines()
                .filter(line -> line.startsWith("berm: refused")))
        .containsExactly(
            "berm: refused read of 4 paths in %1$s (1, 2, 3, ...): nothing outside the grants is visible (built in); allow it with --read %1$s"
                .formatted(path("~/data")),
            "berm: refused read %s: --hide '*.pem' (command line); to allow it, remove that rule"
                .formatted(path("a.pem")),
            "berm: refused read %1$s: nothing outside the grants is visible (built in); allow it with --read '%1$s'"
                .formatted(home + "/odd/\\x1b[2J\\x0a"),
            "berm: refused mkdir /etc/new: folders that Berm and the system run from are read-only (built in, always); no flag allows it");
  }

  @Test
  void argumentsAreCappedAndHoldNoSecret() throws Exception {
    env.put("TOKEN", "made-up-secret-value");
    write("value", "made-up-secret-value");
    write("p.toml", "[[secrets]]\nenv = 'TOKEN'\nhosts = ['api.example.test']\n");
    confined(
            ": > $(cat value); /bin/true $(cat value) $(printf %05000d 0) $(seq 20000)",
            TRACE, "--policy", "p.toml")
        .ok();
    assertThat(berm("log", "--json").ok()).doesNotContain("made-up-secret");
    List<?> command = Json.list(events("exec").getLast(), "command");
    assertThat(command.get(2)).isEqualTo("0".repeat(1000) + "...");
    assertThat(command.getLast()).isEqualTo("... " + (20_004 - command.size()) + " more");
    assertThat(command.size()).isLessThan(2000);
  }

  @Test
  void theFileOfRefusalsIsReadOnlyAndBoundedAndNeedsNoTraceForHosts() throws Exception {
    String script =
        "getent hosts unlisted.test; echo forged >> $BERM_REFUSALS; rm -f $BERM_REFUSALS; cat $BERM_REFUSALS";
    assertThat(confined(script).ok().lines())
        .singleElement()
        .asString()
        .startsWith("refused unlisted.test")
        .endsWith("--allow-host unlisted.test");
    assertThat(events("exec")).isEmpty();

    String flood =
        "for i in $(seq 2500); do true > /usr/share/$i; done 2>/dev/null; wc -c < $BERM_REFUSALS; tail -1 $BERM_REFUSALS";
    CommandResult result = confined(flood, TRACE);
    List<String> lines = result.ok().lines().toList();
    assertThat(Integer.parseInt(lines.getFirst())).isBetween(200_000, 256 << 10);
    assertThat(lines.getLast()).contains("is full");
    assertThat(result.err().lines())
        .singleElement()
        .asString()
        .contains("2500 paths", "--write /usr/share");
  }

  @Test
  void aShellsTestsHoldWhileItsBackgroundJobsEnd() throws Exception {
    write("file", "");
    String script =
        "for i in $(seq 200); do /bin/true & for j in 1 2 3 4 5 6 7 8 9; do [ -f file ] || echo missed; done; done; wait; echo done";
    assertThat(confined(script, TRACE).ok()).isEqualTo("done");
  }

  @Test
  void aFileThatWasReadOftenIsStillSeenWhenItIsWritten() throws Exception {
    Path shown = write("~/shown/file", "text");
    unconfined("echo more >>" + shown).ok();
    confined(
            "for i in 1 2 3 4; do cat %1$s; done; echo more >>%1$s".formatted(shown),
            "--trace",
            "--read",
            "~/shown")
        .failsWith("Read-only file system");
    assertThat(events("file"))
        .filteredOn(event -> shown.toString().equals(event.get("path")))
        .extracting(event -> event.get("verdict") + " " + event.get("action"))
        .containsExactly("denied write");
  }
}
