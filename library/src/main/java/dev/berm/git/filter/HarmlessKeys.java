package dev.berm.git.filter;

import dev.berm.core.os.DataFile;
import dev.berm.core.os.OsText;
import dev.berm.git.format.GitConfig;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;

/** The table of settings that make git run nothing. */
final class HarmlessKeys {
  private static final Set<String> FLAGS =
      Set.of("true", "false", "yes", "no", "on", "off", "1", "0");
  private static final Set<String> SCHEMES =
      Set.of("https", "http", "ssh", "git", "file", "git+ssh", "ssh+git");

  private final Map<String, String> checks = new HashMap<>();
  private final ConfigFilter.Limits limits;

  HarmlessKeys(ConfigFilter.Limits limits) {
    this.limits = limits;
    for (DataFile.Row row : DataFile.rows(HarmlessKeys.class, "harmless.txt")) {
      int check = row.word(0).equals("new") ? 1 : 0;
      if (limits.isNew() || check == 0) {
        row.from(check + 1).forEach(key -> checks.put(key, row.word(check)));
      }
    }
  }

  /** Whether a key may be given these values, or be removed if there are none. */
  boolean allow(String key, List<String> values) {
    int first = key.indexOf('.');
    int last = key.lastIndexOf('.');
    String check =
        checks.get(first == last ? key : key.substring(0, first) + ".*" + key.substring(last));
    return check != null
        && isLine(key)
        && values.stream()
            .allMatch(value -> OsText.split(check, '|').stream().anyMatch(one -> fits(one, value)));
  }

  private boolean fits(String check, String value) {
    return switch (check) {
      case "address" ->
          isLine(value)
              && isAddress(value)
              && GitConfig.localPath(value).map(limits.mayBeRemote()::test).orElse(true);
      case "name" -> value.equals(".") || isName(value);
      case "line" -> isLine(value);
      case "text" ->
          value.chars().allMatch(c -> c == '\n' || c == '\t' || !Character.isISOControl(c));
      case "flag" -> isFlag(value);
      case "worktree" -> isLine(value) && limits.mayBeWorkTree().test(value);
      default -> check.equals(value);
    };
  }

  static boolean isFlag(String value) {
    return FLAGS.contains(value.toLowerCase(Locale.ROOT));
  }

  static boolean isName(String value) {
    return value.matches("\\w[\\w.+-]*");
  }

  private static boolean isLine(String value) {
    return !value.startsWith("-") && value.chars().noneMatch(Character::isISOControl);
  }

  /** For NAME::ADDRESS and for an unknown scheme, git runs the program git-remote-NAME. */
  private static boolean isAddress(String value) {
    int colon = value.indexOf(':');
    if (value.isEmpty() || (value.startsWith("::", colon) && value.lastIndexOf('[', colon) < 0)) {
      return false;
    }
    boolean hasScheme = value.startsWith("://", colon);
    if (hasScheme && !SCHEMES.contains(value.substring(0, colon))) {
      return false;
    }
    // ssh gets the user and the host as arguments, and may put them into a ProxyCommand.
    String host =
        hasScheme ? value.substring(colon + 3).split("/", 2)[0] : value.substring(0, colon + 1);
    boolean isSsh = hasScheme ? value.substring(0, colon).contains("ssh") : host.indexOf('/') < 0;
    return !isSsh
        || (!host.startsWith("-")
            && !host.contains("@-")
            && !host.contains("[-")
            && host.chars()
                .allMatch(c -> Character.isLetterOrDigit(c) || "@.-_:[]+".indexOf(c) >= 0));
  }
}
