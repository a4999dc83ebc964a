package dev.berm.tools;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.core.os.OsText;
import dev.berm.core.os.Quantity;
import java.util.List;
import java.util.concurrent.locks.ReentrantLock;
import java.util.regex.Pattern;

/** {@code read_file}, {@code write_file} and {@code edit_file}. */
final class FileTools {
  private static final int MAX_EDITED = 16 << 20;

  /** A pipe or a device would make the call wait, or never end. */
  private static final String NO_SPECIAL_FILE =
      "if [ -e \"$1\" ] && [ ! -f \"$1\" ]; then echo \"$1 is a folder or a special file\" >&2; exit 1; fi; ";

  private static final String READ = NO_SPECIAL_FILE + "exec tail -n \"+$2\" -- \"$1\"";

  /**
   * Writes in place, so that links and modes stay and the project gets no temporary file. The
   * content, of $size bytes, first goes to an unlinked draft, and SIGTERM is ignored, so that a
   * cancelled call leaves no half-written file. The part beyond the old end is written first, so
   * that ENOSPC comes before any old byte has changed.
   */
  private static final String WRITE =
      NO_SPECIAL_FILE
          + """
          trap '' TERM
          resize() { dd if=/dev/null of="$1" bs=1 seek="$2" 2>/dev/null; }
          draft=$(mktemp) || exit
          exec 3>"$draft" 4<"$draft" 5<"$draft" 6<"$draft"; rm -f "$draft"
          cat >&3 && [ $(wc -c <&4) = "$size" ] && mkdir -p -- "${1%/*}/" || exit
          if [ ! -s "$1" ]; then
            [ -e "$1" ] || [ -L "$1" ] || created=1
            cat <&5 >"$1" && exit
            if [ "$created" ]; then rm -f -- "$1"; else resize "$1" 0; fi
            exit 1
          fi
          old=$(($(wc -c <"$1"))) && [ "$old" -gt 0 ] || exit
          tail -c "+$((old + 1))" <&5 >>"$1" || { resize "$1" "$old"; exit 1; }
          cat <&6 1<>"$1" && resize "$1" "$size"
          """;

  /** Models send parallel edits of one file, which must not overwrite each other. */
  private final ReentrantLock writing = new ReentrantLock();

  String read(ToolCall call) throws ToolException, InterruptedException {
    String path = call.checkPath(call.arguments().text("path"), false);
    int first = call.arguments().number("offset", 1);
    int most = call.arguments().number("limit", Integer.MAX_VALUE);
    ToolCall.Output output = fetch(call, path, first, ToolCall.MAX_REPLY);
    if (OsText.isBinary(output.out())) {
      throw new ToolException(
          path + " is a binary file; look at it with run_bash, as with file or od");
    }
    String text = output.text();
    int lines = 0;
    int end = 0;
    for (int next; lines < most && (next = text.indexOf('\n', end)) >= 0; end = next + 1) {
      lines++;
    }
    if (text.isEmpty()) {
      return first == 1 ? "[the file is empty]" : "[the file has fewer than " + first + " lines]";
    }
    if (!output.cut() && (lines < most || end == text.length())) {
      return text;
    }
    return lines == 0
        ? text + "\n[cut: line " + first + " goes on; the next has offset " + (first + 1) + "]"
        : text.substring(0, end) + "[cut: the file goes on at offset " + (first + lines) + "]";
  }

  private static ToolCall.Output fetch(ToolCall call, String path, int line, int limit)
      throws ToolException, InterruptedException {
    ToolCall.Output output =
        call.run(List.of("sh", "-c", READ, "read_file", path, "" + line), limit);
    if (output.failed()) {
      throw new ToolException(output.errorText() + call.privateFolderNote(path, false));
    }
    return output;
  }

  String write(ToolCall call) throws ToolException, InterruptedException {
    String path = call.checkPath(call.arguments().text("path"), true);
    byte[] content = call.arguments().text("content").getBytes(UTF_8);
    writing.lockInterruptibly();
    try {
      String done = "wrote " + Quantity.count(content.length, "byte") + " to ";
      return store(call, path, content, done);
    } finally {
      writing.unlock();
    }
  }

  private static String store(ToolCall call, String path, byte[] content, String done)
      throws ToolException, InterruptedException {
    ToolCall.Output output =
        call.run(
            List.of(
                "sh", "-c", "size=" + content.length + " created=; " + WRITE, call.tool(), path),
            content,
            1);
    boolean held = output.errors().lines().anyMatch(line -> line.startsWith("berm: "));
    if (held || output.result().status() != 0 || !output.result().warnings().isEmpty()) {
      throw new ToolException(output.errorText());
    }
    return done + call.arguments().text("path") + call.privateFolderNote(path, true);
  }

  String edit(ToolCall call) throws ToolException, InterruptedException {
    String path = call.checkPath(call.arguments().text("path"), true);
    String old = call.arguments().text("old_text");
    String fresh = call.arguments().text("new_text");
    if (old.isEmpty()) {
      throw new ToolException("old_text is empty; give the text to replace, or use write_file");
    }
    writing.lockInterruptibly();
    try {
      ToolCall.Output output = fetch(call, path, 1, MAX_EDITED);
      if (output.cut()) {
        throw new ToolException(path + " is larger than 16 MiB; edit it with run_bash");
      }
      String text = OsText.decode(output.out()); // keeps bytes that are not UTF-8
      if (usesCarriageReturns(text) && !old.contains("\r") && !fresh.contains("\r")) {
        old = old.replace("\n", "\r\n");
        fresh = fresh.replace("\n", "\r\n");
      }
      long count = Pattern.compile(old, Pattern.LITERAL).matcher(text).results().count();
      if (count == 0) {
        throw new ToolException(
            "old_text is not in the file; read it again, and copy the text exactly");
      }
      if (count > 1 && !call.arguments().isSet("replace_all")) {
        throw new ToolException(
            "old_text occurs " + count + " times; add the lines around it, or set replace_all");
      }
      String done = "replaced " + Quantity.count(count, "occurrence") + " in ";
      return store(call, path, OsText.encode(text.replace(old, fresh)), done);
    } finally {
      writing.unlock();
    }
  }

  private static boolean usesCarriageReturns(String text) {
    return text.contains("\r\n") && !text.replace("\r\n", "").contains("\n");
  }
}
