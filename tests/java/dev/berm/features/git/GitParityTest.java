package dev.berm.features.git;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.CommandResult;
import dev.berm.harness.GitKind;
import dev.berm.harness.KernelFixture;
import dev.berm.harness.OneUser;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Git's commands print the same, and leave the same repositories, as they do without Berm. */
@OneUser
class GitParityTest extends KernelFixture {
  /** Each starts in a copy of the user's repository, which has a branch "topic". */
  private record Work(String name, String setup, String script, boolean needsMounts) {
    Work(String name, String setup, String script) {
      this(name, setup, script, false);
    }
  }

  private static final String PRELUDE =
      """
      exec 2>&1
      export GIT_AUTHOR_DATE='1700000000 +0000' GIT_COMMITTER_DATE='1700000000 +0000' GIT_EDITOR=true
      export GIT_ALLOW_PROTOCOL=file EMAIL=user@example.test
      save() { echo "$2" > "$1"; git add "$1"; git commit -qm "$1 $2"; }
      """;

  private static final String ORIGINAL =
      """
      git init -q -b main ~/original; cd ~/original; mkdir docs src
      git config uploadpack.allowFilter true
      save docs/a 1; save src/b 2; git switch -qc topic; save c 3; save d 4; git switch -q main; save e 5
      """;

  private static final List<Work> WORK =
      List.of(
          new Work(
              "clones",
              "",
              """
              git clone -q . local; git clone -q --bare . bare.git; git clone -q --mirror . mirror.git
              git clone -q --depth 1 file://$PWD shallow; git -C shallow fetch -q --unshallow
              git clone -q --filter=blob:none file://$PWD partial; git clone -q --shared . shared
              git bundle create -q all.bundle --all; git clone -q all.bundle bundled
              git bundle create -q all.bundle --all; git -C bundled fetch -q
              """),
          new Work(
              "remotes",
              "git clone -q --bare . users.git; git remote add origin $PWD/users.git; git config remote.pushDefault origin",
              """
              save f 6; git push -qu origin main; git fetch -q --prune; git push -q origin :topic
              git remote set-head origin main; git -C users.git gc -q; git pull -q --rebase
              git remote add other https://example.test/r; git remote remove other
              git remote rename --no-progress origin upstream
              git branch -m main trunk; git branch -c trunk copy; git branch hooks/config
              """),
          new Work(
              "submodules",
              "git submodule -q add ~/original old; git commit -qm old",
              """
              git submodule -q add ~/original libs/new; git commit -qm new
              (cd old; save f 6); git commit -qam inner; git submodule -q sync
              git submodule -q deinit old; git submodule -q update --init
              mkdir deep; git mv old deep/old; git mv libs/new new; git commit -qm moved
              git clone -q ~/original own; git submodule -q add ~/original own; git submodule -q absorbgitdirs
              git commit -qm absorbed; git rm -q new; rm -rf .git/modules/libs; git commit -qm removed
              """),
          new Work(
              "absorbed",
              "git clone -q ~/original own; git submodule -q add ~/original own; git commit -qm own",
              "git submodule -q absorbgitdirs; cd own; save f 6"),
          new Work(
              "worktrees",
              "git worktree add -q old; git worktree add -q gone",
              """
              git worktree add -q new; (cd new; save f 6); git worktree move new moved
              git worktree move old older; git worktree remove gone; git worktree lock older
              mv moved by-hand; git worktree repair by-hand; git worktree add -q brief; rm -r brief
              git worktree prune; git -C older sparse-checkout set docs; git worktree list
              """),
          new Work(
              "history",
              "",
              """
              GIT_SEQUENCE_EDITOR='sed -i 2s/pick/squash/' git rebase -q -i main topic >/dev/null
              git switch -q main; git cherry-pick topic@{1}~ topic@{1}; git revert --no-edit HEAD HEAD~
              git format-patch -q -2; git reset -q --hard HEAD~2; git am -q --3way 0*.patch
              git bisect start HEAD HEAD~4; git bisect run test ! -e d >/dev/null; git bisect reset
              echo 7 > e; git stash -qu; git stash pop -q; git stash -q; git notes add -m note; git tag -am v1 v1
              git config rerere.enabled true; save c 8; git merge -q topic || git commit -qam merged
              """),
          new Work("exec", "", "git rebase -q -x 'git log -1 --format=%s' main topic", true),
          new Work(
              "upkeep",
              "",
              """
              git sparse-checkout set --sparse-index docs; ls; git sparse-checkout disable
              git update-index --split-index; git gc -q --prune=now; save f 6; git repack -qadb
              git multi-pack-index write; git commit-graph write --reachable --split; git pack-refs --all
              save g 7; git maintenance run --quiet --task=loose-objects --task=incremental-repack
              git reflog expire --expire=now --all; git prune; git update-server-info; git init -q
              """),
          new Work(
              "aside",
              "git config alias.st status; printf '#!/bin/sh\\necho hook\\n' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit",
              "mv .git .git.bak; ls -A; mv .git.bak .git; save f 6; git st -s"),
          new Work(
              "nested",
              "git clone -q . old; git clone -q . kept",
              """
              rm -rf old; git clone -q . new; rm -rf new; mv kept renamed; cp -a renamed copy
              git init -q old; (cd old; save f 6); git clone -q . cleaned; git clean -qffd cleaned
              """),
          new Work(
              "suite",
              "",
              """
              for round in 1 2; do
                rm -rf tmp; mkdir tmp; cd tmp; git init -q --bare -b main r.git; git init -q -b main a; cd a
                git config user.name Suite; git config commit.gpgsign false; git config gc.auto 0
                git remote add origin ../r.git; save f 6; git push -qu origin main
                git worktree add -q ../tree; cd ../tree; save g 7; cd ..; git clone -q r.git b; cd ..
              done
              """));

  /** All that the host's git finds in each repository and work tree. */
  private static final String STATE =
      """
      for top in $(find . -name '*.git' -prune | sed 's,/\\.git$,,' | sort); do (
        cd $top; echo "-- $top"; git for-each-ref; git config --local -l | sort
        git fsck --no-dangling --no-progress; git status -sb
      ) done
      find . -name '*.lock' -o -name '.berm-*' -o -name 'tmp_*' -o -path '*/hooks/*' ! -name '*.sample' | sort
      """;

  private static String each(GitKind git, List<Work> work, Function<Work, String> part) {
    return git.script(
        work.stream()
            .map(one -> "echo == %1$s; (cd %1$s\n%2$s\n)\n".formatted(one.name, part.apply(one)))
            .collect(Collectors.joining("", PRELUDE, "")));
  }

  @ParameterizedTest
  @CsvSource({"SYSTEM,bubblewrap,-1", "REFTABLE_SHA256,bubblewrap,0", "LATEST,landlock,1"})
  void ordinaryWorkIsTheSame(GitKind git, String backend, int halfLeftOut) throws Exception {
    List<Work> work =
        WORK.stream()
            .filter(one -> !one.needsMounts || !backend.equals("landlock"))
            .filter(one -> FULL || WORK.indexOf(one) % 2 != halfLeftOut)
            .toList();
    write("~/.gitconfig", "[user]\nname = Test User\nemail = user@example.test\n");
    env.put("PATH", unconfined(git.script("echo $PATH")).ok()); // Berm reads commits with this git
    unconfined(git.script(PRELUDE + "set -e\n" + ORIGINAL)).ok();
    for (Work one : work) {
      unconfined("cp -a ~/original " + one.name).ok();
    }
    unconfined("set -e\n" + each(git, work, Work::setup) + "cp -a . ~/before").ok();
    // On the landlock backend, the home is elsewhere.
    String script =
        each(git, work, one -> "set -e\n" + one.script + "\necho finished")
            .replace("~/", home + "/");
    String state = each(git, work, _ -> STATE);
    String reset = "rm -rf ./* && cp -a ~/before/. .";

    unconfined(reset).ok();
    String printed = unconfined(script).ok();
    assertThat(printed.lines().filter("finished"::equals)).as(printed).hasSameSizeAs(work);
    String left = unconfined(state).out();
    unconfined(reset).ok();

    CommandResult result =
        confined(script, GitKind.options("--backend", backend, "--read", "~/original"));
    write("~/expected", printed + "\n" + left);
    write("~/found", result.out().strip() + "\n" + unconfined(state).out());
    assertThat(
            unconfined("diff -U0 -F '^[=-][=-] ' ~/expected ~/found").out() + result.complaints())
        .isEmpty();
  }
}
