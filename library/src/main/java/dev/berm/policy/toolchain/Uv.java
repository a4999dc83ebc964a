package dev.berm.policy.toolchain;

import static dev.berm.core.os.TerminalEscaper.toml;

import dev.berm.config.SyntaxNode;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;

/** uv. */
record Uv(HostConfigReader user, ToolchainSettingsBuilder into) {
  private static final String PYTHON_MIRROR = "UV_PYTHON_INSTALL_MIRROR";

  private record Index(
      String name, String url, boolean isDefault, boolean explicit, String source) {}

  void provide() throws IOException {
    List<Index> indexes = new ArrayList<>();
    for (String variable :
        List.of("UV_INDEX", "UV_EXTRA_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX_URL")) {
      for (String word : OsText.split(user.host().variable(variable).orElse(""), ' ')) {
        String[] parts = word.matches("[\\w.-]+=.*") ? word.split("=", 2) : new String[] {"", word};
        boolean isDefault = variable.matches("UV_DEFAULT_INDEX|UV_INDEX_URL");
        indexes.add(new Index(parts[0], parts[1], isDefault, false, variable));
      }
    }
    Optional<FilePath> cache = user.pathIn("UV_CACHE_DIR");
    Optional<Ini.Value> pythons = user.variable(PYTHON_MIRROR);
    for (FilePath file :
        List.of(
            user.pathIn("UV_CONFIG_FILE").orElse(user.config("uv/uv.toml")),
            FilePath.of("/etc/uv/uv.toml"))) {
      SyntaxNode settings = user.toml(file);
      read(settings, user.name(file), indexes);
      cache = cache.or(() -> LenientToml.text(settings, "cache-dir").flatMap(user::path));
      pythons =
          pythons.or(() ->
              LenientToml.text(settings, "python-install-mirror")
                  .map(url -> new Ini.Value(url, user.name(file))));
    }
    pythons.ifPresent(url ->
        into.set(
            PYTHON_MIRROR, into.allow(user.withNetrc(url.text(), url.source()), url.source())));
    into.cache(
        cache.orElse(user.host().folderFrom("XDG_CACHE_HOME", ".cache").child("uv")),
        "UV_CACHE_DIR");
    Optional<Index> main = indexes.stream().filter(Index::isDefault).findFirst();
    List<String> lines = new ArrayList<>();
    Set<String> names = new HashSet<>();
    for (Index index : indexes) {
      if ((!index.isDefault || main.orElseThrow().equals(index))
          && (index.name.isEmpty() || names.add(index.name))) {
        lines.add("[[index]]");
        lines.add("url = " + toml(into.allow(withLogin(index), index.source)));
        lines.add("default = " + index.isDefault);
        lines.add("explicit = " + index.explicit);
        lines.add(index.name.isEmpty() ? "" : "name = " + toml(index.name));
      }
    }
    into.file(".config/uv/uv.toml", lines);
    if (main.isEmpty()) {
      into.allowDefault(
          new CachedToolQuery(user, user.program("uv"), "help", "pip", "install", "--no-pager")
              .without("UV_")
              .ask("default:\\s+<?(https://[^\\s>)]+)")
              .getFirst());
      // uv does not print the host that serves that index's files.
      Pip.defaults(user).forEach(into::allowDefault);
    }
  }

  private static void read(SyntaxNode settings, String source, List<Index> into) {
    for (SyntaxNode index : LenientToml.list(settings, "index", SyntaxNode.Kind.TABLE)) {
      into.add(
          new Index(
              LenientToml.text(index, "name").orElse(""),
              LenientToml.text(index, "url").orElse(""),
              LenientToml.isTrue(index, "default"),
              LenientToml.isTrue(index, "explicit"),
              source));
    }
    readUrls(settings, source, into);
    settings.child("pip", SyntaxNode.Kind.TABLE).ifPresent(pip -> readUrls(pip, source, into));
  }

  private static void readUrls(SyntaxNode table, String source, List<Index> into) {
    LenientToml.list(table, "extra-index-url", SyntaxNode.Kind.STRING)
        .forEach(url -> into.add(new Index("", url.text(), false, false, source)));
    LenientToml.text(table, "index-url")
        .ifPresent(url -> into.add(new Index("", url, true, false, source)));
  }

  private String withLogin(Index index) {
    String start = "UV_INDEX_" + index.name.toUpperCase(Locale.ROOT).replaceAll("\\W", "_");
    return user.host()
        .variable(start + "_PASSWORD")
        .map(password ->
            new RegistryCredentials(user.host().variable(start + "_USERNAME").orElse(""), password))
        .flatMap(
            credentials -> RegistryUrl.of(index.url, index.source).map(at -> at.with(credentials)))
        .orElseGet(() -> user.withNetrc(index.url, index.source));
  }
}
