package dev.berm.session;

import dev.berm.BermException;
import dev.berm.core.linux.Overlay;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.rules.FileRule;
import dev.berm.core.rules.FileRules;
import dev.berm.os.Diagnostics;
import dev.berm.os.NoFollowDirs;
import dev.berm.policy.agent.AgentFolder;
import dev.berm.policy.agent.AgentLayer;
import dev.berm.policy.agent.AgentLayout;
import dev.berm.policy.agent.ResumeRequest;
import dev.berm.state.Json;
import dev.berm.state.Project;
import dev.berm.state.StateFile;
import dev.berm.workspace.overlay.ChangeStore;
import dev.berm.workspace.overlay.HeldHome;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The overlays on the private home, caches and agents' folders during a reviewed run. */
final class HomeLayers {
  private final ResolvedPolicy resolved;
  private final ChangeStore store;
  private final List<Overlay> overlays = new ArrayList<>();
  private List<AgentFolder> agents = List.of();

  HomeLayers(ResolvedPolicy resolved, ChangeStore store) {
    this.resolved = resolved;
    this.store = store;
  }

  /** Call this before the agents' folders are prepared. */
  void begin(List<AgentFolder> folders) {
    Project project = resolved.project();
    try {
      if (project.scratch().isEmpty()) { // a scratch folder is thrown away in any case
        add(project.privateHome(), "~", false);
        FileRules rules = resolved.policy().files().rules();
        for (FilePath path : rules.pathsInGrants()) {
          if (rules.effectiveRule(path).effect() == FileRule.Effect.CACHE
              && rules.effectiveRule(path.parent()).effect() != FileRule.Effect.CACHE) {
            add(path, shown(path), true);
          }
        }
      }
      agents = folders;
      if (!folders.isEmpty()) {
        StateFile.write(
            unreleased(project).child(store.name()),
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
    HeldHome.HomeLayer part = HeldHome.prepare(store, folder, shown, cache);
    overlays.add(new Overlay(folder, part.upper(), part.work(), cache));
    return part.upper();
  }

  private String shown(FilePath path) {
    FilePath home = resolved.host().home();
    return path.within(home) ? "~/" + path.relativeTo(home) : path.toString();
  }

  List<Overlay> overlays() {
    return List.copyOf(overlays);
  }

  /** Call this only when nothing is left running inside. */
  void end(Diagnostics diagnostics) {
    if (!agents.isEmpty()) {
      agents.forEach(folder -> folder.use(Optional.empty()));
      release(store, diagnostics);
    }
  }

  /** Holds a marker for each run whose agents' logins and conversations are still in a layer. */
  private static FilePath unreleased(Project project) {
    return project.state().child("unreleased");
  }

  /** Saves the logins and conversations of killed runs, before a discard can drop them. */
  static void recover(Project project, Diagnostics diagnostics) {
    for (NoFollowFiles.Entry entry : NoFollowFiles.listIfPossible(unreleased(project))) {
      if (!ChangeStore.runs(project, entry.name()).isEmpty()) {
        try (ChangeStore killed = ChangeStore.openIfFree(project, entry.name()).orElse(null)) {
          if (killed != null) {
            release(killed, diagnostics);
          }
        }
      }
    }
  }

  private static void release(ChangeStore store, Diagnostics diagnostics) {
    FilePath mark = unreleased(store.project()).child(store.name());
    try {
      for (Object name : Json.list(StateFile.read(mark), "agents")) {
        Optional<AgentLayout> agent = AgentLayout.named(name.toString());
        if (agent.isPresent()) {
          release(store, agent.get());
        }
      }
      NoFollowDirs.remove(mark);
    } catch (IOException e) {
      diagnostics.report(
          "cannot save the conversations and login of run %s: %s; check the permissions in %s, and the next command tries again"
              .formatted(store.name(), BermException.reason(e), store.project().state()));
    }
  }

  private static void release(ChangeStore store, AgentLayout agent) throws IOException {
    Optional<HeldHome.HomeLayer> part = HeldHome.layerFor(store, agent.folderIn(store.project()));
    if (part.isEmpty()) {
      remember(
          store,
          agent,
          agent.takesLayer() ? Map.of() : ResumeRequest.modificationTimes(agent, store.project()));
      return;
    }
    AgentLayer layer = new AgentLayer(agent, part.get().folder(), part.get().upper());
    Map<String, Object> written = new LinkedHashMap<>();
    layer.transcripts().forEach(path -> written.put(path, ""));
    remember(store, agent, written);
    layer.release();
  }

  private static void remember(ChangeStore store, AgentLayout agent, Map<String, Object> stamps) {
    FilePath file = HeldHome.conversations(store.project(), store.name());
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
