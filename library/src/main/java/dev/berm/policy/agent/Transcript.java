package dev.berm.policy.agent;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.ResolvedPath;
import dev.berm.state.Json;
import java.io.ByteArrayOutputStream;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * Takes the settings out of a conversation. Both agents record theirs among the messages, and Codex
 * restores them on resuming: unfiltered, it would run on the host with its own sandbox off. Only
 * what is listed here passes, so a record that a later version adds stays inside.
 */
final class Transcript {
  private static final Set<String> CLAUDE_RECORDS =
      words("user assistant system attachment summary custom-title ai-title last-prompt");
  private static final Set<String> CLAUDE_KEYS =
      words(
          """
          type subtype uuid parentUuid logicalParentUuid leafUuid sessionId promptId agentId
          timestamp version cwd gitBranch entrypoint userType isSidechain isMeta isApiErrorMessage
          isCompactSummary isVisibleInTranscriptOnly compactMetadata message content level
          attachment summary customTitle aiTitle lastPrompt
          """);

  /** What the user attached or typed. Other kinds hold permissions, hooks and system prompts. */
  private static final Set<String> CLAUDE_ATTACHMENTS = words("file queued_command");

  private static final Set<String> CODEX_HEADER_KEYS =
      words(
          """
          id session_id timestamp cwd originator cli_version source thread_source model_provider
          history_mode context_window account_scoped creator_account_id git
          """);
  private static final Set<String> CODEX_SUMMARY_KEYS = words("message replacement_history");
  private static final Set<String> CODEX_EVENTS =
      words(
          """
          task_started task_complete turn_aborted item_completed user_message agent_message
          agent_reasoning token_count context_compacted thread_rolled_back
          """);

  // Records refer to each other, Claude's by uuid and Codex's by ordinal. So a removed record is
  // replaced with an empty one.
  private static final Map<String, Object> CLAUDE_BLANK =
      Json.object(
          "type", "deferred_tools_delta",
          "addedNames", List.of(),
          "addedLines", List.of(),
          "removedNames", List.of());
  private static final Map<String, Object> CODEX_BLANK = Json.object("type", "token_count");

  private Transcript() {}

  /** Works line by line, so the result for a longer conversation extends the earlier one. */
  static byte[] withoutSettings(AgentLayout agent, byte[] lines, FilePath project) {
    ByteArrayOutputStream kept = new ByteArrayOutputStream();
    for (int start = 0, end = 0; end < lines.length; end++) {
      if (lines[end] == '\n') {
        // A damaged line gives no record. The agents skip it too.
        Map<String, Object> record = Json.readOrEmpty(Arrays.copyOfRange(lines, start, end));
        (agent.isClaude() ? claude(record, project) : codex(record, project))
            .ifPresent(clean -> kept.writeBytes((Json.write(clean) + "\n").getBytes(UTF_8)));
        start = end + 1;
      }
    }
    return kept.toByteArray();
  }

  private static Optional<Map<String, Object>> claude(
      Map<String, Object> record, FilePath project) {
    if (!CLAUDE_RECORDS.contains(typeOf(record))) {
      return Optional.empty();
    }
    Map<String, Object> kept = only(CLAUDE_KEYS, record);
    kept.computeIfPresent("cwd", (_, folder) -> within(project, folder));
    kept.computeIfPresent(
        "attachment",
        (_, value) -> CLAUDE_ATTACHMENTS.contains(typeOf(value)) ? value : CLAUDE_BLANK);
    return Optional.of(kept);
  }

  private static Optional<Map<String, Object>> codex(Map<String, Object> record, FilePath project) {
    if (!(record.get("payload") instanceof Map<?, ?> payload)) {
      return Optional.empty();
    }
    Map<String, Object> kept = only(Set.of("timestamp", "ordinal", "type", "payload"), record);
    String type = typeOf(record);
    if (type.equals("session_meta")) {
      Map<String, Object> header = only(CODEX_HEADER_KEYS, payload);
      header.put("cwd", within(project, header.getOrDefault("cwd", "")));
      kept.put("payload", header);
    } else if (type.equals("compacted")) {
      kept.put("payload", only(CODEX_SUMMARY_KEYS, payload));
    } else if (!type.equals("response_item")
        && !(type.equals("event_msg") && CODEX_EVENTS.contains(typeOf(payload)))) {
      kept.put("type", "event_msg");
      kept.put("payload", CODEX_BLANK);
    }
    return Optional.of(kept);
  }

  /**
   * A recorded cwd, or the project if it is not a real path in that. The agent may resume there,
   * and offers the conversation to whoever works in that folder.
   */
  private static String within(FilePath project, Object folder) {
    boolean plain =
        folder instanceof String name
            && name.startsWith(project + "/")
            && name.indexOf('\0') < 0
            && ResolvedPath.real(FilePath.of(name)).toString().equals(name);
    return (plain ? folder : project).toString();
  }

  private static String typeOf(Object record) {
    return record instanceof Map<?, ?> map && map.get("type") instanceof String type ? type : "";
  }

  private static Map<String, Object> only(Set<String> keys, Map<?, ?> record) {
    Map<String, Object> kept = new LinkedHashMap<>();
    record.forEach((key, value) -> kept.put(key.toString(), value));
    kept.keySet().retainAll(keys);
    return kept;
  }

  private static Set<String> words(String text) {
    return Set.of(text.strip().split("\\s+", -1));
  }
}
