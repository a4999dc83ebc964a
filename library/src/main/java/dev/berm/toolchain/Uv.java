package dev.berm.toolchain;

import dev.berm.text.FilePath;
import dev.berm.text.OsText;
import dev.berm.text.Printable;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.tomlj.TomlTable;

/** uv. */
final class Uv implements Toolchain {
  private record Index(
      String name, String url, boolean isDefault, boolean explicit, String source) {}

  @Override
  public void provide(Inquiry user, Provisions into) throws IOException {
    List<Index> indexes = new ArrayList<>();
    for (String variable :
        List.of("UV_INDEX", "UV_EXTRA_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX_URL")) {
      for (String word : OsText.split(user.host.variable(variable).orElse(""), ' ')) {
        String[] parts = word.matches("[\\w.-]+=.*") ? word.split("=", 2) : new String[] {"", word};
        indexes.add(
            new Index(
                parts[0],
                parts[1],
                variable.matches("UV_DEFAULT_INDEX|UV_INDEX_URL"),
                false,
                variable));
      }
    }
    Optional<FilePath> cache = user.pathIn("UV_CACHE_DIR");
    for (FilePath file :
        List.of(
            user.pathIn("UV_CONFIG_FILE").orElse(user.config("uv/uv.toml")),
            FilePath.of("/etc/uv/uv.toml"))) {
      TomlTable settings = user.toml(file);
      read(settings, user.name(file), indexes);
      cache = cache.or(() -> Tables.text(settings, "cache-dir").flatMap(user::path));
    }
    into.cache(
        cache.orElse(user.host.folderFrom("XDG_CACHE_HOME", ".cache").child("uv")), "UV_CACHE_DIR");
    Optional<Index> main = indexes.stream().filter(Index::isDefault).findFirst();
    List<String> lines = new ArrayList<>();
    Set<String> names = new HashSet<>();
    for (Index index : indexes) {
      if ((!index.isDefault || main.orElseThrow().equals(index))
          && (index.name.isEmpty() || names.add(index.name))) {
        lines.addAll(
            List.of(
                "[[index]]",
                "url = " + Printable.toml(into.allow(withLogin(user, index), index.source)),
                "default = " + index.isDefault,
                "explicit = " + index.explicit,
                index.name.isEmpty() ? "" : "name = " + Printable.toml(index.name)));
      }
    }
    into.file(".config/uv/uv.toml", lines);
    if (main.isEmpty()) {
      into.allowDefault(
          new Probe(user, user.program("uv"), "help", "pip", "install", "--no-pager")
              .without("UV_")
              .ask("default:\\s+<?(https://[^\\s>)]+)")
              .getFirst());
      Pip.defaults(user)
          .forEach(into::allowDefault); // uv does not tell where that index has its files
    }
  }

  private static void read(TomlTable settings, String source, List<Index> into) {
    for (Object item : Tables.list(settings, "index")) {
      if (item instanceof TomlTable index) {
        into.add(
            new Index(
                Tables.text(index, "name").orElse(""),
                Tables.text(index, "url").orElse(""),
                Objects.equals(index.get("default"), true),
                Objects.equals(index.get("explicit"), true),
                source));
      }
    }
    for (String table : List.of("", "pip.")) {
      Tables.list(settings, table + "extra-index-url")
          .forEach(url -> into.add(new Index("", url.toString(), false, false, source)));
      Tables.text(settings, table + "index-url")
          .ifPresent(url -> into.add(new Index("", url, true, false, source)));
    }
  }

  private static String withLogin(Inquiry user, Index index) {
    String start = "UV_INDEX_" + index.name.toUpperCase(Locale.ROOT).replaceAll("\\W", "_");
    return user.host
        .variable(start + "_PASSWORD")
        .map(password -> new Login(user.host.variable(start + "_USERNAME").orElse(""), password))
        .flatMap(login -> Address.of(index.url, index.source).map(at -> at.with(login)))
        .orElseGet(() -> user.withNetrc(index.url, index.source));
  }
}
