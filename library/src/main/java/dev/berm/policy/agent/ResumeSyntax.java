package dev.berm.policy.agent;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * How an agent stores conversations, and how it is told to go on with one.
 *
 * @param latest the arguments that mean the latest conversation
 * @param choosing the options and subcommands that take an id, and without one offer a choice
 * @param transcripts a pattern for the paths, in its folder, of the files that hold conversations
 * @param companions a pattern for what else a conversation needs, none of which the agent executes
 * @param database whether all are in one database, which runs must share in place
 */
record ResumeSyntax(
    List<String> latest,
    List<String> choosing,
    String transcripts,
    String companions,
    boolean database) {
  static final ResumeSyntax NEVER = new ResumeSyntax(List.of(), List.of(), "", "", false);

  /** A UUID, or its start. */
  private static final String ID = "[0-9a-f]{7}[0-9a-f-]*";

  private static final int MAX_DEPTH = 8;

  /** What a command asks for. */
  sealed interface Target {}

  record Latest() implements Target {}

  record ById(String id) implements Target {}

  /** By a name or a number, or from a list. */
  record Unknown() implements Target {}

  /** Empty if the arguments start a new conversation. */
  Optional<Target> target(List<String> arguments) {
    for (int i = 0; i < arguments.size() && !arguments.get(i).equals("--"); i++) {
      String word = arguments.get(i);
      int equals = word.startsWith("-") ? word.indexOf('=') : -1;
      String name = equals < 0 ? word : word.substring(0, equals);
      if (choosing.contains(name)) {
        int end = name.startsWith("-") ? Math.min(i + 2, arguments.size()) : arguments.size();
        List<String> values =
            equals < 0 ? arguments.subList(i + 1, end) : List.of(word.substring(equals + 1));
        return Optional.of(chosenBy(name, values));
      }
      if (latest.contains(word)) {
        return Optional.of(new Latest());
      }
    }
    return Optional.empty();
  }

  private Target chosenBy(String name, List<String> values) {
    for (String value : values) {
      if (value.equals("latest") || value.equals("--last")) {
        return new Latest();
      }
      if (value.matches(ID)) {
        return new ById(value);
      }
    }
    boolean bare = values.isEmpty() || values.getFirst().startsWith("-");
    return bare && latest.contains(name) ? new Latest() : new Unknown();
  }

  /** The paths of a folder's regular files that match a pattern. No link is followed. */
  static List<String> files(FilePath top, String pattern) {
    List<String> found = new ArrayList<>();
    collect(top, top, Pattern.compile(pattern), MAX_DEPTH, found);
    return found;
  }

  @SuppressWarnings("JdkObsolete") // only hitEnd tells whether a longer path could match
  private static void collect(
      FilePath top, FilePath folder, Pattern pattern, int depth, List<String> found) {
    for (NoFollowFiles.Entry entry : NoFollowFiles.listIfPossible(folder)) {
      String path = folder.child(entry.name()).relativeTo(top);
      if (entry.kind() == Stat.Kind.FILE && pattern.matcher(path).matches()) {
        found.add(path);
      } else if (entry.kind() == Stat.Kind.FOLDER && depth > 0) {
        Matcher way = pattern.matcher(path + "/");
        if (way.matches() || way.hitEnd()) { // some longer path could match
          collect(top, folder.child(entry.name()), pattern, depth - 1, found);
        }
      }
    }
  }
}
