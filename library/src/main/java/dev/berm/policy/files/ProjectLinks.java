package dev.berm.policy.files;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import java.util.ArrayList;
import java.util.List;

/**
 * Keeps the symbolic links by which the user reaches the project, such as ~/code to /disk. Scripts
 * and build files record those spellings. A link shows nothing that is not granted.
 */
final class ProjectLinks {
  private ProjectLinks() {}

  static void add(FileRulesBuilder builder) {
    FilePath root = builder.project.root();
    List<FilePath> spellings = new ArrayList<>(builder.host.pathsIn("PWD"));
    for (FilePath folder : List.of(builder.host.home(), FilePath.ROOT)) {
      for (NoFollowFiles.Entry entry : NoFollowFiles.listIfPossible(folder)) {
        // A link such as ~/.cache would take a folder away from the private home.
        if (entry.kind() == Stat.Kind.LINK && !entry.name().startsWith(".")) {
          spellings.add(folder.child(entry.name()));
        }
      }
    }
    for (FilePath path : spellings) {
      ResolvedPath resolved = ResolvedPath.of(path);
      boolean leadsThere =
          root.within(resolved.real())
              ? !builder.host.home().within(resolved.real())
              : resolved.real().within(root) && resolved.real().equals(builder.host.folder());
      if (leadsThere) {
        builder.recreateLinks(resolved);
      }
    }
  }
}
