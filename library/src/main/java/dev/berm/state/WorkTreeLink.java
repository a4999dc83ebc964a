package dev.berm.state;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import java.util.Optional;

/**
 * Ties a linked git work tree to the project whose trust, caches and runs it shares.
 *
 * @param checkout the repository's main work tree, or its git folder if it is bare
 * @param name present if Berm made the work tree, and then the name of its branch
 */
public record WorkTreeLink(FilePath checkout, Optional<String> name) {
  private static final String POINTER = "gitdir: ";

  static Optional<WorkTreeLink> of(HostEnvironment host, FilePath root) {
    // By the path alone, so that nothing which a run writes can make its work tree an ordinary one.
    if (root.parent().parent().equals(WorkTreeFolder.home(host))) {
      Optional<FilePath> checkout = new WorkTreeFolder(root.parent()).checkout();
      if (checkout.isPresent()) {
        return Optional.of(
            new WorkTreeLink(checkout.get(), Optional.of(WorkTreeFolder.nameOf(root))));
      }
    }
    FilePath pointer = root.child(".git");
    String text = Stat.is(pointer, Stat.Kind.FILE) ? OsText.ofFile(pointer).strip() : "";
    if (!text.startsWith(POINTER)) {
      return Optional.empty();
    }
    // Any archive can hold a .git file. Only the repository can hold the path that leads back.
    FilePath gitFolder = ResolvedPath.of(root, text.substring(POINTER.length())).real();
    FilePath common = gitFolder.parent().parent();
    if (!gitFolder.parent().name().equals("worktrees")
        || !pathIn(gitFolder, "gitdir").equals(pointer)
        || !pathIn(gitFolder, "commondir").equals(common)) {
      return Optional.empty();
    }
    FilePath checkout = common.name().equals(".git") ? common.parent() : common;
    return Optional.of(new WorkTreeLink(checkout, Optional.empty()));
  }

  private static FilePath pathIn(FilePath gitFolder, String file) {
    return ResolvedPath.of(gitFolder, OsText.ofFile(gitFolder.child(file)).strip()).real();
  }
}
