package dev.berm.policy.agent;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.core.rules.FileRules;
import dev.berm.git.format.Repository;
import dev.berm.state.HostEnvironment;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/** Finds the folders in which an agent keeps one project's conversations and automatic memory. */
record ProjectFolders(
    AgentLayout agent, FilePath inside, FilePath outside, FilePath project, HostEnvironment host) {
  /** Claude Code cuts a folder's name here, and adds a hash. */
  private static final int CLAUDE_NAME_LENGTH = 200;

  private static final String GEMINI_MARKER = ".project_root";

  /** One folder, in the project's copy and in the user's own. */
  record Pair(FilePath inside, FilePath outside) {
    Pair child(String name) {
      return new Pair(inside.child(name), outside.child(name));
    }
  }

  static boolean areKnownFor(AgentLayout agent) {
    return List.of("claude", "codex", "gemini").contains(agent.name());
  }

  /** Codex has one folder for all projects. */
  List<Pair> conversations() throws IOException {
    return switch (agent.name()) {
      case "claude" -> ofClaude(places());
      case "codex" -> List.of(new Pair(inside, outside).child("sessions"));
      default -> children(ofGemini(), "chats");
    };
  }

  List<Pair> memory(FileRules rules) throws IOException {
    return switch (agent.name()) {
      case "claude" -> children(ofClaude(Set.of(mainWorkTree(rules))), "memory");
      case "codex" -> List.of();
      default -> children(ofGemini(), "memory");
    };
  }

  private static List<Pair> children(List<Pair> folders, String name) {
    List<Pair> children = new ArrayList<>();
    for (Pair folder : folders) {
      children.add(folder.child(name));
    }
    return children;
  }

  /**
   * The agents keep a folder for each place that they were started in. Claude Code's name for
   * app/docs is also that for the project app-docs, so only places that the user chose count.
   */
  private Set<FilePath> places() {
    return new TreeSet<>(List.of(project, host.folder().within(project) ? host.folder() : project));
  }

  /**
   * A repository's work trees share Claude Code's memory. Git's folder is granted once verified.
   */
  private FilePath mainWorkTree(FileRules rules) {
    if (!Stat.is(project.child(".git"), Stat.Kind.FILE)) {
      return project;
    }
    return Repository.at(project)
        .map(Repository::commonFolder)
        .filter(common -> common.name().equals(".git") && rules.hasGrantAt(common))
        .filter(common -> rules.isInWritableGrant(common) && !common.within(project))
        .map(FilePath::parent)
        .orElse(project);
  }

  private List<Pair> ofClaude(Set<FilePath> places) {
    Pair all = new Pair(inside, outside).child("projects");
    Set<String> names = new TreeSet<>();
    for (FilePath place : places) {
      if (place.toString().length() <= CLAUDE_NAME_LENGTH) {
        names.add(claudesName(place));
      } else {
        List<FilePath> both = List.of(all.inside, ResolvedPath.real(all.outside));
        HistoryExchange.entries(both).keySet().stream()
            .filter(name -> isNamedFor(place, name))
            .forEach(names::add);
      }
    }
    List<Pair> folders = new ArrayList<>();
    for (String name : names) {
      folders.add(all.child(name));
    }
    return folders;
  }

  private static String claudesName(FilePath place) {
    StringBuilder name = new StringBuilder();
    for (char c : place.toString().toCharArray()) {
      name.append(c < 128 && Character.isLetterOrDigit(c) ? c : '-');
    }
    return name.toString();
  }

  /** Whether Claude Code gives this name to the folder for a place. */
  static boolean isNamedFor(FilePath place, String name) {
    String own = claudesName(place);
    return own.length() > CLAUDE_NAME_LENGTH
        ? name.startsWith(own.substring(0, CLAUDE_NAME_LENGTH) + "-")
        : name.equals(own);
  }

  /** Gemini CLI numbers the folders of projects with the same name, so the two sides may differ. */
  private List<Pair> ofGemini() throws IOException {
    List<Pair> folders = new ArrayList<>();
    for (FilePath place : places()) {
      Optional<FilePath> own = marked(inside, place);
      Optional<FilePath> users = marked(outside, place);
      if (own.isPresent() || users.isPresent()) {
        folders.add(
            new Pair(
                own.isPresent() ? own.get() : claim(inside, place),
                users.isPresent() ? users.get() : claim(outside, place)));
      }
    }
    return folders;
  }

  private static Optional<FilePath> marked(FilePath top, FilePath place) {
    String slug = slug(place);
    for (String name : HistoryExchange.entries(List.of(top.child("tmp"))).keySet()) {
      FilePath folder = top.child("tmp").child(name);
      if (name.startsWith(slug)
          && OsText.decode(AgentLayout.read(folder.child(GEMINI_MARKER)))
              .strip()
              .equals(place.toString())) {
        return Optional.of(folder);
      }
    }
    return Optional.empty();
  }

  /** Gemini CLI finds a folder by its marker, and then enters it in projects.json itself. */
  private FilePath claim(FilePath top, FilePath place) throws IOException {
    String name = slug(place);
    for (int i = 1;
        Stat.exists(top.child("tmp").child(name)) || Stat.exists(top.child("history").child(name));
        i++) {
      name = slug(place) + "-" + i;
    }
    FilePath marker = top.child("tmp").child(name).child(GEMINI_MARKER);
    if (top.equals(inside)) {
      AgentFolder.clearWay(inside, marker);
    }
    NoFollowFiles.replace(marker, OsText.encode(place.toString()));
    return marker.parent();
  }

  private static String slug(FilePath place) {
    String name = claudesName(FilePath.ROOT.child(place.name().toLowerCase(Locale.ROOT)));
    List<String> words = OsText.split(name, '-');
    return words.isEmpty() ? "project" : String.join("-", words);
  }
}
