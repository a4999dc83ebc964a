package dev.berm.tools;

import dev.berm.core.os.OsText;
import dev.berm.core.os.TerminalEscaper;
import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** {@code list_files} and {@code search}. */
final class SearchTools {
  private static final int MAX_READ = 4 << 20;
  private static final int MAX_LINE = 400;

  private SearchTools() {}

  static String list(ToolCall call) throws ToolException, InterruptedException {
    String path = call.checkPath(call.arguments().text("path", "."), false);
    String glob = glob(call);
    int depth =
        call.arguments().number("depth", call.arguments().text("glob").isEmpty() ? 2 : 1000);
    List<String> words =
        new ArrayList<>(List.of("find", path + "/", "-mindepth", "1", "-maxdepth", "" + depth));
    words.addAll(
        OsText.split("( ( -name .git -o -name node_modules ) -prune -o -true ) -name", ' '));
    words.add(glob);
    words.addAll(OsText.split("( -type d -printf %P/\\0 -o -printf %P\\0 )", ' '));
    ToolCall.Output output = call.run(words, MAX_READ);
    Stream<String> names =
        OsText.words(output.out()).stream().sorted().map(TerminalEscaper::escape);
    return reply(call, path, output, output.failed(), names.toList(), "[nothing is there]");
  }

  static String search(ToolCall call) throws ToolException, InterruptedException {
    String path = call.checkPath(call.arguments().text("path", "."), false);
    List<String> words =
        List.of(
            "grep",
            call.arguments().isSet("ignore_case") ? "-rnHIPi" : "-rnHIP",
            "--devices=skip",
            "--exclude-dir=.git",
            "--exclude-dir=node_modules",
            "--include=" + glob(call),
            "--regexp=" + call.arguments().text("pattern"),
            path);
    ToolCall.Output output = call.run(words, MAX_READ);
    List<String> lines =
        OsText.split(output.text(), '\n').stream()
            .map(line -> line.startsWith("./") ? line.substring(2) : line)
            .map(line -> line.length() > MAX_LINE ? line.substring(0, MAX_LINE) + "[cut]" : line)
            .toList();
    boolean failed = output.failed() && output.result().status() != 1;
    return reply(call, path, output, failed, lines, "[no line matches]");
  }

  private static String glob(ToolCall call) throws ToolException {
    String glob = call.arguments().text("glob", "*").replaceFirst("^\\*\\*/", "");
    if (glob.contains("/") || glob.matches(".*\\{.*,.*}.*")) {
      throw new ToolException(
          "a glob matches a name alone, with *, ? and [...]; give the folder as path, and make one call for each pattern");
    }
    return glob;
  }

  /** A folder that cannot be opened is mentioned, and is a failure only if nothing else came. */
  private static String reply(
      ToolCall call,
      String path,
      ToolCall.Output output,
      boolean failed,
      List<String> lines,
      String none)
      throws ToolException {
    String errors = output.errorText().lines().limit(5).collect(Collectors.joining("\n"));
    if (failed && lines.isEmpty()) {
      throw new ToolException(errors + call.privateFolderNote(path, false));
    }
    StringJoiner text = new StringJoiner("\n").setEmptyValue(none);
    int shown = 0;
    while (shown < lines.size() && text.length() + lines.get(shown).length() < ToolCall.MAX_REPLY) {
      text.add(lines.get(shown++));
    }
    if (shown < lines.size() || output.cut()) {
      text.add(
          "[cut: "
              + (output.cut() ? "over " : "")
              + (lines.size() - shown)
              + " more; narrow the path or the pattern]");
    }
    return failed ? text + "\n[incomplete: " + errors + "]" : text.toString();
  }
}
