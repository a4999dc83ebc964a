package dev.berm.cli.learn;

import dev.berm.config.PolicyKey;
import dev.berm.config.Setting;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.TerminalEscaper;
import dev.berm.core.rules.RuleSource;
import dev.berm.core.rules.SettingSource;
import dev.berm.os.Ellipsis;
import dev.berm.session.ResolvedPolicy;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/** Writes grants as a commented policy file. Any path, host or reason may be the sandbox's text. */
final class PolicyText {
  private static final int MAX_COMMENT = 300;

  private final ResolvedPolicy base;
  private final List<String> lines = new ArrayList<>();
  private String table = "";

  PolicyText(ResolvedPolicy base) {
    this.base = base;
  }

  void comment(String text) {
    lines.add("# " + commented(text));
  }

  private static String commented(String text) {
    return TerminalEscaper.escape(Ellipsis.truncate(text, MAX_COMMENT));
  }

  /** Ends the opening comment, and writes each grant with its reason. */
  void grants(Map<Grant, String> grants, ProposalFilter filter) {
    Set<String> given = new LinkedHashSet<>();
    for (Setting setting : base.policy().settings().all()) {
      RuleSource rule = setting.rule();
      if (rule.layer() == SettingSource.FLAG) {
        given.add(rule.text());
      } else if (rule.layer() == SettingSource.POLICY_FILE) {
        given.add(
            "--policy " + TerminalEscaper.shellWord(rule.source().replaceFirst(":\\d+$", "")));
      }
    }
    if (!given.isEmpty()) {
      comment("Use it together with: " + String.join(" ", given));
    }
    lines.add("version = 1");
    Map<PolicyKey, Map<String, String>> keys = new EnumMap<>(PolicyKey.class);
    grants.forEach((grant, why) -> {
      keys.computeIfAbsent(grant.key(), _ -> new TreeMap<>())
          .put(grant.isFile() ? spelled(grant.path()) : grant.value(), why);
      for (FilePath path : filter.of(grant).credentials()) {
        keys.computeIfAbsent(PolicyKey.HIDE, _ -> new TreeMap<>())
            .put(spelled(path), "it looks like a credential");
      }
    });
    keys.forEach(this::list);
  }

  /** A path always starts with /, ./ or ~/, so that no file name is expanded as ~ or $HOME. */
  private String spelled(FilePath path) {
    FilePath project = base.project().root();
    return path.within(project) ? "./" + path.relativeTo(project) : base.host().abbreviate(path);
  }

  private void list(PolicyKey key, Map<String, String> values) {
    String wanted = key.path().substring(0, key.path().indexOf('.'));
    if (!wanted.equals(table)) {
      table = wanted;
      lines.addAll(List.of("", "[" + table + "]"));
    }
    lines.add(key.word() + " = [");
    values.forEach((value, why) -> {
      String item = key == PolicyKey.HOST_PORTS ? value : TerminalEscaper.toml(value);
      lines.add("  " + item + ", # " + commented(why));
    });
    lines.add("]");
  }

  void section(String title, List<String> items) {
    if (!items.isEmpty()) {
      lines.add("");
      comment(title);
      items.forEach(item -> comment("  " + item));
    }
  }

  List<String> lines() {
    return List.copyOf(lines);
  }
}
