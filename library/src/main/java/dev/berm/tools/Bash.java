package dev.berm.tools;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.core.os.OsText;
import dev.berm.core.os.TerminalEscaper;
import dev.berm.session.exec.ExecRequest;
import dev.berm.session.exec.ExecResult;
import dev.berm.session.exec.HeadTailBuffer;
import dev.berm.session.exec.OutputCapture;
import java.io.ByteArrayOutputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** {@code run_bash}. */
final class Bash {
  private static final int HEAD = 10_000;
  private static final int TAIL = 20_000;
  private static final int MAX_PROGRESS = 200;

  /** The kernel's limit on one argument. */
  private static final int MAX_SCRIPT = (128 << 10) - 1;

  private Bash() {}

  static String run(ToolCall call) throws ToolException, InterruptedException {
    String script = call.arguments().text("command");
    if (script.isBlank() || OsText.encode(script).length > MAX_SCRIPT) {
      throw new ToolException(
          "the command is empty, or longer than 128 KiB; put a long one in a file");
    }
    call.logVerdict(
        "command", List.of(script), "this command", call.preflight().scriptDenial(script));
    HeadTailBuffer output = new HeadTailBuffer(HEAD, TAIL);
    long millis = 1000L * call.arguments().number("timeout", 120);
    ExecResult result =
        OutputCapture.run(
            call.sandbox(),
            new ExecRequest(List.of("bash", "-c", "--", script), ".", Map.of(), millis),
            new byte[0],
            List.of((bytes, count) -> {
              output.take(bytes, count);
              lastLine(bytes, count).ifPresent(call.progress());
              return true;
            }));
    List<String> parts = new ArrayList<>(List.of(shown(output).stripTrailing()));
    result.notes().forEach(note -> parts.add("[berm: " + note + "]"));
    parts.add("[exit status " + result.status() + "]");
    String text =
        String.join("\n", parts.subList(parts.getFirst().isEmpty() ? 1 : 0, parts.size()));
    if (result.status() != 0) {
      throw new ToolException(text, true);
    }
    return text;
  }

  private static Optional<String> lastLine(byte[] bytes, int count) {
    int start = Math.max(0, count - MAX_PROGRESS);
    return new String(bytes, start, count - start, UTF_8)
        .lines()
        .filter(line -> !line.isBlank())
        .reduce((_, later) -> later)
        .map(TerminalEscaper::escape);
  }

  private static String shown(HeadTailBuffer output) {
    ByteArrayOutputStream text = new ByteArrayOutputStream();
    text.writeBytes(output.head());
    if (output.omitted() > 0) {
      text.writeBytes(
          ("\n[cut: "
                  + output.omitted()
                  + " bytes are left out here; to see all, send the output to a file]\n")
              .getBytes(UTF_8));
    }
    text.writeBytes(output.tail());
    return text.toString(UTF_8);
  }
}
