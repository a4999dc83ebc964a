package dev.berm.run;

import dev.berm.BermException;
import dev.berm.audit.AuditLog;
import dev.berm.changes.Sweep;
import dev.berm.policy.FileView;
import dev.berm.sys.Entries;
import dev.berm.sys.Errno;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Self;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import dev.berm.text.Json;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Consumer;

/** Deals with protected files that did not exist at launch, and that the run then made in place. */
final class Newcomers {
  private static final int MAX_SHOWN = 8;

  private final FileView files;
  private final Keeping keeping;
  private final AuditLog log;
  private final Consumer<String> tell;
  private final List<Map<String, Object>> events = new ArrayList<>();

  Newcomers(FileView files, Keeping keeping, AuditLog log, Consumer<String> tell) {
    this.files = files;
    this.keeping = keeping;
    this.log = log;
    this.tell = tell;
  }

  /** Call this only when nothing is left running inside. */
  void review() {
    for (FilePath place : files.vacancies().places()) {
      if (!files.holding().holds(place)) {
        find(place).ifPresent(path -> take(path, true));
      }
    }
    NavigableMap<FilePath, Integer> closed = new TreeMap<>();
    for (FilePath path :
        files.vacancies().search(files.holding(), folder -> open(folder, closed))) {
      if (Stat.exists(path) && !isEmptyFolder(path)) {
        take(path, !files.rules().mayWrite(path).allowed());
      }
    }
    closed
        .descendingMap()
        .forEach((folder, mode) -> {
          try {
            Entries.setMode(folder, mode);
          } catch (Errno e) {
            tell.accept("cannot close " + folder + " again: " + e.getMessage());
          }
        });
    report();
  }

  /** Looks at some paths while the sandbox lives. The last review finds what this misses. */
  void reviewOnly(List<FilePath> places) {
    places.forEach(place -> find(place).ifPresent(path -> take(path, true)));
    report();
  }

  private void report() {
    long more = events.stream().skip(MAX_SHOWN).filter(event -> event.containsKey("held")).count();
    if (more > 0) {
      tell.accept(more + " more such paths appeared; see: berm log " + log.id());
    }
    if (events.stream().anyMatch(event -> event.containsKey("held"))) {
      tell.accept("read what is held with berm diff; to put it back: berm apply --protected");
    }
    events.forEach(event -> log.record("protected", event));
  }

  /** The path, or a link or closed folder on the way, behind which the host might find anything. */
  private static Optional<FilePath> find(FilePath path) {
    if (ExactFiles.isPlainlyAbsent(path)) {
      return Optional.empty();
    }
    FilePath at = FilePath.ROOT;
    for (String name : path.names()) {
      if (!Stat.exists(at.child(name)) && ExactFiles.isClosed(at)) {
        try {
          ExactFiles.reopen(at);
        } catch (IOException e) {
          return Optional.empty(); // it is another user's, and so was closed to the sandbox too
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

  private void open(FilePath folder, Map<FilePath, Integer> closed) {
    try {
      Optional<Stat> stat = Stat.of(folder).filter(found -> found.owner() == Self.uid());
      if (stat.isPresent()) {
        ExactFiles.reopen(folder);
        closed.put(folder, stat.get().mode());
      }
    } catch (IOException e) {
      tell.accept(
          folder
              + " was closed during the run, and may hold files that the host runs; open it and look first");
    }
  }

  /** A path that is not protected is a repository. */
  private void take(FilePath path, boolean isProtected) {
    Consumer<FilePath> moved =
        file -> note(file, "is moved into held changes", "held", keeping.name());
    try {
      new Sweep(keeping::held, keeping.project(), files.git().folders(), moved)
          .take(path, isProtected);
    } catch (IOException | BermException e) {
      renameAside(isProtected || path.name().equals(".git") ? path : path.child("HEAD"));
    }
  }

  /** The last resort, as on a full disk. */
  private void renameAside(FilePath path) {
    try {
      FilePath renamed = ExactFiles.renameAside(path, ".unreviewed");
      note(path, "could not be held, and is now " + renamed.name(), "renamed", renamed);
    } catch (IOException e) {
      note(path, "could not be moved away; read it first", "error", BermException.reason(e));
    }
  }

  private void note(FilePath path, String fate, String key, Object value) {
    events.add(Json.object("path", path, key, value));
    if (events.size() <= MAX_SHOWN || !key.equals("held")) {
      tell.accept(path + " appeared during the run, and the host may run what it says; it " + fate);
    }
  }
}
