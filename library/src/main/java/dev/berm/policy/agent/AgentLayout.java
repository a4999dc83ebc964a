package dev.berm.policy.agent;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Stat;
import dev.berm.state.Project;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * What Berm knows of one folder of an agent's.
 *
 * @param name the folder's name in Berm's state, which up to any hyphen is the profile's
 * @param login the file that holds the login, if one that refreshes itself does
 * @param settings the files that are copied in, and never back out
 * @param conversations the folder of conversations, if they are copied back out
 * @param arguments what the agent must be told in order to work inside
 * @param resuming how it stores conversations, and is told to resume one
 */
public record AgentLayout(
    String name,
    Location location,
    Optional<String> login,
    List<String> settings,
    Optional<String> conversations,
    List<String> arguments,
    ResumeSyntax resuming) {
  /**
   * Where a folder is.
   *
   * @param variable moves the folder, or the one above it
   * @param usual what that variable stands for if it is not set, under the home
   * @param beneath the rest of the path
   */
  public record Location(String variable, String usual, String beneath) {}

  /** The size limit for a login or settings file. */
  static final int MAX_FILE = 32 << 20;

  static final AgentLayout CLAUDE =
      new AgentLayout(
          "claude",
          new Location("CLAUDE_CONFIG_DIR", ".claude", ""),
          Optional.of(".credentials.json"),
          List.of("settings.json"),
          Optional.of("projects"),
          List.of(),
          new ResumeSyntax(
              List.of("--continue", "-c"),
              List.of("--resume", "-r", "--from-pr"),
              "projects/[^/]+/[^/]+[.]jsonl",
              "(projects/[^/]+/[0-9a-f-]{36}|file-history|paste-cache|plans|tasks|todos)/.+|history[.]jsonl",
              false));

  /**
   * Codex's own sandbox cannot start inside Berm's, and the first argument is its setting for such
   * hosts. Its telemetry would be refused in every run, and it cannot update itself inside.
   */
  static final AgentLayout CODEX =
      new AgentLayout(
          "codex",
          new Location("CODEX_HOME", ".codex", ""),
          Optional.of("auth.json"),
          List.of("config.toml"),
          Optional.of("sessions"),
          List.of(
              "-c",
              "sandbox_mode=\"danger-full-access\"",
              "-c",
              "analytics.enabled=false",
              "-c",
              "check_for_update_on_startup=false"),
          new ResumeSyntax(
              List.of(),
              List.of("resume", "fork"),
              "sessions/.+[.]jsonl",
              "archived_sessions/.+|(history|session_index)[.]jsonl",
              false));

  private static final List<AgentLayout> ALL =
      List.of(
          CLAUDE,
          CODEX,
          new AgentLayout(
              "gemini",
              new Location("GEMINI_CLI_HOME", "", ".gemini"),
              Optional.of("oauth_creds.json"),
              List.of("settings.json", "google_accounts.json", "trustedFolders.json", ".env"),
              Optional.empty(),
              List.of(),
              new ResumeSyntax(
                  List.of("--resume", "-r"),
                  List.of("--resume", "-r"),
                  "tmp/[^/]+/chats/[^/]+[.]jsonl?",
                  "projects[.]json|(tmp|history)/[^/]+/([.]project_root|logs[.]json|checkpoint-[^/]+[.]json|(chats/[^/]+|tool-outputs)/.+)",
                  false)),
          new AgentLayout(
              "opencode",
              new Location("XDG_DATA_HOME", ".local/share", "opencode"),
              Optional.of("auth.json"),
              List.of(),
              Optional.empty(),
              List.of(),
              new ResumeSyntax(
                  List.of("--continue", "-c"),
                  List.of("--session", "-s"),
                  "opencode[^/]*[.]db(-wal)?",
                  "",
                  true)),
          settingsOnly(
              "opencode-settings",
              new Location("XDG_CONFIG_HOME", ".config", "opencode"),
              ResumeSyntax.NEVER,
              "opencode.json",
              "opencode.jsonc",
              "tui.json"),
          settingsOnly(
              "copilot",
              new Location("COPILOT_HOME", ".copilot", ""),
              new ResumeSyntax(
                  List.of("--continue"),
                  List.of("--resume", "-r", "--session-id"),
                  "session-state/[^/]+/events[.]jsonl",
                  "session-state/.+|command-history-state[.]json",
                  false),
              "config.json",
              "settings.json",
              "mcp-config.json"));

  private static AgentLayout settingsOnly(
      String name, Location place, ResumeSyntax syntax, String... files) {
    return new AgentLayout(
        name, place, Optional.empty(), List.of(files), Optional.empty(), List.of(), syntax);
  }

  public static List<AgentLayout> among(Set<String> profiles) {
    return ALL.stream().filter(agent -> profiles.contains(agent.profile())).toList();
  }

  public static Optional<AgentLayout> named(String name) {
    return ALL.stream().filter(agent -> agent.name.equals(name)).findFirst();
  }

  String profile() {
    return OsText.split(name, '-').getFirst();
  }

  /** The project's own copy of the folder. */
  public FilePath folderIn(Project project) {
    return project.state().child("agents").child(name);
  }

  /** The relative paths of the transcripts in a copy of the folder. */
  List<String> transcriptsIn(FilePath folder) {
    return ResumeSyntax.files(folder, resuming.transcripts());
  }

  /** Whether the folder can go under a reviewed run's layer, and still keep its conversations. */
  public boolean takesLayer() {
    return !resuming.database();
  }

  /** A file that the sandbox may have replaced with anything. If so, it counts as empty. */
  static byte[] read(FilePath file) {
    return NoFollowFiles.readIfPossible(file, MAX_FILE);
  }

  static long modified(FilePath file) {
    return Stat.of(file).map(Stat::modified).orElse(0L);
  }

  boolean isStartedBy(String program) {
    return ("/" + program).endsWith("/" + name);
  }

  /** Whether a command only logs in, and listens on a free port for the browser to do so. */
  public static boolean isBrowserLogin(List<String> command) {
    return command.size() >= 3
        && CLAUDE.isStartedBy(command.getFirst())
        && command.subList(1, 3).equals(List.of("auth", "login"));
  }

  boolean isClaude() {
    return name.equals(CLAUDE.name);
  }

  /** The command, with this agent's arguments if it is the one that the command starts. */
  public List<String> complete(List<String> command) {
    List<String> completed = new ArrayList<>(command);
    if (isStartedBy(command.getFirst())) {
      completed.addAll(1, arguments);
    }
    return completed;
  }
}
