package dev.berm.policy.files;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.config.MergedSettings;
import dev.berm.config.PolicyKey;
import dev.berm.config.Setting;
import dev.berm.core.os.FilePath;
import dev.berm.core.plan.Capabilities;
import dev.berm.core.plan.WriteControl;
import dev.berm.policy.EffectivePolicy;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Json;
import dev.berm.state.Project;
import dev.berm.state.StateFile;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Which of the paths that a set-up names become readable. Paths count from the home. */
class AgentSetupGrantsTest {
  private Path home;
  private FilePolicy policy;

  @BeforeEach
  void makeProject(@TempDir Path base) throws IOException {
    home = base.toRealPath();
    write("code/project/.git/HEAD", "");
  }

  private void write(String name, String text) throws IOException {
    Files.createDirectories(home.resolve(name).getParent());
    Files.writeString(home.resolve(name), text);
  }

  private void touch(String names) throws IOException {
    for (String name : names.split(" ", -1)) {
      write(name, "");
    }
  }

  private void link(String name, String target) throws IOException {
    Files.createDirectories(home.resolve(name).getParent());
    Files.createSymbolicLink(home.resolve(name), home.resolve(target));
  }

  private static String hook(String command) {
    return "{\"hooks\": {\"Stop\": [{\"hooks\": [{\"command\": " + Json.write(command) + "}]}]}}";
  }

  /** Makes the files, and checks that of them the sandbox may read exactly the first. */
  private void assertReadable(String readable, String others, Setting... flags) throws IOException {
    touch(others);
    for (String name : readable.split(" ", -1)) {
      if (!Files.exists(home.resolve(name))) {
        touch(name);
      }
    }
    HostEnvironment host =
        HostEnvironment.of(
            Map.of("HOME", home.toString(), "DOTS", home + "/dots"),
            FilePath.of(home.resolve("code/project")),
            List.of());
    Project project = Project.find(host, Optional.empty());
    List<Setting> all = new ArrayList<>(List.of(flags));
    all.add(Setting.flag(PolicyKey.PROFILES, "claude"));
    MergedSettings settings = MergedSettings.read(host, project, List.of(), all);
    policy =
        EffectivePolicy.of(host, project, settings, Capabilities.of(WriteControl.GATE)).files();
    assertThat((readable + " " + others).split(" ", -1))
        .filteredOn(name -> policy.rules().mayRead(FilePath.of(home.resolve(name))).allowed())
        .containsExactly(readable.split(" ", -1));
  }

  @Test
  void aScriptBringsWhatItLoadsAndNotItsFolder() throws IOException {
    write(
        ".claude/settings.json",
        "\ufeff"
            + hook(
                "sh -c 'python3 \"$DOTS/my.py\" ~/data.csv >>~/out.sh'; source ~/.secrets.sh;"
                    + " ${ABSENT:-$HOME}/dots/a.sh; curl -o /dev/null /tmp"));
    write(
        "dots/my.py",
        "import os, util\nfrom pack.sub import x\nopen('rules.json'); open('token.txt')");
    write(
        "dots/a.sh",
        ". $(dirname $0)/lib/b.sh; cat ~/.config/app/config.json ~/.claude/settings.json");
    assertReadable(
        "dots/my.py dots/util.py dots/pack/__init__.py dots/pack/sub.py dots/rules.json dots/lib/b.sh",
        "dots/other.py dots/token.txt data.csv out.sh .secrets.sh .config/app/config.json");
    assertThat(policy.setup().variables()).containsOnlyKeys("DOTS");
    assertThat(policy.warnings()).hasSize(4);
  }

  @Test
  void aServerBringsItsPackageWithoutItsSecrets() throws IOException {
    write(
        ".claude.json",
        """
        {"mcpServers": {
          "a": {"command": "node", "args": ["HOME/a/dist/index.js", "HOME/Documents"]},
          "b": {"command": "uv", "args": ["--directory", "HOME/b", "run", "server"]},
          "c": {"command": "HOME/c/.venv/bin/server.py", "cwd": "HOME/c"},
          "off": {"command": "HOME/off.sh", "disabled": true}},
         "projects": {"/other": {"mcpServers": {"d": {"command": "HOME/d.sh"}}}}}
        """
            .replace("HOME", home.toString()));
    assertReadable(
        "a/package.json a/dist/index.js a/dist/more.js a/node_modules/m/i.js b/pyproject.toml b/x.py"
            + " c/.venv/pyvenv.cfg c/.venv/bin/server.py c/.venv/lib/x",
        "a/.env a/notes.txt b/.env b/.git/config b/.ssh/key c/notes.txt Documents/a off.sh d.sh");
  }

  @Test
  void pluginsClonesAndTheProjectGrantNothing() throws IOException {
    link(".claude/plugins/cache/m/p/1/link", "private/a");
    write(".claude/plugins/cache/m/p/1/hooks/hooks.json", hook("~/private/b.sh"));
    write(".claude/skills/clone/.git/HEAD", "");
    write(".claude/skills/clone/SKILL.md", "@~/private/c.md");
    link(".claude/skills/clone/run.sh", "private/d.sh");
    write(".claude/settings.json", hook("~/.claude/skills/clone/run.sh"));
    write("code/project/CLAUDE.md", "@~/private/e.md");
    write("code/project/.claude/settings.json", hook("~/private/f.sh"));
    write("code/project/global.md", "@~/private/g.md");
    link(".claude/CLAUDE.md", "code/project/global.md");
    write("code/.git/HEAD", "");
    write("code/CLAUDE.md", "@~/private/h.md");
    link("code/CLAUDE.local.md", "private/i.md");
    write(".claude/skills/own/SKILL.md", "@~/shared/a.md");
    assertReadable(
        "code/CLAUDE.md shared/a.md",
        "private/a private/b.sh private/c.md private/d.sh private/e.md private/f.sh private/g.md"
            + " private/h.md private/i.md");
    assertThat(policy.warnings())
        .filteredOn(warning -> warning.text().contains("could have named"))
        .hasSize(8);
  }

  @Test
  void noLinkOpensAHiddenFileOrAllOfTheHome() throws IOException {
    link(".claude/skills/home", "");
    link(".claude/skills/code", "code");
    link(".claude/skills/keys", ".ssh");
    link(".claude/skills/talks", ".claude/projects");
    link(".claude/skills/codex", ".codex");
    link(".claude/skills/login", ".codex/auth.json");
    link(".claude/skills/shared", ".codex/skills/shared");
    link(".claude/skills/mine/.env", "dots/variables");
    link(".claude/commands", "dots/commands");
    link(".claude/rules", "dots/rules");
    assertReadable(
        ".codex/skills/shared/SKILL.md dots/commands/a.md",
        "a code/other/a .ssh/id .claude/projects/p/a.jsonl .codex/auth.json dots/variables dots/rules/a",
        Setting.flag(PolicyKey.HIDE, "~/dots/rules"));
  }

  @Test
  void ofAMarketplaceOnlyItsPluginsComeAlong() throws IOException {
    write(
        ".claude/plugins/known_marketplaces.json",
        "{\"m\": {\"installLocation\": \"" + home.resolve("market") + "\"}}");
    write(
        "market/.claude-plugin/marketplace.json",
        "{\"plugins\": [{\"source\": \"./a\"}, {\"source\": \"../private\"}, {\"source\": \"./b\"}]}");
    link("market/b", "private");
    assertReadable(
        "market/.claude-plugin/marketplace.json market/a/file", "market/other private/a");
  }

  @Test
  void aScriptInAFormerProjectStillBringsTheScriptsBesideIt() throws IOException {
    write(".claude/settings.json", hook("~/dots/a.sh"));
    write("dots/a.sh", ". ./b.sh; . ~/private/c.sh");
    String name = StateFile.nameFor(FilePath.of(home.resolve("dots")));
    write(".local/state/berm/projects/v1/" + name + "/home/file", "");
    assertReadable("dots/a.sh dots/b.sh", "private/c.sh");
  }
}
