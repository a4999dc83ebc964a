package dev.berm.run;

import dev.berm.BermException;
import dev.berm.agent.Agent;
import dev.berm.agent.AgentFolder;
import dev.berm.agent.AgentLayer;
import dev.berm.agent.Resume;
import dev.berm.backend.Overlay;
import dev.berm.changes.Held;
import dev.berm.changes.HeldHome;
import dev.berm.host.Project;
import dev.berm.host.StateFile;
import dev.berm.policy.FileRule;
import dev.berm.policy.FileRules;
import dev.berm.sys.ExactFiles;
import dev.berm.text.FilePath;
import dev.berm.text.Json;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;

/** A reviewed run's use of {@link HeldHome}: its layers, and what the agents get out of them. */
final class HomeLayers {
  private final Setup setup;
  private final Held held;
  private final List<Overlay> overlays = new ArrayList<>();
  private List<AgentFolder> agents = List.of();

  HomeLayers(Setup setup, Held held) {
    this.setup = setup;
    this.held = held;
  }

  /** Call this before the agents' folders are prepared. */
  void begin(List<AgentFolder> folders) {
    Project project = setup.project();
    try {
      if (project.scratch().isEmpty()) { // a scratch folder is thrown away in any case
        add(project.privateHome(), "~", false);
        FileRules rules = setup.policy().files().rules();
        for (FilePath path : rules.pathsInGrants()) {
          if (rules.ruling(path).effect() == FileRule.Effect.LAYER) {
            add(path, shown(path), true);
          }
        }
      }
      agents = folders;
      if (!folders.isEmpty()) {
        StateFile.write(
            unreleased(project).child(held.name()),
            Json.object("agents", folders.stream().map(folder -> folder.agent().name()).toList()));
      }
      for (AgentFolder folder : folders) {
        if (folder.agent().takesLayer()) {
          FilePath shared = folder.agent().folderIn(project);
          FilePath upper = add(shared, shown(folder.mount().path()), false);
          folder.use(Optional.of(new AgentLayer(folder.agent(), shared, upper)));
        }
      }
    } catch (IOException e) {
      throw new BermException(
          "make a layer over the private home in " + project.state(),
          e,
          "make room there, or set XDG_STATE_HOME");
    }
  }

  private FilePath add(FilePath folder, String shown, boolean cache) throws IOException {
    HeldHome.Part part = HeldHome.prepare(held, folder, shown, cache);
    overlays.add(new Overlay(folder, part.upper(), part.work(), cache));
    return part.upper();
  }

  private String shown(FilePath path) {
    FilePath home = setup.host().home();
    return path.within(home) ? "~/" + path.relativeTo(home) : path.toString();
  }

  List<Overlay> overlays() {
    return List.copyOf(overlays);
  }

  /** Call this only when nothing is left running inside. */
  void end(Consumer<String> tell) {
    if (!agents.isEmpty()) {
      agents.forEach(folder -> folder.use(Optional.empty()));
      release(held, tell);
    }
  }

  /** Has a file for the held changes of each run whose agents' layers are yet to be released. */
  private static FilePath unreleased(Project project) {
    return project.state().child("unreleased");
  }

  /** Saves the logins and conversations of killed runs, before a discard can drop them. */
  static void recover(Project project, Consumer<String> tell) {
    for (ExactFiles.Entry entry : ExactFiles.listIfPossible(unreleased(project))) {
      if (!Held.runs(project, entry.name()).isEmpty()) {
        try (Held killed = Held.openIfFree(project, entry.name()).orElse(null)) {
          if (killed != null) {
            release(killed, tell);
          }
        }
      }
    }
  }

  private static void release(Held held, Consumer<String> tell) {
    FilePath mark = unreleased(held.project()).child(held.name());
    try {
      for (Object name : Json.list(StateFile.read(mark), "agents")) {
        Optional<Agent> agent = Agent.named(name.toString());
        if (agent.isPresent()) {
          release(held, agent.get());
        }
      }
      ExactFiles.remove(mark);
    } catch (IOException e) {
      tell.accept(
          "cannot save the conversations and login of run "
              + held.name()
              + ": "
              + BermException.reason(e)
              + "; check the permissions in "
              + held.project().state()
              + ", and the next command tries again");
    }
  }

  private static void release(Held held, Agent agent) throws IOException {
    Optional<HeldHome.Part> part = HeldHome.partFor(held, agent.folderIn(held.project()));
    if (part.isEmpty()) {
      remember(held, agent, agent.takesLayer() ? Map.of() : Resume.stamps(agent, held.project()));
      return;
    }
    AgentLayer layer = new AgentLayer(agent, part.get().folder(), part.get().upper());
    Map<String, Object> written = new LinkedHashMap<>();
    layer.transcripts().forEach(path -> written.put(path, ""));
    remember(held, agent, written);
    layer.release();
  }

  private static void remember(Held held, Agent agent, Map<String, Object> stamps) {
    FilePath file = HeldHome.conversations(held.project(), held.name());
    Map<String, Object> record = new LinkedHashMap<>(StateFile.read(file));
    Map<Object, Object> all = new LinkedHashMap<>();
    if (record.get(agent.name()) instanceof Map<?, ?> earlier) {
      all.putAll(earlier);
    }
    all.putAll(stamps);
    record.put(agent.name(), all);
    StateFile.write(file, record);
  }
}
