package dev.berm.policy.agent;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Stat;
import dev.berm.policy.setup.SetupLayout;
import dev.berm.policy.setup.SetupTable;
import dev.berm.state.Project;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * How an agent uses one of its folders. {@link #setup} has the place and the user's own files.
 *
 * @param name the folder's name in Berm's state, which up to any hyphen is the profile's
 * @param login the file that holds the login, if one that refreshes itself does
 * @param arguments what the agent must be told in order to work inside
 * @param resuming how it stores conversations, and is told to resume one
 */
public record AgentLayout(
    String name, Optional<String> login, List<String> arguments, ResumeSyntax resuming) {

  /** The size limit for a login or settings file. */
  static final int MAX_FILE = 32 << 20;

  static final AgentLayout CLAUDE =
      new AgentLayout(
          "claude",
          Optional.of(".credentials.json"),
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
          Optional.of("auth.json"),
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
              Optional.of("oauth_creds.json"),
              List.of(),
              new ResumeSyntax(
                  List.of("--resume", "-r"),
                  List.of("--resume", "-r"),
                  "tmp/[^/]+/chats/[^/]+[.]jsonl?",
                  "projects[.]json|(tmp|history)/[^/]+/([.]project_root|logs[.]json|checkpoint-[^/]+[.]json|(chats/[^/]+|tool-outputs)/.+)",
                  false)),
          new AgentLayout(
              "opencode",
              Optional.of("auth.json"),
              List.of(),
              new ResumeSyntax(
                  List.of("--continue", "-c"),
                  List.of("--session", "-s"),
                  "opencode[^/]*[.]db(-wal)?",
                  "",
                  true)),
          new AgentLayout("opencode-settings", Optional.empty(), List.of(), ResumeSyntax.NEVER),
          new AgentLayout(
              "copilot",
              Optional.empty(),
              List.of(),
              new ResumeSyntax(
                  List.of("--continue"),
                  List.of("--resume", "-r", "--session-id"),
                  "session-state/[^/]+/events[.]jsonl",
                  "session-state/.+|command-history-state[.]json",
                  false)));

  public static List<AgentLayout> among(Set<String> profiles) {
    return ALL.stream().filter(agent -> profiles.contains(agent.profile())).toList();
  }

  public static Optional<AgentLayout> named(String name) {
    return ALL.stream().filter(agent -> agent.name.equals(name)).findFirst();
  }

  SetupLayout setup() {
    return SetupTable.TABLE.layout(name);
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

  /** The latest first. */
  List<FilePath> latestTranscriptsIn(FilePath folder) {
    return transcriptsIn(folder).stream()
        .map(folder::resolve)
        .map(file -> Map.entry(file, modified(file)))
        .sorted(Map.Entry.comparingByValue(Comparator.reverseOrder()))
        .map(Map.Entry::getKey)
        .toList();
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
