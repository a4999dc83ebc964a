package dev.berm.features.ui;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.OneUser;
import dev.berm.harness.RawServer;
import dev.berm.harness.RunningCommand;
import dev.berm.harness.Shell;
import dev.berm.harness.UiFixture;
import dev.berm.harness.WebServer;
import java.io.IOException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Callable;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The web page, in Chromium. */
@OneUser
class PageTest extends UiFixture {
  private static final String MARKUP = "<img src=x onerror=alert(1)><b>bold";

  private static Browser page;
  private String link;

  @BeforeAll
  static void startBrowser(@TempDir Path home) throws IOException {
    page = new Browser(home);
  }

  @AfterAll
  static void endBrowser() throws Exception {
    page.close();
  }

  private void open(String options) throws Exception {
    page.step("renew");
    page.step("hasten");
    link = serve(options);
    page.step("open", link);
  }

  @AfterEach
  void nothingWasLoadedFromOutsideAndNoScriptFailed() throws Exception {
    assertThat(page.step("origins")).isEqualTo(List.of(link.substring(0, link.indexOf("/#"))));
    assertThat(page.step("faults")).isEqualTo(List.of());
  }

  @Test
  void aLiveRunIsAnsweredCutOffAndStopped() throws Exception {
    WebServer web = closing(new WebServer(WebServer.PUBLIC, 80));
    closing(
        new RawServer(
            WebServer.PUBLIC,
            8080,
            socket -> {
              RawServer.head(socket);
              RawServer.send(socket, "HTTP/1.1 200 OK\r\n\r\n" + "x".repeat(5000));
              socket.getInputStream().readAllBytes();
            }));
    open("");
    page.see("h1", "No runs yet");
    Shell shell = new Shell(this, "--network", "ask");
    page.see("article header", "live").press("/");

    Callable<String> once = shell.start("curl -sS allowed.test/once");
    Callable<String> refused = shell.start("curl -sS sub.allowed.test/never");
    Callable<String> always = shell.start("curl -sS other.test/always");
    Callable<String> stream = shell.start("curl -sS -o /dev/null allowed.test:8080");
    page.see(".event", "allowed.test:8080").see(".question:nth-child(4)", "Allow");
    assertThat(page.step("evaluate", "document.activeElement.type")).isEqualTo("search");
    assertThat(web.requests()).isEmpty();
    answer("allowed.test:80", "Allow once");
    answer("sub.allowed.test:80", "Deny");
    answer("other.test:80", "Always");
    answer("allowed.test:8080", "For this run");
    assertThat(List.of(once.call(), always.call())).containsOnly("hello");
    assertThat(refused.call()).startsWith("curl: (");
    assertThat(events("answer"))
        .extracting(event -> event.get("answer"))
        .containsExactly("once", "no", "always", "run");
    assertThat(berm("why", "host", "other.test:80").ok()).contains("allow.toml");

    page.tab("Hosts").see("tr:has-text('allowed.test:8080')", "4.9 KiB");
    page.fits().choose("Deny allowed.test:8080").see(".notice", "closed 1 connection");
    assertThat(stream.call()).contains("reset by peer");
    page.see("tr:has-text('allowed.test:8080')", "denied");
    page.step("type", ".hosts input", "*");
    page.press("Enter").see(".notice", "not a host pattern");
    page.choose("Allow sub.allowed.test:80").see(".notice", "Allowed sub");
    assertThat(shell.execute("curl -sS sub.allowed.test/now")).isEqualTo("hello");
    assertThat(web.requests()).containsExactlyInAnyOrder("GET /once", "GET /always", "GET /now");

    // Each row says what is in force, with no further connection.
    page.see(host("sub.allowed.test:80"), "allowed").see(host("allowed.test:80"), "will ask");
    page.step("type", ".hosts input", "*.test");
    page.choose("Deny").see(host("other.test:80"), "you denied *.test");
    assertThat(page.texts(".decision .badge")).hasSize(4).containsOnly("denied");
    page.step("type", ".hosts input", "*.test");
    page.press("Enter").see(host("other.test:80"), "you allowed *.test");
    page.see(host("allowed.test:8080"), "you denied allowed.test:8080");
    assertThat(page.texts("td[data-name=Denied]")).containsExactlyInAnyOrder("0", "0", "0", "1");
    assertThat(page.texts(".totals .bad dd")).containsExactly("1");
    page.tab("Timeline").step("select", "[aria-label=Verdict]", "denied");
    page.step("miss", ".event:has-text('asked')");
    assertThat(page.see(".events[aria-busy=false]", "sub.allowed.test").texts(".event")).hasSize(1);
    page.step("select", "[aria-label=Verdict]", "");
    page.step("type", "[type=search]", "you denied for the rest");
    page.see(".event:first-child", "denied *.test for the rest of the run");

    String request = "berm request --allow-host %s --reason '" + MARKUP + "'; echo $?";
    Callable<String> granted = shell.start(request.formatted("yes.example"));
    Callable<String> denied = shell.start(request.formatted("no.example"));
    page.see(".request:nth-child(2) .reason", MARKUP);
    assertThat(page.texts(".request b, .request img")).isEmpty();
    page.click("[aria-label='Allow --allow-host yes.example?'] >> text='Allow for this run'");
    page.see(".notice", "Allowed --allow-host yes.example");
    page.step("miss", "[aria-label='Allow --allow-host yes.example?']");
    page.fits().click(".request >> text=Deny").see(".notice", "Denied --allow-host no.example");
    assertThat(granted.call()).endsWith("it works now\n0");
    assertThat(denied.call()).endsWith("do not ask again\n1");

    page.tab("Plan")
        .see("dd", "ask, transparent gateway")
        .see("tr:has-text('write')", project.toString())
        .fits();
    page.choose("Stop run").choose("Cancel");
    assertThat(shell.execute("echo alive")).isEqualTo("alive");
    page.choose("Stop run")
        .choose("Stop")
        .see("article header", "stopped")
        .see(".verdict", "records");
    shell.running().finish().exits(143);
  }

  private static String host(String target) {
    return "tr:has(code:text-is('" + target + "')) .decision";
  }

  @Test
  void severalRunsAreToldApartAndSteeredFromOnePage() throws Exception {
    WebServer web = closing(new WebServer(WebServer.PUBLIC, 80));
    closing(new WebServer(WebServer.LOOPBACK, 8081));
    write("~/my data/file", "made up");
    project = folder = makeFolder(path("~/play/app"));
    Shell play = new Shell(this, "--network", "ask");
    project = folder = makeFolder(path("~/work/app"));
    commitAll();
    unconfined("git worktree add -q -b topic ../topic").ok();
    Shell work = new Shell(this, "--network", "ask");
    String workId = work.id();
    project = folder = path("~/work/topic");
    Shell other = new Shell(this, "--network", "ask");
    String otherId = other.id();
    project = folder = path("~/work/app");
    String card = "[aria-label='Run " + workId + "']";
    open("--all");
    work.running().type("ln -s target made-here\n");
    page.see(card + " .latest", "ln -s target made-here")
        .see(card, "Changed")
        .see(card + " .ref", "main");
    assertThat(page.texts(".project h2")).containsExactly("~/work/app", "~/play/app");

    assertThat(page.texts(".card .ref")).containsExactly("topic", "main");

    page.step("resize", "390");
    page.step("evaluate", "document.getElementById('view').scrollTop = 9999");
    Callable<String> always = work.start("curl -sS allowed.test");
    other.start("curl -sS a-rather-long-name.eu-west.other.test");
    play.start("curl -sS other.test/once");
    page.see("#questions h2", "3 questions").see(card, "1 question");
    String topmost = "document.elementFromPoint(195, 100).closest('#questions')?.id";
    assertThat(page.step("evaluate", topmost)).isEqualTo("questions");
    page.fits().see(".question:has-text('allowed.test') .origin", workId);
    assertThat(page.texts(".question .place"))
        .containsExactly("~/play/app", "~/work/app", "~/work/app");

    other.running().supervisor().destroyForcibly();
    page.see("#questions h2", "2 questions").see("[aria-label='Run " + otherId + "']", "killed");
    page.step("resize", "390");
    page.press("q", "Tab").see(":focus[aria-disabled=false]", "Allow once").press("Enter");
    page.see(".notice", "~/play/app").see(".question:focus", workId);
    page.press("Tab", "Tab", "Tab").see(":focus[aria-disabled=false]", "Always").press("Enter");
    page.see("h1:focus", "All runs");
    assertThat(always.call()).isEqualTo("hello");
    RunningCommand.until(
        "the other run is let through", () -> web.requests().contains("GET /once"));
    page.click("[aria-label='Run " + otherId + "'] .title").tab("Hosts");
    page.see(".decision", "the run ended with no answer").fits();
    page.tab("Timeline").see(".event .host", "a-rather-long-name").fits();

    page.choose("Lasting answers").see(".rows", "in ~/work/app").fits();
    page.choose("Take back allowed.test:80 in ~/work/app").fits().choose("Take back");
    page.see(".notice", "is denied in 1 live run").see(".empty", "no question");
    assertThat(work.execute("curl -sS allowed.test")).startsWith("curl: (");
    assertThat(berm("why", "host", "allowed.test:80").exits(1).out()).doesNotContain("allow.toml");

    String reach = "cat ~/my*/file; curl -s localhost:8081; true";
    assertThat(work.execute(reach)).contains("No such file").doesNotContain("hello");
    page.choose("All runs").click(card + " >> text=Grants");
    grant("--read", "~/my data").see(".rows", "/my data");
    grant("--host-port", "8081").see(".rows", "8081");
    grant("--publish", "8082").see("header a", "port 8082 at localhost:");
    try (ServerSocketChannel socket = ServerSocketChannel.open(StandardProtocolFamily.UNIX)) {
      socket.bind(UnixDomainSocketAddress.of(path("~/service.sock")));
      own(path("~/service.sock"));
      grant("--socket", "~/service.sock").see(".rows", "service.sock");
      assertThat(work.execute("test -S ~/service.sock; echo $?")).isEqualTo("0");
    }
    grant("--host-port", "http").see(".notice.bad", "not a port").fits();
    assertThat(work.execute(reach)).isEqualTo("made uphello");
    page.choose("Deny --read " + path("~/my data")).see(".rows > :has-text('my data')", "denied");
    page.choose("Deny --host-port 8081").see(".rows > :has-text('8081')", "denied");
    assertThat(work.execute(reach)).doesNotContain("made up", "hello");

    page.step("resize", "390");
    page.choose("All runs").click(card + " >> text=Stop…").see("dialog .origin", workId);
    page.see("dialog .place", "~/work/app").choose("Stop").see(card, "stopped");
    work.running().finish().exits(143);
    page.click(card + " .title").tab("Steps").see(".step", "addedlinkmade-here").choose("All runs");
    page.click(card + " >> text=Undo…")
        .see("dialog", "removelinkmade-here")
        .see("dialog .origin", workId);
    page.fits().choose("Undo").see(card, "holds undone changes");
    assertThat(Files.isSymbolicLink(path("made-here"))).isFalse();
    play.running().type("echo still $0\n").awaitOutput("still sh");
  }

  private Browser grant(String flag, String value) throws IOException {
    page.step("select", "[aria-label='Kind of grant']", flag);
    page.step("type", "[aria-label='What to allow or deny']", value);
    return page.press("Enter");
  }

  private void answer(String target, String answer) throws IOException {
    page.click("[aria-label='Allow " + target + "?'] >> role=button[name='" + answer + "']");
    page.step("miss", "[aria-label='Allow " + target + "?']");
  }

  @Test
  void changesAreShownAsTextAndAppliedWithTheSafeguards() throws Exception {
    write("merged", "one\n\n\n\n\ntwo\n");
    write("clash", "old\n");
    write("gone/file", "old\n");
    write("swap", "a file\n");
    commitAll();
    write(
        "edit.sh",
        """
        echo '<script>alert(2)</script>' >'%s'
        echo odd >"$(printf 'a\\342\\200\\256b\\033c\\377')"
        sed -i s/one/ONE/ merged; echo theirs >clash; rm -r gone
        mkdir new; echo new >new/file; echo '{}' >.mcp.json
        ln -s /etc/passwd link; rm swap; mkdir swap; echo inner >swap/inner
        """
            .formatted(MARKUP));
    confined("sh edit.sh", "--review").ok();
    write("merged", "one\n\n\n\n\nTWO\n");
    open("");

    page.tab("Changes")
        .click("summary:has-text('bold')")
        .click(".change summary:has-text('merged')");
    page.click(".change summary:has-text('clash')").see(".patch", "+<script>alert(2)</script>");
    assertThat(page.texts(".change summary code")).contains(MARKUP, "a\\u{202e}b\\x1bc\\xff");
    assertThat(page.texts("main img, main b, main script")).isEmpty();

    page.see("#runs", "holds changes")
        .see("summary:has-text('link points to /etc/passwd') .warn", "link");
    page.see(".change:has-text('merged') h3:has-text('you changed') + .patch", "+TWO").fits();

    page.click("[aria-label='Choose all']").click("[aria-label='Choose all']");
    page.click("[aria-label='Choose swap']")
        .choose("Discard…")
        .see("dialog h2", "Discard 2 changes");
    page.see("dialog .banner:has-text('did not choose')", "swap/inner").fits();
    page.see("dialog [aria-disabled=true]", "Discard").click("dialog [required]").choose("Discard");
    page.see(".notice", "Discarded 2 changes").see(".toolbar", "0 of 8");
    page.click("[aria-label='Choose all']");
    for (String name : List.of("new/file", "merged", ".mcp.json")) {
      page.click("[aria-label='Choose " + name + "']");
    }

    page.choose("Apply…").see("dialog .named", "gone/file");
    write("clash", "mine\n");
    page.choose("Apply").see(".notice", "no longer as shown");
    page.see(".change:has-text('clash'):has-text('conflict')", "mine").see(".toolbar", "4 of 8");
    assertThat(path(MARKUP)).doesNotExist();
    page.choose("Apply…").see("dialog h2", "Apply 4 changes").choose("Apply");
    page.see(".notice", "Applied 4 changes, with 4 still held")
        .see(".notice", "--project " + project);
    assertThat(read("swap")).isEqualTo("a file\n");
    assertThat(read(MARKUP)).contains("alert");
    assertThat(unconfined("cat a*c?").ok()).isEqualTo("odd");
    assertThat(List.of("gone", "new", ".mcp.json")).noneMatch(name -> Files.exists(path(name)));

    page.see(".toolbar", "0 of 4").click("[aria-label='Choose all']").choose("Apply…");
    page.see("dialog [aria-disabled=true]", "Apply").click("dialog [required]").choose("Apply");
    page.see(".notice", "cannot be merged");
    assertThat(path(".mcp.json")).doesNotExist();
    page.click("[aria-label='Choose clash']")
        .choose("Apply…")
        .click("dialog [required]")
        .choose("Apply");
    page.see(".notice", "with 1 still held");
    assertThat(read("merged") + read("new/file") + read(".mcp.json"))
        .isEqualTo("ONE\n\n\n\n\nTWO\nnew\n{}\n");

    page.see(".toolbar", "0 of 1")
        .click("[aria-label='Choose all']")
        .choose("Discard…")
        .choose("Discard");
    page.see(".empty", "No changes are held");
    assertThat(read("clash")).isEqualTo("mine\n");
    assertThat(berm("diff").exits(0).err()).contains("no changes held");

    berm("undo").ok();
    page.see(".held", ".mcp.json").choose("Undo…").see("dialog h2", "Undo the latest apply");
    page.see("dialog", "takes back 4 changes").choose("Undo").see(".notice", "Undid 4 changes");
    assertThat(read("gone/file")).isEqualTo("old\n");
  }

  @Test
  void aRunIsFollowedAndUndoneWithTheSafeguards() throws Exception {
    write("gone", "precious\n");
    write("clash", "old\n");
    commitAll();
    unconfined("truncate -s 129M large").ok();
    RunningCommand reviewed = startConfined("echo so-far >held; read -r _", "--review");
    open("");
    page.tab("Changes").see(".diff:has-text('Held so far') .patch", "+so-far");
    reviewed.type("\n").finish().ok();
    page.see(".toolbar", "1 of 1");

    RunningCommand run = startConfined("echo ready; exec sh").awaitOutput("ready");
    page.click("#runs >> text=exec sh").see(".empty", "so far");
    run.type("sh -c 'echo one >\"$0\"; echo odd >\"$(printf \"a\\377\")\"' '" + MARKUP + "'\n");
    page.see(".patch", "+one").see(".patch", "+odd");
    run.type("rm gone\nsed -i s/old/new/ clash\ngit commit -qam '<b>subject'\n");
    run.type("truncate -s 0 large\n").finish().ok();
    page.see(".patch", "-precious");
    page.tab("Timeline").see(".event", "having changed").see(".event:has-text('unsaved')", "large");
    page.tab("Steps")
        .see(".step:has-text('rm gone')", "deleted")
        .see(".named", "<b>subject")
        .fits();
    assertThat(page.texts(".named code")).contains(MARKUP, "a\\xff");

    page.choose("Go back to the end of step 1").see("dialog", "restoregone");
    write("clash", "mine\n");
    page.see(".banner:has-text('not saved')", "large").click("dialog [required]");
    page.choose("Undo").see(".notice", "no longer as shown");
    assertThat(path("gone")).doesNotExist();
    page.choose("Go back to the end of step 1").see(".banner:has-text('since')", "clash");
    page.see("dialog [aria-disabled=true]", "Undo").click("dialog [required]").choose("Undo");
    page.see(".notice", "Undid");
    assertThat(read("gone") + read("clash") + read(MARKUP)).isEqualTo("precious\nmine\none\n");
    assertThat(unconfined("git log --format=%s").ok()).doesNotContain("subject");

    page.tab("Changes").see(".held", "gone").choose("Undo all…").see("dialog", MARKUP);
    assertThat(page.texts("main img, main b, dialog img, dialog b")).isEmpty();
    page.click("dialog [required]").choose("Undo").see(".held", MARKUP);
    assertThat(path(MARKUP)).doesNotExist();
    apply().see(".notice", "Applied");
    assertThat(read(MARKUP)).isEqualTo("one\n");
    assertThat(path("gone")).doesNotExist();
  }

  private Browser apply() throws IOException {
    return page.choose("Apply…").choose("Apply");
  }

  @Test
  void pastRunsAreSearchedByKeyboard() throws Exception {
    write("~/secret", "made up");
    confined("true").ok();
    Path log = Path.of(berm("runs", "--json").ok().replaceAll(".*\"log\":\"([^\"]*)\".*", "$1"));
    Files.writeString(log, Files.readString(log).replace("true", "fake"));
    write("Makefile", "all:\n\t@cat ~/secret '" + MARKUP + "' || true\n");
    confined("make; for i in $(seq 400); do : >file-$i; done", "--trace").ok();
    open("");

    page.see(".verdict", "Log intact").see(".event", "file-400").press("/");
    assertThat(page.texts(".event")).hasSize(100);
    page.step("type", ":focus", "WRITE file-");
    page.step("miss", ".event:has-text('ended')");
    page.press("Tab", "Tab", "Tab", "Tab");
    for (int last = 300; last > 0; last -= 100) {
      page.step("see", ":focus[aria-disabled=false]");
      page.press("Enter").see(".event:first-child", "file-" + last + ",");
    }
    page.see(".event:last-child", "file-1,").see(":focus[aria-disabled=true]", "Older");
    page.press("/", "Backspace", "Tab", "Tab", "d")
        .see(".event:first-child", "denied")
        .see(".event", "/secret");
    assertThat(page.texts(".event .badge")).containsOnly("denied");
    page.see(".event:has-text('/secret')", "/cat, pid").fits();
    String time = page.texts(".event:has-text('/secret') time").getFirst();
    page.step("type", "[type=search]", "nowhere");
    page.see(".status", "No event matches").step("type", "[type=search]", time + " allow it with");
    page.see(".event", "/secret").step("type", "[type=search]", "");
    page.press("Tab", "Tab");

    page.press("Shift+Tab", "Shift+Tab", "Shift+Tab", "Home", "Enter").see(".chip", "At ");
    page.step("select", "[aria-label=Verdict]", "");
    page.see(".event:last-child", "start");
    assertThat(page.texts(".event")).noneMatch(text -> text.contains("file-400"));

    page.press("Shift+Tab", "End", "ArrowLeft")
        .see(".process:has(> summary code:text-is('make')) .process", MARKUP);
    assertThat(page.texts("main img, main b")).isEmpty();
    page.see(".process:has(> summary code:text-matches('^cat ')) > .about", "/secret").fits();
    page.click("#runs [aria-current=true]")
        .press("ArrowDown")
        .see(".verdict.bad", "record 1 was edited");

    String colour = "getComputedStyle(document.body).backgroundColor";
    Object light = page.step("evaluate", colour);
    page.step("prefer", "dark");
    page.see("#theme", "Light theme");
    assertThat(page.step("evaluate", colour)).isNotEqualTo(light);
    page.press("Shift+Tab", "Shift+Tab", "Shift+Tab", "Enter").see("#theme", "Dark theme");
    page.step("open", link.substring(0, link.indexOf('#')));
    page.see("h1", "fake");
    assertThat(page.step("evaluate", colour)).isEqualTo(light);
  }
}
