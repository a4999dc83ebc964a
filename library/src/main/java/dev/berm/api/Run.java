package dev.berm.api;

import dev.berm.BermException;
import dev.berm.audit.RunLog;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Quantity;
import dev.berm.network.ApprovalAnswer;
import dev.berm.network.LiveRuleEditor;
import dev.berm.policy.LiveGrant;
import dev.berm.session.control.RunControl;
import dev.berm.session.detach.DetachedRun;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import dev.berm.workspace.journal.Checkpoint;
import dev.berm.workspace.journal.JournalFolder;
import dev.berm.workspace.journal.RunJournal;
import dev.berm.workspace.journal.UndoLookup;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;

/**
 * A sandbox's record, live or past, whichever process started it. Any thread may use it. Steering a
 * run that has ended or does not respond is a {@link BermException}.
 */
public final class Run {
  private final HostEnvironment host;
  private final RunLog log;
  private volatile Map<String, Object> start = Map.of();
  private volatile Map<String, Object> exit = Map.of();

  Run(HostEnvironment host, RunLog log) {
    this.host = host;
    this.log = log;
  }

  /** {@return this user's runs in all projects, the latest first} */
  public static List<Run> all() {
    HostEnvironment host = HostEnvironment.current();
    return RunLog.all(host).stream().map(log -> new Run(host, log)).toList();
  }

  /** {@return its name, as the command line takes it} */
  public String id() {
    return log.id();
  }

  /** {@return its first event, which names the project and the command, unless that is damaged} */
  public Optional<Event> start() {
    if (start.isEmpty()) {
      start = log.start();
    }
    return start.isEmpty() ? Optional.empty() : Optional.of(new Event(start));
  }

  /** {@return the folder that it works in, which is a git work tree if the project has one} */
  public Optional<String> workTree() {
    return atStart("project");
  }

  /** {@return the project that it belongs to: for a linked git work tree, the main checkout} */
  public Optional<String> checkout() {
    return atStart("checkout").or(this::workTree);
  }

  /** {@return the git branch that was checked out when it started} */
  public Optional<String> branch() {
    return atStart("branch");
  }

  private Optional<String> atStart(String field) {
    return start().map(first -> first.fields().get(field)).map(Object::toString);
  }

  /** {@return its last event, which has the status, unless it is live or was killed} */
  public Optional<Event> exit() {
    if (exit.isEmpty()) {
      exit = log.exit();
    }
    return exit.isEmpty() ? Optional.empty() : Optional.of(new Event(exit));
  }

  /** {@return whether it has not ended} */
  public boolean isLive() {
    return exit.isEmpty() && log.isRunning();
  }

  /** {@return whether it was started with {@code --detach}} */
  public boolean isDetached() {
    return new DetachedRun(log).exists();
  }

  /** {@return the file of its audit log, which has one JSON object a line} */
  public Path logFile() {
    return log.file().nio();
  }

  /** Passes on the events so far. A damaged line is left out; {@code berm verify} names it. */
  public void read(Consumer<Event> reader) {
    log.read(event -> reader.accept(new Event(event)));
  }

  /** Like {@link #read}, but goes on until the run ends or this thread is interrupted. */
  public void follow(Consumer<Event> reader) {
    log.read(
        event -> reader.accept(new Event(event)),
        _ -> {},
        () -> !Thread.currentThread().isInterrupted());
  }

  /** Allows a host for the rest of the run, and returns a line that says what that did. */
  public String allow(String pattern) {
    return effect("allowed " + pattern, new RunControl(log).allow(pattern));
  }

  /** Denies a host and closes its connections, and returns a line that says what that did. */
  public String deny(String pattern) {
    return effect("denied " + pattern, new RunControl(log).deny(pattern));
  }

  /**
   * Grants paths, ports or sockets for the rest of the run, and returns lines that say what that
   * did. If one is refused, none is granted.
   */
  public List<String> allow(List<Access> grants) {
    return change(grants, true);
  }

  /** Takes grants back, and returns lines that say what that did, and what it could not do. */
  public List<String> deny(List<Access> grants) {
    return change(grants, false);
  }

  private List<String> change(List<Access> accesses, boolean allows) {
    if (accesses.isEmpty()) {
      return List.of();
    }
    List<LiveGrant> grants = accesses.stream().map(access -> access.grant).toList();
    List<String> lines = new ArrayList<>(new RunControl(log).change(grants, allows));
    String named = String.join(" ", grants.stream().map(LiveGrant::toString).toList());
    lines.addFirst((allows ? "allowed " : "denied ") + named + " for the rest of run " + id());
    return List.copyOf(lines);
  }

  private String effect(String deed, LiveRuleEditor.Effect effect) {
    return deed
        + " for the rest of run "
        + id()
        + part("closed", effect.closed(), "connection")
        + part("settled", effect.settled(), "question");
  }

  private static String part(String verb, int count, String noun) {
    return count == 0 ? "" : "; " + verb + " " + Quantity.count(count, noun);
  }

  /** {@return the questions that wait, the oldest first} */
  public List<Question> questions() {
    return new RunControl(log).questions().stream().map(Question::new).toList();
  }

  /** Answers the question with that number, and returns a line that says what that did. */
  public String answer(int question, Question.Answer answer) {
    RunControl.Answered taken =
        new RunControl(log).answer(question, ApprovalAnswer.valueOf(answer.name()));
    return switch (answer) {
      case ONCE -> "allowed " + taken.to() + " once";
      case RUN -> "allowed " + taken.to() + " for the rest of the run";
      case ALWAYS ->
          "allowed %s in this project; to revoke that, delete its line in %s"
              .formatted(taken.to(), taken.file().orElseThrow());
      case NO -> "denied " + taken.to() + " for the rest of the run";
    };
  }

  /** {@return the grants that the sandbox has asked for and that wait, the oldest first} */
  public List<GrantRequest> requests() {
    return new RunControl(log).requests().stream().map(GrantRequest::new).toList();
  }

  /** Grants a request for the rest of the run, and returns lines that say what that did. */
  public List<String> grant(int request) {
    return new RunControl(log).reply(request, true);
  }

  /** Refuses a request for the rest of the run, and returns lines that say what that did. */
  public List<String> refuse(int request) {
    return new RunControl(log).reply(request, false);
  }

  /** Returns at once. The commands get TERM, and are killed if they have not ended soon after. */
  public void stop() {
    new RunControl(log).stop();
  }

  /**
   * Opens what the run has held back from the host or an undo has taken away, which may be nothing.
   * Where a run has several such sets of changes, this is the latest that still waits.
   *
   * @throws BermException while the run or another process is using them
   */
  public HeldChanges changes() {
    return new HeldChanges(host, project(), id());
  }

  /** {@return what the run has changed in place so far, but for what is undone} */
  public Diff diff() {
    return new Diff(host, project(), id(), false);
  }

  /** {@return all that the run holds so far} Unlike {@link #changes}, it works during a review. */
  public Diff heldDiff() {
    return new Diff(host, project(), id(), true);
  }

  /** {@return the steps that have changed something in place so far, undone or not} */
  public List<Step> steps() {
    Project project = project();
    Checkpoint.recover(host, project, _ -> {});
    return RunJournal.read(project, id()).stream()
        .flatMap(journal -> journal.steps().stream())
        .map(step -> new Step(step, project.root()))
        .toList();
  }

  /**
   * Works out what {@code berm undo RUN} would take back, which may be nothing: the latest apply of
   * the run's held changes, or all that it did in place.
   */
  public Undo undo() {
    Project project = project();
    return new Undo(
        host, project, id(), () -> UndoLookup.latest(project, Optional.of(id()), List.of()));
  }

  /**
   * Works out the way back to the end of a step, or with zero to the run's start.
   *
   * @throws BermException if there is no such step
   */
  public Undo undoTo(int step) {
    Project project = project();
    Checkpoint.recover(host, project, _ -> {});
    if (step < 0 || (step > 0 && !JournalFolder.of(project, id()).exists())) {
      throw new BermException("run " + id() + " has no step " + step + "; list its steps again");
    }
    return new Undo(host, project, id(), () -> UndoLookup.toStep(project, id(), step));
  }

  private Project project() {
    if (!(start().map(first -> first.fields().get("project")).orElse("") instanceof String root)
        || !root.startsWith("/")) {
      throw new BermException(
          "the log of run " + id() + " names no project; use berm diff in the project");
    }
    return Project.at(host, FilePath.of(root));
  }

  @Override
  public String toString() {
    return id();
  }
}
