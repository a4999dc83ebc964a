package dev.berm.policy.secret;

import dev.berm.config.MergedSettings;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.rules.Endpoint;
import dev.berm.core.rules.HostPattern;
import dev.berm.state.HostEnvironment;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Finds where the user has told an agent to send its key, for the secrets of profiles. */
public final class BaseUrls {
  /** Most users set no base URL, and compiling and running these would cost them 3 ms. */
  private static final class Patterns {
    static final Pattern URL = Pattern.compile("(?i)(https?)://(?:[^/@]*@)?([^/?#]+).*");
    static final Pattern SETTING =
        Pattern.compile(
            "(?m)^[^#\\n]*?\\b(openai_base_url|chatgpt_base_url|ANTHROPIC_BASE_URL|base_url)\"?\\s*[=:]\\s*[\"']([^\"']+)");
  }

  private BaseUrls() {}

  /** The source is "$NAME" for a variable, or the path of the agent's settings on the host. */
  static List<HostPattern> in(
      String source, String key, HostEnvironment host, MergedSettings settings) {
    int slash = source.indexOf('/');
    if (slash < 0) {
      return Secret.variableValue(host, settings, source.substring(1))
          .flatMap(BaseUrls::hostOf)
          .stream()
          .toList();
    }
    Optional<FilePath> folder =
        source.startsWith("~")
            ? Optional.of(host.home())
            : host.variable(source.substring(1, slash)).map(FilePath::of);
    String text =
        folder.map(at -> OsText.ofFile(at.resolve(source.substring(slash + 1)))).orElse("");
    if (!text.contains("base_url") && !text.contains("ANTHROPIC_BASE_URL")) {
      return List.of();
    }
    List<HostPattern> hosts = new ArrayList<>();
    for (String table : text.split("\n\\s*\\[", -1)) {
      // One of several providers gets a key only if it is set to use that key.
      boolean usesKey =
          table.contains('"' + key + '"')
              || table.matches("(?s).*requires_openai_auth\\s*=\\s*true.*");
      Patterns.SETTING
          .matcher(table)
          .results()
          .filter(setting -> usesKey || !setting.group(1).equals("base_url"))
          .forEach(setting -> hostOf(setting.group(2)).ifPresent(hosts::add));
    }
    return hosts;
  }

  /** An agent that cannot read its own base URL sends its key nowhere. */
  public static Optional<HostPattern> hostOf(String url) {
    Matcher match = Patterns.URL.matcher(url);
    if (!match.matches()) {
      return Optional.empty();
    }
    int port = match.group(1).length() == 4 ? 80 : 443;
    try {
      return Optional.of(new HostPattern(Endpoint.written(match.group(2)).orPort(port), false));
    } catch (IllegalArgumentException e) {
      return Optional.empty();
    }
  }
}
