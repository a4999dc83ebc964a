package dev.berm.agent;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/**
 * What Berm knows of an agent's own folder.
 *
 * @param variable the variable that moves the folder
 * @param login the file that holds the login
 * @param tokens the keys in that file that a refresh changes
 * @param settings the file of settings, which goes in and never comes out
 * @param conversations the folder of conversations, which come out
 * @param arguments what the agent must be told in order to work inside
 */
public record Agent(
    String name,
    String variable,
    String login,
    List<String> tokens,
    String settings,
    String conversations,
    List<String> arguments) {

  static final Agent CLAUDE =
      new Agent(
          "claude",
          "CLAUDE_CONFIG_DIR",
          ".credentials.json",
          List.of("claudeAiOauth"),
          "settings.json",
          "projects",
          List.of());

  /**
   * Codex's own sandbox cannot start inside Berm's, and the first argument is its setting for such
   * hosts. Its telemetry would be refused in every run, and it cannot update itself inside.
   */
  static final Agent CODEX =
      new Agent(
          "codex",
          "CODEX_HOME",
          "auth.json",
          List.of("tokens", "last_refresh"),
          "config.toml",
          "sessions",
          List.of(
              "-c",
              "sandbox_mode=\"danger-full-access\"",
              "-c",
              "analytics.enabled=false",
              "-c",
              "check_for_update_on_startup=false"));

  public static List<Agent> among(Set<String> profiles) {
    return Stream.of(CLAUDE, CODEX).filter(agent -> profiles.contains(agent.name)).toList();
  }

  boolean isClaude() {
    return name.equals(CLAUDE.name);
  }

  /** The command, with this agent's arguments if it is the one that the command starts. */
  public List<String> complete(List<String> command) {
    List<String> completed = new ArrayList<>(command);
    if (("/" + command.getFirst()).endsWith("/" + name)) {
      completed.addAll(1, arguments);
    }
    return completed;
  }
}
