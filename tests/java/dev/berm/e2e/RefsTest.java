package dev.berm.e2e;

import java.util.List;

/** For tests of what becomes of git's refs. */
abstract class RefsTest extends HeldTest {
  /** The refs with their subjects, what is checked out and staged, and any lock that is left. */
  private static final String STATE =
      """
      git fsck --no-dangling --no-progress
      git for-each-ref --format='%(refname:short)=%(subject)' | xargs
      git status -sb; git stash list --format=%s; find .git -name '*.lock' -o -name '.berm*'
      """;

  static final String COMMIT = "set -e; commit() { echo $1 >$1; git add $1; git commit -qm $1; }; ";
  static final String GC = "git -c gc.reflogExpireUnreachable=now gc -q --prune=now";

  GitKind git = GitKind.SYSTEM;

  void init(GitKind kind) throws Exception {
    git = kind;
    host(
        "git init -qb main; git config user.name A; git config user.email a@example.com; commit first");
  }

  String host(String script) throws Exception {
    return unconfined(git.script(COMMIT + script)).ok();
  }

  List<String> state() throws Exception {
    return host("exec 2>&1; " + STATE).lines().toList();
  }
}
