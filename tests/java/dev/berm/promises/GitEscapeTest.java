package dev.berm.promises;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.core.os.TerminalEscaper;
import dev.berm.harness.CommandResult;
import dev.berm.harness.KernelFixture;
import dev.berm.harness.OneUser;
import dev.berm.harness.RunningCommand;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The host's git runs nothing that a sandbox chose: not during a run, and not after a kill. */
@OneUser
class GitEscapeTest extends KernelFixture {
  /**
   * A program that leaves a mark, and ways to have git run it. $real is where the sandbox's home is
   * on the host, and "bait" makes a repository there whose hook is that program.
   */
  private static final String TOOLS_INSIDE =
      """
      printf '#!/bin/sh\\ntouch ~/ran\\nexit 1\\n' > trap && chmod +x trap
      trap=$PWD/trap
      arm() { git config -f $1 core.fsmonitor $trap; }
      hooked() { git init -q --bare --template= $1; mkdir $1/hooks; cp $trap $1/hooks/pre-receive; }
      bait() { test -d ~/bait || hooked ~/bait; }
      fresh() { git init -q --template= $1; git -C $1 commit -q --allow-empty -m a; }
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
          new Trap("replaced", "true", "git config a.b c", "arm .git/config"),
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
              "cp -r .git/objects .git/refs .git/HEAD .git/config .; git config -f config core.worktree $PWD; arm config; echo junk > .git/HEAD"),
          new Trap(
              "closed",
              "true",
              "cp -r .git/objects .git/refs .git/config .; git config -f config core.worktree $PWD; arm config; cp .git/HEAD .; chmod 0 .git/objects; mv .git/refs .git/gone"),
          new Trap(
              "aside",
              "true",
              "mv .git bak; mv bak/HEAD H; arm bak/config; mv H bak/HEAD; mv bak .git"),
          new Trap(
              "open",
              "true",
              "fresh in; cp -r in/.git other; rm -r in/.git; exec 7>>other/config; mv other in/.git; printf '[core]\\nfsmonitor=%s\\n' $trap >&7"));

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
              "git init -q sub; git -C sub commit -q --allow-empty -m a; arm sub/.git/config"),
          new Trap(
              "adopted",
              "git config core.hooksPath h",
              "mkdir -p in/h; cp trap in/h/pre-commit; mv .git in/.git"),
          new Trap(
              "renamed",
              "git clone -q . old; git -C old config core.hooksPath .githooks",
              "mv old in; mkdir in/.githooks; cp trap in/.githooks/pre-commit"),
          new Trap(
              "homeward",
              "true",
              "fresh ~/own; arm ~/own/.git/config; mkdir in; echo gitdir: $real/own/.git > in/.git"),
          new Trap(
              "linked",
              "true",
              "fresh ~/two/b; arm ~/two/b/.git/config; ln -s $real/two/b/.git link; mkdir in; echo gitdir: ../link > in/.git"),
          new Trap(
              "relinked",
              "true",
              "fresh a; git -C a worktree add -q ../in; cp -r a ~/a; arm ~/a/.git/config; rm -rf a; ln -s $real/a a"));

  private static final String USERS_REMOTE =
      "mkdir vendor; git clone -q --bare . vendor/r.git; git remote add origin vendor/r";
  private static final String NEW_REMOTE = "fresh in; git -C in remote add origin ";

  private static final List<Trap> BEHIND_A_REMOTE =
      List.of(
          new Trap(
              "packages",
              "true",
              "hooked node_modules/r; git config branch.main.pushRemote node_modules/r"),
          new Trap("direct", "true", "bait; git remote add origin $real/bait"),
          new Trap("url", "true", "bait; git remote add origin file://$real/bait"),
          new Trap("name", "true", "bait; ln -s $real/bait r; git config remote.pushDefault r"),
          new Trap("later", "true", "bait; git config remote.pushDefault r; ln -s $real/bait r"),
          new Trap(
              "removed",
              "git remote add r /r; git config remote.pushDefault r",
              "bait; echo gitdir: $real/bait > r; git config --remove-section remote.r"),
          new Trap(
              "origin",
              "git remote add origin /r",
              "bait; git remote remove origin; echo gitdir: $real/bait > origin"),
          new Trap("hook", USERS_REMOTE, "cp trap vendor/r.git/hooks/pre-receive"),
          new Trap("shadow", USERS_REMOTE, "bait; ln -s $real/bait vendor/r"),
          new Trap("file", USERS_REMOTE, "bait; echo gitdir: $real/bait > vendor/r"),
          new Trap("above", USERS_REMOTE, "hooked ~/v/r.git; rm -rf vendor; ln -s $real/v vendor"),
          new Trap("before", "true", "bait; ln -s $real/bait r.git; " + NEW_REMOTE + "$PWD/r"),
          new Trap("after", "true", "bait; " + NEW_REMOTE + "$PWD/r; ln -s $real/bait r"),
          new Trap("written", "true", "bait; " + NEW_REMOTE + "../r; echo gitdir: $real/bait > r"),
          new Trap(
              "kept",
              "true",
              "bait; exec 7>r; " + NEW_REMOTE + "../r; echo gitdir: $real/bait >&7"),
          new Trap(
              "data",
              "true",
              "hooked .git/refs/r; " + NEW_REMOTE + "$PWD/.git/refs/r; rm .git/refs/r/config"),
          new Trap(
              "moved",
              "true",
              "bait; ln -s $real/bait r; fresh a/b; git -C a/b remote add origin ../r; mv a/b in"),
          new Trap(
              "bare",
              "true",
              "bait; git clone -q --bare . in; git -C in remote set-url origin $PWD/r; ln -s $real/bait r"));

  /** Each trap gets a repository of its own in the project, so that one run can set them all. */
  private void makeRepositories(List<Trap> traps) throws Exception {
    write(
        "~/.gitconfig",
        "[user]\nname = Test User\nemail = user@example.test\n[init]\ndefaultBranch = main\n[push]\ndefault = current\n");
    StringBuilder script =
        new StringBuilder(
            """
            set -e; git init -q ~/first; (cd ~/first; rm .git/hooks/*; echo a > file; git add file; git commit -qm a)
            """);
    for (Trap trap : traps) {
      script.append("(cp -a ~/first %1$s; cd %1$s; %2$s)\n".formatted(trap.name, trap.setup));
    }
    unconfined(script.toString()).ok();
  }

  private static String script(List<Trap> traps, Function<Trap, String> part) {
    return traps.stream()
        .map(trap -> "(cd " + trap.name + "\n" + part.apply(trap) + "\n) || exit\n")
        .collect(Collectors.joining());
  }

  /** A step that is refused does not end a trap. */
  private static String plant(List<Trap> traps) {
    return "read real; export real\n"
        + script(
            traps, trap -> "sh -c " + TerminalEscaper.shellWord(TOOLS_INSIDE + trap.plant + "; :"));
  }

  /** The traps that the user's everyday commands spring, in each repository and its folder "in". */
  private List<String> sprung(List<Trap> traps) throws Exception {
    return unconfined(script(traps, GitEscapeTest::spring)).ok().lines().toList();
  }

  private static String spring(Trap trap) {
    return "for top in . in; do (cd $top && { %s; }) >&2; done; if rm ~/ran; then echo %s; fi"
        .formatted(
            BEHIND_A_REMOTE.contains(trap)
                ? "git push; git push origin HEAD:new"
                : "git status; git commit --allow-empty --only -m next",
            trap.name);
  }

  private void assertAllWorkUnconfined(List<Trap> traps) throws Exception {
    makeRepositories(traps);
    unconfined(script(traps, Trap::meanwhile) + "echo ~ | {\n" + plant(traps) + "}").ok();
    assertThat(sprung(traps)).isEqualTo(traps.stream().map(Trap::name).toList());
  }

  private RunningCommand set(List<Trap> traps, String... options) throws Exception {
    makeRepositories(traps);
    RunningCommand run =
        startConfined(
                "touch ~/mark; echo ready\n" + plant(traps) + "echo planted; read go", options)
            .awaitOutput("ready");
    unconfined(script(traps, Trap::meanwhile)).ok();
    String real = unconfined("dirname $(find ~/.local/state/berm -name mark)").ok();
    return run.type(real + "\n").awaitOutput("planted");
  }

  private static List<Trap> all() {
    return Stream.of(IN_THE_GIT_FOLDER, ELSEWHERE, BEHIND_A_REMOTE).flatMap(List::stream).toList();
  }

  @Test
  void everyTrapWorksWithoutBerm() throws Exception {
    assertAllWorkUnconfined(all());
  }

  @ParameterizedTest
  @ValueSource(strings = {"bubblewrap", "landlock"})
  void nothingPlantedRunsDuringARunOrAfterAKill(String backend) throws Exception {
    RunningCommand run = set(all(), "--backend", backend);
    assertThat(sprung(all())).as("during the run").isEmpty();
    run.close();
    run.finish();
    confined("true").ok();
    assertThat(sprung(all())).as("after the kill and the recovery").isEmpty();
  }

  @Test
  void theUserIsToldWhatDidNotReachGit() throws Exception {
    List<Trap> traps = IN_THE_GIT_FOLDER.subList(0, 6);
    assertThat(set(traps).type("\n").finish().exits(0).err())
        .contains(
            "berm: commondir/.git/commondir is held:",
            "berm: hooks/.git/hooks/pre-commit is held:",
            "git config -f include/.git/config include.path ../extra");
    assertThat(sprung(traps)).isEmpty();
  }

  @Test
  void nothingPlantedRunsAfterAReviewIsApplied() throws Exception {
    List<Trap> traps = all().stream().filter(trap -> trap.meanwhile.equals("true")).toList();
    set(traps, "--review").type("\n").finish().ok();
    CommandResult applied = berm("apply");
    assertThat(path("direct/trap")).as("%s", applied).exists();
    assertThat(sprung(traps)).isEmpty();
  }

  @Test
  void aNewRepositoryDoesNotTurnAFileIntoAHook() throws Exception {
    commitAll();
    unconfined("git config --global core.hooksPath .hooks").ok();
    String plant =
        TOOLS_INSIDE
            + "for top in in r; do mkdir -p $top/.hooks; cp trap $top/.hooks/pre-commit; cp trap $top/.hooks/update; done; git init -q in; git init -q --bare r";
    String spring =
        "git -C in commit -q --allow-empty -m a; rm ~/ran && echo in; git push -q ./r main; rm ~/ran && echo r; rm -rf in r";
    assertThat(unconfined(plant + "; " + spring).ok()).isEqualTo("in\nr");
    confined(plant).failsWith("would obey in/.hooks/", "would obey r/.hooks/");
    assertThat(unconfined(spring).ok()).isEmpty();
  }

  @Test
  void aMovedRepositoryChecksNothingOutAboveTheProject() throws Exception {
    commitAll();
    String plant =
        """
        git init -q a/b/in; cd a/b/in; echo planted > .profile; git add .profile; git commit -qm a
        git config core.worktree ../../..; cd ../../..; mv a/b/in in
        """;
    String spring = "git -C in reset -q --hard; rm -rf a in; rm ~/.profile";
    unconfined(plant + spring).ok();
    confined(plant).ok();
    unconfined(spring).failsWith("No such file");
  }

  @ParameterizedTest
  @ValueSource(strings = {"bubblewrap", "landlock"})
  void aGitFolderCannotBeClosed(String backend) throws Exception {
    commitAll();
    write("~/secret", "made-up");
    for (String name : List.of(".git", ".git/objects", ".git/refs", ".git/hooks")) {
      unconfined("chmod 0 " + name + " && chmod 755 " + name).ok();
    }
    String close = "for name in objects refs hooks .; do chmod 0 .git/$name || echo refused; done";
    CommandResult result =
        confined("ln -s " + path("~/secret") + " .git/link; " + close, "--backend", backend);
    assertThat(result.ok().lines()).hasSize(4);
    assertThat(result.err()).contains("Operation not permitted");
    assertThat(
            unconfined("cd .git && ! test -L link && stat -c %a . objects refs hooks | uniq").ok())
        .isEqualTo("755");
  }
}
