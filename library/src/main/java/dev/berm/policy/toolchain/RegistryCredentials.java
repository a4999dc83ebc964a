package dev.berm.policy.toolchain;

import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** A user's name and password at a registry. Either may be empty. */
public record RegistryCredentials(String user, String password) {
  /** From USER[:PASSWORD]. */
  static RegistryCredentials of(String pair) {
    int colon = pair.indexOf(':');
    return colon < 0
        ? new RegistryCredentials(pair, "")
        : new RegistryCredentials(pair.substring(0, colon), pair.substring(colon + 1));
  }

  /** One machine's entry in a .netrc. The default entry is ignored, since it names no host. */
  public static Optional<RegistryCredentials> inNetrc(String text, String machine) {
    Iterator<String> words =
        List.of(text.replaceAll("(?m)^\\s*#.*", "").strip().split("\\s+", -1)).iterator();
    Map<String, String> entry = new HashMap<>();
    boolean ours = false;
    while (words.hasNext()) {
      String word = words.next();
      if (ours && List.of("machine", "default", "macdef").contains(word)) {
        break;
      }
      String value =
          !word.equals("default") && words.hasNext()
              ? words.next().replaceFirst("^\"(.*)\"$", "$1")
              : "";
      ours |= word.equals("machine") && value.equalsIgnoreCase(machine);
      if (ours) {
        entry.put(word, value);
      }
    }
    return Optional.ofNullable(entry.get("password"))
        .map(password -> new RegistryCredentials(entry.getOrDefault("login", ""), password));
  }

  @Override
  public String toString() {
    return "a login";
  }
}
