package dev.berm.harness;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.stream.Stream;

/** For tests in a clone whose agent and editor settings are tracked, and shared with a teammate. */
public abstract class TeamProjectFixture extends ReviewFixture {
  public static final String SETTINGS = ".claude/settings.json";
  public static final String FIRST = "{\"version\": 1}\n";
  public static final String HELD = " is held for the user's consent";

  /** Commits the project, and gives it a remote in the home, which no sandbox can write. */
  public void share() throws Exception {
    write(SETTINGS, FIRST);
    write(".vscode/tasks.json", "{}\n");
    write("code", "one\n");
    commitAll();
    unconfined(
            """
            git clone -q --bare . ~/origin.git && git clone -q ~/origin.git ~/teammate &&
            git remote add origin ~/origin.git && git fetch -q && git branch -qu origin/main
            """)
        .ok();
  }

  /** The teammate runs a script, and pushes the result to a branch. */
  public void push(String branch, String script) throws Exception {
    unconfined(
            "cd ~/teammate && %s && git add -A && git commit -qm teammate && git push -q origin HEAD:%s"
                .formatted(script, branch))
        .ok();
  }

  /** Runs a script that can read the remote, and that stops at the first failure. */
  public CommandResult inside(String script, String... options) throws Exception {
    return confined(
        "set -e\n" + script,
        Stream.concat(Stream.of("--read", "~/origin.git"), Stream.of(options))
            .toArray(String[]::new));
  }

  /** Real husky, as a package that npm installs with no registry, and a hook that leaves a mark. */
  public void useHusky() throws Exception {
    write(
        "package.json",
        """
        {"name": "app", "scripts": {"prepare": "husky"}, "devDependencies": {"husky": "file:husky.tgz"}}
        """);
    write(
        ".npmrc",
        "offline=true\naudit=false\nfund=false\nupdate-notifier=false\npackage-lock=false\n");
    write(".gitignore", "node_modules\nhooked\n.claude/worktrees\n");
    write(".husky/pre-commit", "echo ran >>hooked\n");
    unconfined("tar czf husky.tgz -C " + TOOLS.resolve("agents/node_modules") + " husky").ok();
  }

  public void assertClean() throws Exception {
    assertThat(unconfined("git status --porcelain").ok()).isEmpty();
  }
}
