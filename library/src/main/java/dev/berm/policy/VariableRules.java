package dev.berm.policy;

import dev.berm.config.MergedSettings;
import dev.berm.config.PolicyKey;
import dev.berm.config.Setting;
import dev.berm.core.os.DataFile;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.rules.Glob;
import dev.berm.core.rules.RuleSource;
import dev.berm.core.rules.Variable;
import dev.berm.policy.secret.Placeholder;
import dev.berm.policy.secret.Secret;
import dev.berm.policy.secret.UrlLogins;
import dev.berm.state.EphemeralHome;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import java.util.ArrayList;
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
    boolean hasRootFolder = settings.last(PolicyKey.ROOTFS).isPresent();
    if (project.isHosted()) {
      RuleSource own = RuleSource.builtIn("set by Berm");
      variables.put("HOME", new Variable(EphemeralHome.HOME.toString(), own));
      variables.put("USER", new Variable(EphemeralHome.USER, own));
      variables.put("LOGNAME", new Variable(EphemeralHome.USER, own));
      variables.put("LANG", new Variable("C.UTF-8", own));
      variables.put(
          EphemeralHome.FILES_VARIABLE, new Variable(EphemeralHome.FILES.toString(), own));
    } else {
      passDefaults(host, harmless, variables);
      if (hasRootFolder) { // these describe this machine's tools
        variables.remove("PATH");
        variables
            .values()
            .removeIf(it -> it.value().startsWith("/") || it.rule().equals(Variable.FOR_TOOLS));
      }
      RuleSource home = RuleSource.builtIn("the private home is at your home's path");
      variables.put("HOME", new Variable(host.namedHome().toString(), home));
    }
    if (hasRootFolder) {
      String path = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
      variables.put("PATH", new Variable(path, RuleSource.builtIn("set by Berm")));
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

  private static void passDefaults(
      HostEnvironment host, RuleSource harmless, Map<String, Variable> into) {
    List<String> editors = new ArrayList<>();
    List<String> windowed = new ArrayList<>();
    for (DataFile.Row row : DataFile.rows(VariableRules.class, "variables.txt")) {
      switch (row.word(0)) {
        case "editor" -> editors.addAll(row.from(1));
        case "window" -> windowed.addAll(row.from(1));
        case "tool" -> row.from(1).forEach(name -> pass(host, name, Variable.FOR_TOOLS, into));
        case "mirror" -> {
          for (String name : row.from(1)) {
            String url = host.variables().getOrDefault(name, "");
            if (!url.isEmpty() && !UrlLogins.areIn(url) && !Placeholder.looksRandom(url)) {
              pass(host, name, harmless, into);
            }
          }
        }
        default -> row.words().forEach(name -> pass(host, name, harmless, into));
      }
    }
    for (String name : editors) {
      List<String> words = OsText.split(host.variables().getOrDefault(name, ""), ' ');
      if (!words.isEmpty() && !windowed.contains(FilePath.ROOT.resolve(words.getFirst()).name())) {
        pass(host, name, harmless, into);
      }
    }
  }

  private static void pass(
      HostEnvironment host, String pattern, RuleSource rule, Map<String, Variable> into) {
    int star = pattern.indexOf('*');
    String prefix = star < 0 ? pattern : pattern.substring(0, star);
    for (String name : star < 0 ? Set.of(pattern) : host.variables().keySet()) {
      String value = name.startsWith(prefix) ? host.variables().get(name) : null;
      if (value != null && Glob.nameMatches(pattern, name)) {
        into.put(name, new Variable(value, rule));
      }
    }
  }
}
