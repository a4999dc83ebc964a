package dev.berm.git.provenance;

import dev.berm.core.os.OsText;
import dev.berm.git.format.TreeEntry;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.LongSupplier;
import java.util.function.Predicate;

/** Finds the commits that changed a path with "git log", and verifies each one by hash. */
final class CommitSearch {
  private static final List<String> OPTIONS =
      OsText.split(
          "--format=%H --raw -z -c --root --full-history --no-abbrev --no-renames --no-color"
              + " --no-notes --no-ext-diff --no-textconv --ignore-submodules=none",
          ' ');

  /** Runs git for a list of arguments. */
  interface Command {
    String run(List<String> arguments) throws IOException;
  }

  interface Condition {
    boolean holdsFor(String commit) throws IOException;
  }

  private record Candidate(String commit, TreeEntry entry) {}

  private record Walk(long stamp, Map<String, List<Candidate>> candidates) {}

  private final Command git;
  private final List<String> revisions;
  private final Commits commits;
  private final LongSupplier stamp;

  /** By the first name of a path. One walk serves all paths that share it. */
  private final Map<String, Walk> walks = new HashMap<>();

  /** {@code stamp} changes whenever the revisions may have gained commits. */
  CommitSearch(Command git, List<String> revisions, Commits commits, LongSupplier stamp) {
    this.git = git;
    this.revisions = revisions;
    this.commits = commits;
    this.stamp = stamp;
  }

  /** Whether a commit that meets a condition has a wanted entry at a path. */
  boolean finds(String path, Predicate<TreeEntry> wanted, Condition condition) {
    String top = OsText.split(path, '/').getFirst();
    Walk known = walks.get(top);
    if (known != null && has(known, path, wanted, condition)) {
      return true;
    }
    long now = stamp.getAsLong();
    if (known != null && known.stamp == now) {
      return false;
    }
    Walk walk = new Walk(now, log(top));
    walks.put(top, walk);
    return has(walk, path, wanted, condition);
  }

  private boolean has(Walk walk, String path, Predicate<TreeEntry> wanted, Condition condition) {
    for (Candidate candidate : walk.candidates.getOrDefault(path, List.of())) {
      try {
        if (wanted.test(candidate.entry)
            && condition.holdsFor(candidate.commit)
            && commits.has(candidate.commit, path, candidate.entry::equals)) {
          return true;
        }
      } catch (IOException _) {
        // This one cannot be verified, but another may.
      }
    }
    return false;
  }

  /** The candidates for each path in or at a top name, or none if git fails. */
  private Map<String, List<Candidate>> log(String top) {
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
  private static Map<String, List<Candidate>> parse(String output) {
    Map<String, List<Candidate>> byPath = new HashMap<>();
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
        byPath.computeIfAbsent(path, _ -> new ArrayList<>()).add(new Candidate(commit, entry));
      }
    }
    return byPath;
  }
}
