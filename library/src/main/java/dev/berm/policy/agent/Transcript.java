package dev.berm.policy.agent;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.ResolvedPath;
import dev.berm.state.Json;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * Takes the settings out of a conversation. The agents record theirs among the messages, and
 * restore them on resuming: unfiltered, Codex would run on the host with its own sandbox off, and
 * Gemini CLI with further folders. Only what is listed here passes, so a record that a later
 * version adds stays inside.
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

  private static final Set<String> GEMINI_KEYS =
      words(
          """
          sessionId projectHash startTime lastUpdated kind summary messages id timestamp type content
          displayContent thoughts tokens model toolCalls $set $rewindTo $patch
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

  /** Codex's first record includes the model's instructions. */
  private static final int MAX_START = 1 << 18;

  /** Claude Code writes a few records without a cwd before the first message. */
  private static final int MAX_FIRST = 8;

  private Transcript() {}

  /** Works line by line, so the result for a longer conversation extends the earlier one. */
  static byte[] withoutSettings(AgentLayout agent, byte[] lines, FilePath project) {
    ByteArrayOutputStream kept = new ByteArrayOutputStream();
    for (int start = 0, end = 0; end < lines.length; end++) {
      if (lines[end] == '\n') {
        // A damaged line gives no record. The agents skip it too.
        Map<String, Object> record = Json.readOrEmpty(Arrays.copyOfRange(lines, start, end));
        Optional<Map<String, Object>> clean =
            switch (agent.name()) {
              case "claude" -> claude(record, project);
              case "codex" -> codex(record, project);
              default -> Optional.of(gemini(record)).filter(fields -> !fields.isEmpty());
            };
        clean.ifPresent(fields -> kept.writeBytes((Json.write(fields) + "\n").getBytes(UTF_8)));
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

  private static Map<String, Object> gemini(Map<?, ?> record) {
    Map<String, Object> kept = only(GEMINI_KEYS, record);
    kept.computeIfPresent(
        "$set", (_, fields) -> fields instanceof Map<?, ?> map ? gemini(map) : null);
    // Gemini CLI deletes the folders that are named after the id of an expired conversation.
    kept.computeIfPresent("sessionId", (_, id) -> id.toString().matches("[\\w-]+") ? id : null);
    return kept;
  }

  /** The first records of a transcript. None if it cannot be read. */
  static List<Map<String, Object>> start(FilePath file) {
    List<Map<String, Object>> records = new ArrayList<>();
    try (Fd in = NoFollowFiles.open(file)) {
      byte[] lines = in.readUpTo(MAX_START);
      for (int start = 0, end = 0; end < lines.length && records.size() < MAX_FIRST; end++) {
        if (lines[end] == '\n') {
          records.add(Json.readOrEmpty(Arrays.copyOfRange(lines, start, end)));
          start = end + 1;
        }
      }
    } catch (IOException _) {
      // The sandbox may have put anything there.
    }
    return records;
  }

  /** The fields of the first record, which Codex wraps in a payload. */
  static Map<?, ?> header(FilePath file) {
    Map<String, Object> first = start(file).stream().findFirst().orElse(Map.of());
    return first.containsKey("payload") ? Json.map(first, "payload") : first;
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
