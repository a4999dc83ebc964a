package dev.berm.policy.apparmor;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The quoted file rules of a profile, read as apparmor.d(5) defines them. */
final class ParsedProfile {
  private static final Pattern RULE = Pattern.compile("  (audit deny )?\"([!#-~]+)\" ([a-z]+),");

  private record Rule(boolean denies, Pattern paths, String modes) {}

  private final List<Rule> rules = new ArrayList<>();

  ParsedProfile(List<String> lines) {
    String searched = "";
    for (String line : lines) {
      Matcher rule = RULE.matcher(line);
      assertThat(line).doesNotContain("\n");
      if (line.startsWith("@{SEARCHED}=")) {
        searched = line.substring(line.indexOf('"') + 1, line.length() - 1);
      } else if (rule.matches()) {
        assertThat(line.length()).isLessThan(16_000);
        String glob = rule.group(2).replace("@{SEARCHED}", searched);
        assertThat(glob).doesNotContain("@{");
        rules.add(new Rule(rule.group(1) != null, regex(glob), rule.group(3)));
      } else if (!line.strip().startsWith("# ")) {
        assertThat(line).doesNotContain("\"");
      }
    }
  }

  private static Pattern regex(String glob) {
    StringBuilder regex = new StringBuilder();
    boolean inSet = false;
    for (int i = 0; i < glob.length(); i++) {
      char c = glob.charAt(i);
      if (c == '\\') {
        regex.append("\\0").append(glob, i + 1, i + 4);
        i += 3;
      } else if (inSet || c == '[') {
        inSet = c != ']';
        regex.append(c);
      } else if (c == '*') {
        boolean two = glob.startsWith("**", i);
        int end = i + (two ? 2 : 1);
        boolean wholeName =
            glob.charAt(i - 1) == '/' && (end == glob.length() || glob.charAt(end) == '/');
        regex.append(wholeName ? "[^/]" : "").append(two ? ".*" : "[^/]*");
        i = end - 1;
      } else {
        regex.append(
            switch (c) {
              case '{' -> "(?:";
              case ',' -> "|";
              case '}' -> ")";
              case '?' -> "[^/]";
              case '.', '+' -> "\\" + c;
              default -> Character.toString(c);
            });
      }
    }
    return Pattern.compile(regex.toString(), Pattern.DOTALL);
  }

  /** Which of r and w the kernel would give. */
  String modes(FilePath path, boolean isFolder) {
    String name = new String(OsText.encode(path + (isFolder ? "/" : "")), ISO_8859_1);
    List<Rule> matching = rules.stream().filter(it -> it.paths.matcher(name).matches()).toList();
    StringBuilder modes = new StringBuilder();
    for (String mode : List.of("r", "w")) {
      List<Rule> deciding = matching.stream().filter(it -> it.modes.contains(mode)).toList();
      modes.append(!deciding.isEmpty() && deciding.stream().noneMatch(Rule::denies) ? mode : "");
    }
    return modes.toString();
  }
}
