package dev.berm.tools;

import dev.berm.text.OsText;
import dev.berm.text.Printable;
import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** {@code list_files} and {@code search}. */
final class Finder {
  private static final int MAX_READ = 4 << 20;
  private static final int MAX_LINE = 400;
  private static final byte[] NOTHING = {};

  private Finder() {}

  static String list(Errand errand) throws Fault, InterruptedException {
    String path = errand.admit(errand.inputs.text("path", "."), false);
    String glob = glob(errand);
    int depth = errand.inputs.number("depth", errand.inputs.text("glob").isEmpty() ? 2 : 1000);
    List<String> words =
        new ArrayList<>(List.of("find", path + "/", "-mindepth", "1", "-maxdepth", "" + depth));
    words.addAll(
        OsText.split("( ( -name .git -o -name node_modules ) -prune -o -true ) -name", ' '));
    words.add(glob);
    words.addAll(OsText.split("( -type d -printf %P/\\0 -o -printf %P\\0 )", ' '));
    Errand.Output output = errand.run(words, NOTHING, MAX_READ);
    Stream<String> names = OsText.words(output.out()).stream().sorted().map(Printable::escape);
    return reply(errand, path, output, output.failed(), names.toList(), "[nothing is there]");
  }

  static String search(Errand errand) throws Fault, InterruptedException {
    String path = errand.admit(errand.inputs.text("path", "."), false);
    List<String> words =
        List.of(
            "grep",
            errand.inputs.isSet("ignore_case") ? "-rnHIPi" : "-rnHIP",
            "--devices=skip",
            "--exclude-dir=.git",
            "--exclude-dir=node_modules",
            "--include=" + glob(errand),
            "--regexp=" + errand.inputs.text("pattern"),
            path);
    Errand.Output output = errand.run(words, NOTHING, MAX_READ);
    List<String> lines =
        OsText.split(output.text(), '\n').stream()
            .map(line -> line.startsWith("./") ? line.substring(2) : line)
            .map(line -> line.length() > MAX_LINE ? line.substring(0, MAX_LINE) + "[cut]" : line)
            .toList();
    boolean failed = output.failed() && output.finish().status() != 1;
    return reply(errand, path, output, failed, lines, "[no line matches]");
  }

  private static String glob(Errand errand) throws Fault {
    String glob = errand.inputs.text("glob", "*").replaceFirst("^\\*\\*/", "");
    if (glob.contains("/") || glob.matches(".*\\{.*,.*}.*")) {
      throw new Fault(
          "a glob matches a name alone, with *, ? and [...]; give the folder as path, and make one call for each pattern");
    }
    return glob;
  }

  /** A folder that cannot be opened is mentioned, and is a failure only if nothing else came. */
  private static String reply(
      Errand errand,
      String path,
      Errand.Output output,
      boolean failed,
      List<String> lines,
      String none)
      throws Fault {
    String complaint = output.complaint().lines().limit(5).collect(Collectors.joining("\n"));
    if (failed && lines.isEmpty()) {
      throw new Fault(complaint + errand.remarkOn(path, false));
    }
    StringJoiner text = new StringJoiner("\n").setEmptyValue(none);
    int shown = 0;
    while (shown < lines.size() && text.length() + lines.get(shown).length() < Errand.MAX_REPLY) {
      text.add(lines.get(shown++));
    }
    if (shown < lines.size() || output.cut()) {
      text.add(
          "[cut: "
              + (output.cut() ? "over " : "")
              + (lines.size() - shown)
              + " more; narrow the path or the pattern]");
    }
    return failed ? text + "\n[incomplete: " + complaint + "]" : text.toString();
  }
}
