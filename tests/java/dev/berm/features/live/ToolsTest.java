package dev.berm.features.live;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpExchange;
import dev.berm.api.Access;
import dev.berm.api.Event;
import dev.berm.api.Policy;
import dev.berm.api.Sandbox;
import dev.berm.api.Tools;
import dev.berm.config.MergedSettings;
import dev.berm.core.rules.RuleDecision;
import dev.berm.harness.GatewayFixture;
import dev.berm.harness.InOwnJvm;
import dev.berm.harness.OneUser;
import dev.berm.harness.OwnJvm;
import dev.berm.harness.WebServer;
import dev.berm.session.RunRequest;
import dev.berm.session.exec.LiveSandbox;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Json;
import dev.berm.tools.PolicyChecks;
import dev.berm.tools.Preflight;
import dev.berm.tools.Toolbox;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** What a model would ask of the tools. */
@OneUser
class ToolsTest extends GatewayFixture {
  private static final String POLICY =
      """
      files.read = ["~/shown"]
      files.hide = ["secrets"]
      network.allow = ["allowed.test"]
      commands.deny = ["rm -r"]
      """;

  private WebServer server;
  private Sandbox opened;

  @BeforeEach
  void prepare() throws Exception {
    write("~/.ssh/key", SECRET);
    write("~/shown/file", "shown");
    write(".env", SECRET);
    write("secrets/token", SECRET);
    write("folder/kept", "kept");
    write(".vscode/tasks.json", "{}");
    Files.writeString(own(Files.createFile(base.resolve("outside"))), SECRET);
    server = http(this::serve);
    https(this::serve);
  }

  private void serve(HttpExchange exchange) throws IOException {
    String path = exchange.getRequestURI().getPath();
    if (path.equals("/to") || path.equals("/loop")) {
      exchange
          .getResponseHeaders()
          .add("Location", path.equals("/to") ? exchange.getRequestURI().getQuery() : "loop");
      exchange.sendResponseHeaders(302, -1);
    } else if (path.equals("/missing")) {
      exchange.sendResponseHeaders(404, -1);
    } else {
      reply(
          exchange,
          path.equals("/long")
              ? "x".repeat(3 << 20)
              : path.equals("/binary") ? "\0" : "page " + path);
    }
  }

  private Sandbox sandbox() {
    if (opened == null) {
      opened = Sandbox.open(Policy.builder(project).toml(POLICY).build());
    }
    return opened;
  }

  private Tools.Reply call(String tool, Object... arguments) throws InterruptedException {
    return sandbox().tools().call(tool, Json.write(Json.object(arguments)));
  }

  private String ok(String tool, Object... arguments) throws InterruptedException {
    Tools.Reply reply = call(tool, arguments);
    assertThat(reply.isError()).as("%s fails", reply).isFalse();
    return reply.text();
  }

  private String error(String tool, Object... arguments) throws InterruptedException {
    Tools.Reply reply = call(tool, arguments);
    assertThat(reply.isError()).as("%s fails", reply).isTrue();
    return reply.text();
  }

  @InOwnJvm
  void theToolsFollowLiveGrants() throws Exception {
    String outside = base.resolve("outside").toString();
    String shown = path("~/shown/file").toString();
    error("read_file", "path", outside);
    error("write_file", "path", shown, "content", "changed");
    List<Access> grants = List.of(Access.read(Path.of(outside)), Access.write(path("~/shown")));
    sandbox().asRun().allow(grants);
    assertThat(ok("read_file", "path", outside)).contains(SECRET.strip());
    assertThat(ok("write_file", "path", shown, "content", "changed")).doesNotContain("its own");
    assertThat(read(shown)).isEqualTo("changed");
    sandbox().asRun().deny(grants);
    assertThat(error("write_file", "path", shown, "content", "again"))
        .contains("berm deny --write");
    assertThat(error("read_file", "path", outside)).doesNotContain(SECRET.strip());
  }

  @InOwnJvm
  void runBashReportsOutputStatusAndRefusals() throws Exception {
    assertThat(ok("run_bash", "command", "echo a; echo b >&2; cat"))
        .isEqualTo("a\nb\n[exit status 0]");
    assertThat(error("run_bash", "command", "exit 3")).isEqualTo("[exit status 3]");
    assertThat(ok("run_bash", "command", "seq 1000000"))
        .startsWith("1\n2\n")
        .contains("[cut: 6858896 bytes")
        .endsWith("999999\n1000000\n[exit status 0]");
    assertThat(error("run_bash", "command", "echo begun; sleep 600", "timeout", "1"))
        .contains("begun", "timeout of 1s", "124");
    assertThat(error("run_bash", "command", "curl -s other.test"))
        .contains("--allow-host other.test");
    ok("run_bash", "command", "echo 'rm -r a' \"; rm -r b\" # ; rm -r c\ncat <<E\nrm -r d\nE");
    assertThat(
            error(
                "run_bash",
                "command",
                "touch early && if A=1 /bin/rm 2>&1 '-fr' folder; then :; fi"))
        .contains("commands.deny");
    assertThat(project.resolve("early")).doesNotExist();

    List<String> progress = new ArrayList<>();
    sandbox().tools().call("run_bash", Map.of("command", "echo step"), progress::add);
    assertThat(progress).containsExactly("step");

    assertThat(error("bash")).contains("there is no tool", "run_bash");
    assertThat(error("run_bash")).contains("needs the parameter \"command\"");
    assertThat(error("run_bash", "cmd", "true")).contains("no parameter \"cmd\"");
    assertThat(error("run_bash", "command", 1)).contains("must be a string");
    assertThat(error("run_bash", "command", "true", "timeout", -1)).contains("whole number");
    assertThat(error("run_bash", "command", "a\0")).contains("NUL");
    assertThat(sandbox().tools().call("run_bash", "{").text()).contains("not one JSON object");
    assertThat(
            sandbox()
                .tools()
                .call("run_bash", "{\"command\": \"true\", \"timeout\": null}")
                .isError())
        .isFalse();
    sandbox().close();
    assertThat(error("run_bash", "command", "true")).contains("has ended");
  }

  @InOwnJvm
  void filesAreReadWrittenAndEdited() throws Exception {
    String odd = "-new/a $(b) 'c'\n.txt";
    ok("write_file", "path", odd, "content", "one\ntwo\ntwo\n");
    assertThat(project.resolve(odd)).hasContent("one\ntwo\ntwo");
    assertThat(ok("read_file", "path", odd, "offset", 2, "limit", 1))
        .isEqualTo("two\n[cut: the file goes on at offset 3]");
    assertThat(error("edit_file", "path", odd, "old_text", "two", "new_text", "2"))
        .contains("2 times");
    assertThat(error("edit_file", "path", odd, "old_text", "three", "new_text", "3"))
        .contains("not in the file");
    ok("edit_file", "path", odd, "old_text", "two", "new_text", "$1", "replace_all", true);
    assertThat(ok("read_file", "path", odd)).isEqualTo("one\n$1\n$1\n");

    Files.write(project.resolve("old"), "\u00e9\r\na\r\nb\r\n".getBytes(ISO_8859_1));
    ok(
        "run_bash",
        "command",
        "chmod 750 old; ln -s old link; mkfifo pipe; seq 100000 >long; seq 0 7 | sed 's/.*/<&>/' >shared");
    ok("edit_file", "path", "link", "old_text", "a\nb", "new_text", "c\nd");
    assertThat(Files.readString(project.resolve("old"), ISO_8859_1))
        .isEqualTo("\u00e9\r\nc\r\nd\r\n");
    assertThat(project.resolve("old")).isExecutable();

    assertThat(ok("read_file", "path", "long"))
        .endsWith("\n10184\n[cut: the file goes on at offset 10185]");
    assertThat(error("read_file", "path", "/bin/sh")).contains("binary");
    assertThat(error("read_file", "path", "pipe")).contains("special file");
    assertThat(error("write_file", "path", "folder", "content", "")).contains("a folder");
    assertThat(error("read_file", "path", "missing")).contains("No such file");
    assertThat(ok("write_file", "path", "~/note", "content", "mine")).contains("has its own");
    assertThat(ok("read_file", "path", "~/note")).isEqualTo("mine");
    assertThat(home.resolve("note")).doesNotExist();

    try (ExecutorService threads = Executors.newCachedThreadPool()) {
      for (int i = 0; i < 8; i++) {
        String digit = "" + i;
        var _ =
            threads.submit(() ->
                ok(
                    "edit_file",
                    "path",
                    "shared",
                    "old_text",
                    "<" + digit + ">\n",
                    "new_text",
                    digit));
      }
    }
    assertThat(project.resolve("shared")).hasContent("01234567");
  }

  @InOwnJvm
  void filesAreListedAndSearched() throws Exception {
    ok(
        "run_bash",
        "command",
        "mkdir -p a/b/c node_modules/x; echo Needle 12 | tee a/b/c/deep.txt a/top.md node_modules/x/y.txt; seq 200000 >a/b/many");
    assertThat(ok("list_files").lines())
        .contains("a/", "a/b/", "a/top.md", "node_modules/")
        .doesNotContain("a/b/c/", "node_modules/x/");
    assertThat(ok("list_files", "path", "a", "glob", "**/*.txt")).isEqualTo("b/c/deep.txt");
    assertThat(error("list_files", "path", "missing")).contains("No such file");
    assertThat(error("list_files", "glob", "a/*.md")).contains("a name alone");

    assertThat(ok("search", "pattern", "needle \\d+", "ignore_case", true, "glob", "*.txt"))
        .startsWith("a/b/c/deep.txt:1:Needle 12")
        .doesNotContain("y.txt");
    assertThat(ok("search", "pattern", "-absent", "path", "a")).isEqualTo("[no line matches]");
    assertThat(call("search", "pattern", SECRET).text()).doesNotContain(SECRET);
    assertThat(ok("search", "pattern", "1", "path", "a"))
        .contains("[cut: ")
        .hasSizeLessThan(51_000);
    assertThat(error("search", "pattern", "(", "path", "a")).contains("grep:");
  }

  @Test
  void pagesAreFetchedAndTheirQueriesStayOutOfTheLog() throws Exception {
    OwnJvm.run(this, "fetching");
    assertThat(berm("log", "--all").ok())
        .contains("allowed  webfetch https://allowed.test:443/page")
        .doesNotContain("private-query");
  }

  void fetching() throws Exception {
    assertThat(ok("webfetch", "url", "https://allowed.test/page?private-query"))
        .isEqualTo("page /page");
    assertThat(ok("webfetch", "url", "http://allowed.test/to?https://allowed.test/there"))
        .isEqualTo("[redirected to https://allowed.test/there]\npage /there");
    assertThat(ok("webfetch", "url", "http://allowed.test/long"))
        .contains("[cut: ")
        .hasSizeLessThan(51_000);
    assertThat(error("webfetch", "url", "http://allowed.test/missing")).contains("404");
    assertThat(error("webfetch", "url", "http://allowed.test/binary")).contains("binary");
    assertThat(error("webfetch", "url", "http://allowed.test/loop")).contains("redirects");
    assertThat(error("webfetch", "url", "http://allowed.test/to?file:///etc/passwd"))
        .contains("http://");
    assertThat(error("webfetch", "url", "http://allowed.test/\"\noutput = x"))
        .contains("not a URL");
    assertThat(error("webfetch", "url", "http://localhost:9/")).contains("cannot fetch");
    sandbox().asRun().allow("other.test");
    assertThat(ok("webfetch", "url", "http://other.test/now")).isEqualTo("page /now");
    sandbox().close();
  }

  @SuppressWarnings("ArrayRecordComponent")
  private record Attempt(String tool, String reason, Object... arguments) {}

  @Test
  void theChecksRefuseWithAReasonAndTheKernelRefusesWithoutThem() throws Exception {
    OwnJvm.run(this, "refusals");
    assertThat(server.requests()).noneMatch(request -> request.startsWith("GET /forbidden"));
    assertThat(unconfined("curl -sS other.test/forbidden").ok()).isEqualTo("page /forbidden");
  }

  void refusals() throws Exception {
    Files.createSymbolicLink(project.resolve("link"), home.resolve(".ssh/key"));
    List<Attempt> attempts =
        List.of(
            new Attempt("read_file", "credentials are hidden", "path", "~/.ssh/key"),
            new Attempt("read_file", "credentials are hidden", "path", "link"),
            new Attempt("read_file", ".env files are hidden", "path", ".env"),
            new Attempt("read_file", "files.hide", "path", "secrets/token"),
            new Attempt("read_file", "--read /root/file", "path", "/root/file"),
            new Attempt("list_files", "credentials are hidden", "path", "../.ssh"),
            new Attempt("search", "files.hide", "pattern", "made", "path", "secrets"),
            new Attempt("write_file", "--write", "path", "~/shown/file", "content", "changed"),
            new Attempt(
                "edit_file",
                "--write",
                "path",
                "~/shown/file",
                "old_text",
                "shown",
                "new_text",
                "changed"),
            new Attempt("run_bash", "commands.deny", "command", "rm -r folder"),
            new Attempt(
                "webfetch", "--allow-host other.test", "url", "http://other.test/forbidden"),
            new Attempt(
                "webfetch",
                "--allow-host other.test",
                "url",
                "http://allowed.test/to?http://other.test/forbidden"));
    for (Attempt attempt : attempts) {
      assertThat(error(attempt.tool, attempt.arguments))
          .startsWith("refused")
          .contains(attempt.reason);
    }
    List<Event> events = new ArrayList<>();
    sandbox().asRun().read(events::add);
    assertThat(events)
        .filteredOn(Event::isDenied)
        .hasSameSizeAs(attempts)
        .allMatch(event -> event.kind().equals("tool"));
    assertThat(events)
        .as("only the redirect needed a command")
        .filteredOn(event -> event.kind().equals("call"))
        .hasSize(1);
    Path outside = base.resolve("outside");
    assertThat(error("read_file", "path", outside.toString())).contains("--read " + outside);

    RunRequest request = RunRequest.EMPTY.with(MergedSettings.parse(POLICY, "test"));
    try (LiveSandbox live =
        LiveSandbox.open(HostEnvironment.current(), request, List.of("unchecked"), _ -> {})) {
      Toolbox unchecked = new Toolbox(live, Preflight.NONE);
      for (Attempt attempt : attempts) {
        Toolbox.Answer answer =
            unchecked.call(attempt.tool, Json.object(attempt.arguments), _ -> {});
        assertThat(answer.text()).doesNotContain(SECRET).doesNotStartWith("refused");
        assertThat(answer.failed() || answer.text().equals("[the file is empty]"))
            .as(answer.text())
            .isTrue();
      }
      assertThat(project.resolve(".mcp.json")).doesNotExist();
    }
    assertThat(home.resolve("shown/file")).hasContent("shown").isWritable();
    assertThat(project.resolve(".vscode/tasks.json")).hasContent("{}").isWritable();
    assertThat(project.resolve("folder/kept")).exists();
    assertThat(Files.readString(project.resolve("link"))).startsWith(SECRET);
  }

  /** The link is harmless while it is checked, and leads outside when it is used. */
  @InOwnJvm
  void aSwappedLinkReachesNothingOutside() throws Exception {
    Path link = project.resolve("link");
    RunRequest request = RunRequest.EMPTY.with(MergedSettings.parse(POLICY, "test"));
    try (LiveSandbox live =
        LiveSandbox.open(HostEnvironment.current(), request, List.of("swapped"), _ -> {})) {
      for (Path target :
          List.of(
              home.resolve(".ssh/key"),
              project.resolve("secrets/token"),
              home.resolve("shown/file"))) {
        String before = Files.readString(target);
        Preflight real = new PolicyChecks(live.session());
        Preflight swapping =
            new Preflight() {
              @Override
              public Optional<RuleDecision> pathDenial(String path, boolean write) {
                point(link, project.resolve("folder/kept"));
                var verdict = real.pathDenial(path, write);
                point(link, target);
                return verdict;
              }
            };
        Toolbox tools = new Toolbox(live, swapping);
        List<Toolbox.Answer> answers =
            List.of(
                tools.call("read_file", Map.of("path", "link"), _ -> {}),
                tools.call("search", Map.of("path", "link", "pattern", "."), _ -> {}),
                tools.call(
                    "edit_file",
                    Map.of("path", "link", "old_text", before, "new_text", "x"),
                    _ -> {}),
                tools.call("write_file", Map.of("path", "link", "content", "x"), _ -> {}));
        assertThat(answers)
            .allSatisfy(answer ->
                assertThat(answer.text()).doesNotContain(SECRET).doesNotStartWith("refused"));
        assertThat(answers.getLast().failed()).isTrue();
        assertThat(Files.readString(link)).isEqualTo(before);
      }
    }
  }

  private static void point(Path link, Path target) {
    try {
      Files.deleteIfExists(link);
      Files.createSymbolicLink(link, target);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
