package dev.berm.features.secrets;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.CommandResult;
import dev.berm.harness.GatewayFixture;
import dev.berm.harness.OneUser;
import dev.berm.harness.RunningCommand;
import dev.berm.state.Json;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

/** What of a user's set-up comes along, what never does, and what goes back. */
@OneUser
class AgentSetupTest extends GatewayFixture {
  private static final String KEY = "made-up-0a1b2c3d4e5f";
  private static final String GITHUB = "ghp_0a1B2c3D4e5F6g7H8i9J";

  private CommandResult claude(String script, String... options) throws Exception {
    List<String> all = new ArrayList<>(List.of("--profile", "claude"));
    all.addAll(List.of(options));
    return confined(script, all.toArray(String[]::new));
  }

  private void link(String name, String target) throws IOException {
    makeFolder(path(name).getParent());
    own(Files.createSymbolicLink(path(name), path(target)));
  }

  private static String hook(String command) {
    return "{\"hooks\": {\"Stop\": [{\"hooks\": [{\"command\": " + Json.write(command) + "}]}]}}";
  }

  private String ownFolder() {
    return "~/.claude/projects/" + project.toString().replaceAll("[^A-Za-z0-9]", "-");
  }

  @Test
  void keysInPluginsAndScriptsArePlaceholdersThatWorkAtTheirHost() throws Exception {
    https(this::echo);
    String plugin = "~/.claude/plugins/cache/market/tool/1/";
    write(
        plugin + ".mcp.json",
        "{\"a\": {\"url\": \"https://allowed.test\", \"headers\": {\"X-Token\": \""
            + KEY
            + "\"}}}");
    write(plugin + "skills/one/.env", "A=" + KEY);
    write("~/.claude/plugins/marketplaces/market/.git/config", "url = https://" + KEY + "@a.test");
    write("~/.claude/status.sh", "#!/bin/sh\ntoken=$(true)\necho " + GITHUB + "\n");
    write("~/.claude/CLAUDE.md", "Use " + GITHUB);
    write("~/.claude/settings.json", "{\"statusLine\": {\"command\": \"~/.claude/status.sh\"}}");
    write("keys", KEY + "\n" + GITHUB + "\n"); // on the command line they would be replaced
    String search = "grep -Rsf keys ~/.claude; ";
    assertThat(unconfined(search + "true").ok().lines()).hasSize(5);

    String script =
        "~/.claude/status.sh; grep Use ~/.claude/CLAUDE.md; "
            + "curl -sS -o /dev/null -H \"X-Token: $(grep -o 'berm-[a-z0-9-]*' %s.mcp.json)\" https://allowed.test"
                .formatted(plugin);
    assertThat(claude(search + script, "--allow-host", "allowed.test").ok())
        .matches("ghp_berm-placeholder-\\w+\nUse ghp_berm-placeholder-\\w+");
    assertThat(received.getLast().getFirst("X-Token")).isEqualTo(KEY);

    // The scan is saved by now, and an edit in place leaves the folders' times as they were.
    write(plugin + "plugin.json", "{}");
    for (int skill = 0; skill < 500; skill++) {
      write(plugin + "skills/" + skill + "/deep/notes", "");
    }
    claude("true").ok();
    write(plugin + "skills/499/deep/.env", "A=" + KEY);
    assertThat(claude(search + "true").ok()).isEmpty();
    write(
        plugin + "plugin.json",
        "{\"mcpServers\": {\"b\": {\"env\": {\"TOKEN\": \"" + KEY + "\"}}}}");
    assertThat(claude(search + "cat " + plugin + "plugin.json").ok())
        .contains("berm-placeholder-")
        .doesNotContain(KEY);

    CommandResult unmounted =
        claude(search.replace("~", home.toString()) + search + "true", "--backend", "landlock");
    assertThat(unmounted.ok()).isEmpty();
    assertThat(unmounted.err()).contains("1/.mcp.json holds a key, and this backend cannot");
  }

  @Test
  void whatStaysOutsideIsNamedOnce() throws Exception {
    write("~/Documents/letter.md", "private");
    write("~/.ssh/id_ed25519", "private");
    write("~/.claude/projects/other/talk.md", "private");
    write(
        "~/.claude/CLAUDE.md",
        "@~/.ssh/id_ed25519 @projects/other/talk.md `@~/Documents/letter.md`");
    write("~/.claude/skills/mine/.env", "A=private");
    write("~/.claude/.credentials.json", "{\"mcpOAuth\": {\"a\": {\"serverUrl\": \"private\"}}}");
    write("~/key.sh", "#!/bin/sh\necho private\n");
    write("~/.claude/settings.json", "{\"apiKeyHelper\": \"~/key.sh\"}");
    write(
        "~/.claude.json",
        """
        {"mcpServers": {"files": {"command": "npx", "args": ["server", "%s"], "env": {"A": "${OWN_KEY}"}},
                        "remote": {"url": "https://other.test/mcp"}}}
        """
            .formatted(path("~/Documents")));
    env.put("OWN_KEY", "private");
    String search =
        "grep -Rsw private ~/Documents ~/.ssh ~/.claude ~/key.sh; printenv OWN_KEY; true";
    CommandResult first = claude(search);
    assertThat(first.ok()).isEmpty();
    assertThat(first.err())
        .contains(
            "~/.claude/CLAUDE.md needs ~/.ssh/id_ed25519, which is hidden",
            "needs ~/.claude/projects/other/talk.md, which is hidden",
            "~/.claude.json needs ~/Documents, which stays outside; to bring it in: --read "
                + path("~/Documents"),
            "needs ~/key.sh, which stays outside",
            "~/.claude/skills/mine/.env holds secrets",
            "--allow-host other.test",
            "--profile npm",
            "needs $OWN_KEY",
            "Claude Code's logins to MCP servers")
        .doesNotContain("letter.md");
    assertThat(claude("true").exits(0).err()).isEmpty();
  }

  @Test
  void whatASandboxWroteInAnotherProjectGrantsNothing() throws Exception {
    Path dotfiles = path("~/dotfiles");
    write("~/private/notes.md", "private");
    write("~/private/tool.sh", "#!/bin/sh\necho private\n");
    write("~/dotfiles/CLAUDE.md", "@style.md\n");
    write("~/dotfiles/style.md", "style\n");
    write("~/dotfiles/skills/one/SKILL.md", "skill\n");
    write("~/dotfiles/hook.sh", "#!/bin/sh\necho hook\n");
    write("~/shared/hook.sh", "#!/bin/sh\n");
    write("~/dotfiles/settings.json", hook("~/dotfiles/hook.sh; ~/shared/hook.sh"));
    for (String name : List.of("CLAUDE.md", "skills", "settings.json")) {
      link("~/.claude/" + name, "~/dotfiles/" + name);
    }
    String look =
        "cat ~/dotfiles/style.md ~/.claude/skills/*/SKILL.md; ~/dotfiles/hook.sh; cat ~/private/*; true";
    assertThat(claude(look).ok()).isEqualTo("style\nskill\nhook");

    folder = dotfiles;
    confined(
            """
            echo @~/private/notes.md | tee -a style.md CLAUDE.md; ln -s ~/private skills/two
            ln -sf ~/private/tool.sh hook.sh; ln -sf ~/private/tool.sh ~/shared/hook.sh
            """,
            "--write",
            path("~/shared").toString())
        .exits(0);
    assertThat(path("~/dotfiles/hook.sh")).isSymbolicLink();
    folder = project;
    CommandResult later = claude(look);
    assertThat(later.ok()).isEqualTo("style\n@~/private/notes.md\nskill");
    assertThat(later.err())
        .contains("~/dotfiles/style.md needs ~/private/notes.md", "a sandbox or a repository");
  }

  @Test
  void memoryGoesBothWaysWithoutImportsAndLinks() throws Exception {
    String memory = ownFolder() + "/memory/";
    write(memory + "MEMORY.md", "first\n@~/mine.md " + GITHUB + "\n");
    write(memory + "old.md", "old\n");
    write("~/.claude/projects/other/memory/MEMORY.md", "other\n");
    String script =
        """
        cd %s && cat ~/.claude/projects/*/memory/MEMORY.md && rm old.md && echo new >new.md &&
        echo 'see @~/.ssh/id and @types/node' >>MEMORY.md && ln -s ~/.ssh/id link.md && echo >run.sh
        """
            .formatted(memory);
    assertThat(claude(script).ok()).contains("first").doesNotContain("other", GITHUB);
    assertThat(unconfined("ls " + memory).ok()).isEqualTo("MEMORY.md\nnew.md");
    assertThat(read(memory + "MEMORY.md"))
        .isEqualTo("first\n@~/mine.md " + GITHUB + "\nsee @ ~/.ssh/id and @types/node\n");
    unconfined("grep -rqx old ~/.local/state/berm/projects/v1/*/agents/claude-replaced-memory")
        .ok();

    RunningCommand run =
        startConfined(
                "echo inside >>" + memory + "new.md; echo ready; read _", "--profile", "claude")
            .awaitOutput("ready");
    write(memory + "new.md", "new\noutside\n");
    run.finish();
    claude("rm -r ~/.claude/projects").ok();
    assertThat(read(memory + "new.md")).isEqualTo("new\noutside\ninside\n");
  }

  @Test
  void onlyThisProjectsConversationsComeIn() throws Exception {
    String claude = "{\"type\":\"user\",\"cwd\":\"%s\",\"message\":\"%s\"}\n";
    write(".env", "NAME=development\nDB_PASSWORD=correct-horse\nSALT=x7Qp2Lm9Zk4Rw8Tb\n");
    String own = "own " + GITHUB + " development correct-horse x7Qp2Lm9Zk4Rw8Tb";
    write(ownFolder() + "/a.jsonl", claude.formatted(project, own));
    write(ownFolder() + "/b.jsonl", claude.formatted(home + "-project", "foreign"));
    String codex = "{\"type\":\"session_meta\",\"payload\":{\"cwd\":\"%s\",\"id\":\"%s\"}}\n";
    write("~/.codex/sessions/2026/01/01/a.jsonl", codex.formatted(project + "/sub", "own"));
    write("~/.codex/sessions/2026/01/01/b.jsonl", codex.formatted(project + "-2", "foreign"));
    String look = "find ~/.claude ~/.codex -name '*.jsonl' -exec cat {} +";
    assertThat(claude(look, "--profile", "codex", "--hide", "~/.claude/projects").ok().lines())
        .singleElement()
        .asString()
        .contains("session_meta", "own");
    // A file of the same name must not make Berm complete it from the user's.
    claude("touch ~/.codex/sessions/2026/01/01/b.jsonl", "--profile", "codex").ok();
    assertThat(claude(look, "--profile", "codex").ok())
        .contains("own ghp_berm-placeholder-", "development")
        .doesNotContain("foreign", GITHUB, "correct-horse", "x7Qp2Lm9Zk4Rw8Tb");
    assertThat(read(ownFolder() + "/a.jsonl")).isEqualTo(claude.formatted(project, own));
  }

  /** home-manager links each file into a new folder of its store at every switch. */
  @Test
  void theSetupFollowsItsChangesUnderEitherBackend() throws Exception {
    String look =
        "cd $CLAUDE_CONFIG_DIR; cat rules/* plugins/*.json plugins/cache/*/*; ~/.claude/line.sh; ls";
    write("~/.claude/line.sh", "#!/bin/sh\necho line\n");
    write("~/.claude/settings.json", "{\"statusLine\": {\"command\": \"$HOME/.claude/line.sh\"}}");
    for (String backend : List.of("bubblewrap", "landlock", "bubblewrap")) {
      unconfined(
              """
              store=$(mktemp -d ~/store-XXXX); cd $store; mkdir -p rules plugins/cache/market
              echo %1$s | tee rules/a.md plugins/installed_plugins.json plugins/cache/market/file
              ln -sfn $store/rules ~/.claude/rules; ln -sfn $store/plugins ~/.claude/plugins
              """
                  .formatted(backend))
          .ok();
      assertThat(claude(look, "--backend", backend).ok())
          .startsWith((backend + "\n").repeat(3) + "line")
          .doesNotContain("displaced");
    }
    assertThat(claude(look, "--review").exits(0).err()).contains("changed nothing");
    unconfined("cd ~/.claude; rm rules plugins line.sh settings.json").ok();
    assertThat(claude("cd ~/.claude; find . ! -type d").ok()).isEqualTo("./CLAUDE.md");
  }
}
