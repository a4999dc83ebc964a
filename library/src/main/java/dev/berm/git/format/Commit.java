package dev.berm.git.format;

import dev.berm.core.os.OsText;
import java.util.ArrayList;
import java.util.List;

/**
 * What Berm reads of a commit.
 *
 * @param time when it was committed, in seconds, as it claims
 */
public record Commit(
    String id, String tree, List<String> parents, String author, long time, String subject) {
  private static final int MAX_TEXT = 200;
  private static final int MAX_PARENTS = 100;

  public static Commit parse(String id, byte[] content) {
    List<String> parents = new ArrayList<>();
    String tree = "";
    String author = "";
    long time = 0;
    String[] parts = OsText.decode(content).split("\n\n", 2);
    boolean inParents = false;
    for (String line : OsText.split(parts[0], '\n')) {
      String value = line.substring(line.indexOf(' ') + 1);
      // Git takes the first tree, and only the parent lines that follow it directly.
      inParents &= line.startsWith("parent ");
      if (line.startsWith("tree ") && tree.isEmpty()) {
        tree = value;
        inParents = true;
      } else if (inParents && parents.size() < MAX_PARENTS) {
        parents.add(value);
      } else if (line.startsWith("author ")) {
        author = value.substring(0, value.lastIndexOf('>') + 1);
      } else if (line.startsWith("committer ")) {
        List<String> words = OsText.split(value.substring(value.lastIndexOf('>') + 1), ' ');
        time =
            !words.isEmpty() && words.getFirst().matches("\\d{1,18}")
                ? Long.parseLong(words.getFirst())
                : 0;
      }
    }
    String subject = parts.length < 2 ? "" : parts[1].strip().split("\n", 2)[0];
    return new Commit(id, tree, List.copyOf(parents), shorten(author), time, shorten(subject));
  }

  private static String shorten(String text) {
    return text.codePointCount(0, text.length()) <= MAX_TEXT
        ? text
        : text.substring(0, text.offsetByCodePoints(0, MAX_TEXT)) + "...";
  }
}
