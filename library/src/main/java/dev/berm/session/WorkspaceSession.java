package dev.berm.session;

import dev.berm.BermException;
import dev.berm.audit.AuditLog;
import dev.berm.audit.RefusalFile;
import dev.berm.backend.BuiltSandbox;
import dev.berm.backend.Remote;
import dev.berm.backend.WorkspaceSender;
import dev.berm.backend.WriteGate;
import dev.berm.config.PolicyKey;
import dev.berm.core.linux.Overlay;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Quantity;
import dev.berm.core.plan.Plan;
import dev.berm.core.rules.FileRule;
import dev.berm.core.rules.FileRules;
import dev.berm.git.provenance.Provenance;
import dev.berm.os.Diagnostics;
import dev.berm.policy.agent.AgentFolder;
import dev.berm.policy.files.FilePolicy;
import dev.berm.policy.secret.SecretStore;
import dev.berm.state.Json;
import dev.berm.state.Project;
import dev.berm.state.WorkTreeLock;
import dev.berm.workspace.apply.HeldApply;
import dev.berm.workspace.gate.GateSession;
import dev.berm.workspace.hidden.HiddenFiles;
import dev.berm.workspace.hidden.RedactedFiles;
import dev.berm.workspace.journal.Checkpoint;
import dev.berm.workspace.journal.JournalSession;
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
import dev.berm.workspace.remote.CopiedWorkspace;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * How one run's writes reach the user's files: through layers that are applied or held at the end,
 * or in place, through the write gate and recorded in a journal or a checkpoint.
 */
final class WorkspaceSession implements AutoCloseable {
  private final ResolvedPolicy resolved;
  private final String run;
  private final boolean review;
  private final Optional<OverlaySession> layers;
  private final Optional<HomeLayers> home;
  private final Optional<Fd> inUse;
  private @Nullable CopiedWorkspace copy;
  private boolean begun;
  private boolean journalTaken;
  private Optional<Checkpoint> checkpoint = Optional.empty();
  private Optional<JournalSession> journal = Optional.empty();
  private Optional<String> sinceCheckpoint = Optional.empty();
  private int applied;

  /** With {@code continued}, the run continues on the held changes of that name. */
  WorkspaceSession(ResolvedPolicy resolved, String run, Optional<String> continued) {
    this.resolved = resolved;
    this.run = run;
    this.inUse =
        resolved.project().link().isPresent()
            ? Optional.of(WorkTreeLock.forRun(resolved.project()))
            : Optional.empty();
    FilePolicy files = resolved.policy().files();
    this.review = files.overlayRoots().review();
    this.layers =
        files.overlayRoots().roots().isEmpty()
            ? Optional.empty()
            : Optional.of(OverlaySession.begin(resolved.project(), files, run, continued));
    this.home = layers.filter(_ -> review).map(made -> new HomeLayers(resolved, made.held()));
  }

  /** Under review, also puts overlays on the private home, the caches and the agents' folders. */
  void overlayHome(List<AgentFolder> agents) {
    home.ifPresent(held -> held.begin(agents));
  }

  List<Overlay> overlays() {
    return Stream.concat(
            layers.map(OverlaySession::layers).orElse(List.of()).stream()
                .map(dir -> new Overlay(dir.top(), dir.upper(), dir.work())),
            home.map(HomeLayers::overlays).orElse(List.of()).stream())
        .toList();
  }

  /** Sends the private home with its settings, which a local sandbox gets only after its build. */
  WorkspaceSender sender(SecretStore secrets, Diagnostics diagnostics) {
    return (remote, plan) -> {
      CopiedWorkspace workspace = copyTo(remote);
      resolved.writeHomeFiles(plan.privateHome(), secrets, diagnostics);
      layers.ifPresent(OverlaySession::awaitLaunchState);
      return workspace.send(plan, resolved.policy().files(), false, diagnostics);
    };
  }

  /** For a sandbox that runs nothing, and so needs none of the user's files. */
  String sendOutline(Remote remote, Plan plan) {
    return copyTo(remote).send(plan, resolved.policy().files(), true, _ -> {});
  }

  private CopiedWorkspace copyTo(Remote remote) {
    Optional<ChangeStore> store = layers.map(OverlaySession::held);
    copy = new CopiedWorkspace(resolved.project(), run, resolved.backend().name(), remote, store);
    return copy;
  }

  boolean isCopied() {
    return copy != null;
  }

  /** From here on the sandbox may write. Takes a checkpoint if no journal can record that. */
  void begin(Plan plan, List<String> command, Diagnostics diagnostics) {
    if (copy != null) {
      copy.begin(resolved.host(), diagnostics);
    }
    begun = true;
    Project project = resolved.project();
    if (Checkpoint.isNeeded(project, plan)) {
      checkpoint =
          Optional.of(
              Checkpoint.take(
                  project, plan, resolved.policy().files().git(), run, command, diagnostics));
    }
  }

  /** Once, before the gate starts. A hosted sandbox has no files of the user's, so no journal. */
  void attachJournal(WriteGate gate, List<String> command, AuditLog log, Diagnostics diagnostics) {
    Project project = resolved.project();
    if (journal.isEmpty() && gate.table().hasGatedRoots() && !project.isHosted()) {
      FilePolicy files = resolved.policy().files();
      journal =
          Optional.of(
              new JournalSession(resolved.host(), project, files, gate, command, log, diagnostics));
    }
  }

  /** The attached journal or null. The caller closes it. */
  @Nullable JournalSession takeJournal() {
    journalTaken = true;
    return journal.orElse(null);
  }

  /** Null if the backend has no write gate. */
  @Nullable GateSession startGate(
      BuiltSandbox sandbox,
      HiddenFiles hidden,
      RedactedFiles redacted,
      RefusalFile refusals,
      AuditLog log,
      Diagnostics diagnostics)
      throws IOException {
    return sandbox.gate().isEmpty()
        ? null
        : new GateSession(
            resolved.host(),
            resolved.project(),
            resolved.policy().files(),
            sandbox.gate().get(),
            sandbox.liveMounts(),
            hidden,
            redacted,
            journal.map(JournalSession::recorder),
            log,
            refusals,
            diagnostics);
  }

  /** Call this only when nothing is left running inside. */
  void end(AuditLog log, Diagnostics diagnostics) {
    sinceCheckpoint = checkpoint.flatMap(taken -> taken.conclude(resolved.host(), diagnostics));
    if (copy != null) {
      copy.fetch(
          address -> resolved.backend().reconnect(resolved.host(), resolved.project(), address),
          diagnostics);
    }
    if (begun) {
      applyOrHold(log, diagnostics);
    }
  }

  /** After {@link #end}: finishes the journal, and says in a few words what the run changed. */
  Optional<String> summarize() {
    return journal
        .flatMap(JournalSession::conclude)
        .or(() -> sinceCheckpoint)
        .or(() ->
            applied == 0
                ? Optional.empty()
                : Optional.of("changed " + Quantity.count(applied, "path")));
  }

  /** Removes new layers in which nothing has run. */
  private void abandon() {
    home.ifPresent(held -> held.end(_ -> {}));
    try {
      if (layers.isPresent() && layers.get().held().name().equals(run)) {
        layers.get().end();
        layers.get().held().delete();
      }
    } catch (IOException e) {
      throw new BermException("remove the unused layers", e, "run: berm prune");
    }
  }

  private void applyOrHold(AuditLog log, Diagnostics diagnostics) {
    if (layers.isEmpty()) {
      return;
    }
    home.ifPresent(held -> held.end(diagnostics));
    Map<FilePath, Long> copiedUp = layers.get().end();
    // A remote backend refuses the remedy, which is files.direct.
    (isCopied() ? Map.<FilePath, Long>of() : copiedUp)
        .forEach((path, size) -> {
          diagnostics.report(
              path
                  + " ("
                  + Quantity.roughSize(size)
                  + ") was copied whole, to be written under a layer; to write it in place, add "
                  + PolicyKey.DIRECT.line(path.toString()));
          log.record("copied", Json.object("path", path, "bytes", size));
        });
    ChangeStore changes = layers.get().held();
    FileRules rules = resolved.policy().files().rules();
    Predicate<FilePath> byDefault = path -> rules.effectiveRule(path).isDefaultProtection();
    try (Provenance provenance =
        Provenance.ofRun(
            resolved.host(), resolved.project(), rules::isInWritableGrant, byDefault)) {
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

  /** Applies the changes that need no consent, and returns whether there were any. */
  private boolean applyPlain(OverlayDiff diff, Provenance provenance, Diagnostics diagnostics) {
    List<PathChange> all = diff.changeSet().changes();
    List<PathChange> plain =
        ChangeSelection.consistent(
            all,
            all.stream().filter(change -> !change.needsConsent() && !change.conflict()).toList());
    if (!plain.isEmpty()) {
      HeldApply.run(diff, plain, provenance.forApply(), diagnostics);
    }
    applied = plain.size();
    return !plain.isEmpty();
  }

  private void report(ChangeStore changes, ChangeSet left, AuditLog log, Diagnostics diagnostics) {
    left.notes().forEach(diagnostics::report);
    FilePath above = null;
    for (PathChange change : left.changes()) {
      if (change.needsConsent() && (above == null || !change.path().within(above))) {
        above = change.path();
        log.record("protected", Json.object("path", above, "held", changes.name()));
        diagnostics.report(
            above + " is held, and needs your consent: your machine may run what it says");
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
        Retention.afterApply(resolved.host());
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
    if (!journalTaken && journal.isPresent()) {
      journal.get().close();
      journal.get().conclude(); // no command has run, so this deletes it
    }
    try (CopiedWorkspace _ = copy) {
      if (!begun) {
        abandon();
      }
    } finally {
      layers.ifPresent(OverlaySession::close);
      inUse.ifPresent(Fd::close);
    }
  }
}
