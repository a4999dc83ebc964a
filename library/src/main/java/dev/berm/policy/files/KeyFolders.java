package dev.berm.policy.files;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.core.rules.FileRules;
import dev.berm.core.rules.Glob;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Hides folders such as ~/.ssh, and the keys that are linked into them from elsewhere. */
final class KeyFolders implements FolderWalk.Visitor {
  private final FileRulesBuilder builder;
  private final FolderWalk walk = new FolderWalk(this);
  private final Set<FilePath> visited = new HashSet<>();
  private final List<String> plain = new ArrayList<>();

  /** For each linked folder, the name by which files.txt knows it, such as ".ssh". */
  private final Map<FilePath, String> names = new HashMap<>();

  KeyFolders(FileRulesBuilder builder) {
    this.builder = builder;
  }

  void hide(ResolvedPath place) {
    builder.deny(place, DefaultFileRules.CREDENTIAL);
    FilePath folder = place.real();
    if (Stat.is(folder, Stat.Kind.FOLDER) && !builder.isGrantedByName(folder)) {
      walk.add(folder);
      if (!place.links().isEmpty()) {
        names.put(folder, place.links().getLast().path().name());
      }
    }
  }

  /** Takes FOLDER/NAME, of which the name may have wildcards. */
  void exempt(String pattern) {
    plain.add(pattern);
  }

  void hideTargets() {
    walk.finish();
  }

  @Override
  public boolean enter(FilePath folder) {
    return visited.add(folder);
  }

  @Override
  public void visit(FilePath folder, List<NoFollowFiles.Entry> entries, FolderWalk walk) {
    for (NoFollowFiles.Entry entry : entries) {
      if (entry.kind() == Stat.Kind.FOLDER && !isPlain(folder, entry.name())) {
        walk.add(folder.child(entry.name()));
      } else if (entry.kind() == Stat.Kind.LINK && !isPlain(folder, entry.name())) {
        hideTarget(ResolvedPath.of(folder, entry.name()));
      }
    }
  }

  private void hideTarget(ResolvedPath path) {
    FilePath target = path.real();
    if (builder.project.root().within(target)
        || builder.host.home().within(target)
        || target.withinAny(FileRules.KERNEL_FOLDERS)
        || target.withinAny(builder.system)
        || Stat.is(target, Stat.Kind.SOCKET)) {
      return;
    }
    builder.deny(path, DefaultFileRules.CREDENTIAL);
    if (!builder.isGrantedByName(target)) {
      builder.linkedKeys.add(target);
    }
    if (Stat.is(target, Stat.Kind.FOLDER)) {
      walk.add(target);
    }
  }

  private boolean isPlain(FilePath folder, String name) {
    String start = names.getOrDefault(folder, folder.name()) + "/";
    for (String pattern : plain) {
      if (pattern.startsWith(start) && Glob.nameMatches(pattern.substring(start.length()), name)) {
        return true;
      }
    }
    return false;
  }
}
