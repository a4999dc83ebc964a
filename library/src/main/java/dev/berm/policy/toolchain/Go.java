package dev.berm.policy.toolchain;

import dev.berm.core.os.Darwin;
import dev.berm.core.os.FilePath;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Go. Modules that it fetches directly, by git, need their hosts allowed like any other. */
record Go(HostConfigReader user, ToolchainSettingsBuilder into) {
  void provide() throws IOException {
    FilePath usual =
        Darwin.HERE ? user.inHome("Library/Application Support/go/env") : user.config("go/env");
    FilePath file = user.pathIn("GOENV").orElse(usual);
    Map<String, Ini.Value> settings = new HashMap<>();
    user.text(file)
        .lines()
        .map(line -> line.split("=", 2))
        .filter(parts -> parts.length == 2)
        .forEach(parts -> settings.put(parts[0], new Ini.Value(parts[1], user.name(file))));
    user.host()
        .variables()
        .forEach((name, value) -> settings.put(name, new Ini.Value(value, name)));
    settings.values().removeIf(value -> value.text().isEmpty());
    Function<String, Optional<String>> setting =
        name -> Optional.ofNullable(settings.get(name)).map(Ini.Value::text);

    FilePath work =
        setting
            .apply("GOPATH")
            .flatMap(list -> user.path(list.split(":", 2)[0]))
            .orElse(user.inHome("go"));
    into.cache(
        setting.apply("GOMODCACHE").flatMap(user::path).orElse(work.resolve("pkg/mod")),
        "GOMODCACHE");
    into.cache(
        setting.apply("GOCACHE").flatMap(user::path).orElse(user.cache("go-build")), "GOCACHE");
    for (String name : List.of("GOPRIVATE", "GONOPROXY", "GONOSUMDB", "GOSUMDB", "GOTOOLCHAIN")) {
      setting.apply(name).ifPresent(value -> into.set(name, RegistryUrl.withoutLogin(value)));
    }
    Ini.Value proxies = settings.get("GOPROXY");
    if (proxies != null) {
      Matcher proxy = Pattern.compile("[^,|]+").matcher(proxies.text());
      into.set(
          "GOPROXY",
          proxy.replaceAll(one -> Matcher.quoteReplacement(allow(one.group(), proxies.source()))));
    }
    List<String> defaults =
        new CachedToolQuery(user, user.program("go"), "env", "GOPROXY", "GOSUMDB")
            .without("GO")
            .set("GOENV", "off")
            .set("GOTOOLCHAIN", "local")
            .ask("(?m)^(\\S+)$");
    if (proxies == null) {
      Stream.of(defaults.getFirst().split("[,|]", -1)).forEach(into::allowDefault);
    }
    // The database of checksums: NAME[+KEY] [URL].
    String[] sums = setting.apply("GOSUMDB").orElse(defaults.getLast()).strip().split(" +", -1);
    into.allowDefault(withScheme(sums.length > 1 ? sums[1] : sums[0].split("\\+", 2)[0]));
  }

  private String allow(String proxy, String source) {
    return into.allow(user.withNetrc(withScheme(proxy), source), source);
  }

  private static String withScheme(String word) {
    return word.contains("://") || !word.contains(".") || word.startsWith("/")
        ? word.strip()
        : "https://" + word.strip();
  }
}
