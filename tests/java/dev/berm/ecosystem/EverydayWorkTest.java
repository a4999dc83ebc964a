package dev.berm.ecosystem;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.features.cli.LearnedPolicy;
import dev.berm.harness.CommandResult;
import dev.berm.harness.KernelFixture;
import dev.berm.harness.OneUser;
import dev.berm.harness.WebServer;
import java.nio.file.Files;
import java.util.List;
import org.junit.jupiter.api.Test;

/** The user's own tools work inside with no configuration. Maven has a class of its own. */
@OneUser
class EverydayWorkTest extends KernelFixture {
  /** Berm must have nothing to say about ordinary work. */
  private String works(String script, String... options) throws Exception {
    CommandResult result = confined(script, options);
    assertThat(result.complaints()).doesNotContain("berm: ");
    return result.ok();
  }

  @Test
  void npmInstallsFromALearnedRegistryAndRunsTests() throws Exception {
    write("~/package/index.js", "module.exports = (n) => 2 * n;");
    write("~/package/package.json", "{\"name\": \"twice\", \"version\": \"1.0.0\"}");
    unconfined("cd && tar czf twice.tgz package").ok();
    byte[] archive = Files.readAllBytes(path("~/twice.tgz"));
    byte[] index =
        """
        {"name": "twice", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0":
          {"name": "twice", "version": "1.0.0", "dist": {"tarball": "http://allowed.test/twice.tgz"}}}}
        """
            .getBytes(UTF_8);
    WebServer registry =
        closing(
            new WebServer(
                WebServer.PUBLIC,
                80,
                exchange -> {
                  byte[] body =
                      exchange.getRequestURI().getPath().endsWith(".tgz") ? archive : index;
                  exchange.sendResponseHeaders(200, body.length);
                  exchange.getResponseBody().write(body);
                }));
    write(".npmrc", "registry=http://allowed.test/\naudit=false\nupdate-notifier=false\n");
    write(
        "package.json",
        "{\"scripts\": {\"test\": \"node test.js\"}, \"dependencies\": {\"twice\": \"1\"}}");
    write("test.js", "console.log('twice 21 is', require('twice')(21));");

    LearnedPolicy learned = LearnedPolicy.of(this, "npm install --fetch-retries=0");
    assertThat(learned.values()).containsExactly("network.allow allowed.test");
    assertThat(path("node_modules")).doesNotExist();

    assertThat(works("npm install && npm test", learned.provenNeeded())).endsWith("twice 21 is 42");
    assertThat(registry.requests()).contains("GET /twice", "GET /twice.tgz");
    assertThat(path("node_modules/twice/index.js")).exists();
    assertThat(works("npm ci --offline && npm test")).endsWith("twice 21 is 42");
  }

  @Test
  void makeBuildsACProgram() throws Exception {
    write("Makefile", "root: main.o half.o\n\t$(CC) -o $@ $^ -lm\n");
    write("half.c", "double half(double x) { return x / 2; }\n");
    write(
        "main.c",
        """
        #include <math.h>
        #include <stdio.h>
        double half(double);
        int main(void) { printf("%g", sqrt(half(98))); }
        """);
    assertThat(works("make -s -j2 && ./root")).isEqualTo("7");
    assertThat(unconfined("make -q && ./root").ok()).isEqualTo("7");
  }

  @Test
  void gitCommitsUnderTheUsersName() throws Exception {
    commitAll();
    works(
        "git switch -qc work && echo new >a.txt && git add -A && git commit -qm second && git gc -q");
    assertThat(unconfined("git fsck && git log -1 --format='%an: %s' --name-only work").ok())
        .isEqualTo("Test User: second\n\na.txt");
  }

  @Test
  void pythonRunsAPoolOfProcessesInAVirtualEnvironment() throws Exception {
    write(
        "pool.py",
        """
        import getpass, multiprocessing, sqlite3, ssl, tempfile
        if __name__ == "__main__":
            getpass.getuser()
            ssl.create_default_context()
            sqlite3.connect(tempfile.mkdtemp() + "/db").execute("create table t (a)")
            with multiprocessing.Pool(2) as pool:
                print(sum(pool.map(abs, [-1, -2, -3])))
        """);
    assertThat(works("python3 -m venv --without-pip .venv && .venv/bin/python pool.py"))
        .isEqualTo("6");
  }

  @Test
  void javaCompilesAndFindsItsHome() throws Exception {
    write(
        "Home.java",
        "class Home { public static void main(String[] a) { System.out.print(System.getProperty(\"user.home\")); } }");
    assertThat(works("javac Home.java && java Home")).isEqualTo(home.toString());
  }

  @Test
  void cargoBuildsAndTests() throws Exception {
    write("Cargo.toml", "[package]\nname = \"sum\"\nversion = \"0.1.0\"\nedition = \"2021\"\n");
    write(
        "src/main.rs",
        "fn main() { print!(\"{}\", 2 + 3) }\n#[test] fn adds() { assert_eq!(2 + 3, 5) }\n");
    assertThat(works("cargo test -q && cargo run -q")).contains("1 passed").endsWith("5");
  }

  @Test
  void npmInstallsGloballyAndStillFindsTheUsersPackages() throws Exception {
    for (String name : List.of("mine", "theirs")) {
      write(
          name + "/package.json",
          "{\"name\": \"%s\", \"version\": \"1.0.0\", \"bin\": \"run.js\"}".formatted(name));
      write(name + "/run.js", "#!/usr/bin/env node\nconsole.log('" + name + "')");
      unconfined("tar czf " + name + ".tgz " + name).ok();
    }
    write("~/.npmrc", "prefix=~/.npm-global\n");
    env.put("PATH", path("~/.npm-global/bin") + ":" + env.get("PATH"));
    unconfined("npm i -g --offline --no-update-notifier mine.tgz").ok();

    String script =
        "npm i -g --offline --no-update-notifier theirs.tgz >&2 && mine && theirs && ls $(npm root -g)/*/run.js | wc -l";
    assertThat(works(script)).isEqualTo("mine\ntheirs\n2");
    assertThat(works(script, "--backend", "landlock")).isEqualTo("mine\ntheirs\n2");
    assertThat(works("theirs")).isEqualTo("theirs");
    unconfined("theirs").exits(127);
  }

  @Test
  void playwrightsBrowsersAreThereWithoutItsProfiles() throws Exception {
    write("~/.cache/ms-playwright/chromium-1200/INSTALLATION_COMPLETE", "");
    write("~/.cache/ms-playwright/chromium-1200/chrome-linux/chrome", "#!/bin/sh\necho browser");
    write("~/.cache/ms-playwright/mcp-chrome-12ab/Cookies", "made-up");
    String script =
        "cd ~/.cache/ms-playwright && chromium-1200/chrome-linux/chrome && mkdir webkit-1 && ls";
    assertThat(works(script)).isEqualTo("browser\nchromium-1200\nwebkit-1");
    assertThat(path("~/.cache/ms-playwright/webkit-1")).doesNotExist();

    unconfined("mv ~/.cache/ms-playwright ~/browsers").ok();
    env.put("PLAYWRIGHT_BROWSERS_PATH", path("~/browsers").toString());
    assertThat(works("~/.cache/ms-playwright/chromium-1200/chrome-linux/chrome"))
        .isEqualTo("browser");
  }
}
