package dev.berm.git.filter;

import dev.berm.core.os.OsText;
import dev.berm.core.os.TerminalEscaper;
import dev.berm.git.format.ConfigEditor;
import dev.berm.git.format.ConfigEntry;
import dev.berm.git.format.ConfigParser;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.StringJoiner;
import java.util.function.Predicate;

/**
 * Applies the harmless part of a sandbox's changes to a git config to the user's file. None of the
 * sandbox's text is copied: keys and values are checked and written anew, so it does not matter
 * whether git would parse that text as Berm does.
 */
public final class ConfigFilter {
  /** The host's new text, and the keys that changed in it and that were kept out of it. */
  public record FilteredConfig(String text, List<String> passed, List<String> refused) {}

  /**
   * What depends on where the config is.
   *
   * @param mayBeWorkTree checks a value of core.worktree
   * @param mayBeRemote checks an address that is a path on this machine
   * @param isNew whether the sandbox made this git folder
   */
  public record Limits(
      Predicate<String> mayBeWorkTree, Predicate<String> mayBeRemote, boolean isNew) {}

  /** Each key costs a pass over the text. */
  private static final int MAX_KEYS = 2000;

  private ConfigFilter() {}

  /** Applies the difference from base to changed, key by key, to the host's text. */
  public static FilteredConfig filter(String base, String changed, String host, Limits limits) {
    HarmlessKeys harmless = new HarmlessKeys(limits);
    Map<String, List<String>> before = ConfigParser.values(base);
    Map<String, List<String>> shown =
        ConfigParser.values(CredentialFilter.redactConfig(base, Set.of()).orElse(base));
    Map<String, List<String>> after = ConfigParser.values(changed);
    Map<String, List<String>> expected = ConfigParser.values(host);
    Set<String> keys = new LinkedHashSet<>(after.keySet());
    keys.addAll(before.keySet());
    List<String> passed = new ArrayList<>();
    List<String> refused = new ArrayList<>();
    String text = host;
    for (String key : keys) {
      List<String> written = after.getOrDefault(key, List.of());
      List<String> values = key.endsWith("url") ? withCredentials(written, host) : written;
      if (written.equals(before.getOrDefault(key, List.of()))
          || written.equals(shown.getOrDefault(key, List.of()))
          || values.equals(expected.getOrDefault(key, List.of()))) {
        continue;
      }
      if (passed.size() < MAX_KEYS && harmless.allow(key, values)) {
        text = ConfigEditor.set(text, key, values);
        expected.compute(key, (_, _) -> values.isEmpty() ? null : values);
        passed.add(key);
      } else {
        refused.add(key);
      }
    }
    Map<String, List<String>> old = ConfigParser.values(host);
    for (String key : undefinedRemotes(old, expected)) {
      List<String> renamed = newName(expected.getOrDefault(key, List.of()), old, expected, passed);
      text = ConfigEditor.set(text, key, renamed);
      expected.compute(key, (_, _) -> renamed.isEmpty() ? null : renamed);
      passed.remove(key);
      (renamed.isEmpty() ? refused : passed).add(key);
    }
    // A host's file that ends in a backslash, say, would give the added lines another meaning.
    if (!ConfigParser.values(text).equals(expected)) {
      refused.addAll(passed);
      return new FilteredConfig(host, List.of(), List.copyOf(refused));
    }
    return new FilteredConfig(text, List.copyOf(passed), List.copyOf(refused));
  }

  /**
   * The sandbox saw URLs without their credentials. A URL that it left unchanged, as when it
   * renames a remote, gets its credential back. No other URL gets one.
   */
  private static List<String> withCredentials(List<String> addresses, String host) {
    List<String> restored = new ArrayList<>();
    for (String address : addresses) {
      restored.add(address.contains(CredentialFilter.WITHHELD) ? original(address, host) : address);
    }
    return restored;
  }

  private static String original(String redacted, String host) {
    for (ConfigEntry entry : ConfigEntry.parse(host)) {
      if (entry.key().endsWith("url")
          && CredentialFilter.redactText(entry.value()).equals(redacted)) {
        return entry.value();
      }
    }
    return CredentialFilter.withoutDummyLogins(redacted);
  }

  /** The keys that now name an undefined remote. Git would take that name for a path. */
  private static List<String> undefinedRemotes(
      Map<String, List<String>> before, Map<String, List<String>> after) {
    List<String> keys = new ArrayList<>();
    after.forEach((key, values) -> {
      if (RemotePaths.choosesRemote(key)
          && values.stream()
              .anyMatch(name -> isUndefined(key, name, after) && !isUndefined(key, name, before))) {
        keys.add(key);
      }
    });
    return keys;
  }

  /** Git renames a remote's section first, and only then the keys that name it. Empty otherwise. */
  private static List<String> newName(
      List<String> names,
      Map<String, List<String>> before,
      Map<String, List<String>> after,
      List<String> changed) {
    List<String> address = before.get(RemotePaths.urlKey(names.getLast()));
    return changed.stream()
        .filter(key -> key.matches("remote\\..+\\.url"))
        .filter(key -> address != null && address.equals(after.get(key)))
        .map(key -> key.substring(key.indexOf('.') + 1, key.lastIndexOf('.')))
        .filter(HarmlessKeys::isName)
        .limit(1)
        .toList();
  }

  private static boolean isUndefined(String key, String name, Map<String, List<String>> config) {
    return HarmlessKeys.isName(name)
        && config.getOrDefault(key, List.of()).contains(name)
        && !config.containsKey(RemotePaths.urlKey(name));
  }

  /** For a config that git will read unfiltered, so only the plainest syntax is accepted. */
  public static boolean isHarmless(String text, Limits limits) {
    return OsText.split(text, '\n').stream()
            .allMatch(line ->
                line.matches("\\[\\w+( \"[^\\\\\"\\p{Cc}]*\")?]|\t[\\w-]+ = [^\\\\\\p{Cc}]*"))
        && filter("", text, "", limits).refused().isEmpty();
  }

  /** The shell line that gives a key these values in a file. Escape it before showing it. */
  public static String command(String file, String key, List<String> values) {
    String start =
        file.equals(".git/config")
            ? "git config "
            : "git config -f " + TerminalEscaper.shellWord(file) + " ";
    if (values.isEmpty()) {
      return start + "--unset-all " + TerminalEscaper.shellWord(key);
    }
    StringJoiner line = new StringJoiner(" && ");
    for (int i = 0; i < values.size(); i++) {
      String option = i > 0 ? "--add " : values.size() > 1 ? "--replace-all " : "";
      String end = key.startsWith("-") ? "-- " : "";
      line.add(start + option + end + TerminalEscaper.command(List.of(key, values.get(i))));
    }
    return line.toString();
  }
}
