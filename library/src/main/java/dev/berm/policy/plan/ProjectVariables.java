package dev.berm.policy.plan;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.TerminalEscaper;
import dev.berm.core.plan.Plan;
import dev.berm.core.rules.RuleSource;
import dev.berm.core.rules.Variable;
import dev.berm.policy.files.FilePolicy;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.TreeSet;

/**
 * The variables that direnv or mise has set in the user's shell from the project's own files. One
 * crosses only if such a file, as the sandbox can read it, spells out its value.
 */
public final class ProjectVariables {
  private static final RuleSource RULE =
      RuleSource.builtIn("variables that the project's own files show are passed");

  /** Each file, after the variable that shows that its tool is active. */
  private static final List<Map.Entry<String, String>> FILES =
      List.of(
          Map.entry("DIRENV_DIR", ".envrc"),
          Map.entry("DIRENV_DIR", ".envrc.local"),
          Map.entry("MISE_SHELL", "mise.toml"),
          Map.entry("MISE_SHELL", ".mise.toml"),
          Map.entry("MISE_SHELL", "mise.local.toml"),
          Map.entry("MISE_SHELL", ".mise.local.toml"));

  private final Map<String, String> crossing = new TreeMap<>();

  /** Those that a file sets to what a command prints, or to another variable. */
  private final Set<String> computed = new TreeSet<>();

  public ProjectVariables(HostEnvironment host, Project project, FilePolicy files) {
    for (Map.Entry<String, String> entry : FILES) {
      boolean active = !project.isHosted() && host.variables().containsKey(entry.getKey());
      for (FilePath folder = host.folder();
          active && folder.within(project.root());
          folder = folder.parent()) {
        FilePath file = folder.child(entry.getValue());
        FilePath shown =
            files.rules().mayRead(file).allowed() ? file : files.substitutes().get(file);
        if (shown != null) {
          add(host, folder, OsText.decode(NoFollowFiles.readIfPossible(shown, 1 << 20)));
        }
      }
    }
  }

  private void add(HostEnvironment host, FilePath folder, String text) {
    assignments(text)
        .forEach((name, written) -> {
          String value = host.variables().get(name);
          if (value == null || isReplacedInside(name)) {
            return;
          }
          if (value.equals(expand(written, folder, host.namedHome()))) {
            crossing.put(name, value);
          } else {
            computed.add(name);
          }
        });
  }

  /** The plan's own variables stay as they are. */
  Plan addTo(Plan plan) {
    SortedMap<String, Variable> all = new TreeMap<>(plan.variables());
    crossing.forEach((name, value) -> all.putIfAbsent(name, new Variable(value, RULE)));
    return plan.withVariables(all);
  }

  /** Names the flags for those that the plan lacks. */
  public List<String> warnings(Plan plan) {
    StringBuilder flags = new StringBuilder();
    for (String name : computed) {
      if (!plan.variables().containsKey(name)) {
        flags.append(" --env ").append(TerminalEscaper.shellWord(name));
      }
    }
    return flags.isEmpty()
        ? List.of()
        : List.of(
            "variables that direnv or mise computes stay outside; for those that hold no secret, pass"
                + flags);
  }

  /** The sandbox has a proxy and a folder for temporary files of its own. */
  private static boolean isReplacedInside(String name) {
    return name.equals("TMPDIR") || name.toLowerCase(Locale.ROOT).endsWith("_proxy");
  }

  /** Only the last for each name, so that a file cannot try many guesses at a secret. */
  private static Map<String, String> assignments(String text) {
    Map<String, String> values = new HashMap<>();
    for (String line : OsText.split(text, '\n')) {
      int equals = line.indexOf('=');
      if (equals > 0) {
        String name = line.substring(0, equals).strip();
        values.put(
            name.startsWith("export ") ? name.substring("export ".length()).strip() : name,
            firstWord(line.substring(equals + 1).strip()));
      }
    }
    return values;
  }

  private static String firstWord(String text) {
    boolean quoted = text.startsWith("\"") || text.startsWith("'");
    int end = text.indexOf(quoted ? text.charAt(0) : ' ', 1);
    return end < 0 ? text : text.substring(quoted ? 1 : 0, end);
  }

  private static String expand(String value, FilePath folder, FilePath home) {
    String expanded = value;
    for (String word :
        List.of("$PWD", "${PWD}", "$(pwd)", "{{config_root}}", "{{ config_root }}")) {
      expanded = expanded.replace(word, folder.toString());
    }
    return expanded.replace("$HOME", home.toString()).replace("${HOME}", home.toString());
  }
}
