package dev.berm.policy;

import dev.berm.host.Host;
import dev.berm.host.Lodging;
import dev.berm.host.Project;
import dev.berm.settings.Key;
import dev.berm.settings.Layers;
import dev.berm.settings.Rule;
import dev.berm.settings.Setting;
import dev.berm.text.DataFile;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;

/** Decides which environment variables cross into the sandbox. */
public final class Variables {
  /** A value, and the rule that let it in. */
  public record Variable(String value, Rule rule) {}

  private Variables() {}

  static SortedMap<String, Variable> of(
      Host host, Project project, Layers layers, List<Secret> secrets) {
    SortedMap<String, Variable> variables = new TreeMap<>();
    Rule harmless = Rule.builtIn("harmless variables are passed");
    if (project.isHosted()) {
      Map.of(
              "HOME",
              Lodging.HOME.toString(),
              "USER",
              Lodging.USER,
              "LOGNAME",
              Lodging.USER,
              "LANG",
              "C.UTF-8",
              Lodging.FILES_VARIABLE,
              Lodging.FILES.toString())
          .forEach((name, value) ->
              variables.put(name, new Variable(value, Rule.builtIn("set by Berm"))));
    } else {
      DataFile.rows(Variables.class, "variables.txt")
          .forEach(row -> row.words().forEach(name -> pass(host, name, harmless, variables)));
      variables.put(
          "HOME",
          new Variable(
              host.namedHome().toString(),
              Rule.builtIn("the private home is at your home's path")));
    }
    variables.putIfAbsent("PATH", new Variable("/usr/local/bin:/usr/bin:/bin", harmless));
    for (Setting setting : layers.settings()) {
      String text = setting.value();
      if (setting.key() == Key.PASS) {
        pass(host, setting.as(name -> name(name, true)), setting.rule(), variables);
      } else if (setting.key() == Key.SET) {
        int equals = text.indexOf('=');
        variables.put(
            setting.as(_ -> name(text.substring(0, equals), false)),
            new Variable(text.substring(equals + 1), setting.rule()));
      }
    }
    secrets.forEach(secret ->
        variables.put(
            secret.variable(), new Variable(secret.placeholder(), secret.table().rule())));
    return Collections.unmodifiableSortedMap(variables);
  }

  static String name(String text, boolean mayBePrefix) {
    if (!text.matches("[A-Za-z_][A-Za-z0-9_.-]*" + (mayBePrefix ? "\\*?" : ""))) {
      String shown = text.contains("=") ? text.substring(0, text.indexOf('=')) + "=..." : text;
      throw new IllegalArgumentException(
          '"' + shown + "\" is not a variable's name; use letters, digits and underscores");
    }
    return text;
  }

  private static void pass(Host host, String pattern, Rule rule, Map<String, Variable> into) {
    String prefix = pattern.substring(0, pattern.length() - 1);
    for (String name : pattern.endsWith("*") ? host.variables().keySet() : Set.of(pattern)) {
      String value = host.variables().get(name);
      if (value != null && name.startsWith(prefix)) {
        into.put(name, new Variable(value, rule));
      }
    }
  }
}
