package dev.berm.policy.files;

import dev.berm.core.os.CurrentProcess;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.core.rules.FileRule;
import dev.berm.core.rules.FileRules;
import dev.berm.policy.secret.UrlLogins;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * Shows the folders in which version managers install, each under a private layer. They are
 * read-only where the backend has no layers.
 */
final class ToolFolders {
  private final FileRulesBuilder builder;
  private final PathToolGrants grants;
  private final boolean hasLayers;
  private final List<FilePath> shown = new ArrayList<>();
  private final List<ResolvedPath> linked = new ArrayList<>();

  /** From each path by which a tool may know a folder to the real one. */
  private final Map<FilePath, FilePath> spellings = new TreeMap<>();

  final Map<String, String> variables = new HashMap<>();

  ToolFolders(FileRulesBuilder builder, PathToolGrants grants, boolean hasLayers) {
    this.builder = builder;
    this.grants = grants;
    this.hasLayers = hasLayers && !builder.hasRootFolder;
  }

  void add(List<ToolTable.Tool> tools) {
    List<FilePath> searchPath = builder.host.searchPath();
    for (ToolTable.Tool tool : tools) {
      for (String kind : List.of("folder", "programs", "readable")) {
        for (List<String> row : tool.rows(kind)) {
          for (ToolTable.Place place : ToolTable.places(builder.host, row)) {
            if (Stat.exists(place.actual())
                && (!kind.equals("programs") || isAmong(place.actual(), searchPath))) {
              add(tool, place, hasLayers && !kind.equals("readable"));
            }
          }
        }
      }
    }
  }

  /** PATH may spell a folder through the link that HOME is. */
  private boolean isAmong(FilePath folder, List<FilePath> searchPath) {
    return searchPath.contains(folder)
        || searchPath.contains(folder.moved(builder.host.home(), builder.host.namedHome()));
  }

  private void add(ToolTable.Tool tool, ToolTable.Place place, boolean layer) {
    ResolvedPath resolved = ResolvedPath.of(place.actual());
    FilePath folder = resolved.real();
    Stat stat = Stat.of(folder).orElse(null);
    if (stat == null
        || !stat.isFolder()
        || grants.isShared(folder)
        || builder.writableLink(resolved).isPresent()
        || !hasSign(tool, folder)) {
      return;
    }
    if (!folder.withinAny(shown)) {
      shown.add(folder);
      // overlayfs cannot copy up another user's files, and the user cannot install there either.
      boolean layered = layer && stat.owner() == CurrentProcess.uid();
      builder.add(folder, layered ? FileRule.INSTALLATION : PathToolGrants.READABLE);
      grants.noteGranted(folder);
      for (List<String> row : layered ? tool.rows("set") : List.<List<String>>of()) {
        variables.put(row.getFirst(), builder.host.expand(row.getLast()));
      }
    }
    if (!folder.within(builder.project.root())) {
      hideSecrets(tool, folder);
    }
    spellings.put(place.usual(), folder);
    spellings.put(place.actual().moved(builder.host.namedHome(), builder.host.home()), folder);
    if (!resolved.links().isEmpty()) {
      linked.add(resolved);
    }
  }

  /**
   * Links each folder to where the tool looks for it. The user's own link, such as ~/.cache to
   * another disk, would take all of that folder away from the private home, so it is kept only if
   * it is elsewhere or another grant has kept it.
   */
  void linkMoved(FileRules complete) {
    if (builder.hasRootFolder) {
      return;
    }
    for (ResolvedPath resolved : linked) {
      for (ResolvedPath.Link link : resolved.links()) {
        if (!link.path().within(builder.host.home()) || builder.links.containsKey(link.path())) {
          builder.recreateLinks(resolved);
        }
      }
    }
    spellings.forEach((path, folder) -> {
      if (path.within(builder.host.home())
          && !builder.isBehindLink(path)
          && !complete.mayRead(path).allowed()
          && !holdsAny(path, builder.granted)
          && !holdsAny(path, builder.links.keySet())) {
        builder.links.put(path, folder.toString());
      }
    });
  }

  private static boolean holdsAny(FilePath folder, Collection<FilePath> paths) {
    for (FilePath path : paths) {
      if (path.within(folder)) {
        return true;
      }
    }
    return false;
  }

  private static boolean hasSign(ToolTable.Tool tool, FilePath folder) {
    List<String> signs = tool.words("sign");
    for (String name : signs) {
      if (Stat.exists(folder.child(name))) {
        return true;
      }
    }
    return signs.isEmpty();
  }

  private void hideSecrets(ToolTable.Tool tool, FilePath folder) {
    List<String> patterns = tool.words("hide");
    for (String pattern : patterns) {
      for (FilePath path : ToolTable.matching(folder, pattern)) {
        if (Stat.exists(path) && !patterns.contains("!".concat(path.relativeTo(folder)))) {
          hide(path, folder);
        }
      }
    }
    for (String pattern : tool.words("login")) {
      for (FilePath path : ToolTable.matching(folder, pattern)) {
        if (UrlLogins.areIn(OsText.ofFile(path))) {
          hide(path, folder);
        }
      }
    }
  }

  /**
   * A link to a folder elsewhere shows nothing that is not granted, and may lead to the project.
   */
  private void hide(FilePath path, FilePath folder) {
    FilePath real = ResolvedPath.real(path);
    if (Stat.is(real, Stat.Kind.FILE)) {
      if (!real.withinAny(builder.system)) {
        builder.add(real, PathToolGrants.BESIDE);
      }
    } else if (real.within(folder) && !real.equals(folder)) {
      builder.add(real, new FileRule(FileRule.Effect.HIDE, PathToolGrants.BESIDE.rule()));
    }
  }
}
