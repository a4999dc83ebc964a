package dev.berm.session;

import dev.berm.core.os.FilePath;
import dev.berm.os.Diagnostics;
import dev.berm.policy.agent.AgentFolder;
import dev.berm.policy.agent.AgentLayout;
import dev.berm.policy.agent.LastCodexSession;
import dev.berm.policy.agent.ResumeRequest;
import dev.berm.state.Project;
import dev.berm.state.StateFile;
import dev.berm.workspace.overlay.ChangeStore;
import dev.berm.workspace.overlay.ChangeStoreLookup;
import dev.berm.workspace.overlay.HeldHome;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;

/** Finds the held changes of a conversation that an agent is told to resume. */
final class ResumeLookup {
  private ResumeLookup() {}

  /** Adds the conversation's id where the agent might resume a different one than Berm expects. */
  static List<String> withConversationId(ResolvedPolicy resolved, List<String> command) {
    List<String> pinned = command;
    for (AgentFolder folder : agents(resolved, command)) {
      pinned =
          LastCodexSession.withSessionId(
              folder.agent(), pinned, resolved.project(), start(resolved));
    }
    return pinned;
  }

  /** A live sandbox has no command, and so resumes nothing. */
  private static List<AgentFolder> agents(ResolvedPolicy resolved, List<String> command) {
    return command.isEmpty() ? List.of() : resolved.agentFolders();
  }

  private static FilePath start(ResolvedPolicy resolved) {
    FilePath folder = resolved.host().folder();
    return folder.within(resolved.project().root()) ? folder : resolved.project().root();
  }

  /**
   * The held changes to continue on: those that {@code --continue} names, or else the
   * conversation's. Only a run under review can continue; others get a hint.
   */
  static Optional<String> heldFor(
      ResolvedPolicy resolved,
      Optional<String> named,
      List<String> command,
      Diagnostics diagnostics) {
    Project project = resolved.project();
    if (named.isPresent()) {
      return named.map(run ->
          run.isEmpty() ? ChangeStoreLookup.latest(project) : ChangeStoreLookup.find(project, run));
    }
    for (AgentFolder folder : agents(resolved, command)) {
      Optional<ResumeRequest> resume =
          ResumeRequest.of(folder.agent(), command, project, start(resolved));
      if (resume.isPresent()) {
        return choose(resolved, resume.get(), diagnostics);
      }
    }
    return Optional.empty();
  }

  private static Optional<String> choose(
      ResolvedPolicy resolved, ResumeRequest resume, Diagnostics diagnostics) {
    Optional<String> certain = latestWaiting(resolved.project(), resume.agent(), resume::isAmong);
    if (certain.isPresent() && resolved.policy().files().overlayRoots().review()) {
      diagnostics.report(
          "continuing on the held changes of run "
              + certain.get()
              + ", as this conversation left them");
      return certain;
    }
    if (certain.isPresent()) {
      diagnostics.report(
          "this conversation's files are still held, so this run lacks them; to go on with them: "
              + remedy(certain.get()));
    } else {
      latestWaiting(resolved.project(), resume.agent(), resume::mayBeAmong)
          .ifPresent(name ->
              diagnostics.report(
                  "this run lacks the held files of an earlier conversation; if you resume that one: "
                      + remedy(name)));
    }
    return Optional.empty();
  }

  private static String remedy(String name) {
    return "berm run --continue=" + name + " ..., or first: berm apply " + name;
  }

  private static Optional<String> latestWaiting(
      Project project, AgentLayout agent, Predicate<Map<?, ?>> hasConversation) {
    for (String name : ChangeStore.names(project)) {
      if (StateFile.read(HeldHome.conversations(project, name)).get(agent.name())
              instanceof Map<?, ?> stamps
          && hasConversation.test(stamps)
          && (HeldHome.isWaiting(project, name) || ChangeStore.isWaiting(project, name))) {
        return Optional.of(name);
      }
    }
    return Optional.empty();
  }
}
