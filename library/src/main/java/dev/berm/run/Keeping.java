package dev.berm.run;

import dev.berm.BermException;
import dev.berm.audit.AuditLog;
import dev.berm.backend.Overlay;
import dev.berm.changes.Change;
import dev.berm.changes.ChangeSet;
import dev.berm.changes.Comparison;
import dev.berm.changes.Held;
import dev.berm.changes.Selection;
import dev.berm.changes.Session;
import dev.berm.policy.FileView;
import dev.berm.settings.Key;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import dev.berm.text.Json;
import dev.berm.text.Quantity;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;

/**
 * What a run holds back from the host: its layers, and the protected files that it made in place.
 */
public final class Keeping implements AutoCloseable {
  private final Setup setup;
  private final String run;
  private final Optional<Session> session;
  private Optional<Held> held;
  private Optional<Unswept> unswept = Optional.empty();

  /** With {@code earlier}, the run continues on the held changes of that name. */
  public Keeping(Setup setup, String run, Optional<String> earlier) {
    this.setup = setup;
    this.run = run;
    FileView files = setup.policy().files();
    this.session =
        files.holding().roots().isEmpty()
            ? Optional.empty()
            : Optional.of(Session.begin(setup.project(), files, run, earlier));
    this.held = session.map(Session::held);
  }

  /** Call this before a command starts. */
  void begin(Consumer<String> tell) {
    if (!setup.project().isHosted() || !setup.policy().layers().all(Key.WRITE).isEmpty()) {
      unswept = Optional.of(new Unswept(setup, run, tell));
    }
  }

  public List<Overlay> overlays() {
    return session.map(Session::layers).orElse(List.of()).stream()
        .map(layer -> new Overlay(layer.top(), layer.upper(), layer.work()))
        .toList();
  }

  /** Removes new layers in which nothing has run. */
  public void abandon() {
    unswept.ifPresent(Unswept::swept);
    try {
      if (session.isPresent() && session.get().held().name().equals(run)) {
        session.get().end();
        session.get().held().delete();
      }
    } catch (IOException e) {
      throw new BermException("remove the unused layers", e, "run: berm prune");
    }
  }

  String name() {
    return held.map(Held::name).orElse(run);
  }

  FilePath project() {
    return setup.project().root();
  }

  Held held() throws IOException {
    if (held.isEmpty()) {
      held = Optional.of(Held.create(setup.project(), run, false));
    }
    return held.get();
  }

  /** The protected paths that are known by name and do not exist now, and that no layer covers. */
  public List<FilePath> vacant() {
    FileView files = setup.policy().files();
    List<FilePath> vacant = new ArrayList<>();
    for (FilePath place : files.vacancies().places()) {
      if (!files.holding().holds(place) && !Stat.exists(place)) {
        vacant.add(place);
      }
    }
    return vacant;
  }

  /** Takes those of some {@link #vacant} paths off the host that exist by now. */
  public void takeNewcomers(List<FilePath> places, AuditLog log, Consumer<String> tell) {
    List<FilePath> filled = new ArrayList<>(places);
    filled.removeIf(place -> !Stat.exists(place));
    if (!filled.isEmpty()) {
      synchronized (this) {
        new Newcomers(setup.policy().files(), this, log, tell).reviewOnly(filled);
      }
    }
  }

  /** Call this only when nothing is left running inside. */
  synchronized void finish(AuditLog log, Consumer<String> tell) {
    try {
      if (session.isPresent()) {
        session
            .get()
            .end()
            .forEach((path, size) -> {
              tell.accept(
                  path
                      + " ("
                      + Quantity.roughSize(size)
                      + ") was copied whole, to be written under a layer; to write it in place, add "
                      + Key.DIRECT.line(path.toString()));
              log.record("copied", Json.object("path", path, "bytes", size));
            });
      }
    } finally {
      new Newcomers(setup.policy().files(), this, log, tell).review();
      unswept.ifPresent(Unswept::swept);
    }
    if (session.isPresent()) {
      report(session.get().held(), log, tell);
    }
  }

  private void report(Held changes, AuditLog log, Consumer<String> tell) {
    boolean review = setup.policy().files().holding().review();
    if (!review) {
      Comparison comparison = changes.compare();
      List<Change> all = comparison.changeSet().changes();
      List<Change> plain =
          Selection.whole(
              all, all.stream().filter(change -> !change.guarded() && !change.conflict()).toList());
      if (!plain.isEmpty()) {
        comparison.apply(plain, tell);
      }
    }
    ChangeSet left = changes.compare().changeSet();
    left.notes().forEach(tell);
    FilePath above = null;
    for (Change change : left.changes()) {
      if (change.guarded() && (above == null || !change.path().within(above))) {
        above = change.path();
        log.record("protected", Json.object("path", above, "held", changes.name()));
        tell.accept(above + " is held, and needs your consent: the host may run what it says");
      }
    }
    if (review || !left.changes().isEmpty()) {
      log.record("held", Json.object("run", changes.name(), "changes", left.changes().size()));
      tell.accept(
          left.changes().isEmpty()
              ? "the run changed nothing"
              : "holding "
                  + "changes to "
                  + Quantity.count(left.changes().size(), "path")
                  + "; see berm diff, then berm apply or berm discard");
    } else {
      try {
        changes.delete();
      } catch (IOException e) {
        tell.accept(
            "cannot remove the layers of this run: "
                + BermException.reason(e)
                + "; run: berm prune");
      }
    }
  }

  @Override
  public void close() {
    session.ifPresent(Session::close);
    held.ifPresent(Held::close);
  }
}
