package dev.berm.api;

import dev.berm.BermException;
import dev.berm.session.CrashRecovery;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import dev.berm.workspace.apply.ApplyUndoPlan;
import dev.berm.workspace.apply.UndoPlan;
import dev.berm.workspace.overlay.ChangeSelection;
import dev.berm.workspace.overlay.ChangeSet;
import dev.berm.workspace.overlay.ChangeSetDigest;
import dev.berm.workspace.overlay.PathChange;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/**
 * An undo that is worked out, and can be carried out once. What it takes away is then held, so that
 * {@link Run#changes} can apply it again. Nothing else can undo or apply that until this is closed.
 * One thread should use it at a time.
 */
public final class Undo implements AutoCloseable {
  /** What the user has agreed to, beyond plain changes. */
  public enum Consent {
    /** Conflicts are left out, with whatever cannot go without them. */
    REST
  }

  private final Project project;
  private final String run;
  private final Optional<UndoPlan> undo;
  private final List<String> messages = new ArrayList<>();
  private List<PathChange> all;

  Undo(HostEnvironment host, Project project, String run, Supplier<Optional<UndoPlan>> open) {
    CrashRecovery.run(host, project, messages::add);
    this.project = project;
    this.run = run;
    this.undo = open.get();
    this.all = undo.map(UndoPlan::changes).orElse(List.of());
  }

  /**
   * {@return what it would do to the host's files, sorted by path} So a file that the run added is
   * {@link Change.Kind#DELETED} here. The list is empty once the undo is carried out.
   */
  public List<Change> list() {
    return Change.wrap(all, project.root());
  }

  /** {@return whether it takes back an apply, and not what the run did in place} */
  public boolean isOfApply() {
    return undo.isPresent() && undo.get() instanceof ApplyUndoPlan;
  }

  /** {@return whether a change is a conflict because the old content was not saved} */
  public boolean isUnsaved(Change change) {
    return undo.isPresent() && undo.get().isUnsaved(change.change);
  }

  /** {@return what the user should know, such as that git's checkout stays} */
  public List<String> notes() {
    return List.copyOf(messages);
  }

  /**
   * {@return a text that stays the same as long as these changes and the host's files at their
   * paths do} Compare it after opening the undo again, to take back only what the user has seen.
   */
  public String fingerprint() {
    return ChangeSetDigest.of(project, new ChangeSet(run, project.root(), all, List.of()));
  }

  /**
   * Carries out some of the changes, all or none, with the folders that they need.
   *
   * @return those that were carried out
   * @throws BermException if one is a conflict, and the consent to leave that out is missing
   */
  public List<Change> carryOut(Collection<Change> changes, Consent... consent) {
    List<PathChange> chosen =
        ChangeSelection.withFolders(all, Change.among(all, changes, "not part of this undo"));
    if (chosen.isEmpty()) {
      return List.of();
    }
    if (!List.of(consent).contains(Consent.REST)) {
      chosen.stream().filter(change -> change.conflict()).findFirst().ifPresent(this::refuse);
    }
    all = List.of();
    return Change.wrap(undo.orElseThrow().carryOut(chosen, messages::add), project.root());
  }

  private void refuse(PathChange conflict) {
    throw new BermException(
        "nothing was changed: "
            + (undo.orElseThrow().isUnsaved(conflict)
                ? "the old content of " + conflict.path() + " was not saved"
                : conflict.path() + " has changed outside since")
            + "; leave it out, or agree to undo the rest");
  }

  @Override
  public void close() {
    all = List.of();
    undo.ifPresent(UndoPlan::close);
  }
}
