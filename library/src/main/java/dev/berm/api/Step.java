package dev.berm.api;

import dev.berm.core.os.FilePath;
import dev.berm.git.format.RefUpdate;
import dev.berm.state.Json;
import dev.berm.workspace.journal.RunStep;
import java.util.List;

/**
 * One command of a run that changed something in place, or one stretch of an agent's own edits. Its
 * texts come from the sandbox.
 */
public final class Step {
  /**
   * A path that a step changed.
   *
   * @param name spelled like {@link Change#name}
   * @param kind what the step did to it
   */
  public record File(String name, Change.Kind kind) {}

  /**
   * A commit that a step made.
   *
   * @param id its whole id
   * @param subject the first line of its message
   */
  public record Commit(String id, String subject) {}

  private final RunStep step;
  private final FilePath project;

  Step(RunStep step, FilePath project) {
    this.step = step;
    this.project = project;
  }

  /** {@return its number, from 1, as {@link Run#undoTo} takes it} */
  public int number() {
    return step.number();
  }

  /** {@return its command, which for an agent's own edits is the agent's, or empty if unknown} */
  public String command() {
    return step.command();
  }

  /** {@return whether the agent made these edits itself, and not by a command} */
  public boolean isOwnEdits() {
    return step.byAgent();
  }

  /** {@return the paths that it changed, without git's own and the folders that they imply} */
  public List<File> files() {
    return step.files().stream()
        .map(file ->
            new File(
                file.path().shownFrom(project),
                switch (file.action()) {
                  case ADDED -> Change.Kind.ADDED;
                  case EDITED -> Change.Kind.MODIFIED;
                  case DELETED -> Change.Kind.DELETED;
                }))
        .toList();
  }

  /** {@return the names of those of its {@link #files} that are symbolic links, or were} */
  public List<String> links() {
    return step.files().stream()
        .filter(RunStep.ChangedFile::isLink)
        .map(file -> file.path().shownFrom(project))
        .toList();
  }

  /** {@return the names of the git refs that it made, moved or deleted} */
  public List<String> refs() {
    return step.refs().stream().map(RefUpdate::name).toList();
  }

  /** {@return its commits, the oldest first} */
  public List<Commit> commits() {
    return step.commits().stream()
        .map(commit -> new Commit(commit.id(), commit.subject()))
        .toList();
  }

  /** {@return the step as in {@code berm diff --steps --json}, which is safe to print} */
  @Override
  public String toString() {
    return Json.write(step.json(project));
  }
}
