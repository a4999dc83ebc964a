package dev.berm.git.provenance;

import dev.berm.core.os.OsText;
import dev.berm.git.format.TreeEntry;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** A commit that, according to "git log", changed a path to an entry. It is not yet verified. */
record CandidateCommit(String commit, TreeEntry entry) {
  private static final List<String> OPTIONS =
      OsText.split(
          "--format=%H --raw -z -c --root --full-history --no-abbrev --no-renames --no-color"
              + " --no-notes --no-ext-diff --no-textconv --ignore-submodules=none",
          ' ');

  /** Runs git for a list of arguments. */
  interface Command {
    String run(List<String> arguments) throws IOException;
  }

  /** The first name of a path. One walk serves all paths that share it. */
  static String top(String path) {
    return OsText.split(path, '/').getFirst();
  }

  /** The candidates for each path in or at a top name, or none if git fails. */
  static Map<String, List<CandidateCommit>> walk(Command git, List<String> revisions, String top) {
    List<String> arguments = new ArrayList<>(List.of("log", "--ignore-missing"));
    arguments.addAll(OPTIONS);
    arguments.addAll(revisions);
    arguments.addAll(List.of("--", top));
    try {
      return parse(git.run(arguments));
    } catch (IOException e) {
      return Map.of();
    }
  }

  /** Parses --raw: a colon for each parent, the modes, the ids and a status, then the path. */
  private static Map<String, List<CandidateCommit>> parse(String output) {
    Map<String, List<CandidateCommit>> byPath = new HashMap<>();
    List<String> words = OsText.split(output, '\0');
    String commit = "";
    for (int i = 0; i < words.size() - 1; i++) {
      String word = words.get(i).strip();
      if (!word.startsWith(":")) {
        commit = word;
        continue;
      }
      int parents = word.lastIndexOf(':') + 1;
      List<String> fields = OsText.split(word.substring(parents), ' ');
      String path = words.get(++i);
      if (fields.size() == 2 * parents + 3 && fields.get(parents).matches("1[0-7]{5}")) {
        TreeEntry entry =
            new TreeEntry(Integer.parseInt(fields.get(parents), 8), fields.get(2 * parents + 1));
        CandidateCommit candidate = new CandidateCommit(commit, entry);
        byPath.computeIfAbsent(path, _ -> new ArrayList<>()).add(candidate);
      }
    }
    return byPath;
  }
}
