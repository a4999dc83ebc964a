package dev.berm.backend;

import dev.berm.plan.Mount;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import dev.berm.text.OsText;
import java.io.IOException;
import java.util.Optional;

/** Clears the way for a mount in a private folder, where an earlier run may have left anything. */
public final class MountPoints {
  private MountPoints() {}

  public static void clear(Mount mount) throws IOException {
    Optional<Mount> parent = mount.parent().filter(above -> above.kind() == Mount.Kind.PRIVATE);
    if (parent.isEmpty()) {
      return;
    }
    FilePath top = FilePath.of(parent.get().source());
    FilePath point = top.resolve(mount.path().relativeTo(parent.get().path()));
    FilePath at = top;
    for (String name : OsText.split(point.relativeTo(top), '/')) {
      if (ExactFiles.isClosed(at)) {
        ExactFiles.reopen(at);
      }
      at = at.child(name);
      Optional<Stat> found = Stat.of(at);
      if (found.isEmpty()) {
        return;
      }
      if (!(at.equals(point)
          ? fits(mount, at, found.get().kind())
          : found.get().kind() == Stat.Kind.FOLDER)) {
        ExactFiles.renameAside(at, ".displaced");
        return;
      }
    }
  }

  private static boolean fits(Mount mount, FilePath point, Stat.Kind found) {
    if (mount.kind() == Mount.Kind.LINK) {
      return ExactFiles.readLink(point).equals(Optional.of(mount.source()));
    }
    boolean folder = !mount.kind().showsHost() || Stat.is(mount.path(), Stat.Kind.FOLDER);
    return found == (folder ? Stat.Kind.FOLDER : Stat.Kind.FILE);
  }
}
