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
record Pip(HostConfigReader user, ToolchainSettingsBuilder into) {
  void provide() throws IOException {
    Map<String, Ini.Value> files = new HashMap<>();
    FilePath onMac = user.inHome("Library/Application Support/pip");
    List<FilePath> paths = new ArrayList<>();
    paths.add(FilePath.of("/etc/xdg/pip/pip.conf"));
    paths.add(FilePath.of("/etc/pip.conf"));
    paths.add(user.inHome(".pip/pip.conf"));
    paths.add((Darwin.HERE && Stat.exists(onMac) ? onMac : user.config("pip")).child("pip.conf"));
    user.pathIn("PIP_CONFIG_FILE").ifPresent(paths::add);
    paths.forEach(file -> files.putAll(Ini.python(user.text(file), user.name(file))));
    Optional<FilePath> cache = setting(files, "cache-dir").map(Ini.Value::text).flatMap(user::path);
    into.cache(cache.orElse(user.cache("pip")), "PIP_CACHE_DIR");
    List<String> lines = new ArrayList<>();
    for (String key : List.of("index-url", "extra-index-url")) {
      setting(files, key).ifPresent(value -> lines.add(key + " = " + allow(value)));
    }
    setting(files, "trusted-host").ifPresent(value -> lines.add("trusted-host = " + value.text()));
    into.file(
        ".config/pip/pip.conf",
        lines.isEmpty() ? lines : Stream.concat(Stream.of("[global]"), lines.stream()).toList());
    if (setting(files, "index-url").isEmpty()) {
      defaults(user).forEach(into::allowDefault);
    }
  }

  private String allow(Ini.Value urls) {
    return Stream.of(urls.text().split("\\s+", -1))
        .map(url -> into.allow(user.withNetrc(url, urls.source()), urls.source()))
        .collect(Collectors.joining(" "));
  }

  /** The public index, and the host of its files. */
  static List<String> defaults(HostConfigReader user) throws IOException {
    String script = DataFile.text(Pip.class, "pip.py").orElseThrow();
    return new CachedToolQuery(user, user.program("python3"), "-I", "-B", "-c", script)
        .ask("(?m)^(https://\\S+)");
  }

  private Optional<Ini.Value> setting(Map<String, Ini.Value> files, String key) {
    String variable = "PIP_" + key.toUpperCase(Locale.ROOT).replace('-', '_');
    return user.variable(variable)
        .or(() ->
            Optional.ofNullable(files.getOrDefault("install." + key, files.get("global." + key))))
        .filter(value -> !value.text().isEmpty());
  }
}
