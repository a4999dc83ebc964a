package dev.berm.cli.init;

import dev.berm.config.PolicyWriter;
import dev.berm.config.Profiles;
import dev.berm.core.os.DataFile;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.core.os.TerminalEscaper;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** A project's first berm.toml, from what is in the project and on the user's PATH. */
public final class InitialPolicy {
  private final HostEnvironment host;
  private final Optional<SrtImport> imported;

  /** Each toolchain's profile, and the file that calls for it. */
  private final Map<String, String> toolchains = new LinkedHashMap<>();

  /** The file that calls for a container engine. */
  private final Optional<String> containers;

  private final List<String> agents;

  public InitialPolicy(HostEnvironment host, Project project, Optional<SrtImport> imported) {
    this.host = host;
    this.imported = imported;
    this.agents = Profiles.AGENTS.stream().filter(this::isOnPath).toList();
    FilePath root = project.root();
    // An import allows nothing that the original did not.
    List<FilePath> folders = imported.isEmpty() ? folders(root, 2).toList() : List.of();
    folders.stream()
        .filter(
            folder -> folder.equals(root) || !folder.relativeTo(root).matches("(.*/)?tests?(/.*)?"))
        .forEach(folder -> lookIn(root, folder));
    this.containers = new ContainerUse().find(folders).map(file -> file.relativeTo(root));
  }

  private boolean isOnPath(String name) {
    return host.searchPath().stream()
        .anyMatch(folder -> Stat.is(ResolvedPath.real(folder.child(name)), Stat.Kind.FILE));
  }

  private void lookIn(FilePath root, FilePath folder) {
    Set<String> kinds = new HashSet<>();
    for (DataFile.Row row : DataFile.rows(InitialPolicy.class, "markers.txt")) {
      Optional<FilePath> marker =
          row.from(2).stream().map(folder::child).filter(Stat::exists).findFirst();
      // A workspace's members have no lock file of their own.
      boolean member =
          !folder.equals(root)
              && List.of("npm", "pip").contains(row.word(1))
              && toolchains.containsKey(row.word(1).equals("npm") ? "pnpm" : "uv");
      if (marker.isPresent() && kinds.add(row.word(0)) && !member) {
        toolchains.putIfAbsent(row.word(1), marker.get().relativeTo(root));
      }
    }
  }

  /** A folder and those beneath it, without other people's code and what builds make. */
  private static Stream<FilePath> folders(FilePath folder, int depth) {
    if (depth == 0) {
      return Stream.of(folder);
    }
    return Stream.concat(
        Stream.of(folder),
        NoFollowFiles.listIfPossible(folder).stream()
            .filter(entry -> entry.kind() == Stat.Kind.FOLDER)
            .map(NoFollowFiles.Entry::name)
            .filter(name ->
                !name.matches(
                    "\\..*|node_modules|vendor|third_party|target|build|dist|venv|examples?"))
            .sorted()
            .limit(200)
            .flatMap(name -> folders(folder.child(name), depth - 1)));
  }

  public String text() {
    List<String> lines = new ArrayList<>();
    FilePath schema = host.program().getFirst().resolve("../../share/berm/berm.schema.json");
    if (Stat.exists(schema) && !schema.within(host.home())) { // others will read this file
      lines.add("#:schema " + schema);
    }
    lines.add(
        "# What Berm lets a command do here, beyond writing the project. After a change, run: berm trust");
    lines.add("version = 1");
    if (imported.isPresent()) {
      lines.addAll(PolicyWriter.lines(imported.get().settings()));
      lines.add("");
      lines.add("# Where this differs from the settings that it was imported from:");
      imported.get().notes().forEach(note -> lines.add("# - " + TerminalEscaper.escape(note)));
    } else {
      lines.add("");
      lines.add(
          "# Each brings in that tool's registry and cache. An agent's profile comes with its command.");
      if (toolchains.isEmpty()) {
        lines.add("# profiles = [\"npm\"]");
      } else {
        lines.add("profiles = [");
        toolchains.forEach(
            (name, marker) -> lines.add("  \"" + name + "\", # " + TerminalEscaper.escape(marker)));
        lines.add("]");
      }
      String suggestions = DataFile.text(InitialPolicy.class, "suggestions.toml").orElseThrow();
      lines.addAll(suggestions.lines().toList());
      if (containers.isPresent()) { // not switched on: it opens more of the kernel
        lines.add("");
        lines.add("[containers]");
        lines.add(
            "# enabled = true # an engine inside, for " + TerminalEscaper.escape(containers.get()));
      }
    }
    return String.join("\n", lines) + "\n";
  }

  public List<String> findings() {
    List<String> lines = new ArrayList<>(imported.map(SrtImport::notes).orElse(List.of()));
    toolchains.forEach((name, marker) -> lines.add("profile " + name + ", for " + marker));
    containers.ifPresent(file ->
        lines.add(
            file + " needs containers: pass --containers, or set containers.enabled in berm.toml"));
    return lines;
  }

  public String firstRun() {
    return "berm run " + (agents.isEmpty() ? "-- COMMAND" : String.join(", or berm run ", agents));
  }
}
