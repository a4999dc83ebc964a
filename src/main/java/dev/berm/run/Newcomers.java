package dev.berm.run;

import dev.berm.audit.AuditLog;
import dev.berm.policy.Vacancies;
import dev.berm.sys.Errno;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import dev.berm.text.Json;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;

/** Deals with protected files that did not exist at launch, and that the run then made. */
final class Newcomers {
  private static final int MAX_SHOWN = 8;

  private Newcomers() {}

  /** Call this only when nothing is left running inside. */
  static void review(Vacancies vacancies, AuditLog log, Consumer<String> tell) {
    Map<FilePath, Map<String, Object>> events = new LinkedHashMap<>();
    for (Vacancies.Place place : vacancies.places()) {
      find(place.path())
          .filter(path -> !events.containsKey(path))
          .ifPresent(path ->
              events.put(path, place.setAside() ? setAside(path, tell) : report(path, tell)));
    }
    // These keep their names: most come with a clone or an archive, which renaming would damage.
    List<FilePath> others =
        vacancies.search().stream()
            .filter(path -> events.values().stream().noneMatch(event -> event.containsValue(path)))
            .toList();
    for (int i = 0; i < others.size(); i++) {
      events.put(others.get(i), report(others.get(i), i < MAX_SHOWN ? tell : _ -> {}));
    }
    if (others.size() > MAX_SHOWN) {
      tell.accept(
          others.size() - MAX_SHOWN + " more such paths appeared; see: berm log " + log.id());
    }
    events.values().forEach(event -> log.record("protected", event));
  }

  /** The path, or a link or closed folder on the way, behind which the host might find anything. */
  private static Optional<FilePath> find(FilePath path) {
    FilePath at = FilePath.ROOT;
    for (String name : path.names()) {
      if (!Stat.exists(at.child(name)) && ExactFiles.isClosed(at)) {
        try {
          ExactFiles.reopen(at);
        } catch (IOException e) {
          return Optional.of(at);
        }
      }
      at = at.child(name);
      Optional<Stat> stat = Stat.of(at);
      if (stat.isEmpty() || stat.get().kind() == Stat.Kind.LINK) {
        return stat.isEmpty() ? Optional.empty() : Optional.of(at);
      }
    }
    return isEmptyFolder(path) ? Optional.empty() : Optional.of(path);
  }

  private static boolean isEmptyFolder(FilePath path) {
    try {
      return Stat.is(path, Stat.Kind.FOLDER) && ExactFiles.list(path).isEmpty();
    } catch (Errno e) {
      return false;
    }
  }

  private static Map<String, Object> report(FilePath path, Consumer<String> tell) {
    tell.accept(
        path
            + (ExactFiles.isClosed(path)
                ? " was closed during the run, and may hold files that the host runs; open it and look first"
                : " appeared during the run, and the host may run what it says; read it first"));
    return Json.object("path", path);
  }

  private static Map<String, Object> setAside(FilePath path, Consumer<String> tell) {
    try {
      ExactFiles.reopen(path.parent()); // it may have been made read-only to keep the file in place
      FilePath renamed = ExactFiles.renameAside(path, ".unreviewed");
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
}
