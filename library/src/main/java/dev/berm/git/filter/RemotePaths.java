package dev.berm.git.filter;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.ResolvedPath;
import dev.berm.git.format.ConfigEntry;
import dev.berm.git.format.GitConfig;
import dev.berm.git.format.Repository;
import dev.berm.state.HostEnvironment;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;

/**
 * Where on this machine a push may go, and run the hooks that it finds. Git follows a link there,
 * and also a file of any name that reads like a .git file.
 */
public final class RemotePaths {
  /** How a file begins that sends git to another folder. */
  public static final String POINTER = "gitdir: ";

  private RemotePaths() {}

  /** The paths of a repository's remotes. Git takes an undefined remote's name for a path. */
  public static List<ResolvedPath> of(HostEnvironment host, Repository repository) {
    GitConfig config = repository.config(host);
    List<ResolvedPath> paths = new ArrayList<>();
    for (String key : config.keys()) {
      if (!choosesRemote(key) && !key.endsWith(".url") && !key.endsWith(".pushurl")) {
        continue;
      }
      for (String value : config.all(key)) {
        if (config.get(urlKey(value)).isEmpty()) {
          GitConfig.localPath(value)
              .ifPresent(path -> paths.addAll(tried(repository.workTree(), host.expand(path))));
        }
      }
    }
    paths.removeIf(path -> path.links().isEmpty() && repository.workTree().within(path.real()));
    return paths;
  }

  /** Where git would look if each remote but origin were gone. */
  public static Set<FilePath> ofNames(HostEnvironment host, Repository repository) {
    Set<FilePath> paths = new TreeSet<>();
    for (ConfigEntry entry : repository.config(host).entries()) {
      String name = entry.subsection();
      if (entry.shape().equals("remote.*.url")
          && !name.equals("origin")
          && HarmlessKeys.isName(name)) {
        paths.addAll(
            List.of(repository.workTree().child(name), repository.workTree().child(name + ".git")));
      }
    }
    return paths;
  }

  /** The places that git tries for a path, when it runs in a folder. */
  public static List<ResolvedPath> tried(FilePath folder, String path) {
    int end = path.length();
    while (end > 1 && path.charAt(end - 1) == '/') {
      end--;
    }
    return List.of(
        ResolvedPath.of(folder, path), ResolvedPath.of(folder, path.substring(0, end) + ".git"));
  }

  /** Whether a key's value is the remote that a plain fetch or push uses. */
  static boolean choosesRemote(String key) {
    return key.equals("remote.pushdefault")
        || (key.startsWith("branch.") && (key.endsWith(".remote") || key.endsWith(".pushremote")));
  }

  static String urlKey(String remote) {
    return "remote." + remote + ".url";
  }
}
