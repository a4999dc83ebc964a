package dev.berm.policy.agent;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Stat;
import dev.berm.policy.files.FilePolicy;
import dev.berm.policy.secret.KeyFinder;
import dev.berm.policy.secret.Placeholder;
import dev.berm.policy.secret.Secret;
import dev.berm.state.Json;
import java.util.Comparator;
import java.util.SortedSet;
import java.util.TreeSet;

/**
 * The keys and passwords in the files that a run hides, such as a project's .env. An agent outside
 * may have read those into a conversation.
 */
final class HiddenValues {
  private static final int MAX_FILE = 1 << 20;
  private static final int MAX_VALUES = 2000;

  /** The longest first, since one may hold another. */
  private final SortedSet<String> values =
      new TreeSet<>(
          Comparator.comparingInt(String::length).reversed().thenComparing(String::toString));

  HiddenValues(FilePolicy policy) {
    for (FilePath file : policy.hidden().named()) {
      if (values.size() < MAX_VALUES
          && Stat.is(file, Stat.Kind.FILE)
          && !policy.rules().mayRead(file).allowed()) {
        addAll(OsText.decode(NoFollowFiles.readIfPossible(file, MAX_FILE)));
      }
    }
  }

  private void addAll(String text) {
    for (KeyFinder.Match match : KeyFinder.in(text, true)) {
      add(text.substring(match.start(), match.end()));
    }
    // The lines of a private key, and values whose names say nothing.
    for (String word : text.split("[^\\w+/-]+", -1)) {
      if (Placeholder.looksRandom(word)) {
        add(word);
      }
    }
  }

  private void add(String value) {
    if (value.length() >= Secret.SHORTEST_KEY && values.size() < MAX_VALUES) {
      values.add(value);
    }
  }

  /** Takes JSON, in whose strings the values may be. */
  String replaceIn(String json) {
    String result = json;
    for (String value : values) {
      String quoted = Json.write(value);
      result =
          result.replace(quoted.substring(1, quoted.length() - 1), Secret.placeholderOf("hidden"));
    }
    return result;
  }
}
