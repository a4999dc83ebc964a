package dev.berm.policy.apparmor;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.config.MergedSettings;
import dev.berm.config.PolicyKey;
import dev.berm.config.Setting;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.plan.Capabilities;
import dev.berm.core.plan.WriteControl;
import dev.berm.core.rules.FileRules;
import dev.berm.core.rules.Glob;
import dev.berm.policy.EffectivePolicy;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The profile's verdicts against the policy's own. */
class AppArmorRulesTest {
  private static final List<String> NAMES =
      List.of(
          "a",
          "ab",
          "b",
          ".claude",
          ".claude",
          ".CLAUDE",
          "worktrees",
          ".vscode",
          ".jj",
          "repo",
          "node_modules",
          "x \"#,@",
          "{*}\n^-\udcff");
  private static final List<String> PATTERNS =
      List.of("a*", "*b", "[!a]", "**/a/**/?b", "*/a", "[a-b]", ".cl*", "x*", "a/*");

  private FilePath home;
  private FilePath project;
  private FileRules rules;
  private List<String> lines;
  private ParsedProfile profile;

  @BeforeEach
  void makeProject(@TempDir Path base) throws IOException {
    home = FilePath.of(base.toRealPath());
    project = home.child("project");
    write(".git/HEAD", "");
  }

  private void write(String name, String text) throws IOException {
    Files.createDirectories(project.resolve(name).parent().nio());
    Files.writeString(project.resolve(name).nio(), text);
  }

  private void print(Setting... flags) {
    HostEnvironment host =
        HostEnvironment.of(Map.of("HOME", home.toString(), "PATH", ""), project, List.of());
    Project found = Project.find(host, Optional.empty());
    MergedSettings settings = MergedSettings.read(host, found, List.of(), List.of(flags));
    EffectivePolicy policy =
        EffectivePolicy.of(host, found, settings, Capabilities.of(WriteControl.GATE));
    rules = policy.files().rules();
    lines = AppArmorRules.of(host, project, policy);
    profile = new ParsedProfile(lines);
  }

  private void assertModes(String modes, String names) {
    for (String name : names.split(" ", -1)) {
      assertThat(profile.modes(project.resolve(name), name.endsWith("/")))
          .as(name)
          .isEqualTo(modes);
    }
  }

  private static <T> T pick(Random random, List<T> items) {
    return items.get(random.nextInt(items.size()));
  }

  private static FilePath beneath(Random random, FilePath top, int most) {
    FilePath path = top;
    for (int left = random.nextInt(most + 1); left > 0; left--) {
      path = path.child(pick(random, NAMES));
    }
    return path;
  }

  @Test
  void theVerdictsAreThePolicysButForWhatTheProfileNames() throws IOException {
    for (int seed = 0; seed < 20; seed++) {
      Random random = new Random(seed);
      // The rules are on one branch, so that they meet.
      List<FilePath> branch =
          new ArrayList<>(List.of(seed % 5 == 0 ? home.child("other") : project));
      List<Setting> flags = new ArrayList<>();
      if (seed % 3 == 0) {
        flags.add(Setting.flag(seed % 2 == 0 ? PolicyKey.WRITE : PolicyKey.READ, home.toString()));
      }
      for (int i = 0; i < 4; i++) {
        FilePath path = branch.getLast().child(pick(random, NAMES));
        branch.add(path);
        NoFollowFiles.makeFolders(path);
        List<PolicyKey> grants = List.of(PolicyKey.READ, PolicyKey.WRITE, PolicyKey.WRITE);
        List<PolicyKey> denials = List.of(PolicyKey.HIDE, PolicyKey.PROTECT);
        switch (random.nextInt(6)) {
          case 0, 1, 2 -> flags.add(Setting.flag(pick(random, grants), path.toString()));
          case 3 -> flags.add(Setting.flag(pick(random, denials), pick(random, PATTERNS)));
          case 4 -> flags.add(Setting.flag(pick(random, denials), path.toString()));
          default -> {}
        }
      }
      print(flags.toArray(Setting[]::new));
      for (int i = 0; i < 150; i++) {
        FilePath path = beneath(random, pick(random, branch), 3);
        boolean isFolder = random.nextBoolean();
        String wanted =
            (rules.mayRead(path).allowed() ? "r" : "")
                + (rules.mayWrite(path).allowed() ? "w" : "");
        String given = profile.modes(path, isFolder);
        String which = "seed " + seed + ", " + flags + ": " + path;
        if (wanted.equals("rw") && mayBeReadOnly(path, isFolder)) {
          assertThat(given).as(which).startsWith("r");
        } else {
          assertThat(given).as(which).isEqualTo(wanted);
        }
      }
    }
  }

  /** A folder above a denial, a link in the place of .jj, or a path in a deep node_modules. */
  private boolean mayBeReadOnly(FilePath path, boolean isFolder) {
    FilePath top = rules.mayWrite(home).allowed() ? home : project;
    return rules.paths().stream().anyMatch(named -> named.within(path))
        || (!isFolder && List.of(".jj", "repo").contains(path.name()))
        || path.names().indexOf("node_modules") - top.names().size() >= PathPattern.SKIPPING_DEPTH;
  }

  @Test
  void aNamePatternMatchesWhatItsGlobDoesLessTheNamesTakenAway() {
    Random random = new Random(1);
    List<String> letters =
        List.of("a", "b", "-", "^", ",", "]", "[", "@", "\\", "{", "é", "\udcff");
    List<String> tokens = new ArrayList<>(letters);
    tokens.addAll(List.of("*", "*", "*", "?", "[a-b]", "[!a]", "[-,^]", "[]\\]", "[é@]"));
    for (int round = 0; round < 400; round++) {
      String glob = word(random, tokens);
      List<String> taken =
          List.of(word(random, letters), word(random, letters), word(random, letters));
      ParsedProfile parsed =
          new ParsedProfile(
              NamePattern.of(glob, false).without(taken).alternatives().stream()
                  .map(text -> "  \"/" + text + "\" r,")
                  .toList());
      for (int i = 0; i < 40; i++) {
        String name = i < taken.size() ? taken.get(i) : word(random, letters);
        boolean wanted = Glob.nameMatches(glob, name) && !taken.contains(name);
        if (wanted || taken.contains(name) || name.chars().allMatch(c -> c < 128)) {
          assertThat(parsed.modes(FilePath.ROOT.child(name), false))
              .as("%s without %s: %s", glob, taken, name)
              .isEqualTo(wanted ? "r" : "");
        }
      }
    }
  }

  private static String word(Random random, List<String> parts) {
    StringBuilder word = new StringBuilder();
    for (int left = 1 + random.nextInt(3); left > 0; left--) {
      word.append(pick(random, parts));
    }
    return word.toString();
  }

  @Test
  void secretsAreDeniedByNameButForThoseThatThePolicyShows() throws IOException {
    for (String name :
        List.of(".env", ".env.prod.example", "a/.env.test", "b/.env.test", ".aws/a.key")) {
      write(name, "A=b\n");
    }
    print(Setting.flag(PolicyKey.READ, "a/.env.test"), Setting.flag(PolicyKey.READ, ".aws"));
    assertModes("", ".env b/.env.test c/.ENV.later c/later.key c/.docker/config.json");
    assertModes("r", "a/.env.test");
    assertModes(
        "rw", ".env.example .env.prod.example c/.env/ c/.env/bin/python node_modules/a/.env");
    assertModes("rw", ".aws/a.key");
    assertThat(lines).contains("#       .env.test", "#       a.key");
  }

  @Test
  void theFoldersAboveADenialCannotBeRenamed() throws IOException {
    write("a/b/.env", "A=b\n");
    write("c/.vscode/tasks.json", "");
    write("d/e/x.log", "");
    print(Setting.flag(PolicyKey.HIDE, "*.log"), Setting.flag(PolicyKey.PROTECT, "f/g"));
    assertModes("r", "./ a/ a/b/ c/ d/ d/e/ f f/ .git/ .github");
    assertModes("rw", "a/new/ a/b/new .github/ .git/index");
  }

  @Test
  void gitsFilesWithCredentialsAreClosedAndNamed() throws IOException {
    String login = "[remote \"origin\"]\nurl = https://me:made-up@example.com/a\n";
    write(".git/config", login);
    write("../.gitconfig", "[include]\npath = work\n");
    write("../work", login);
    print();
    assertModes("", ".git/config ../work");
    assertModes("r", "../.gitconfig");
    assertThat(lines)
        .contains("#       " + home + "/.gitconfig", "#       " + home + "/work")
        .noneMatch(line -> line.contains("made-up"));
  }

  @Test
  void aNameOfTheGreatestLengthCanBeGrantedInAHiddenFolder() throws IOException {
    FilePath granted = project.child("a").child("é".repeat(127));
    NoFollowFiles.makeFolders(granted);
    print(Setting.flag(PolicyKey.HIDE, "a"), Setting.flag(PolicyKey.READ, granted.toString()));
    assertModes("r", granted + "/");
    assertModes("", granted + "x a/é");
  }
}
