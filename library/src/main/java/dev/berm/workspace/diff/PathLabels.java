package dev.berm.workspace.diff;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Stat;
import dev.berm.git.format.Repository;
import dev.berm.state.HostEnvironment;
import dev.berm.workspace.overlay.FileVersion;
import dev.berm.workspace.overlay.PathChange;
import java.util.Optional;
import java.util.regex.Pattern;

/**
 * How a report names paths.
 *
 * @param top the work tree that holds the project, if any, since git reads a patch's paths from
 *     there
 */
record PathLabels(HostEnvironment host, FilePath project, FilePath top) {
  /** "git apply" rejects a whole patch if one name could mean ".git" on NTFS. */
  private static final Pattern REFUSED =
      Pattern.compile("(?is)(?:^|[/\\\\])(?:\\.git|git~1)[. ]*(?:\\z|[/\\\\:])");

  private static final Pattern REFUSED_LINK =
      Pattern.compile(
          "(?is)(?:^|[/\\\\])(?:\\.gitmodules|gitmod~[1-4]|gi7eba~[1-9])[. ]*(?:\\z|[/:])");

  static PathLabels of(HostEnvironment host, FilePath project) {
    for (FilePath folder = project; !folder.isRoot(); folder = folder.parent()) {
      Optional<Repository> found = Repository.at(folder);
      if (found.isPresent() && Stat.exists(found.get().gitFolder().child("HEAD"))) {
        return new PathLabels(host, project, folder);
      }
    }
    return new PathLabels(host, project, project);
  }

  String shown(FilePath path) {
    return path.within(project) ? path.relativeTo(project) : host.abbreviate(path);
  }

  String shown(DiffEntry entry) {
    return (entry.isRename() ? shown(entry.source().path()) + " -> " : "")
        + shown(entry.path())
        + (entry.isFolder() ? "/" : "");
  }

  /** Whether "git apply" in the project can make this change. */
  boolean gitApplies(PathChange change) {
    boolean wasSpecial =
        change.before().filter(old -> !old.isFolder() && !DiffEntry.hasContent(old)).isPresent();
    if (!change.path().within(project) || change.gitFolder().isPresent() || wasSpecial) {
      return false;
    }
    String path = change.path().relativeTo(top);
    return !REFUSED.matcher(path).find()
        && !((isLink(change.before()) || isLink(change.after()))
            && REFUSED_LINK.matcher(path).find());
  }

  private static boolean isLink(Optional<FileVersion> version) {
    return version.isPresent() && version.get().kind() == Stat.Kind.LINK;
  }

  /** A path as a patch spells it, in git's C quoting where it needs any. */
  String quoted(String prefix, FilePath path) {
    StringBuilder text = new StringBuilder(prefix);
    boolean plain = true;
    for (byte b : OsText.encode(path.relativeTo(top))) {
      plain &= b > ' ' && b < 127 && b != '"' && b != '\\';
      if (b < ' ' || b == 127) {
        text.append('\\').append(b >> 6 & 3).append(b >> 3 & 7).append(b & 7);
      } else {
        text.append(b == '"' || b == '\\' ? "\\" : "").append((char) b);
      }
    }
    return plain ? text.toString() : "\"" + text + '"';
  }
}
