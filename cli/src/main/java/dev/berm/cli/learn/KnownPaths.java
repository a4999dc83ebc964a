package dev.berm.cli.learn;

import dev.berm.core.os.DataFile;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.rules.Glob;
import dev.berm.policy.files.FilePolicy;
import dev.berm.policy.files.SecretNames;
import dev.berm.state.HostEnvironment;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Recognises paths by the table places.txt. */
final class KnownPaths {
  private final Map<String, List<String>> table = new HashMap<>();
  private final List<FilePath> wide;
  private final List<FilePath> system;
  private final List<Glob> keyFiles;
  private final List<Glob> settings;

  KnownPaths(HostEnvironment host) {
    Stream.concat(
            DataFile.rows(KnownPaths.class, "places.txt").stream(),
            DataFile.rows(FilePolicy.class, "files.txt").stream()
                .filter(row -> row.word(0).equals("settings")))
        .forEach(
            row -> table.computeIfAbsent(row.word(0), _ -> new ArrayList<>()).addAll(row.from(1)));
    wide = folders(host, "wide");
    system = folders(host, "system");
    keyFiles = anywhere(words("key").stream());
    settings = anywhere(Stream.concat(words("settings").stream(), Stream.of(".git")));
  }

  private List<String> words(String kind) {
    return table.getOrDefault(kind, List.of());
  }

  private List<FilePath> folders(HostEnvironment host, String kind) {
    return words(kind).stream()
        .map(word -> ResolvedPath.real(host.home().resolve(word.replaceFirst("^~", "."))))
        .toList();
  }

  private static List<Glob> anywhere(Stream<String> names) {
    return names.map(name -> new Glob(FilePath.ROOT, "**/" + name)).toList();
  }

  boolean isTooWide(FilePath path) {
    return wide.stream().anyMatch(folder -> folder.within(path))
        || path.parent().toString().equals("/home");
  }

  boolean isSystemPath(FilePath path) {
    return path.withinAny(system);
  }

  /** By its last name alone. */
  boolean isCredential(FilePath path, boolean folder) {
    String name = path.name();
    return folder
        ? words("keys").contains(name)
        : SecretNames.TABLE.holdsSecrets(path)
            || (!name.endsWith(".pub") && keyFiles.stream().anyMatch(glob -> glob.matches(path)));
  }

  /** Whether it has one of the names that are protected in a project. */
  boolean isSettings(FilePath path) {
    return settings.stream().anyMatch(glob -> glob.matches(path));
  }
}
