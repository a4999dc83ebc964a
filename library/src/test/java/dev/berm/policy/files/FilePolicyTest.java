package dev.berm.policy.files;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.backend.seatbelt.NameRegex;
import dev.berm.config.MergedSettings;
import dev.berm.config.PolicyKey;
import dev.berm.config.Setting;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.plan.Capabilities;
import dev.berm.core.plan.WriteControl;
import dev.berm.core.rules.FileRules;
import dev.berm.core.rules.Glob;
import dev.berm.core.rules.PatternRules;
import dev.berm.policy.EffectivePolicy;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Json;
import dev.berm.state.Project;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Which files count as run by the host. */
class FilePolicyTest {
  private Path home;
  private Path project;
  private Path folder;

  @BeforeEach
  void makeProject(@TempDir Path base) throws IOException {
    home = base.toRealPath();
    folder = project = home.resolve("project");
    write(".git/HEAD", "");
  }

  private void write(String name, String text) throws IOException {
    Files.createDirectories(project.resolve(name).getParent());
    Files.writeString(project.resolve(name), text);
  }

  private void link(String name, String target) throws IOException {
    Files.createDirectories(project.resolve(name).normalize().getParent());
    Files.createSymbolicLink(project.resolve(name), Path.of(target));
  }

  private FilePath at(String name) {
    return FilePath.of(project).resolve(name);
  }

  private FilePolicy view(Setting... flags) {
    HostEnvironment host =
        HostEnvironment.of(
            Map.of("HOME", home.toString(), "PATH", project + "/.venv/bin"),
            FilePath.of(folder),
            List.of());
    Project found = Project.find(host, Optional.empty());
    MergedSettings settings = MergedSettings.read(host, found, List.of(), List.of(flags));
    return EffectivePolicy.of(host, found, settings, Capabilities.of(WriteControl.GATE)).files();
  }

  private void assertGuarded(FileRules rules, String names) {
    assertThat(names.split(" ", -1))
        .allMatch(name -> rules.effectiveRule(at(name)).isDefaultProtection());
  }

  private void assertWritable(FileRules rules, String names) {
    assertThat(names.split(" ", -1)).allMatch(name -> rules.mayWrite(at(name)).allowed());
  }

  @Test
  void anAgentsWorkTreeIsOrdinaryAndTheNamesApplyAfresh() throws IOException {
    for (int round = 0; round < 2; round++) {
      FileRules rules = view().rules();
      assertWritable(
          rules,
          ".claude/worktrees .claude/worktrees/feat .claude/worktrees/feat/src/a.js"
              + " .claude/worktrees/feat/.claude/worktrees/b/c a/.gemini/worktrees/b/c"
              + " .claude/scheduled_tasks.lock");
      assertGuarded(
          rules,
          ".claude .claude/settings.json .claude/worktrees/feat/.claude/settings.json"
              + " .claude/worktrees/feat/.envrc .claude/commands/.claude/worktrees/a.md"
              + " .vscode/worktrees/a .claude/worktrees2/a .claude/scheduled_tasks.json");
      assertThat(rules.denialsOver(at(".claude/worktrees/feat/a"))).isEmpty();
      write(".claude/worktrees/feat/.claude/settings.json", "");
    }
  }

  @Test
  void anExemptionLiftsNoOtherRule() throws IOException {
    write(".claude/settings.json", "");
    FilePath file = at(".claude/worktrees/feat/a");
    for (String protect : List.of(".claude", ".cl*", ".claude/worktrees", "**/feat")) {
      assertThat(view(Setting.flag(PolicyKey.PROTECT, protect)).rules().mayWrite(file).allowed())
          .as(protect)
          .isFalse();
    }
    write(".git/config", "[core]\nhooksPath = .claude\n");
    assertGuarded(view().rules(), ".claude/worktrees/feat/a");
  }

  private ProtectedPaths stored(Setting... flags) throws IOException {
    String text = Json.write(ProtectedPaths.of(view(flags)).describe());
    return ProtectedPaths.read(List.of(Json.readObject(OsText.encode(text))));
  }

  @Test
  void storedGuardsKeepTheExemptions() throws IOException {
    write(".claude/settings.json", "");
    Setting review = Setting.flag(PolicyKey.REVIEW, "true");
    ProtectedPaths paths = stored(review);
    assertThat(paths.exempts(at(".claude/worktrees"))).isTrue();
    assertThat(paths.exempts(at(".claude/worktrees/a/.claude/worktrees"))).isTrue();
    assertThat(paths.exempts(at(".claude/commands/.claude/worktrees"))).isFalse();
    assertThat(paths.protects(at(".claude/worktrees/a/.VSCode"), false)).isTrue();
    assertThat(paths.protects(at("node_modules/a/.vscode"), false)).isFalse();
    for (String protect : List.of(".claude", ".cl*")) {
      assertThat(
              stored(review, Setting.flag(PolicyKey.PROTECT, protect))
                  .exempts(at(".claude/worktrees")))
          .isFalse();
    }
    Map<String, Object> older =
        Map.of("patterns", List.of(List.of(project.toString(), "**/.claude", ".git")));
    assertThat(ProtectedPaths.read(List.of(older)).protects(at("a/.claude"), false)).isTrue();
  }

  @Test
  void onlyARunWritesWhatTheScanLearned() throws IOException {
    write(".npmrc", "color=false\n_authToken=made-up-secret\n");
    write(".git/config", "[remote \"up\"]\nurl = https://example.test/a\n");
    FilePolicy files = view(Setting.flag(PolicyKey.WRITE, home.toString()));
    assertThat(files.rules().mayRead(at(".npmrc")).allowed()).isFalse();
    try (Stream<Path> entries = Files.list(home)) {
      assertThat(entries).containsExactly(project);
    }

    files.prepareForRun();
    Path substitute = files.substitutes().get(at(".npmrc")).nio();
    assertThat(substitute).hasContent("color=false");
    assertThat(substitute.getParent().resolveSibling("hidden.json")).content().contains(".npmrc");
    assertThat(substitute.getParent().resolveSibling("remotes/known.json")).exists();
    assertThat(home.resolve(".config/berm")).isDirectory();
  }

  @Test
  void theGateLearnsTheNames() {
    FileRules rules = view(Setting.flag(PolicyKey.HIDE, "**/keys/*.pem")).rules();
    List<Glob> globs = rules.patterns().all.stream().map(PatternRules.Entry::glob).toList();
    assertThat(globs)
        .map(Glob::lastPart)
        .contains(".claude", "hooks", "*.pem")
        .doesNotContain(".github");
    assertThat(globs)
        .flatMap(Glob::leadingParts)
        .contains(".github", "keys")
        .doesNotContain("**", "*.pem");
    assertThat(rules.patterns().exemptFolders).map(Glob::tail).contains(".claude/worktrees");
    assertThat(List.of(".husky/_", "a/.husky/_", ".husky", ".husky/_/h", "_"))
        .filteredOn(name -> rules.patterns().isGenerated(at(name)))
        .containsExactly(".husky/_", "a/.husky/_");
  }

  @Test
  void foldersAreAlikeOnlyIfNoNameBeneathThemDiffers() {
    FileRules rules = view(Setting.flag(PolicyKey.HIDE, "deep/er/*.pem")).rules();
    for (String pair :
        List.of("a b/c", "node_modules/a node_modules/.b", "a .claude/worktrees/b")) {
      assertThat(rules.treatsAlike(at(pair.split(" ", -1)[0]), at(pair.split(" ", -1)[1])))
          .as(pair)
          .isTrue();
    }
    for (String other :
        List.of(
            ".github", ".vscode", ".vscode/b", "node_modules", "node_modules/b", "deep", "..")) {
      assertThat(rules.treatsAlike(at("a"), at(other))).as(other).isFalse();
    }
    assertThat(rules.treatsAlike(at(".claude"), at(".vscode"))).isFalse();
    assertThat(rules.treatsAlike(at(".claude"), at(".vscode/.claude"))).isFalse();
  }

  @Test
  void aLinkCouldRedirectWhatLiesBeneathIt() throws IOException {
    write("tools/hooks/pre-commit", "");
    write(".git/config", "[core]\nhooksPath = tools/hooks\n");
    FileRules rules = view().rules();
    assertThat(List.of(".github", "a/.github", "tools", "tool", "src", "node_modules/.github"))
        .filteredOn(name -> rules.leadsToDenial(at(name)))
        .containsExactly(".github", "a/.github", "tools");
  }

  @Test
  void namesAreGuardedBehindLinksAndWhereTheAgentStarts() throws IOException {
    write("shared/readme", "");
    link("a/.github", "../shared");
    link(".envrc", "absent");
    write("node_modules/b/index.js", "");
    folder = project.resolve("node_modules/b");
    FileRules rules = view().rules();
    assertGuarded(rules, "shared/hooks/a.json absent node_modules/b/.mcp.json .VSCode/tasks.json");
    assertWritable(rules, "shared/readme node_modules/c/.mcp.json");
  }

  @Test
  void theScriptsThatGitsConfigNamesAreGuarded() throws IOException {
    write("src/a.py", "");
    write("check", "");
    write(".venv/bin/strip", "");
    write("../.gitconfig", "[alias]\nup = !cd tools && ./up\nlg = log src/a.py\n");
    write(
        ".git/config",
        """
        [core]
        fsmonitor = tools/watch
        hooksPath = :(optional).githooks
        editor = vim src/a.py
        sshCommand = env A=b/c timeout 5 sh -ec 'exec tools/ssh -F data/config'
        [include]
        path = ../shared.inc
        [filter "a.b"]
        clean = python3.12 -u tools/x.py src/a.py %f
        smudge = uv run python -m pkg.smudge
        process = strip
        [hook "lint"]
        command = \\"$(git rev-parse --show-toplevel)/tools/my lint\\" src > out/log
        [diff "x"]
        textconv = node --require ./pre.js conv.js
        command = node src
        [merge "x"]
        driver = "cat data/in | awk -f merge.awk; bash check %A"
        [credential "https://example.test"]
        helper = "!f() { echo \\"a=$(tools/token)\\" data/x; }; f"
        helper = store --file data/store
        """);
    link(".git/hooks/pre-push", "../../tools/push");
    FileRules rules = view().rules();
    assertGuarded(
        rules,
        "tools/watch .githooks/pre-commit tools/ssh shared.inc tools/x.py pkg/smudge.py pre.js"
            + " conv.js merge.awk check tools/token tools/push tools/up .venv/bin/strip");
    assertThat(rules.effectiveRule(at("tools/my lint")).isDefaultProtection()).isTrue();
    assertWritable(
        rules, ". src src/a.py tools/other b/c data/config data/in data/x data/store out/log");
  }

  @Test
  void whatTheHomesSettingsLinkToIsGuarded() throws IOException {
    write("skills/review/run.sh", "");
    write("../dotfiles/lua/other.lua", "");
    link("../.claude/settings.json", project + "/claude.json");
    link("../.claude/skills/review", "../../project/skills/review");
    link("../.claude/projects/notes", project + "/notes");
    link("../.codex/hooks", project + "/absent");
    link("../.config/nvim", home + "/dotfiles");
    link("../dotfiles/lua/a/init.lua", project + "/init.lua");
    link("../dotfiles/lua/loop", "..");
    link("../.zshrc", "project/zshrc");
    link("../.config/zed/settings.json", project + "/hop");
    link("hop", home + "/elsewhere.json");
    FilePolicy view = view();
    assertGuarded(view.rules(), "claude.json skills/review/run.sh absent/a init.lua zshrc");
    assertWritable(view.rules(), "skills/other notes README");
    assertThat(view.pinnedLinks()).contains(at("hop"));
  }

  @Test
  void theRegularExpressionsAgreeWithTheRules() throws IOException {
    folder = project = home.resolve("a+(b) [c].d");
    write(".git/HEAD", "");
    write(".idea/a/file", "");
    FileRules rules =
        view(
                Setting.flag(PolicyKey.WRITE, ".idea/a"),
                Setting.flag(PolicyKey.PROTECT, "*.[a-z]e?"),
                Setting.flag(PolicyKey.PROTECT, "a/**/[!0-9]1"))
            .rules();
    List<NameRegex> all = NameRegex.of(rules, List.of());
    List<Pattern> compiled = all.stream().map(names -> Pattern.compile(names.regex())).toList();
    String[] names =
        (".claude .claude worktrees worktrees worktree worktrees2 scheduled_tasks.lock .github hooks"
                + " node_modules node_module site-packages site- _deps .idea a a .VSCode .vscodes"
                + " x.code-workspace mise config.a.toml k.pem k.9em b1 11 .envrc Xenvrc .jj repo")
            .split(" ", -1);
    Random random = new Random(1);
    int denials = 0;
    for (int round = 0; round < 20_000; round++) {
      FilePath path = at(round % 8 == 0 ? ".idea/a" : ".");
      for (int depth = random.nextInt(5); depth >= 0; depth--) {
        path = path.child(names[random.nextInt(names.length)]);
      }
      boolean denied = false;
      for (int i = 0; i < all.size(); i++) {
        denied |=
            !all.get(i).linksOnly()
                && !path.withinAny(all.get(i).except())
                && compiled.get(i).matcher(path.toString()).find();
      }
      assertThat(denied).as("%s", path).isEqualTo(!rules.mayWrite(path).allowed());
      denials += denied ? 1 : 0;
    }
    assertThat(denials).isBetween(4_000, 16_000);
  }

  @Test
  void hooksInTheWorkTreeItselfAreGuardedByName() throws IOException {
    write(".git/config", "[core]\nhooksPath = :(optional).\n");
    FileRules rules = view().rules();
    assertGuarded(rules, "pre-commit post-checkout");
    assertWritable(rules, ". README");
  }
}
