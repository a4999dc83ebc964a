package dev.berm.cli.mcp;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.state.Json;
import java.io.ByteArrayOutputStream;
import java.util.ArrayList;
import java.util.List;

/**
 * Finds the ids in a line that cannot be parsed, byte by byte, so that each request still gets an
 * answer. The official clients put the id last, after parameters of any size.
 */
final class RequestIds {
  private static final int MAX_MEMBER = 1024;
  private static final int MAX_IDS = 1024;

  private final List<Object> ids = new ArrayList<>();

  /** The current member of a message, as in {@code "id": 7}, without any nested value. */
  private final ByteArrayOutputStream member = new ByteArrayOutputStream();

  /** Counts from the message's own brace, so the brackets of a batch are left out. */
  private int depth;

  private boolean inString;
  private boolean escaped;

  void accept(byte next) {
    if (depth == 0) {
      depth = next == '{' ? 1 : 0;
    } else if (inString || next == '"') {
      inString ^= next == '"' && !escaped;
      escaped = next == '\\' && !escaped;
      keep(next);
    } else if (next == '{' || next == '[') {
      depth++;
    } else if (depth == 1 && (next == ',' || next == '}')) {
      endMember();
      depth = next == ',' ? 1 : 0;
    } else if (depth > 1 && (next == '}' || next == ']')) {
      depth--;
    } else {
      keep(next);
    }
  }

  private void keep(byte next) {
    if (depth == 1 && member.size() <= MAX_MEMBER) {
      member.write(next);
    }
  }

  private void endMember() {
    String text = member.toString(UTF_8);
    if (text.contains("\"id\"") && member.size() <= MAX_MEMBER && ids.size() < MAX_IDS) {
      Object id = Json.readOrEmpty(("{" + text + "}").getBytes(UTF_8)).get("id");
      if (id instanceof String || id instanceof Number) {
        ids.add(id);
      }
    }
    member.reset();
  }

  /** Call this at the line's end, where only a closing brace may be missing. */
  List<Object> finish() {
    endMember();
    return ids;
  }
}
