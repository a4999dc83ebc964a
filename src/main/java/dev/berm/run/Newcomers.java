package dev.berm.run;

import dev.berm.audit.AuditLog;
import dev.berm.host.Trail;
import dev.berm.policy.FileView;
import dev.berm.sys.Errno;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import dev.berm.text.Json;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;

/** Deals with protected files that did not exist at launch, and that the run then made. */
final class Newcomers {
  private Newcomers() {}

  /** Call this only when nothing is left running inside. */
  static void review(List<FileView.Vacancy> vacancies, AuditLog log, Consumer<String> tell) {
    List<Map<String, Object>> events = new ArrayList<>();
    for (FileView.Vacancy vacancy : vacancies) {
      Optional<FilePath> found = find(vacancy.path());
      if (found.isPresent()) {
        events.add(vacancy.setAside() ? setAside(found.get(), tell) : report(found.get(), tell));
      }
    }
    events.forEach(event -> log.record("protected", event));
  }

  /** The path, or a link or closed folder on the way, behind which the host might find anything. */
  private static Optional<FilePath> find(FilePath path) {
    List<Trail.Link> links = Trail.of(path).links();
    if (!links.isEmpty()) {
      return Optional.of(links.getFirst().path());
    }
    Optional<Stat> stat = Stat.of(path);
    boolean bare = stat.isPresent() && stat.get().kind() == Stat.Kind.FOLDER && isEmpty(path);
    return stat.isPresent() && !bare ? Optional.of(path) : Optional.empty();
  }

  private static boolean isEmpty(FilePath folder) {
    try {
      return ExactFiles.list(folder).isEmpty();
    } catch (Errno e) {
      return false;
    }
  }

  private static Map<String, Object> report(FilePath path, Consumer<String> tell) {
    tell.accept(
        path + " appeared during the run, and the host may run what it says; read it first");
    return Json.object("path", path);
  }

  private static Map<String, Object> setAside(FilePath path, Consumer<String> tell) {
    try {
      FilePath renamed = rename(path);
      tell.accept(
          path
              + " appeared during the run, and the host would run what it says; it is now "
              + renamed.name()
              + ", to rename back once you have read it");
      return Json.object("path", path, "renamed", renamed);
    } catch (IOException e) {
      return report(path, tell);
    }
  }

  /** The sandbox may have made the folder read-only to keep the file in place. */
  private static FilePath rename(FilePath path) throws IOException {
    Path folder = path.parent().nio();
    Set<PosixFilePermission> rights = new HashSet<>(Files.getPosixFilePermissions(folder));
    if (rights.addAll(PosixFilePermissions.fromString("rwx------"))) {
      Files.setPosixFilePermissions(folder, rights);
    }
    return ExactFiles.renameAside(path, ".unreviewed");
  }
}
