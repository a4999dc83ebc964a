package dev.berm.cli.init;

import dev.berm.core.os.DataFile;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.rules.Glob;
import dev.berm.os.NoFollowDirs;
import java.util.List;
import java.util.Locale;
import java.util.Optional;

/** Finds a sign that a project uses containers, by the table in containers.txt. */
final class ContainerUse {
  private final List<DataFile.Row> rows = DataFile.rows(ContainerUse.class, "containers.txt");

  /** The first Compose file in these folders, or build file that mentions Testcontainers. */
  Optional<FilePath> find(List<FilePath> folders) {
    return folders.stream()
        .flatMap(folder -> NoFollowDirs.children(folder).stream().sorted())
        .filter(file -> isListed("compose", file) || (isListed("build", file) && mentionsIt(file)))
        .findFirst();
  }

  private boolean isListed(String kind, FilePath file) {
    return rows.stream()
        .filter(row -> row.word(0).equals(kind))
        .flatMap(row -> row.from(1).stream())
        .anyMatch(pattern -> Glob.nameMatches(pattern, file.name()));
  }

  /** Without its NULs, ASCII in UTF-16 reads like UTF-8. PowerShell saves "pip freeze" that way. */
  private static boolean mentionsIt(FilePath file) {
    return OsText.ofFile(file)
        .replace("\0", "")
        .toLowerCase(Locale.ROOT)
        .contains("testcontainers");
  }
}
