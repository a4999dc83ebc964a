package dev.berm.session;

import dev.berm.core.os.DataFile;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.plan.Mount;
import dev.berm.core.plan.Plan;
import dev.berm.core.rules.Variable;
import dev.berm.policy.files.FilePolicy;
import dev.berm.policy.setup.SetupTable;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Json;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Tells each agent that it is in a sandbox, where refusals are explained, and how to ask. Only
 * variables and files outside the project carry the text, never an argument, so an agent that a
 * shell starts gets it too.
 */
record Briefing(ResolvedPolicy resolved) {
  private static final String VARIABLE = "BERM_BRIEFING";

  /** Copilot finds it by this name, in a folder that a variable names. */
  private static final FilePath FILE = FilePath.of("/.berm/briefing/berm.instructions.md");

  private static final String REASON = "the agent is told about the sandbox";
  private static final int MAX_FILE = 1 << 20;

  /** Call this last, since it replaces the mounts of the user's instructions. */
  Plan addTo(Plan plan) {
    List<Mount> files = new ArrayList<>();
    if (uses("claude")) {
      extend(plan, folderOf("claude"), "CLAUDE.md").ifPresent(files::add);
    }
    if (uses("codex")) { // Codex reads only the first of these that has content
      extend(plan, folderOf("codex"), "AGENTS.override.md", "AGENTS.md").ifPresent(files::add);
    }
    if (uses("gemini")) {
      extend(plan, folderOf("gemini"), "GEMINI.md").ifPresent(files::add);
    }
    List<Mount> others = new ArrayList<>(plan.mounts());
    files.forEach(file -> others.removeIf(mount -> mount.path().within(file.path())));
    Plan all = plan.withMounts(others, plan.pins()).plus(files, Map.of());
    if (uses("copilot") || uses("opencode") || uses("aider")) {
      all = all.plus(List.of(generated(FILE, text())), Map.of(VARIABLE, FILE.toString()));
    }
    return all;
  }

  /** Takes the plan that the backend built, since one without mounts moves the file. */
  Map<String, String> variables(Plan built) {
    Map<String, String> variables = new HashMap<>();
    Optional<FilePath> found =
        value(built, VARIABLE).filter(it -> it.startsWith("/")).map(FilePath::of);
    if (found.isEmpty()) {
      return variables;
    }
    FilePath file = found.get();
    if (uses("copilot")) {
      String name = "COPILOT_CUSTOM_INSTRUCTIONS_DIRS";
      variables.put(name, value(built, name).map(own -> own + ",").orElse("") + file.parent());
    }
    if (uses("opencode")) {
      String name = "OPENCODE_CONFIG_CONTENT";
      withInstructions(value(built, name).orElse("{}"), file)
          .ifPresent(config -> variables.put(name, config));
    }
    if (uses("aider") && value(built, "AIDER_READ").isEmpty() && !aiderHasFilesToRead()) {
      variables.put("AIDER_READ", file.toString());
    }
    return variables;
  }

  private boolean uses(String profile) {
    return !resolved.project().isHosted() && resolved.policy().profiles().contains(profile);
  }

  private static String text() {
    return DataFile.text(Briefing.class, "briefing.md").orElseThrow();
  }

  private static Mount generated(FilePath path, String content) {
    return Mount.own(Mount.Kind.GENERATED, path, content, REASON);
  }

  private static Optional<String> value(Plan plan, String name) {
    Variable variable = plan.variables().get(name);
    return variable == null || variable.value().isEmpty()
        ? Optional.empty()
        : Optional.of(variable.value());
  }

  private FilePath folderOf(String agent) {
    return SetupTable.TABLE.layout(agent).folderInside(resolved.host());
  }

  /**
   * The user's global instructions followed by the briefing, at the first of the names. Empty for a
   * folder that is the user's real one, by a write grant.
   */
  private Optional<Mount> extend(Plan plan, FilePath folder, String... names) {
    Optional<Mount> holder = plan.mountHolding(folder);
    if (holder.isEmpty()
        || holder.get().kind() != Mount.Kind.PRIVATE
        || !holder.get().path().equals(folder)) {
      return Optional.empty();
    }
    String own = "";
    try {
      for (String name : names) {
        own = own.isBlank() ? instructions(folder.child(name)) : own;
      }
    } catch (IOException _) {
      return Optional.empty(); // too large to copy, and the user's own text matters more
    }
    String content = own.isBlank() ? text() : own + "\n\n" + text();
    return Optional.of(generated(folder.child(names[0]), content));
  }

  /** The file as the sandbox may read it, wherever a link leads. */
  private String instructions(FilePath named) throws IOException {
    FilePath real = ResolvedPath.real(named);
    FilePolicy files = resolved.policy().files();
    FilePath shown = files.setup().substitute(real).orElse(real);
    // The rules allow a git config with credentials, and the sandbox has its own /proc.
    boolean readable =
        files.rules().mayRead(real).allowed()
            && !files.git().redacted().contains(real)
            && !Plan.isProcOrDev(real);
    if (shown.equals(real) && !readable) {
      return "";
    }
    // Claude Code looks for a file's relative imports beside the link's target.
    boolean imported =
        named.name().equals("CLAUDE.md")
            && !real.equals(named)
            && real.name().endsWith(".md")
            && real.toString().indexOf('#') < 0;
    return imported
        ? "@" + real.toString().replace(" ", "\\ ")
        : OsText.decode(NoFollowFiles.readOrEmpty(shown, MAX_FILE)).replace("\0", "");
  }

  /** opencode joins the lists of all its sources. It reports malformed JSON by itself. */
  private static Optional<String> withInstructions(String own, FilePath file) {
    Map<String, Object> config;
    try {
      config = Json.readCommented(OsText.encode(own));
    } catch (IOException _) {
      return Optional.empty();
    }
    List<Object> files = new ArrayList<>(Json.list(config, "instructions"));
    files.add(file.toString());
    config.put("instructions", files);
    return Optional.of(Json.write(config));
  }

  /** AIDER_READ would replace the "read" of aider's settings, and not add to it. */
  private boolean aiderHasFilesToRead() {
    HostEnvironment host = resolved.host();
    for (FilePath folder : List.of(host.home(), resolved.project().root(), host.folder())) {
      FilePath file = ResolvedPath.real(folder.child(".aider.conf.yml"));
      String settings = OsText.decode(NoFollowFiles.readIfPossible(file, MAX_FILE));
      if (("\n" + settings.replace("\uFEFF", "")).contains("\nread:")) {
        return true;
      }
    }
    return false;
  }
}
