package dev.berm.policy;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.config.MergedSettings;
import dev.berm.config.PolicyKey;
import dev.berm.config.Setting;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.TerminalEscaper;
import dev.berm.core.rules.Endpoint;
import dev.berm.core.rules.Glob;
import dev.berm.core.rules.HostPattern;
import dev.berm.core.rules.RuleDecision;
import dev.berm.core.rules.RuleSource;
import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Decides which HTTP requests a host takes. A host with no rule takes all. */
public final class RequestRules {
  /** Empty lists of methods or paths stand for any. */
  private record Entry(HostPattern host, List<String> methods, List<Glob> paths, RuleSource rule) {
    boolean allows(String method, RequestPath path) {
      return (methods.isEmpty() || methods.contains(method))
          && (paths.isEmpty() || (matches(path.text()) && matches(path.loosely())));
    }

    private boolean matches(String path) {
      FilePath names = FilePath.of(TOP + path);
      return paths.stream().anyMatch(glob -> glob.matches(names));
    }
  }

  /** Goes before paths and patterns, so that "/" too has a name to match. */
  private static final String TOP = "/top";

  private final List<Entry> entries;

  RequestRules(MergedSettings settings) {
    entries = settings.all(PolicyKey.HTTP).stream().map(RequestRules::read).toList();
  }

  private static Entry read(Setting table) {
    return new Entry(
        table.required("host").getFirst().as(HostPattern::parse),
        table.optional("methods").stream().map(item -> item.as(RequestRules::method)).toList(),
        table.optional("paths").stream()
            .flatMap(item -> item.as(RequestRules::patterns).stream())
            .toList(),
        table.rule());
  }

  private static String method(String text) {
    if (!text.matches("[A-Za-z-]+")) {
      throw new IllegalArgumentException(
          '"' + text + "\" is not a method; write one like GET, or leave methods out to allow all");
    }
    return text.toUpperCase(Locale.ROOT);
  }

  private static List<Glob> patterns(String text) {
    try {
      RequestPath path = RequestPath.parse(new String(text.getBytes(UTF_8), ISO_8859_1));
      return Stream.of(path.text(), path.loosely())
          .distinct()
          .map(form -> new Glob(FilePath.ROOT, TOP + form))
          .toList();
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException(
          "\"%s\": %s; write a path with no query, like /repos/acme/**"
              .formatted(text, e.getMessage()),
          e);
    }
  }

  public List<HostPattern> hosts() {
    return entries.stream().map(Entry::host).toList();
  }

  public boolean governs(Endpoint to) {
    return entries.stream().anyMatch(entry -> entry.host.speaksHttpAt(to));
  }

  public RuleDecision mayRequest(Endpoint to, String method, RequestPath path) {
    List<Entry> own = entries.stream().filter(entry -> entry.host.speaksHttpAt(to)).toList();
    if (own.isEmpty()) {
      return RuleDecision.allow(RuleSource.builtIn("the host has no request rules"));
    }
    for (Entry entry : own) {
      if (entry.allows(method, path)) {
        return RuleDecision.allow(entry.rule);
      }
    }
    String sources =
        own.stream().map(entry -> entry.rule.source()).distinct().collect(Collectors.joining(", "));
    RuleSource rule =
        new RuleSource(
            "no [[network.http]] rule for this host matches", own.getLast().rule.layer(), sources);
    String host = TerminalEscaper.toml(to.isWeb() ? to.host().toString() : to.toString());
    String text = path.text();
    String pattern =
        text.length() > 500 ? text.substring(0, text.lastIndexOf('/', 500)) + "/**" : text;
    String fields =
        "host = %s\nmethods = [%s]\npaths = [%s]"
            .formatted(host, TerminalEscaper.toml(method), TerminalEscaper.toml(pattern));
    return RuleDecision.deny(rule, PolicyKey.HTTP.remedy(fields));
  }
}
