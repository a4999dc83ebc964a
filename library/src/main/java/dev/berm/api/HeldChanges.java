package dev.berm.api;

import dev.berm.BermException;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Stat;
import dev.berm.session.CrashRecovery;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Json;
import dev.berm.state.Project;
import dev.berm.workspace.apply.HeldApply;
import dev.berm.workspace.diff.DiffReport;
import dev.berm.workspace.overlay.ChangeSelection;
import dev.berm.workspace.overlay.ChangeSet;
import dev.berm.workspace.overlay.ChangeSetDigest;
import dev.berm.workspace.overlay.ChangeStore;
import dev.berm.workspace.overlay.ChangeStoreLookup;
import dev.berm.workspace.overlay.FileVersion;
import dev.berm.workspace.overlay.HeldHome;
import dev.berm.workspace.overlay.OverlayDiff;
import dev.berm.workspace.overlay.PathChange;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What a run has held back from the host. Nothing else can use those changes until this is closed.
 * One thread should use it at a time.
 */
public final class HeldChanges implements AutoCloseable {
  /** What the user has agreed to, beyond plain changes. */
  public enum Consent {
    /** Files that the host may run are applied too. */
    PROTECTED,
    /** A conflict is merged where the two sides' lines allow it. */
    MERGE,
    /** In any other conflict, the host's version is replaced. */
    OVERWRITE
  }

  private final HostEnvironment host;
  private final Project project;
  private final Optional<ChangeStore> held;
  private final List<String> messages = new ArrayList<>();
  private @Nullable OverlayDiff diff;

  HeldChanges(HostEnvironment host, Project project, String run) {
    this.host = host;
    this.project = project;
    CrashRecovery.run(host, project, messages::add);
    List<String> names = ChangeStoreLookup.ofRun(project, run);
    List<String> waiting =
        names.stream()
            .filter(name ->
                names.size() > 1
                    && (HeldHome.isWaiting(project, name) || ChangeStore.isWaiting(project, name)))
            .toList();
    if (waiting.size() > 1) {
      messages.add("the run holds more, which comes up once these are applied or discarded");
    }
    this.held =
        Stream.concat(waiting.stream(), names.stream())
            .findFirst()
            .map(name -> ChangeStore.open(project, name));
  }

  private OverlayDiff comparison() {
    if (diff == null) {
      diff = held.orElseThrow().compare();
    }
    return diff;
  }

  private ChangeSet set() {
    return held.isEmpty()
        ? new ChangeSet("", project.root(), List.of(), List.of())
        : comparison().changeSet();
  }

  /** {@return the changes that are held, sorted by path} */
  public List<Change> list() {
    return wrap(set().changes());
  }

  /** {@return what the user should know, such as that a pipe is never applied} */
  public List<String> notes() {
    return Stream.of(
            messages.stream(), set().notes().stream(), held.flatMap(HeldHome::note).stream())
        .flatMap(lines -> lines)
        .toList();
  }

  /** {@return the JSON of {@code berm diff --all --json}, with {@code --stat}'s counts if asked} */
  public String report(boolean withCounts) {
    return Json.write(DiffReport.ofAll(host, set()).json(withCounts));
  }

  /** {@return some changes as a patch for reading, cut after so many bytes} */
  public String patch(Collection<Change> changes, int maxBytes) {
    return excerpt(unwrap(changes), maxBytes);
  }

  /**
   * {@return the other side of the conflicts among some changes, as a patch from what the run found
   * to your version} Where the former was not kept, this is empty and {@link #patch} starts from
   * yours.
   */
  public String patchOutside(Collection<Change> changes, int maxBytes) {
    List<PathChange> outside = new ArrayList<>();
    for (PathChange change : unwrap(changes)) {
      FilePath path = change.path();
      Optional<FileVersion> yours = Stat.of(path).map(stat -> FileVersion.of(path, stat));
      if (change.conflict() && !change.same(change.before(), yours)) {
        // With no git folder, a ref is shown as the text file that it is.
        outside.add(new PathChange(path, change.before(), yours, Optional.empty(), false, true));
      }
    }
    return excerpt(outside, maxBytes);
  }

  private String excerpt(List<PathChange> changes, int maxBytes) {
    return DiffReport.ofAll(host, new ChangeSet(set().run(), project.root(), changes, List.of()))
        .excerpt(maxBytes);
  }

  /** {@return the changes that {@link #apply} would take for these} */
  public List<Change> wouldApply(Collection<Change> changes) {
    return wrap(applicable(changes));
  }

  /** {@return the changes that {@link #discard} would drop for these} */
  public List<Change> wouldDiscard(Collection<Change> changes) {
    return wrap(ChangeSelection.withDependants(set().changes(), unwrap(changes)));
  }

  private List<PathChange> applicable(Collection<Change> changes) {
    List<PathChange> all = set().changes();
    return ChangeSelection.consistent(all, ChangeSelection.withFolders(all, unwrap(changes)));
  }

  /**
   * {@return a text that stays the same as long as these changes and the host's files at their
   * paths do} Compare it after opening them again, to apply only what the user has seen.
   */
  public String fingerprint() {
    return held.isEmpty() ? "" : ChangeSetDigest.of(project, set());
  }

  /**
   * Applies some changes, all or none, with the new folders that they lie in. {@code berm undo}
   * takes that back. One that cannot go without another that was not chosen stays held.
   *
   * @return those that were applied
   * @throws BermException if one is protected or a conflict, and the consent for that is missing
   */
  public List<Change> apply(Collection<Change> changes, Consent... consent) {
    List<PathChange> all = set().changes();
    List<PathChange> settled =
        applicable(changes).stream().map(change -> settle(change, List.of(consent))).toList();
    if (!settled.isEmpty()) {
      OverlayDiff used = comparison();
      diff = null;
      HeldApply.run(used, settled, messages::add);
    }
    if (settled.size() == all.size()) {
      held.ifPresent(applied -> HeldHome.keep(applied, messages::add));
    }
    return wrap(settled);
  }

  private PathChange settle(PathChange change, List<Consent> consent) {
    if (change.needsConsent() && !consent.contains(Consent.PROTECTED)) {
      throw new BermException(
          "nothing was changed: your machine may run what %s says, so it needs your consent"
              .formatted(change.path()));
    }
    if (!change.conflict()) {
      return change;
    }
    boolean merge = consent.contains(Consent.MERGE);
    Optional<PathChange> merged = merge ? comparison().merged(change) : Optional.empty();
    if (merged.isEmpty() && !consent.contains(Consent.OVERWRITE)) {
      throw new BermException(
          "nothing was changed: %s has changed outside too%s; leave it out, or agree to replace your version"
              .formatted(change.path(), merge ? ", and the two cannot be merged" : ""));
    }
    return merged.orElse(change);
  }

  /**
   * Drops some changes for good, with the content of a new folder among them.
   *
   * @return those that were dropped
   */
  public List<Change> discard(Collection<Change> changes) {
    List<PathChange> all = set().changes();
    List<PathChange> chosen = ChangeSelection.withDependants(all, unwrap(changes));
    try {
      if (!chosen.isEmpty() && chosen.size() == all.size()) {
        held.orElseThrow().discardAll();
      } else if (!chosen.isEmpty()) {
        comparison().discard(chosen);
      } else if (all.isEmpty() && held.isPresent()) {
        HeldHome.drop(held.get());
      }
      return wrap(chosen);
    } catch (IOException e) {
      throw new BermException(
          "discard the changes", e, "check the permissions in " + project.state());
    } finally {
      diff = null;
    }
  }

  private List<Change> wrap(List<PathChange> changes) {
    return Change.wrap(changes, project.root());
  }

  private List<PathChange> unwrap(Collection<Change> changes) {
    return Change.among(set().changes(), changes, "not held");
  }

  @Override
  public void close() {
    held.ifPresent(ChangeStore::close);
  }
}
