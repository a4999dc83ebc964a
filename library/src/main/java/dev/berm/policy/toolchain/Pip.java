package dev.berm.policy.toolchain;

import dev.berm.core.os.Darwin;
import dev.berm.core.os.DataFile;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Stat;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** pip. */
final class Pip implements Toolchain {
  @Override
  public void provide(HostConfigReader user, ToolchainSettingsBuilder into) throws IOException {
    Map<String, Ini.Value> files = new HashMap<>();
    FilePath onMac = user.host.home().resolve("Library/Application Support/pip");
    Stream.concat(
            Stream.of(
                FilePath.of("/etc/xdg/pip/pip.conf"),
                FilePath.of("/etc/pip.conf"),
                user.host.home().resolve(".pip/pip.conf"),
                Darwin.HERE && Stat.exists(onMac)
                    ? onMac.child("pip.conf")
                    : user.config("pip/pip.conf")),
            user.pathIn("PIP_CONFIG_FILE").stream())
        .forEach(file -> files.putAll(Ini.python(user.text(file), user.name(file))));
    into.cache(
        setting(user, files, "cache-dir")
            .flatMap(value -> user.path(value.text()))
            .orElse(user.cache("pip")),
        "PIP_CACHE_DIR");
    List<String> lines = new ArrayList<>();
    for (String key : List.of("index-url", "extra-index-url")) {
      setting(user, files, key)
          .ifPresent(value ->
              lines.add(
                  key
                      + " = "
                      + Stream.of(value.text().split("\\s+", -1))
                          .map(url ->
                              into.allow(user.withNetrc(url, value.source()), value.source()))
                          .collect(Collectors.joining(" "))));
    }
    setting(user, files, "trusted-host")
        .ifPresent(value -> lines.add("trusted-host = " + value.text()));
    into.file(
        ".config/pip/pip.conf",
        lines.isEmpty() ? lines : Stream.concat(Stream.of("[global]"), lines.stream()).toList());
    if (setting(user, files, "index-url").isEmpty()) {
      defaults(user).forEach(into::allowDefault);
    }
  }

  /** The public index, and the host of its files. */
  static List<String> defaults(HostConfigReader user) throws IOException {
    String script = DataFile.text(Pip.class, "pip.py").orElseThrow();
    return new CachedToolQuery(user, user.program("python3"), "-I", "-B", "-c", script)
        .ask("(?m)^(https://\\S+)");
  }

  private static Optional<Ini.Value> setting(
      HostConfigReader user, Map<String, Ini.Value> files, String key) {
    String variable = "PIP_" + key.toUpperCase(Locale.ROOT).replace('-', '_');
    return user.host
        .variable(variable)
        .map(value -> new Ini.Value(value, variable))
        .or(() ->
            Optional.ofNullable(files.getOrDefault("install." + key, files.get("global." + key))))
        .filter(value -> !value.text().isEmpty());
  }
}
