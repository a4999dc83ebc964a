package dev.berm.policy.toolchain;

import static dev.berm.core.os.TerminalEscaper.toml;
import static dev.berm.policy.toolchain.CachedToolQuery.SCRATCH;

import dev.berm.config.SyntaxNode;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** cargo. The token for its default registry only publishes, and so is left out. */
record Cargo(HostConfigReader user, ToolchainSettingsBuilder into) {
  private static final Pattern INDEX = Pattern.compile("CARGO_REGISTRIES_(\\w+)_INDEX");

  void provide() throws IOException {
    FilePath folder = user.host().folderFrom("CARGO_HOME", ".cargo");
    String inside = into.toolHome("CARGO_HOME", ".cargo", "registry", "git");
    FilePath file = preferred(folder, "config");
    SyntaxNode settings = user.toml(file);
    List<String> lines = new ArrayList<>();
    Map<String, SyntaxNode> sources = LenientToml.within(settings, "source");
    sources.forEach((name, source) -> {
      lines.add("[source." + toml(name) + "]");
      LenientToml.text(source, "replace-with")
          .ifPresent(other -> lines.add("replace-with = " + toml(other)));
      for (String key : List.of("registry", "directory", "local-registry")) {
        LenientToml.text(source, key)
            .ifPresent(url -> lines.add(key + " = " + toml(allow(url, user.name(file)))));
      }
    });
    for (Map.Entry<String, Ini.Value> registry : indexes(settings, user.name(file)).entrySet()) {
      Ini.Value index = registry.getValue();
      lines.add("[registries." + toml(registry.getKey()) + "]");
      lines.add("index = " + toml(allow(index.text(), index.source())));
      token(folder, registry.getKey())
          .ifPresent(token -> {
            lines.add("token = " + toml(into.token(index.text(), token.text(), token.source())));
            lines.add("credential-provider = \"cargo:token\"");
          });
    }
    into.file(inside + "/config.toml", lines);
    SyntaxNode cratesIo = sources.get("crates-io");
    if (cratesIo == null || LenientToml.text(cratesIo, "replace-with").isEmpty()) {
      into.allowDefaultAndSiblings(defaultIndex());
    }
  }

  private Map<String, Ini.Value> indexes(SyntaxNode settings, String source) {
    Map<String, Ini.Value> indexes = new TreeMap<>();
    LenientToml.within(settings, "registries")
        .forEach((name, registry) ->
            LenientToml.text(registry, "index")
                .ifPresent(url -> indexes.put(name, new Ini.Value(url, source))));
    user.host()
        .variables()
        .forEach((variable, url) -> {
          Matcher match = INDEX.matcher(variable);
          if (match.matches()) {
            // An underscore in the variable matches "_" or "-" in the registry's name.
            String name = match.group(1).toLowerCase(Locale.ROOT);
            indexes.put(name, new Ini.Value(url, variable));
            indexes.put(name.replace('_', '-'), new Ini.Value(url, variable));
          }
        });
    return indexes;
  }

  private static FilePath preferred(FilePath folder, String name) {
    return Stat.exists(folder.child(name)) ? folder.child(name) : folder.child(name + ".toml");
  }

  private Optional<Ini.Value> token(FilePath folder, String registry) {
    String variable =
        "CARGO_REGISTRIES_" + registry.toUpperCase(Locale.ROOT).replace('-', '_') + "_TOKEN";
    Optional<Ini.Value> token = user.variable(variable);
    for (String name : List.of("credentials", "config")) {
      FilePath file = preferred(folder, name);
      token =
          token.or(() ->
              Optional.ofNullable(LenientToml.within(user.toml(file), "registries").get(registry))
                  .flatMap(table -> LenientToml.text(table, "token"))
                  .map(text -> new Ini.Value(text, user.name(file))));
    }
    return token;
  }

  /** Also allows the download host in the index's config.json, if cargo has cached that. */
  private String allow(String url, String source) {
    FilePath cached = user.host().folderFrom("CARGO_HOME", ".cargo").resolve("registry/index");
    for (RegistryUrl at : RegistryUrl.of(url, source).stream().toList()) {
      for (NoFollowFiles.Entry entry : NoFollowFiles.listIfPossible(ResolvedPath.real(cached))) {
        if (entry.name().matches(Pattern.quote(at.endpoint().host().toString()) + "-\\w{16}")) {
          allowDownloads(user.text(cached.child(entry.name()).child("config.json")), source);
        }
      }
    }
    return into.allow(url, source);
  }

  /** The registry chose this host, not the user, so it may not be an IP address or localhost. */
  private void allowDownloads(String config, String source) {
    Matcher files = Pattern.compile("\"dl\"\\s*:\\s*\"(https?://[\\w.:-]+)").matcher(config);
    if (files.find()) {
      RegistryUrl.of(files.group(1), source)
          .map(to -> to.endpoint().host())
          .filter(host -> host.address().isEmpty() && !host.isLocal())
          .ifPresent(_ -> into.allowDefault(files.group(1)));
    }
  }

  /**
   * Cargo prints its default index only when it tries a download, so make one fail at once with an
   * invalid proxy.
   */
  private String defaultIndex() throws IOException {
    String url =
        new CachedToolQuery(
                user, user.program("cargo"), "fetch", "--manifest-path", SCRATCH + "/Cargo.toml")
            .without("CARGO_")
            .without("no_proxy")
            .set("CARGO_HOME", SCRATCH + "/home")
            .set("CARGO_HTTP_PROXY", "none://")
            .set("CARGO_NET_RETRY", "0")
            .set("CARGO_LOG", "network=debug")
            .file(
                "Cargo.toml",
                "[package]\nname = \"probe\"\nversion = \"0.0.0\"\n[dependencies]\nany = \"1\"\n[workspace]\n")
            .file("src/lib.rs", "")
            .ask("(?:failed to [a-z ]+`|network.*?)(https://[^`\"\\s]+)")
            .getFirst();
    if (!url.endsWith("/config.json")) {
      throw new IOException(
          "before version 1.70, cargo takes its index from a host that serves any git repository, which the profile does not allow");
    }
    return url;
  }
}
