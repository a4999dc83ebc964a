package dev.berm.harness;

import java.util.List;

/** For tests of what becomes of git's refs. */
public abstract class RefsFixture extends ReviewFixture {
  /** The refs with their subjects, what is checked out and staged, and any lock that is left. */
  private static final String STATE =
      """
      git fsck --no-dangling --no-progress
      git for-each-ref --format='%(refname:short)=%(subject)' | xargs
      git status -sb; git stash list --format=%s; find .git -name '*.lock' -o -name '.berm*'
      """;

  public static final String COMMIT =
      "set -e; commit() { echo $1 >$1; git add $1; git commit -qm $1; }; ";
  public static final String GC = "git -c gc.reflogExpireUnreachable=now gc -q --prune=now";

  public GitKind git = GitKind.SYSTEM;

  public void init(GitKind kind) throws Exception {
    git = kind;
    host(
        "git init -qb main; git config user.name A; git config user.email a@example.com; commit first");
  }

  public String host(String script) throws Exception {
    return unconfined(git.script(COMMIT + script)).ok();
  }

  public List<String> state() throws Exception {
    return host("exec 2>&1; " + STATE).lines().toList();
  }
}
