package dev.berm.run;

import dev.berm.agent.Agent;
import dev.berm.agent.AgentFolder;
import dev.berm.agent.LastCodexSession;
import dev.berm.agent.Resume;
import dev.berm.changes.Held;
import dev.berm.changes.HeldHome;
import dev.berm.host.Project;
import dev.berm.host.StateFile;
import dev.berm.text.FilePath;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Predicate;

/** Finds the held changes of a conversation that an agent is told to resume. */
public final class Resumption {
  private Resumption() {}

  /** The command, with the conversation named where its agent might choose another than Berm. */
  public static List<String> pinned(Setup setup, List<String> command) {
    List<String> pinned = command;
    for (AgentFolder folder : setup.agentFolders()) {
      pinned = LastCodexSession.named(folder.agent(), pinned, setup.project(), start(setup));
    }
    return pinned;
  }

  private static FilePath start(Setup setup) {
    FilePath folder = setup.host().folder();
    return folder.within(setup.project().root()) ? folder : setup.project().root();
  }

  /** The name of the changes that the run is to continue on, which only a reviewed one can. */
  public static Optional<String> heldFor(Setup setup, List<String> command, Consumer<String> tell) {
    for (AgentFolder folder : setup.agentFolders()) {
      Optional<Resume> resume = Resume.of(folder.agent(), command, setup.project(), start(setup));
      if (resume.isPresent()) {
        return choose(setup, resume.get(), tell);
      }
    }
    return Optional.empty();
  }

  private static Optional<String> choose(Setup setup, Resume resume, Consumer<String> tell) {
    Optional<String> certain = latestWaiting(setup.project(), resume.agent(), resume::isAmong);
    if (certain.isPresent() && setup.policy().files().holding().review()) {
      tell.accept(
          "continuing on the held changes of run "
              + certain.get()
              + ", as this conversation left them");
      return certain;
    }
    if (certain.isPresent()) {
      tell.accept(
          "this conversation's files are still held, so this run lacks them; to go on with them: "
              + remedy(certain.get()));
    } else {
      latestWaiting(setup.project(), resume.agent(), resume::mayBeAmong)
          .ifPresent(name ->
              tell.accept(
                  "this run lacks the held files of an earlier conversation; if you resume that one: "
                      + remedy(name)));
    }
    return Optional.empty();
  }

  private static String remedy(String name) {
    return "berm run --continue=" + name + " ..., or first: berm apply " + name;
  }

  private static Optional<String> latestWaiting(
      Project project, Agent agent, Predicate<Map<?, ?>> hasConversation) {
    for (String name : Held.names(project)) {
      if (StateFile.read(HeldHome.conversations(project, name)).get(agent.name())
              instanceof Map<?, ?> stamps
          && hasConversation.test(stamps)
          && (HeldHome.isWaiting(project, name) || Held.isWaiting(project, name))) {
        return Optional.of(name);
      }
    }
    return Optional.empty();
  }
}
