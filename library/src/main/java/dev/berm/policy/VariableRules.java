package dev.berm.policy;

import dev.berm.config.MergedSettings;
import dev.berm.config.PolicyKey;
import dev.berm.config.Setting;
import dev.berm.core.os.DataFile;
import dev.berm.core.rules.RuleSource;
import dev.berm.core.rules.Variable;
import dev.berm.policy.secret.Secret;
import dev.berm.state.EphemeralHome;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;

/** Decides which environment variables cross into the sandbox. */
final class VariableRules {

  private VariableRules() {}

  static SortedMap<String, Variable> of(
      HostEnvironment host, Project project, MergedSettings settings, List<Secret> secrets) {
    SortedMap<String, Variable> variables = new TreeMap<>();
    RuleSource harmless = RuleSource.builtIn("harmless variables are passed");
    if (project.isHosted()) {
      RuleSource own = RuleSource.builtIn("set by Berm");
      variables.put("HOME", new Variable(EphemeralHome.HOME.toString(), own));
      variables.put("USER", new Variable(EphemeralHome.USER, own));
      variables.put("LOGNAME", new Variable(EphemeralHome.USER, own));
      variables.put("LANG", new Variable("C.UTF-8", own));
      variables.put(
          EphemeralHome.FILES_VARIABLE, new Variable(EphemeralHome.FILES.toString(), own));
    } else {
      DataFile.rows(VariableRules.class, "variables.txt")
          .forEach(row -> row.words().forEach(name -> pass(host, name, harmless, variables)));
      RuleSource home = RuleSource.builtIn("the private home is at your home's path");
      variables.put("HOME", new Variable(host.namedHome().toString(), home));
    }
    variables.putIfAbsent("PATH", new Variable("/usr/local/bin:/usr/bin:/bin", harmless));
    for (Setting setting : settings.all()) {
      String text = setting.value();
      if (setting.key() == PolicyKey.PASS) {
        pass(host, setting.as(name -> Setting.variableName(name, true)), setting.rule(), variables);
      } else if (setting.key() == PolicyKey.SET) {
        int equals = text.indexOf('=');
        variables.put(
            setting.as(_ -> Setting.variableName(text.substring(0, equals), false)),
            new Variable(text.substring(equals + 1), setting.rule()));
      }
    }
    secrets.forEach(secret ->
        variables.put(
            secret.variable(), new Variable(secret.placeholder(), secret.table().rule())));
    return Collections.unmodifiableSortedMap(variables);
  }

  private static void pass(
      HostEnvironment host, String pattern, RuleSource rule, Map<String, Variable> into) {
    String prefix = pattern.substring(0, pattern.length() - 1);
    for (String name : pattern.endsWith("*") ? host.variables().keySet() : Set.of(pattern)) {
      String value = host.variables().get(name);
      if (value != null && name.startsWith(prefix)) {
        into.put(name, new Variable(value, rule));
      }
    }
  }
}
