package dev.berm.cli.init;

import dev.berm.config.PolicyKey;
import dev.berm.core.os.FilePath;
import dev.berm.core.rules.Glob;
import dev.berm.state.HostEnvironment;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * srt's rules for files. There, all can be read unless it is denied, and a denial of writing beats
 * any grant.
 */
record SrtFiles(SrtImport into, HostEnvironment host, FilePath project) {
  void convert() {
    into.stricter(
        "outside the project, only system folders and your tools can be read; name other folders in files.read");
    into.stricter(
        "credentials stay hidden, and changes to files that your machine runs wait for your consent");
    List<String> readable = into.takeList("filesystem.allowRead", String.class);
    List<FilePath> hidden = new ArrayList<>();
    for (String path : into.takeList("filesystem.denyRead", String.class)) {
      if (readable.stream().anyMatch(other -> place(other).equals(place(path)))) {
        continue; // in srt the grant wins
      }
      if (project.within(place(path)) || host.home().within(place(path))) {
        into.none(
            "denyRead " + path,
            "the project, the system, the tools on your PATH and the grants stay readable; the rest is out of sight already");
      } else {
        into.deny(PolicyKey.HIDE, anchored(path), "denyRead " + path);
        hidden.add(place(path));
      }
    }
    for (Map<?, ?> entry : into.takeList("credentials.files", Map.class)) {
      String path = String.valueOf(entry.get("path"));
      into.deny(PolicyKey.HIDE, path, "the credential " + path);
      if ("mask".equals(entry.get("mode"))) {
        into.stricter(
            path + " is hidden, not masked; a [[secrets]] entry can take its value from a file");
      }
    }
    List<String> writable =
        writing(
            into.takeList("filesystem.allowWrite", String.class),
            into.takeList("filesystem.denyWrite", String.class));
    for (String path : readable) {
      boolean reopens = hidden.stream().anyMatch(place(path)::within);
      boolean isWritable = writable.stream().anyMatch(other -> place(path).within(place(other)));
      // In Berm, a read grant makes that part of a writable folder read-only.
      if (reopens || !(isWritable || place(path).within(project))) {
        into.grant(
            isWritable ? PolicyKey.WRITE : PolicyKey.READ, folder(path), "allowRead " + path);
      }
    }
  }

  private List<String> writing(List<String> allowed, List<String> denied) {
    List<String> writable =
        allowed.stream()
            .filter(path -> denied.stream().noneMatch(other -> place(path).within(place(other))))
            .toList();
    boolean wholeProject = writable.stream().anyMatch(path -> project.within(place(path)));
    for (String path : writable) {
      if (List.of("/tmp", "/private/tmp", "/var/tmp").contains(place(path).toString())) {
        into.stricter(path + " is the sandbox's own, and is gone after the run");
      } else if (!place(path).within(project) || !wholeProject) {
        into.grant(PolicyKey.WRITE, folder(path), "allowWrite " + path);
      }
    }
    denied.stream()
        .filter(path -> !project.within(place(path)))
        .forEach(path -> into.deny(PolicyKey.PROTECT, anchored(path), "denyWrite " + path));
    if (!wholeProject) {
      into.deny(PolicyKey.PROTECT, ".", "a project that is not writable");
    }
    return writable;
  }

  /** In Berm, a pattern without a slash would match at any depth. */
  private static String anchored(String path) {
    return Glob.isPattern(path) && !path.contains("/") && !path.startsWith("!")
        ? "./" + path
        : path;
  }

  private static String folder(String path) {
    return path.replaceFirst("(?<=.)/\\*\\*$", "");
  }

  private FilePath place(String path) {
    return place(host, project, path);
  }

  static FilePath place(HostEnvironment host, FilePath project, String path) {
    return host.expand(path.equals("~") ? "~/" : folder(path), project);
  }
}
