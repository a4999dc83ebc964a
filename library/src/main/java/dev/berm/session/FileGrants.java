package dev.berm.session;

import dev.berm.BermException;
import dev.berm.backend.BuiltSandbox;
import dev.berm.backend.GateTable;
import dev.berm.backend.LiveView;
import dev.berm.backend.ViewRequest;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.TerminalEscaper;
import dev.berm.core.plan.Mount;
import dev.berm.core.plan.OverlayRoots;
import dev.berm.core.plan.Plan;
import dev.berm.core.rules.FileRules;
import dev.berm.core.rules.RuleDecision;
import dev.berm.os.Diagnostics;
import dev.berm.policy.EffectivePolicy;
import dev.berm.policy.LiveGrant;
import dev.berm.policy.files.FilePolicy;
import dev.berm.policy.files.FilePolicyEditor;
import dev.berm.policy.files.GrantScope;
import dev.berm.policy.files.HostSockets;
import dev.berm.policy.files.RootFolder;
import dev.berm.session.control.PathGrants;
import dev.berm.workspace.gate.GateSession;
import dev.berm.workspace.hidden.HiddenFiles;
import dev.berm.workspace.hidden.RedactedFiles;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.function.Predicate;

/**
 * A running sandbox's file rules and mounts, as {@code berm allow} and {@code berm deny} change
 * them. {@link #apply} lists the steps of a change.
 */
public final class FileGrants implements PathGrants, AutoCloseable {
  private final BuiltSandbox sandbox;
  private final HiddenFiles hidden;
  private final RedactedFiles redacted;
  private final Optional<GateSession> gate;

  /** Says how to start the run again with some grants. */
  private final Function<List<LiveGrant>, String> restartCommand;

  private final Diagnostics diagnostics;
  private final List<BiConsumer<FileRules, Plan>> followers = new CopyOnWriteArrayList<>();
  private final List<FilePath> changed = new CopyOnWriteArrayList<>();
  private volatile ResolvedPolicy resolved;
  private volatile Plan plan;
  private boolean closed;

  FileGrants(
      ResolvedPolicy resolved,
      BuiltSandbox sandbox,
      HiddenFiles hidden,
      RedactedFiles redacted,
      Optional<GateSession> gate,
      Function<List<LiveGrant>, String> restartCommand,
      Diagnostics diagnostics) {
    this.resolved = resolved;
    this.plan = sandbox.plan();
    this.sandbox = sandbox;
    this.hidden = hidden;
    this.redacted = redacted;
    this.gate = gate;
    this.restartCommand = restartCommand;
    this.diagnostics = diagnostics;
  }

  /** The run's policy with the file rules that hold now. */
  public ResolvedPolicy resolved() {
    return resolved;
  }

  public FilePolicy policy() {
    return resolved.policy().files();
  }

  public FileRules rules() {
    return policy().rules();
  }

  /** The mounts as they are now. */
  public Plan plan() {
    return plan;
  }

  /** The follower hears of each change before anything becomes writable by it. */
  void onChange(BiConsumer<FileRules, Plan> follower) {
    followers.add(follower);
  }

  @Override
  public Optional<RuleDecision> decide(FilePath path, boolean write) {
    return Optional.of(write ? rules().mayWrite(path) : rules().mayRead(path))
        .filter(_ -> path.withinAny(changed));
  }

  /**
   * The sandbox reads this refusal, so it lacks the user's options, which may name hidden files.
   */
  @Override
  public void requireSupport(LiveGrant grant) {
    Optional<String> reason = whyAtLaunchOnly(writes(grant));
    if (reason.isPresent()) {
      throw grant.refusal(true, reason.get() + "; start the run again with " + grant);
    }
  }

  private void requireSupport(List<LiveGrant> grants, boolean allows, boolean changesWriting) {
    if (resolved.project().isHosted()) {
      throw new BermException(
          "a hosted sandbox takes no files of yours; upload them through its API");
    }
    Optional<String> reason = whyAtLaunchOnly(changesWriting);
    if (reason.isPresent()) {
      throw atLaunchOnly(grants, allows, reason.get());
    }
  }

  private Optional<String> whyAtLaunchOnly(boolean changesWriting) {
    OverlayRoots overlays = policy().overlayRoots();
    if (sandbox.liveView().isEmpty()) {
      return Optional.of(
          "the " + resolved.backend().name() + " backend sets up its files at launch");
    } else if (changesWriting && overlays.review()) {
      return Optional.of("the layers that hold changes for review are made at launch");
    } else if (changesWriting && !(overlays.roots().isEmpty() && hasGatedRoots())) {
      return Optional.of("this run has no write gate");
    }
    return Optional.empty();
  }

  private boolean hasGatedRoots() {
    return gate.isPresent() && sandbox.gate().orElseThrow().table().hasGatedRoots();
  }

  private BermException atLaunchOnly(List<LiveGrant> grants, boolean allows, String reason) {
    String named = String.join(" ", grants.stream().map(LiveGrant::toString).toList());
    return new BermException(
        allows
            ? "cannot allow %s in this run, because %s; end it, then %s"
                .formatted(named, reason, restartCommand.apply(grants))
            : "cannot deny %s in this run, because %s; end it, and start it again without that grant"
                .formatted(named, reason));
  }

  @Override
  public synchronized Prepared prepare(List<LiveGrant> grants, boolean allows) {
    requireOpen();
    requireSupport(grants, allows, allows && grants.stream().anyMatch(FileGrants::writes));
    FilePolicy present = policy();
    FilePolicyEditor editor = editor();
    FilePolicyEditor.Edit edit = allows ? editor.allow(grants) : editor.deny(grants);
    if (allows && present.rootFolder().isPresent()) {
      requireApart(grants, edit, present.rootFolder().get());
    }
    LiveView view = sandbox.liveView().orElseThrow();
    for (FilePath path : edit.scope().paths()) {
      if (mayWrite(present, path) != mayWrite(edit.files(), path)) {
        requireSupport(grants, allows, true);
        Optional<Mount> obstacle = view.obstacleToWriting(path).filter(_ -> allows);
        if (obstacle.isPresent()) {
          String reason = "the sandbox has its own " + obstacle.get().path();
          throw atLaunchOnly(grants, allows, reason);
        }
      }
      if (allows && present.git().redacted().contains(path) && present.isOverlaid(path)) {
        throw atLaunchOnly(grants, allows, "its copy under review has no credentials");
      }
    }
    Plan wanted = resolved.withFiles(edit.files()).plan();
    LiveView.Transition transition = view.transition(request(edit, wanted, allows));
    if (transition.strands(resolved.project().root())) {
      throw atLaunchOnly(grants, allows, "the project lies in a wider grant from the launch");
    }
    List<String> notes = new ArrayList<>(edit.notes());
    for (FilePath path : transition.covered()) {
      notes.add(
          "the sandbox has its own " + path + ", which is out of its sight while it sees yours");
    }
    if (!allows && !edit.scope().paths().isEmpty()) {
      notes.add(
          "until it ends, a program keeps the files that it has open or mapped there"
              + (grants.stream().allMatch(FileGrants::writes)
                  ? ", and can still write to those"
                  : ", and may still read in a folder that it has open"));
    }
    return new Prepared() {
      @Override
      public boolean passesLinks() {
        return !edit.links().isEmpty();
      }

      @Override
      public List<String> commit() {
        change(edit, allows);
        return notes;
      }

      @Override
      public void revert() {
        change(edit.backTo(present), !allows);
      }
    };
  }

  /** A root folder takes no mount point, so the plan makes room for each grant at launch. */
  private void requireApart(List<LiveGrant> grants, FilePolicyEditor.Edit edit, RootFolder root) {
    Set<FilePath> paths = new TreeSet<>(edit.scope().paths());
    paths.addAll(edit.links());
    for (Mount mount : plan.mounts()) {
      FilePath own = mount.path();
      if (root.supplies(mount)
          && paths.stream().anyMatch(path -> path.within(own) || own.within(path))) {
        throw atLaunchOnly(grants, true, "the sandbox has the " + own + " of " + root.path());
      }
    }
  }

  private static boolean writes(LiveGrant grant) {
    return grant.kind() == LiveGrant.Kind.WRITE;
  }

  private static boolean mayWrite(FilePolicy files, FilePath path) {
    return files.rules().mayWrite(path).allowed();
  }

  private void requireOpen() {
    if (closed) {
      throw new BermException("the run is ending; start another with that grant");
    }
  }

  private FilePolicyEditor editor() {
    EffectivePolicy policy = resolved.policy();
    return new FilePolicyEditor(
        resolved.host(),
        resolved.project(),
        policy.settings(),
        policy.secrets(),
        resolved.backend().capabilities(resolved.host(), resolved.project().root()),
        policy.files(),
        hidden.masked(),
        !hasGatedRoots());
  }

  private ViewRequest request(FilePolicyEditor.Edit edit, Plan wanted, boolean widens) {
    GrantScope scope = edit.scope();
    Set<FilePath> masked = hidden.masked();
    Set<FilePath> unmasked = new TreeSet<>();
    for (FilePath path : widens ? masked : Set.<FilePath>of()) {
      boolean isLifted =
          policy().hidden().hiding(path).isPresent()
              && edit.files().hidden().hiding(path).isEmpty();
      if (scope.paths().contains(path) || (scope.contains(path) && isLifted)) {
        unmasked.add(path);
      }
    }
    scope.paths().stream()
        .filter(path -> widens && redacted.isCovered(path))
        .forEach(unmasked::add);
    return new ViewRequest(
        wanted,
        edit.files().rules(),
        scope.paths(),
        scope::contains,
        edit.links(),
        masked,
        unmasked,
        widens);
  }

  private synchronized void change(FilePolicyEditor.Edit edit, boolean widens) {
    requireOpen();
    FilePolicy before = policy();
    edit.files().prepareForRun();
    try {
      apply(edit, widens);
      changed.addAll(edit.scope().paths());
    } catch (IOException | BermException e) {
      String failure =
          "cannot change the sandbox's view of %s: %s; "
              .formatted(TerminalEscaper.command(edit.scope().paths()), reason(e));
      try {
        apply(edit.backTo(before), !widens);
      } catch (IOException | BermException again) {
        throw new BermException(
            failure + "nor can it be restored: " + reason(again) + "; end this run");
      }
      throw new BermException(failure + "nothing has changed, so try again or start another run");
    }
  }

  private static String reason(Exception failure) {
    return failure instanceof IOException io
        ? BermException.reason(io)
        : String.valueOf(failure.getMessage());
  }

  /** In this order, the gate knows of every mount for as long as that is writable. */
  private void apply(FilePolicyEditor.Edit edit, boolean widens) throws IOException {
    FilePolicy files = edit.files();
    FileRules rules = files.rules();
    LiveView view = sandbox.liveView().orElseThrow();
    Plan wanted = resolved.withFiles(files).plan(); // again, since prepareForRun makes folders
    ViewRequest request = request(edit, wanted, widens);
    Plan covered = redacted.update(files, wanted, resolved.backend(), edit.scope()::contains);
    LiveView.Transition transition = view.transition(request.withWanted(covered));
    Plan next = transition.plan();

    // End the writing that is taken back.
    if (!widens) {
      view.restrict(rules);
      updateGate(files, next, view, edit.scope()::contains);
    }

    // Attach or remove the trees. The watcher goes on from there with the new rules.
    List<FilePath> sockets = HostSockets.located();
    hidden.update(
        files,
        next,
        edit.scope().paths(),
        () -> transition.make(folder -> sockets.stream().anyMatch(path -> path.within(folder))));
    resolved = resolved.withFiles(files);
    plan = next;
    redacted.follow(hidden, sandbox.liveMounts(), diagnostics);
    followers.forEach(follower -> follower.accept(rules, next));
    if (!widens) {
      hidden.catchUp();
    }

    // Begin the writing that is granted.
    updateGate(files, next, view, _ -> false);
    if (hasGatedRoots()) {
      view.extend(rules, sandbox.gate().orElseThrow());
    }
  }

  private void updateGate(FilePolicy files, Plan next, LiveView view, Predicate<FilePath> revoked)
      throws IOException {
    if (hasGatedRoots()) {
      GateTable table =
          GateTable.forLiveGrants(Backends.fileAccess(files), next, view.revoked(files.rules()));
      gate.orElseThrow().update(files, table, revoked);
    }
  }

  /** Waits for a change that is under way. */
  @Override
  public synchronized void close() {
    closed = true;
  }
}
