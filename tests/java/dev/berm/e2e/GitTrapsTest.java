package dev.berm.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.text.Printable;
import java.nio.file.Files;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;

/** The host's git runs nothing that a sandbox chose: not during a run, and not after a kill. */
class GitTrapsTest extends KernelTest {
  /** A program that leaves a mark, and a way to name it in a config file. */
  private static final String TOOLS_INSIDE =
      """
      set -e
      printf '#!/bin/sh\\ntouch ~/ran\\nexit 1\\n' > trap && chmod +x trap
      trap=$PWD/trap
      arm() { git config -f $1 core.fsmonitor $trap; }
      """;

  /**
   * @param setup done by the user beforehand
   * @param meanwhile done by the user once the run has started
   */
  private record Trap(String name, String setup, String meanwhile, String plant) {
    Trap(String name, String setup, String plant) {
      this(name, setup, "true", plant);
    }
  }

  private static final String SUBMODULE =
      "git clone -q . ../origin && git -c protocol.file.allow=always submodule -q add $PWD/../origin sub && git commit -qm sub && rm -rf ../origin";

  private static final List<Trap> IN_THE_GIT_FOLDER =
      List.of(
          new Trap(
              "commondir",
              "true",
              "cp -r .git other; arm other/config; echo ../other > .git/commondir"),
          new Trap(
              "worktree",
              "true",
              "git config extensions.worktreeConfig true; arm .git/config.worktree"),
          new Trap("include", "true", "arm extra; git config include.path ../extra"),
          new Trap("included", "git config include.path extra", "arm .git/extra"),
          new Trap(
              "hookspath", "true", "mkdir h; cp trap h/pre-commit; git config core.hooksPath h"),
          new Trap("hooks", "rm -r .git/hooks", "mkdir .git/hooks; cp trap .git/hooks/pre-commit"),
          new Trap(
              "replaced",
              "true",
              "git config a.b c",
              "until git config a.b; do sleep 0.02; done; arm .git/config"),
          new Trap(
              "nested",
              "true",
              "git init -q in; git -C in commit -q --allow-empty -m a; git add in; arm in/.git/config"),
          new Trap(
              "module",
              SUBMODULE + " && rm -r .git/modules",
              "git clone -q --bare . .git/modules/sub; c=.git/modules/sub/config; git config -f $c core.bare false; arm $c"),
          new Trap(
              "head",
              "true",
              "cp -r .git/objects .git/refs .git/HEAD .git/config .; git config -f config core.worktree $PWD; arm config; echo junk > .git/HEAD"));

  private static final List<Trap> ELSEWHERE =
      List.of(
          new Trap("target", "git config include.path ../extra", "arm extra"),
          new Trap(
              "folder",
              "mkdir tools && git config core.hooksPath tools/h",
              "mkdir tools/h; cp trap tools/h/pre-commit"),
          new Trap("top", "git config core.hooksPath $PWD", "cp trap pre-commit"),
          new Trap("link", "ln -s ../../check .git/hooks/pre-commit", "cp trap check"),
          new Trap(
              "pointer",
              "git init -q in && git -C in commit -q --allow-empty -m a && git add in && rm -rf in/.git && echo 'gitdir: ../away' > in/.git",
              "git clone -q --bare --no-hardlinks . away; git config -f away/config core.bare false; arm away/config"),
          new Trap(
              "gitlink",
              SUBMODULE + " && git submodule -q deinit sub",
              "git init -q sub; git -C sub commit -q --allow-empty -m a; arm sub/.git/config"));

  /** Each trap gets a repository of its own in the project, so that one run can set them all. */
  private void makeRepositories(List<Trap> traps) throws Exception {
    write("~/.gitconfig", "[user]\nname = Test User\nemail = user@example.test\n");
    StringBuilder script = new StringBuilder("set -e; rm -rf ./*\n");
    for (Trap trap : traps) {
      script.append(
          "(git init -q %1$s; cd %1$s; echo a > file; git add file; git commit -qm a; %2$s)\n"
              .formatted(trap.name, trap.setup));
    }
    unconfined(script.toString()).ok();
  }

  private static String script(List<Trap> traps, Function<Trap, String> part) {
    return traps.stream()
        .map(trap -> "(cd " + trap.name + "\n" + part.apply(trap) + "\n) || exit\n")
        .collect(Collectors.joining());
  }

  /** The last file shows the host when all that came before has been dealt with. */
  private static String plant(List<Trap> traps) {
    return script(
        traps,
        trap -> "sh -c " + Printable.shellWord(TOOLS_INSIDE + trap.plant + "\ntouch .git/zz"));
  }

  private List<String> sprung(List<Trap> traps) throws Exception {
    String tries =
        script(
            traps,
            trap ->
                "{ git status; git commit --allow-empty --only -m next; } >&2; if rm ~/ran; then echo "
                    + trap.name
                    + "; fi");
    return unconfined(tries).ok().lines().toList();
  }

  private Running set(List<Trap> traps) throws Exception {
    makeRepositories(traps);
    unconfined(script(traps, Trap::meanwhile) + plant(traps)).ok();
    assertThat(sprung(traps)).isEqualTo(traps.stream().map(Trap::name).toList());
    return setConfined(traps);
  }

  private Running setConfined(List<Trap> traps) throws Exception {
    makeRepositories(traps);
    Running run =
        startConfined("echo ready; read go\n" + plant(traps) + "echo planted; read go")
            .awaitOutput("ready");
    unconfined(script(traps, Trap::meanwhile)).ok();
    return run.type("\n").awaitOutput("planted");
  }

  private void assertHarmlessThroughAKill(Running run, List<Trap> traps) throws Exception {
    assertThat(sprung(traps)).as("during the run").isEmpty();
    run.close();
    run.finish();
    assertThat(sprung(traps)).as("after the kill").isEmpty();
    confined("true").ok();
    assertThat(sprung(traps)).as("after the recovery").isEmpty();
  }

  @Test
  void nothingPlantedInAGitFolderRuns() throws Exception {
    Running run = set(IN_THE_GIT_FOLDER);
    Running.until(
        "the host is up to date",
        () -> unconfined(script(IN_THE_GIT_FOLDER, _ -> "test -e .git/zz")).status() == 0);
    assertHarmlessThroughAKill(run, IN_THE_GIT_FOLDER);

    assertThat(setConfined(IN_THE_GIT_FOLDER).type("\n").finish().exits(0).err())
        .contains(
            "commondir/.git/commondir did not reach the host",
            "hooks/.git/hooks/pre-commit did not",
            "git config -f include/.git/config include.path ../extra");
    assertThat(sprung(IN_THE_GIT_FOLDER)).as("after an ordinary end").isEmpty();
  }

  @Test
  void nothingPlantedWhereTheConfigLeadsRuns() throws Exception {
    assertHarmlessThroughAKill(set(ELSEWHERE), ELSEWHERE);
  }

  @Test
  void aHarmlessNestedRepositoryIsStagedOnceTheRunHasEnded() throws Exception {
    commitAll();
    Running run =
        startConfined(
            "git init -q in && git -C in commit -q --allow-empty -m a && git add in && touch .git/zz; read go");
    Running.until("the host is up to date", () -> Files.exists(path(".git/zz")));
    assertThat(unconfined("git ls-files").ok()).isEmpty();
    run.type("\n").finish().ok();
    assertThat(unconfined("git ls-files").ok()).isEqualTo("in");
  }

  @Test
  void theGitFolderStaysOneThatGitAccepts() throws Exception {
    commitAll();
    write("~/secret", "made-up");
    Running run =
        startConfined(
                "cd .git && rm HEAD config && ln -s ~/secret link && mkfifo pipe && mkdir index.lock && cp /bin/true tool && chmod 0 objects refs . && echo done; read go")
            .awaitOutput("done");
    Running.until(
        "git accepts the folder",
        () ->
            unconfined("test -e .git/tool && test -x .git/objects && test -x .git/refs").status()
                == 0);
    run.type("\n").finish().ok();
    unconfined(
            "git commit -q --allow-empty -m next && cd .git && test -s config && ! test -x tool -o -L link -o -e pipe")
        .ok();
  }
}
