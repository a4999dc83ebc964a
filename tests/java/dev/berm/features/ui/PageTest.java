package dev.berm.features.ui;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.OneUser;
import dev.berm.harness.RawServer;
import dev.berm.harness.RunningCommand;
import dev.berm.harness.Shell;
import dev.berm.harness.UiFixture;
import dev.berm.harness.WebServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Callable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** The web page, in Chromium. */
@OneUser
class PageTest extends UiFixture {
  private static final String MARKUP = "<img src=x onerror=alert(1)><b>bold";

  private Browser page;
  private String link;

  private void open() throws Exception {
    page = closing(new Browser(Files.createDirectory(base.resolve("browser"))));
    link = serve("");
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
    open();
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
    page.choose("Revoke allowed.test:8080").see(".notice", "closed 1 connection");
    assertThat(stream.call()).contains("reset by peer");
    page.see("tr:has-text('allowed.test:8080')", "denied");
    page.step("type", ".steering input", "*");
    page.choose("Allow").see(".notice", "not a host pattern");
    page.choose("Allow sub.allowed.test:80").see(".notice", "Allowed sub");
    assertThat(shell.execute("curl -sS sub.allowed.test/now")).isEqualTo("hello");
    assertThat(web.requests()).containsExactlyInAnyOrder("GET /once", "GET /always", "GET /now");

    String request = "berm request --allow-host %s --reason '" + MARKUP + "'; echo $?";
    Callable<String> granted = shell.start(request.formatted("yes.test"));
    Callable<String> denied = shell.start(request.formatted("no.test"));
    page.see(".request:nth-child(2) .reason", MARKUP);
    assertThat(page.texts(".request b, .request img")).isEmpty();
    page.click("[aria-label='Grant --allow-host yes.test?'] >> text='Grant for this run'");
    page.see(".notice", "Allowed --allow-host yes.test");
    page.step("miss", "[aria-label='Grant --allow-host yes.test?']");
    page.choose("Refuse");
    assertThat(granted.call()).endsWith("it works now\n0");
    assertThat(denied.call()).endsWith("do not ask again\n1");

    page.tab("Plan")
        .see("dd", "ask, transparent gateway")
        .see("tr:has-text('write')", project.toString());
    page.choose("Stop run").choose("Cancel");
    assertThat(shell.execute("echo alive")).isEqualTo("alive");
    page.choose("Stop run")
        .choose("Stop")
        .see("article header", "exit 143")
        .see(".verdict", "records");
    shell.running().finish().exits(143);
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
    commitAll();
    write(
        "edit.sh",
        """
        echo '<script>alert(2)</script>' >'%s'
        echo odd >"$(printf 'a\\342\\200\\256b\\033c\\377')"
        sed -i s/one/ONE/ merged; echo theirs >clash; rm -r gone
        mkdir new; echo new >new/file; echo '{}' >.mcp.json
        """
            .formatted(MARKUP));
    confined("sh edit.sh", "--review").ok();
    write("merged", "one\n\n\n\n\nTWO\n");
    open();

    page.tab("Changes").see(".patch", "+<script>alert(2)</script>");
    assertThat(page.texts(".change summary code")).contains(MARKUP, "a\\u{202e}b\\x1bc\\xff");
    assertThat(page.texts("main img, main b, main script")).isEmpty();

    write("clash", "mine\n");
    apply().see(".notice", "no longer as shown").see(".change:has-text('clash')", "conflict");
    assertThat(path(MARKUP)).doesNotExist();
    page.click("[aria-label='Choose new/file']");
    apply().see(".notice", "Applied 4 changes");
    assertThat(read(MARKUP)).contains("alert");
    assertThat(unconfined("cat a*c?").ok()).isEqualTo("odd");
    assertThat(List.of("gone", "new", ".mcp.json")).noneMatch(name -> Files.exists(path(name)));

    page.see(".toolbar", "1 of 4").click("[aria-label='Choose all']").choose("Apply…");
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
  }

  @Test
  void aRunIsFollowedAndUndoneWithTheSafeguards() throws Exception {
    write("gone", "precious\n");
    write("clash", "old\n");
    commitAll();
    unconfined("truncate -s 129M large").ok();
    RunningCommand reviewed = startConfined("echo so-far >held; read -r _", "--review");
    open();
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
    page.tab("Steps").see(".step:has-text('rm gone')", "deleted").see(".named", "<b>subject");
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
    open();

    page.see(".verdict", "Log intact").see(".event", "file-400").press("/");
    assertThat(page.texts(".event")).hasSize(100);
    page.step("type", ":focus", "WRITE file-");
    page.step("miss", ".event:has-text('exit')");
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

    page.press("Shift+Tab", "Shift+Tab", "Shift+Tab", "Home", "Enter").see(".chip", "At ");
    page.step("select", "[aria-label=Verdict]", "");
    page.see(".event:last-child", "start");
    assertThat(page.texts(".event")).noneMatch(text -> text.contains("file-400"));

    page.press("Shift+Tab", "ArrowRight")
        .see(".process:has(> summary code:text-is('make')) .process", MARKUP);
    assertThat(page.texts("main img, main b")).isEmpty();
    page.press("Shift+Tab", "ArrowDown").see(".verdict.bad", "record 1 was edited");

    String colour = "getComputedStyle(document.body).backgroundColor";
    Object light = page.step("evaluate", colour);
    page.step("prefer", "dark");
    page.see("#theme", "Light theme");
    assertThat(page.step("evaluate", colour)).isNotEqualTo(light);
    page.press("Shift+Tab", "Enter").see("#theme", "Dark theme");
    page.step("open", link.substring(0, link.indexOf('#')));
    page.see("h1", "fake");
    assertThat(page.step("evaluate", colour)).isEqualTo(light);
  }
}
