package dev.berm.run;

import dev.berm.agent.Agent;
import dev.berm.agent.AgentFolder;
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

  /** The name of the changes that the run is to continue on, which only a reviewed one can. */
  public static Optional<String> heldFor(Setup setup, List<String> command, Consumer<String> tell) {
    Project project = setup.project();
    FilePath start = setup.host().folder();
    for (AgentFolder folder : setup.agentFolders()) {
      Optional<Resume> resume =
          Resume.of(
              folder.agent(),
              command,
              project,
              start.within(project.root()) ? start : project.root());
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
