package dev.berm.policy.setup;

import dev.berm.state.HostEnvironment;
import java.util.Map;
import java.util.Optional;

/** Expands "~" and variables in a path of a set-up, as the user's shell or agent would. */
public final class PathVariables {
  private PathVariables() {}

  /**
   * Empty if a variable is not set, as those are that the agent itself supplies.
   *
   * @param used gets each variable that stood for a folder, other than HOME
   */
  public static Optional<String> expand(
      String path, HostEnvironment host, Map<String, String> used) {
    if (path.isEmpty()) {
      return Optional.empty();
    }
    if (!path.startsWith("$")) {
      return Optional.of(path.startsWith("~/") ? host.namedHome() + path.substring(1) : path);
    }
    boolean braced = path.startsWith("${");
    int end = braced ? path.lastIndexOf('}') : (path + "/").indexOf('/');
    if (end < 0) {
      return Optional.empty();
    }
    String inner = path.substring(braced ? 2 : 1, end);
    String rest = path.substring(braced ? end + 1 : end);
    int fallback = inner.indexOf(":-");
    String name = fallback < 0 ? inner : inner.substring(0, fallback);
    String value = host.variable(name).orElse("");
    if (value.startsWith("/")) {
      if (!name.equals("HOME")) {
        used.put(name, value);
      }
      return Optional.of(value + rest);
    }
    return fallback < 0 || !value.isEmpty() || inner.indexOf(":-", fallback + 1) >= 0
        ? Optional.empty()
        : expand(inner.substring(fallback + 2) + rest, host, used).filter(it -> it.startsWith("/"));
  }
}
