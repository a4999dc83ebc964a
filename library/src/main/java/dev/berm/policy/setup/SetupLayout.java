package dev.berm.policy.setup;

import dev.berm.core.os.DataFile;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.core.rules.Glob;
import dev.berm.state.HostEnvironment;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** Where one folder of an agent's is, and which parts of the user's set-up it may hold. */
public final class SetupLayout {
  /** agents.txt describes each. */
  public enum Part {
    SETTINGS,
    COPY,
    STATE,
    BESIDE,
    READ,
    PLUGINS,
    CATALOG,
    ABOVE,
    PROJECT,
    PRIVATE,
    STAYS,
    RESUME,
    KEEP,
    ONESHOT
  }

  private final DataFile.Row header;
  private final List<DataFile.Row> rows = new ArrayList<>();

  SetupLayout(DataFile.Row header) {
    this.header = header;
  }

  void add(DataFile.Row row) {
    rows.add(row);
  }

  /** The folder's name in Berm's state. */
  public String name() {
    return header.word(1);
  }

  public String profile() {
    return OsText.split(name(), '-').getFirst();
  }

  /** Moves the folder, or the one above it. */
  public String variable() {
    return header.word(2);
  }

  /** Whether the variable names the folder itself, and so moves nothing else. */
  public boolean hasOwnVariable() {
    return header.words().size() == 4;
  }

  private String beneath() {
    return hasOwnVariable() ? "" : header.word(4);
  }

  /** As the user names it, which may pass links. */
  public FilePath folder(HostEnvironment host) {
    return host.folderFrom(variable(), header.word(3)).resolve(beneath());
  }

  /**
   * Where the project's copy is mounted: at the real folder, if a variable of the agent's own or a
   * link in the home leads there. Links such as ~/.config may lead into a project, and are not
   * made.
   */
  public FilePath folderInside(HostEnvironment host) {
    FilePath named = folder(host);
    return hasOwnVariable() || named.parent().equals(host.home())
        ? ResolvedPath.real(named)
        : host.home().resolve(header.word(3)).resolve(beneath());
  }

  /** The place of a {@link Part#BESIDE} file. */
  public FilePath beside(HostEnvironment host, String name) {
    return host.folderFrom(variable(), "").child(name);
  }

  public List<DataFile.Row> rows(Part part) {
    List<DataFile.Row> found = new ArrayList<>();
    for (DataFile.Row row : rows) {
      if (row.word(0).equalsIgnoreCase(part.name())) {
        found.add(row);
      }
    }
    return found;
  }

  public List<String> patterns(Part part) {
    List<String> patterns = new ArrayList<>();
    for (DataFile.Row row : rows(part)) {
      patterns.addAll(row.from(1));
    }
    return patterns;
  }

  /** Whether a relative path is at, in or above a file that the sandbox must not read in place. */
  public boolean isPrivate(String path) {
    List<String> names = OsText.split(path, '/');
    for (Part part : List.of(Part.PRIVATE, Part.SETTINGS, Part.COPY)) {
      for (String pattern : patterns(part)) {
        List<String> wanted = OsText.split(pattern, '/');
        boolean overlaps = true;
        for (int i = 0; overlaps && i < Math.min(names.size(), wanted.size()); i++) {
          overlaps = SetupTable.matches(wanted.get(i), names.get(i));
        }
        if (overlaps) {
          return true;
        }
      }
    }
    return false;
  }

  /**
   * The existing paths that a pattern matches, as named from the folder and through links. As in a
   * shell, a wildcard matches no leading dot.
   */
  public static List<FilePath> matches(FilePath folder, String pattern) {
    if (!Glob.isPattern(pattern)) {
      FilePath path = folder.resolve(pattern);
      return Stat.exists(path) ? List.of(path) : List.of();
    }
    int start = pattern.lastIndexOf('/', Glob.firstWildcard(pattern)) + 1;
    int end = (pattern + "/").indexOf('/', start);
    FilePath parent = folder.resolve(pattern.substring(0, start));
    List<FilePath> found = new ArrayList<>();
    for (NoFollowFiles.Entry entry : NoFollowFiles.listIfPossible(ResolvedPath.real(parent))) {
      String name = entry.name();
      if (!name.startsWith(".") && SetupTable.matches(pattern.substring(start, end), name)) {
        found.addAll(matches(parent.child(name), "." + pattern.substring(end)));
      }
    }
    Collections.sort(found);
    return found;
  }
}
