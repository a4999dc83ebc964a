package dev.berm.starter;

import dev.berm.host.Host;
import dev.berm.host.Project;
import dev.berm.settings.Key;
import dev.berm.text.FilePath;
import java.util.List;
import java.util.Map;

/**
 * srt's rules for files. There, all can be read unless it is denied, and a denial of writing beats
 * any grant.
 */
final class SrtFiles {
  private final SrtImport into;
  private final Host host;
  private final FilePath project;

  SrtFiles(SrtImport into, Host host, Project project) {
    this.into = into;
    this.host = host;
    this.project = project.root();
  }

  void convert() {
    into.stricter(
        "outside the project, only system folders and your tools can be read; name other folders in files.read");
    List<String> readable = into.takeList("filesystem.allowRead", String.class);
    for (String path : into.takeList("filesystem.denyRead", String.class)) {
      if (readable.stream().anyMatch(other -> place(other).equals(place(path)))) {
        continue;
      } // there, the grant wins
      if (project.within(place(path)) || host.home().within(place(path))) {
        into.none(
            "denyRead " + path,
            "your home is out of sight already, except for the project, the tools on your PATH and their caches");
      } else {
        into.deny(Key.HIDE, path, "denyRead " + path);
      }
    }
    for (Map<?, ?> entry : into.takeList("credentials.files", Map.class)) {
      String path = String.valueOf(entry.get("path"));
      into.deny(Key.HIDE, path, "the credential " + path);
      if ("mask".equals(entry.get("mode"))) {
        into.stricter(
            path + " is hidden, not masked; a [[secrets]] entry can take its value from a file");
      }
    }
    readable.stream()
        .filter(path -> !place(path).equals(project))
        .forEach(path -> into.grant(Key.READ, folder(path), "allowRead " + path));
    writing(
        into.takeList("filesystem.allowWrite", String.class),
        into.takeList("filesystem.denyWrite", String.class));
  }

  private void writing(List<String> allowed, List<String> denied) {
    List<String> writable =
        allowed.stream()
            .filter(path -> denied.stream().noneMatch(other -> place(path).within(place(other))))
            .toList();
    for (String path : writable) {
      if (List.of("/tmp", "/private/tmp", "/var/tmp").contains(place(path).toString())) {
        into.stricter(path + " is the sandbox's own, and is gone after the run");
      } else if (!place(path).equals(project)) {
        into.grant(Key.WRITE, folder(path), "allowWrite " + path);
      }
    }
    denied.stream()
        .filter(path -> !project.within(place(path)))
        .forEach(path -> into.deny(Key.PROTECT, path, "denyWrite " + path));
    if (writable.stream().noneMatch(path -> project.within(place(path)))) {
      into.deny(Key.PROTECT, ".", "a project that is not writable");
    }
  }

  private static String folder(String path) {
    return path.replaceFirst("(?<=.)/\\*\\*$", "");
  }

  private FilePath place(String path) {
    return host.expand(path.equals("~") ? "~/" : folder(path), project);
  }
}
