package dev.berm.cli.mcp;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.berm.state.Json;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** Reads one JSON object from each line. It answers any other line with an error for its ids. */
final class RpcReader {
  static final int MAX_LINE = 32 << 20;

  private final RpcWriter out;
  private final Consumer<Map<String, Object>> messages;
  private ByteArrayOutputStream line = new ByteArrayOutputStream();
  private RequestIds ids = new RequestIds();
  private long length;

  RpcReader(RpcWriter out, Consumer<Map<String, Object>> messages) {
    this.out = out;
    this.messages = messages;
  }

  /** Returns when the input ends. */
  void readAll(InputStream in) throws IOException {
    byte[] piece = new byte[1 << 16];
    for (int count; (count = in.read(piece)) >= 0; ) {
      int start = 0;
      for (int at = 0; at < count; at++) {
        if (piece[at] == '\n') {
          append(piece, start, at);
          endLine();
          start = at + 1;
        } else {
          ids.accept(piece[at]);
        }
      }
      append(piece, start, count);
    }
    endLine();
  }

  private void append(byte[] piece, int start, int end) {
    length += end - start;
    if (length <= MAX_LINE) {
      line.write(piece, start, end - start);
    }
  }

  private void endLine() {
    if (length > MAX_LINE) {
      refuse(RpcWriter.INVALID_REQUEST, "the message is larger than 32 MiB; send less at once");
    } else if (!line.toString(ISO_8859_1).isBlank()) {
      try {
        messages.accept(Json.readObject(line.toByteArray()));
      } catch (IOException e) {
        refuse(
            RpcWriter.PARSE_ERROR,
            "cannot read the message: " + e.getMessage() + "; send one JSON object on each line");
      }
    }
    line = new ByteArrayOutputStream();
    ids = new RequestIds();
    length = 0;
  }

  private void refuse(int code, String message) {
    List<Object> found = ids.finish();
    if (found.isEmpty()) {
      out.error(null, code, message);
    }
    found.forEach(id -> out.error(id, code, message));
  }
}
