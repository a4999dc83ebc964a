package dev.berm.ecosystem;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.CommandResult;
import dev.berm.harness.KernelFixture;
import dev.berm.harness.OneUser;
import dev.berm.harness.WebServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Version managers work, install inside, and leave the user's folders and tokens alone. */
@OneUser
class VersionManagersTest extends KernelFixture {
  private static final String SECRET = "made-up-secret";
  private static final String MIRROR = "http://allowed.test";
  private static final String[] ALLOW = {"--allow-host", "allowed.test:80"};
  private static final boolean ARM = System.getProperty("os.arch").equals("aarch64");

  @BeforeEach
  void findTools() {
    onPath(TOOLS.resolve("managers/bin"), TOOLS.resolve("toolchains/bin"));
  }

  private void onPath(Path... folders) {
    for (Path added : folders) {
      env.put("PATH", added + ":" + env.get("PATH"));
    }
  }

  private void program(String name, String output) throws IOException {
    write(name, "#!/bin/sh\necho " + output + "\n");
  }

  /** Every file of the home outside the project and Berm's own folders. */
  private String usersFiles() throws Exception {
    return unconfined(
            "cd && find . -name berm -prune -o -name project -prune -o ! -type d -printf '%p %l %s %C@\\n' | sort")
        .ok();
  }

  /** Serves ~/../mirror. */
  private void startMirror() throws IOException {
    Path served = makeFolder(base.resolve("mirror"));
    closing(
        new WebServer(
            WebServer.PUBLIC,
            80,
            exchange -> {
              Path file = served.resolve(exchange.getRequestURI().getPath().substring(1));
              boolean found = Files.isRegularFile(file);
              byte[] body = found ? Files.readAllBytes(file) : "absent".getBytes(UTF_8);
              exchange.sendResponseHeaders(found ? 200 : 404, body.length);
              exchange.getResponseBody().write(body);
            }));
  }

  private void publishNode(String version) throws Exception {
    String name = "node-v" + version + (ARM ? "-linux-arm64" : "-linux-x64");
    String at = base + "/mirror/v" + version;
    program(at + "/" + name + "/bin/node", "v" + version);
    program(at + "/" + name + "/bin/npm", "1.0.0");
    unconfined("cd %s && tar -czf %s.tar.gz %s".formatted(at, name, name)).ok();
    write(
        base + "/mirror/index.json",
        "[{\"version\": \"v%s\", \"lts\": false, \"date\": \"2024-01-01\", \"files\": [\"linux-x64\", \"linux-arm64\"]}]"
            .formatted(version));
  }

  @Test
  void miseKeepsItsTrustAndSettingsAndInstallsInside() throws Exception {
    startMirror();
    publishNode("24.0.0");
    env.put("XDG_DATA_HOME", base + "/data");
    for (String version : List.of("20.0.0", "22.0.0")) {
      program(base + "/data/mise/installs/node/" + version + "/bin/node", "v" + version + " $MODE");
    }
    write(base + "/data/mise/installs/node/20.0.0/etc/npmrc", "_authToken=" + SECRET);
    write(
        "~/dotfiles/mise.toml",
        """
        [tools]
        node = "20.0.0"
        [env]
        PAYMENTS = "%s"
        [settings]
        use_versions_host = false
        node.verify = false
        node.mirror_url = "%s/"
        """
            .formatted(SECRET, MIRROR));
    write("~/.config/mise/github_tokens.toml", "[tokens.a]\ntoken = \"" + SECRET + "\"\n");
    write("mise.toml", "[tools]\nnode = \"22.0.0\"\n[env]\nMODE = \"test\"\n");
    write("~/other/mise.toml", "[env]\nA = \"b\"\n");
    unconfined(
            "ln -s ~/dotfiles/mise.toml ~/.config/mise/config.toml && mise trust && mise trust ~/other && mise reshim")
        .ok();
    onPath(base.resolve("data/mise/shims"));
    String use = "node && cd / && node";
    String search =
        "grep -Rls made-up-secre[t] ~/.config ~/.local "
            + base
            + "/data; mise env | grep PAY; true";
    assertThat(unconfined(use).ok()).isEqualTo("v22.0.0 test\nv20.0.0");
    assertThat(unconfined(search).ok()).contains("npmrc", "config.toml", "github_tokens", SECRET);
    String before = usersFiles();

    assertThat(
            confined(
                    use
                        + " && mise use -qg node@24.0.0 >&2; ls ~/.local/state/mise/trusted-configs | grep other; "
                        + search,
                    ALLOW)
                .ok())
        .isEqualTo("v22.0.0 test\nv20.0.0");
    assertThat(confined(use).ok()).isEqualTo("v22.0.0 test\nv24.0.0");
    assertThat(usersFiles()).isEqualTo(before);
    assertThat(base.resolve("data/mise/installs/node/24.0.0")).doesNotExist();

    // What the user changes later replaces the copy, and trust that is taken back goes too.
    unconfined("mise trust --untrust && sed -i s/20.0.0/22.0.0/ ~/dotfiles/mise.toml").ok();
    assertThat(confined("(cd / && node) && node").failsWith("not trusted").out())
        .isEqualTo("v22.0.0\n");
  }

  @Test
  void uvInstallsAPythonFromTheUsersMirror() throws Exception {
    startMirror();
    String top = base + "/mirror/python";
    program(top + "/bin/python3.12", "installed");
    write(
        top + "/lib/python3.12/_sysconfigdata__linux_.py",
        "# system configuration generated and used by the sysconfig module\nbuild_time_vars = {}\n");
    unconfined("cd " + base + "/mirror && tar -czf python.tar.gz python").ok();
    write(
        base + "/mirror/downloads.json",
        """
        {"cpython": {"name": "cpython", "arch": {"family": "%s"}, "os": "linux", "libc": "gnu",
          "major": 3, "minor": 12, "patch": 99, "url": "%s/python.tar.gz"}}
        """
            .formatted(ARM ? "aarch64" : "x86_64", MIRROR));
    env.put("UV_PYTHON_DOWNLOADS_JSON_URL", MIRROR + "/downloads.json");
    write("~/.local/share/uv/python/.gitignore", "*");
    onPath(makeFolder(path("~/.local/bin")));
    String before = usersFiles();

    confined("uv python install 3.12.99").failsWith("--allow-host allowed.test");
    assertThat(confined("uv python install 3.12.99 && python3.12", ALLOW).ok())
        .isEqualTo("installed");
    assertThat(usersFiles()).isEqualTo(before);

    write(
        "~/.config/uv/uv.toml",
        "index-url = \"https://other.test/simple\"\npython-install-mirror = \"https://me:%s@allowed.test/p\"\n"
            .formatted(SECRET));
    assertThat(confined("echo $UV_PYTHON_INSTALL_MIRROR", "--profile", "uv").ok())
        .matches("https://me:.+@allowed.test/p")
        .doesNotContain(SECRET);
  }

  @Test
  void fnmAndRbenvSwitchAndInstall() throws Exception {
    startMirror();
    publishNode("24.0.0");
    program("~/.local/share/fnm/node-versions/v20.0.0/installation/bin/node", "v20.0.0");
    program("~/.rbenv/versions/3.1.0/bin/ruby", "3.1.0");
    program("~/.rbenv/versions/3.3.0/bin/ruby", "3.3.0");
    env.put("XDG_RUNTIME_DIR", makeFolder(base.resolve("run")).toString());
    env.put("FNM_NODE_DIST_MIRROR", MIRROR);
    folder = makeFolder(path("~/team/app"));
    write("~/team/.ruby-version", "3.3.0\n");
    String shell = "eval \"$(fnm env --shell bash)\" && eval \"$(rbenv init - sh)\" && ";
    unconfined("fnm default 20 && rbenv global 3.1.0").ok();
    String berm = BERM + " run --allow-host allowed.test:80 -- sh -c ";

    assertThat(
            unconfined(
                    shell
                        + berm
                        + "'node; ruby; fnm install 24.0.0 >&2 && fnm use 24 >&2 && rbenv global 3.3.0 && rbenv rehash && node; cd /; ruby' && node && cd / && ruby")
                .ok()
                .lines())
        .containsExactly("v20.0.0", "3.3.0", "v24.0.0", "3.3.0", "v20.0.0", "3.1.0");
    assertThat(path("~/.local/share/fnm/node-versions/v24.0.0")).doesNotExist();
  }

  /** Each manager's own layout: a version's program, and a file beside it that holds a token. */
  @Test
  void theOtherManagersFoldersTakeWritesAndShowNoToken() throws Exception {
    Map<String, String> layouts =
        Map.ofEntries(
            Map.entry("~/.asdf/installs/nodejs/22/bin", "~/.asdf/plugins/own/.git/config"),
            Map.entry(
                "~/moved/nvm/versions/node/v22/bin", "~/moved/nvm/versions/node/v18/etc/npmrc"),
            Map.entry("~/.volta/tools/image/node/22/bin", "~/.volta/hooks.json"),
            Map.entry("~/.pyenv/versions/3.13/bin", "~/.pyenv/versions/3.12/pip.conf"),
            Map.entry("~/.goenv/versions/1.24/bin", "~/.config/go/env"),
            Map.entry("~/.jenv/shims", "~/.m2/settings.xml"),
            Map.entry("~/.sdkman/candidates/java/25/bin", "~/.gradle/gradle.properties"),
            Map.entry("~/.rustup/toolchains/stable/bin", "~/.cargo/credentials.toml"),
            Map.entry("~/miniforge3/envs/ml/bin", "~/miniforge3/envs/ml/conda-meta/history"),
            Map.entry("~/miniforge3/condabin", "~/miniforge3/pkgs/urls.txt"),
            Map.entry("~/.conda/envs/own/bin", "~/.condarc"),
            Map.entry("~/.bun/bin", "~/.bunfig.toml"),
            Map.entry("~/.deno/bin", "~/.npmrc"),
            Map.entry("~/.ghcup/ghc/9.10/bin", "~/.ghcup/config.yaml"),
            Map.entry("~/.opam/default/bin", "~/.opam/repo/repos-config"),
            Map.entry("~/.linuxbrew/bin", "~/.linuxbrew/var/postgres/data"),
            Map.entry("~/.linuxbrew/Cellar/a/1/bin", "~/.linuxbrew/etc/my.cnf"),
            Map.entry("~/.cache/node/corepack/v1/pnpm/9/bin", "~/.cache/node/other"));
    unconfined("mkdir ../../scratch && ln -s ../scratch ~/.cache").ok();
    for (Map.Entry<String, String> layout : layouts.entrySet()) {
      program(layout.getKey() + "/tool", "ran");
      write(layout.getValue(), "url: https://me:" + SECRET + "@allowed.test/\n");
    }
    onPath(path("~/.bun/bin"), path("~/.deno/bin"), path("~/.linuxbrew/bin"));
    env.put("NVM_DIR", path("~/moved/nvm").toString());
    env.put("ASDF_NODEJS_VERSION", "22");
    env.put("MISE_GITHUB_TOKEN", SECRET);
    env.put("RUSTUP_DIST_SERVER", "https://me:" + SECRET + "@allowed.test");
    env.put("NVM_NODEJS_ORG_MIRROR", MIRROR);
    String each = "for d in " + String.join(" ", layouts.keySet()) + "; do ";
    String search =
        "{ env; cat "
            + String.join(" ", layouts.values())
            + "; } 2>&- | grep -c made-up-secre[t]; ";
    assertThat(unconfined(search).ok()).isEqualTo("" + (layouts.size() + 2));
    String before = usersFiles();

    assertThat(
            confined(
                    search
                        + each
                        + "$d/tool && cp $d/tool $d/new || exit; done; mkdir ~/.cache/own && echo $ASDF_NODEJS_VERSION $NVM_NODEJS_ORG_MIRROR; cat ~/.condarc")
                .ok())
        .isEqualTo(
            "0\n"
                + "ran\n".repeat(layouts.size())
                + "22 "
                + MIRROR
                + "\nurl: https://allowed.test/");
    assertThat(confined(each + "$d/new; done").ok().lines()).hasSameSizeAs(layouts.keySet());
    assertThat(usersFiles()).isEqualTo(before);
    // Without layers they still run.
    assertThat(
            confined(search + each + "$d/tool; done; touch $NVM_DIR/new", "--backend", "landlock")
                .failsWith("Permission denied")
                .out())
        .isEqualTo("0\n" + "ran\n".repeat(layouts.size()));
  }

  /** The kernel mounts no overlay that would show what a mount inside the folder covers. */
  @Test
  void aFolderThatTakesNoLayerIsReadOnly() throws Exception {
    program("~/.pyenv/versions/3.13/bin/python", "ran");
    String inner = makeFolder(path("~/.pyenv/cache")).toString();
    asRoot("mount", "-t", "tmpfs", "none", inner);
    closing(() -> asRoot("umount", inner));
    assertThat(
            confined("~/.pyenv/versions/3.13/bin/python; touch ~/.pyenv/new")
                .failsWith("Read-only")
                .out())
        .isEqualTo("ran\n");
  }

  @Test
  void aPinAboveAProjectOutsideTheHomeCountsUnlessItHoldsASecret() throws Exception {
    folder = makeFolder(base.resolve("work/app"));
    write(base + "/work/.tool-versions", "nodejs 22\n");
    write(base + "/work/mise.toml", "[env]\nPAY = \"" + SECRET + "\"\n");
    String use = "cat ../.tool-versions ../mise.toml";
    assertThat(unconfined(use).ok()).contains(SECRET);
    assertThat(confined(use).failsWith("--read " + base + "/work/mise.toml").out())
        .isEqualTo("nodejs 22\n");
  }

  @Test
  void whatDirenvSetsCrossesIfTheSandboxCanReadItAnyway() throws Exception {
    program("tools/own", "ran");
    write("~/key", SECRET);
    write(
        ".envrc",
        "PATH_add tools\nexport MODE=test # why\nexport DATA=\"$PWD/data\"\nexport PAY=$(cat ~/key)\n");
    unconfined("direnv allow").ok();
    String show = " sh -c 'own; echo $MODE $DATA $PAY; unset MODE; direnv exec . printenv MODE'";
    String expected = "ran\ntest " + project + "/data%s\ntest";
    assertThat(unconfined("direnv exec ." + show).ok()).isEqualTo(expected.formatted(" " + SECRET));
    CommandResult run = unconfined("direnv exec . " + BERM + " run" + show);
    assertThat(run.ok()).isEqualTo(expected.formatted(""));
    assertThat(run.err()).contains("hold no secret, pass --env PAY\n");

    write(".envrc", "export MODE=test\nexport API_TOKEN=" + SECRET + "\n");
    assertThat(unconfined("direnv allow && direnv exec . " + BERM + " run env").ok())
        .contains("MODE=test")
        .doesNotContain(SECRET, "DIRENV_DIFF");
  }
}
