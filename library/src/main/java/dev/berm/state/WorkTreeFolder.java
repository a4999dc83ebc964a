package dev.berm.state;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.os.NoFollowDirs;
import java.io.IOException;
import java.util.List;
import java.util.Optional;

/**
 * The folder of the work trees that Berm makes for one repository. They hold the user's work, so
 * they are not in the state folder, which users delete. Nor are they in the checkout, where a plain
 * run could write them, and where editors, test runners and "git clean" would find them.
 */
public record WorkTreeFolder(FilePath path) {
  /** Not "berm", which is the installed program's folder when its prefix is ~/.local. */
  private static final String NAME = "berm-worktrees";

  private static final int MAX_LABEL = 60;

  /** Holds every repository's folder. */
  public static FilePath home(HostEnvironment host) {
    return ResolvedPath.real(host.folderFrom("XDG_DATA_HOME", ".local/share").child(NAME));
  }

  /** Where the home is for a run that has no XDG_DATA_HOME. */
  public static FilePath usualHome(HostEnvironment host) {
    return host.home().resolve(".local/share").child(NAME);
  }

  /** Takes the git folder that the work trees share. */
  public static WorkTreeFolder of(HostEnvironment host, FilePath commonFolder) {
    String label =
        (commonFolder.name().equals(".git") ? commonFolder.parent() : commonFolder).name();
    String hash = StateFile.nameFor(commonFolder).substring(0, 12);
    return new WorkTreeFolder(
        home(host).child(label.length() > MAX_LABEL ? hash : label.concat("-").concat(hash)));
  }

  public static List<WorkTreeFolder> all(HostEnvironment host) {
    return NoFollowDirs.children(home(host)).stream().map(WorkTreeFolder::new).toList();
  }

  /** The work tree of a branch. A name has no "+", so that can stand for a slash. */
  public FilePath workTree(String name) {
    return path.child(name.replace('/', '+'));
  }

  public static String nameOf(FilePath workTree) {
    return workTree.name().replace('+', '/');
  }

  /** Berm's own records there start with a dot, which no name does. */
  public List<FilePath> workTrees() {
    return NoFollowDirs.children(path).stream()
        .filter(child -> !child.name().startsWith(".") && Stat.isFolder(child))
        .sorted()
        .toList();
  }

  /** The user's checkout, to whose project the work trees belong. */
  public Optional<FilePath> checkout() {
    String text = OsText.ofFile(checkoutRecord());
    return text.startsWith("/") ? Optional.of(FilePath.of(text)) : Optional.empty();
  }

  public void recordCheckout(FilePath checkout) throws IOException {
    NoFollowFiles.replace(checkoutRecord(), OsText.encode(checkout.toString()));
  }

  private FilePath checkoutRecord() {
    return path.child(".checkout.v1");
  }

  /** Holds a record of each further ref that a run in one of the work trees has made. */
  public FilePath refRecords() {
    return path.child(".refs.v1");
  }
}
