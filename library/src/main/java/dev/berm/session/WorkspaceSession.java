package dev.berm.session;

import dev.berm.BermException;
import dev.berm.audit.AuditLog;
import dev.berm.config.PolicyKey;
import dev.berm.core.linux.Overlay;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Quantity;
import dev.berm.core.rules.FileRule;
import dev.berm.core.rules.FileRules;
import dev.berm.git.provenance.Provenance;
import dev.berm.os.Diagnostics;
import dev.berm.policy.FilePolicy;
import dev.berm.policy.agent.AgentFolder;
import dev.berm.state.Json;
import dev.berm.workspace.journal.Retention;
import dev.berm.workspace.overlay.ChangeSelection;
import dev.berm.workspace.overlay.ChangeSet;
import dev.berm.workspace.overlay.ChangeStore;
import dev.berm.workspace.overlay.HeldHome;
import dev.berm.workspace.overlay.OverlayDiff;
import dev.berm.workspace.overlay.OverlaySession;
import dev.berm.workspace.overlay.PathChange;
import dev.berm.workspace.overlay.SeenChanges;
import dev.berm.workspace.overlay.TrustedChanges;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** A run's layers, from making them to applying or holding what is in them. */
public final class WorkspaceSession implements AutoCloseable {
  private final ResolvedPolicy setup;
  private final String run;
  private final boolean review;
  private final Optional<OverlaySession> session;
  private final Optional<HomeLayers> home;
  private int applied;

  /** With {@code earlier}, the run continues on the held changes of that name. */
  public WorkspaceSession(ResolvedPolicy setup, String run, Optional<String> earlier) {
    this.setup = setup;
    this.run = run;
    FilePolicy files = setup.policy().files();
    this.review = files.overlayRoots().review();
    this.session =
        files.overlayRoots().roots().isEmpty()
            ? Optional.empty()
            : Optional.of(OverlaySession.begin(setup.project(), files, run, earlier));
    this.home = session.filter(_ -> review).map(begun -> new HomeLayers(setup, begun.held()));
  }

  /** Under review, puts the private home, the caches and the agents' folders under layers too. */
  void holdHome(List<AgentFolder> agents) {
    home.ifPresent(layers -> layers.begin(agents));
  }

  public List<Overlay> overlays() {
    return Stream.concat(
            session.map(OverlaySession::layers).orElse(List.of()).stream()
                .map(dir -> new Overlay(dir.top(), dir.upper(), dir.work())),
            home.map(HomeLayers::overlays).orElse(List.of()).stream())
        .toList();
  }

  /** Removes new layers in which nothing has run. */
  public void abandon() {
    home.ifPresent(layers -> layers.end(_ -> {}));
    try {
      if (session.isPresent() && session.get().held().name().equals(run)) {
        session.get().end();
        session.get().held().delete();
      }
    } catch (IOException e) {
      throw new BermException("remove the unused layers", e, "run: berm prune");
    }
  }

  /** Call this only when nothing is left running inside. */
  void finish(AuditLog log, Diagnostics diagnostics) {
    if (session.isEmpty()) {
      return;
    }
    home.ifPresent(layers -> layers.end(diagnostics));
    session
        .get()
        .end()
        .forEach((path, size) -> {
          diagnostics.report(
              path
                  + " ("
                  + Quantity.roughSize(size)
                  + ") was copied whole, to be written under a layer; to write it in place, add "
                  + PolicyKey.DIRECT.line(path.toString()));
          log.record("copied", Json.object("path", path, "bytes", size));
        });
    ChangeStore changes = session.get().held();
    FileRules rules = setup.policy().files().rules();
    Predicate<FilePath> byDefault = path -> rules.effectiveRule(path).isDefaultProtection();
    try (Provenance provenance =
        Provenance.ofRun(setup.host(), setup.project(), rules::isInWritableGrant, byDefault)) {
      OverlayDiff diff = TrustedChanges.evaluate(changes, provenance, byDefault);
      if (!review && applyPlain(diff, provenance, diagnostics)) {
        diff = changes.compare();
        provenance
            .commitsTouching(path -> rules.effectiveRule(path).effect() == FileRule.Effect.PROTECT)
            .forEach(diagnostics::report);
      }
      new SeenChanges(changes).list(diff.changeSet().changes());
      report(changes, diff.changeSet(), log, diagnostics);
    }
  }

  /** Applies what needs no word from the user, and returns whether there was any. */
  private boolean applyPlain(OverlayDiff diff, Provenance provenance, Diagnostics diagnostics) {
    List<PathChange> all = diff.changeSet().changes();
    List<PathChange> plain =
        ChangeSelection.consistent(
            all,
            all.stream().filter(change -> !change.needsConsent() && !change.conflict()).toList());
    if (!plain.isEmpty()) {
      diff.apply(plain, provenance.arrivals(), diagnostics);
    }
    applied = plain.size();
    return !plain.isEmpty();
  }

  /** How much a run without review changed by way of its layers, in a few words. */
  Optional<String> applied() {
    return applied == 0
        ? Optional.empty()
        : Optional.of("changed " + Quantity.count(applied, "path"));
  }

  private void report(ChangeStore changes, ChangeSet left, AuditLog log, Diagnostics diagnostics) {
    left.notes().forEach(diagnostics::report);
    FilePath above = null;
    for (PathChange change : left.changes()) {
      if (change.needsConsent() && (above == null || !change.path().within(above))) {
        above = change.path();
        log.record("protected", Json.object("path", above, "held", changes.name()));
        diagnostics.report(
            above + " is held, and needs your consent: the host may run what it says");
      }
    }
    if (review || !left.changes().isEmpty()) {
      log.record("held", Json.object("run", changes.name(), "changes", left.changes().size()));
      diagnostics.report(
          left.changes().isEmpty()
              ? HeldHome.note(changes).orElse("the run changed nothing")
              : "holding changes to "
                  + Quantity.count(left.changes().size(), "path")
                  + "; see berm diff, then berm apply or berm discard");
    }
    try {
      if (applied > 0) {
        Retention.afterApply(setup.host());
      } else if (!review && left.changes().isEmpty()) {
        changes.delete();
      }
    } catch (IOException e) {
      diagnostics.report(
          "cannot remove old layers: " + BermException.reason(e) + "; run: berm prune");
    }
  }

  @Override
  public void close() {
    session.ifPresent(OverlaySession::close);
  }
}
