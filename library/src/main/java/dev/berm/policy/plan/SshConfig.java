package dev.berm.policy.plan;

import dev.berm.core.os.DataFile;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.core.rules.FileRules;
import dev.berm.core.rules.Glob;
import dev.berm.state.HostEnvironment;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;

/** The harmless part of the user's ~/.ssh/config, with its includes. */
public final class SshConfig {
  static final FilePath INSIDE = FilePath.of("/etc/ssh/ssh_config");
  private static final int MAX_FILES = 256;
  private static final int MAX_DEPTH = 16;

  /**
   * Where ssh connects first for a destination.
   *
   * @param keys the files that IdentityFile names, for every hop
   */
  public record Route(String host, String port, List<FilePath> keys) {}

  /** The keyword is in lower case, and the text is as the user wrote it. */
  private record Line(String keyword, String text) {
    /** Split as ssh does: at blanks outside quotes, and up to a comment. */
    List<String> words() {
      List<String> words = new ArrayList<>();
      StringBuilder word = new StringBuilder();
      char quote = 0;
      for (char c : (text + " ").toCharArray()) {
        if (quote == 0 && c == '#' && word.isEmpty()) {
          break;
        } else if (quote == 0 ? c == '"' || c == '\'' : c == quote) {
          quote = quote == 0 ? c : 0;
        } else if (quote != 0 || c > ' ') {
          word.append(c);
        } else if (!word.isEmpty()) {
          words.add(word.toString());
          word.setLength(0);
        }
      }
      return words;
    }
  }

  private record Block(Line header, List<Line> lines) {}

  private final HostEnvironment host;
  private final FileRules rules;
  private final Set<String> copied = new HashSet<>();
  private final List<Block> blocks = new ArrayList<>();
  private int filesRead;

  public SshConfig(HostEnvironment host, FileRules rules) {
    this.host = host;
    this.rules = rules;
    DataFile.rows(SshConfig.class, "ssh.txt").forEach(row -> copied.addAll(row.words()));
    read(host.home().resolve(".ssh/config"), new Line("host", "*"), 0);
  }

  private void read(FilePath file, Line enclosing, int depth) {
    ResolvedPath resolved = ResolvedPath.of(file);
    if (depth > MAX_DEPTH || ++filesRead > MAX_FILES || rules.mayRedirect(resolved)) {
      return;
    }
    Line header = enclosing;
    blocks.add(new Block(header, new ArrayList<>()));
    String content = OsText.ofFile(resolved.real()).replace("\uFEFF", "").replace("\0", "");
    for (String text : OsText.split(content, '\n')) {
      Line line = parse(text.strip());
      if (line.words().isEmpty()) {
        continue;
      }
      if (line.keyword.equals("host") || line.keyword.equals("match")) {
        header = line;
        blocks.add(new Block(header, new ArrayList<>()));
      } else if (line.keyword.equals("include") && !runsProgram(header)) {
        for (String pattern : line.words()) {
          for (FilePath included : expand(host.expand(pattern, host.home().child(".ssh")))) {
            read(included, header, depth + 1);
          }
        }
        blocks.add(new Block(header, new ArrayList<>()));
      } else if (copied.contains(line.keyword) && !runsProgram(header)) {
        blocks.getLast().lines.add(line);
      }
    }
  }

  private static Line parse(String text) {
    int end = 0;
    while (end < text.length() && Character.isLetterOrDigit(text.charAt(end))) {
      end++;
    }
    String rest = text.substring(end).strip();
    return new Line(
        text.substring(0, end).toLowerCase(Locale.ROOT),
        rest.startsWith("=") ? rest.substring(1).strip() : rest);
  }

  private static boolean runsProgram(Line header) {
    return header.keyword.equals("match") && header.text.toLowerCase(Locale.ROOT).contains("exec");
  }

  private static List<FilePath> expand(FilePath pattern) {
    if (!Glob.isPattern(pattern.toString())) {
      return List.of(pattern);
    }
    List<FilePath> found = new ArrayList<>();
    for (FilePath folder : expand(pattern.parent())) {
      for (NoFollowFiles.Entry entry : NoFollowFiles.listIfPossible(ResolvedPath.real(folder))) {
        if (matches(pattern.name(), entry.name())) {
          found.add(folder.child(entry.name()));
        }
      }
    }
    Collections.sort(found);
    return found;
  }

  private static boolean matches(String pattern, String name) {
    try {
      return new Glob(FilePath.ROOT, pattern).matches(FilePath.ROOT.child(name));
    } catch (IllegalArgumentException e) {
      return false; // ssh matches nothing with a broken pattern either
    }
  }

  /** The text of {@link #INSIDE}, which is empty if there is nothing to copy. */
  String text() {
    StringBuilder text = new StringBuilder();
    for (Block block : blocks) {
      if (block.lines.isEmpty()) {
        continue;
      }
      text.append(block.header.keyword).append(' ').append(block.header.text).append('\n');
      int start = text.length();
      for (Line line : block.lines) {
        if (line.keyword.equals("identityfile") && !hasPublicHalf(keyFile(line))) {
          // Without it, ssh cannot tell which key of the agent is meant. The first value counts.
          text.insert(start, "  identitiesonly no\n");
        } else {
          text.append("  ").append(line.keyword).append(' ').append(line.text).append('\n');
        }
      }
    }
    return text.toString();
  }

  private FilePath keyFile(Line line) {
    return host.expand(line.words().getFirst().replace("%d/", "~/"), host.folder());
  }

  private boolean hasPublicHalf(FilePath key) {
    FilePath file =
        ResolvedPath.real(key.name().endsWith(".pub") ? key : FilePath.of(key + ".pub"));
    return Stat.exists(file) && rules.mayRead(file).allowed();
  }

  /**
   * Follows aliases and ProxyJump. Match blocks are not evaluated.
   *
   * @param destination [ssh://][USER@]HOST[:PORT]
   */
  public Route route(String destination) {
    List<FilePath> keys = new ArrayList<>();
    String hop = destination;
    for (int depth = 0; ; depth++) {
      String address = hop.substring(Math.max(hop.lastIndexOf('@'), hop.lastIndexOf('/')) + 1);
      int colon = address.indexOf(':');
      String alias = colon < 0 ? address : address.substring(0, colon);
      Map<String, String> values = valuesFor(alias, keys);
      String jump = values.getOrDefault("proxyjump", "none");
      hop = jump.contains(",") ? jump.substring(0, jump.indexOf(',')) : jump;
      if (jump.equalsIgnoreCase("none") || hop.equals(alias) || depth == MAX_DEPTH) {
        return new Route(
            values.getOrDefault("hostname", alias).replace("%h", alias),
            colon < 0 ? values.getOrDefault("port", "22") : address.substring(colon + 1),
            keys);
      }
    }
  }

  private Map<String, String> valuesFor(String alias, List<FilePath> keys) {
    Map<String, String> values = new HashMap<>();
    for (Block block : blocks) {
      for (Line line : applies(block.header, alias) ? block.lines : List.<Line>of()) {
        values.putIfAbsent(line.keyword, line.words().getFirst());
        if (line.keyword.equals("identityfile")) {
          keys.add(keyFile(line));
        }
      }
    }
    return values;
  }

  private static boolean applies(Line header, String alias) {
    List<String> patterns = header.keyword.equals("host") ? header.words() : List.of();
    return patterns.stream().anyMatch(pattern -> matches(pattern, alias))
        && patterns.stream().noneMatch(it -> it.startsWith("!") && matches(it.substring(1), alias));
  }
}
