package dev.berm.git.worktree;

import dev.berm.BermException;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Quantity;
import dev.berm.git.format.Repository;
import dev.berm.os.Ellipsis;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;

/** Names the branch of one of Berm's work trees, and the commits that the user's checkout lacks. */
public final class BranchReport {
  private static final int MAX_SHOWN = 10;
  private static final int MAX_COUNTED = 1000;
  private static final int MAX_LINE = 100;

  private BranchReport() {}

  /** The lines quote a sandbox, so escape them. */
  public static List<String> lines(
      HostEnvironment host, Project project, Predicate<FilePath> granted) {
    String place = "; its work tree is " + host.abbreviate(project.root());
    Repository own = Repository.at(project.root()).orElse(null);
    if (own == null) {
      return List.of();
    }
    String branch = own.branch().map(name -> "branch " + name).orElse("the detached HEAD");
    String base = own.checkoutBranch().orElse("your checkout");
    List<String> commits;
    try {
      List<String> log =
          List.of(
              "log",
              "--format=%h %s",
              "-" + MAX_COUNTED,
              "--ignore-missing",
              "HEAD",
              "^main-worktree/HEAD",
              "--");
      commits =
          OsText.split(
              new WorkTreeGit(host, project, granted).git.local(own.gitFolder(), log), '\n');
    } catch (IOException e) {
      return List.of(
          "cannot list the commits of " + branch + ": " + BermException.reason(e) + place);
    }
    String count = commits.isEmpty() ? "no commit" : Quantity.count(commits.size(), "commit");
    String more = commits.size() == MAX_COUNTED ? "at least " : "";
    List<String> lines =
        new ArrayList<>(
            List.of(branch + " has " + more + count + " that " + base + " lacks" + place));
    commits.stream()
        .limit(MAX_SHOWN)
        .forEach(line -> lines.add("  " + Ellipsis.truncate(line, MAX_LINE)));
    if (commits.size() > MAX_SHOWN) {
      lines.add("  and " + more + (commits.size() - MAX_SHOWN) + " more");
    }
    return lines;
  }
}
