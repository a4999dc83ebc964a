package dev.berm.policy.toolchain;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.core.os.TerminalEscaper;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.tomlj.TomlTable;

/** cargo. The token for its default registry only publishes, and so is left out. */
final class Cargo implements Toolchain {
  private static final Pattern INDEX = Pattern.compile("CARGO_REGISTRIES_(\\w+)_INDEX");

  @Override
  public void provide(HostConfigReader user, ToolchainSettingsBuilder into) throws IOException {
    FilePath folder = user.host.folderFrom("CARGO_HOME", ".cargo");
    String inside = into.toolsHome("CARGO_HOME", ".cargo", "registry", "git");
    FilePath file = preferred(folder, "config");
    TomlTable settings = user.toml(file);
    List<String> lines = new ArrayList<>();
    Map<String, TomlTable> sources = LenientToml.within(settings, "source");
    sources.forEach((name, source) -> {
      lines.add("[source." + TerminalEscaper.toml(name) + "]");
      LenientToml.text(source, "replace-with")
          .ifPresent(other -> lines.add("replace-with = " + TerminalEscaper.toml(other)));
      for (String key : List.of("registry", "directory", "local-registry")) {
        LenientToml.text(source, key)
            .ifPresent(url ->
                lines.add(
                    key + " = " + TerminalEscaper.toml(allow(user, url, user.name(file), into))));
      }
    });
    Map<String, Ini.Value> indexes = new TreeMap<>();
    LenientToml.within(settings, "registries")
        .forEach((name, registry) ->
            LenientToml.text(registry, "index")
                .ifPresent(url -> indexes.put(name, new Ini.Value(url, user.name(file)))));
    user.host
        .variables()
        .forEach((variable, url) -> {
          Matcher match = INDEX.matcher(variable);
          if (match.matches()) {
            // The variable stands for either spelling.
            String name = match.group(1).toLowerCase(Locale.ROOT);
            indexes.put(name, new Ini.Value(url, variable));
            indexes.put(name.replace('_', '-'), new Ini.Value(url, variable));
          }
        });
    indexes.forEach((name, index) -> {
      lines.add("[registries." + TerminalEscaper.toml(name) + "]");
      lines.add("index = " + TerminalEscaper.toml(allow(user, index.text(), index.source(), into)));
      token(user, folder, name)
          .ifPresent(token ->
              lines.addAll(
                  List.of(
                      "token = "
                          + TerminalEscaper.toml(
                              into.token(index.text(), token.text(), token.source())),
                      "credential-provider = \"cargo:token\"")));
    });
    into.file(inside + "/config.toml", lines);
    if (Optional.ofNullable(sources.get("crates-io"))
        .flatMap(source -> LenientToml.text(source, "replace-with"))
        .isEmpty()) {
      into.allowDefaultAndSiblings(defaultIndex(user));
    }
  }

  private static FilePath preferred(FilePath folder, String name) {
    return Stat.exists(folder.child(name)) ? folder.child(name) : folder.child(name + ".toml");
  }

  private static Optional<Ini.Value> token(
      HostConfigReader user, FilePath folder, String registry) {
    String variable =
        "CARGO_REGISTRIES_" + registry.toUpperCase(Locale.ROOT).replace('-', '_') + "_TOKEN";
    return user.host
        .variable(variable)
        .map(token -> new Ini.Value(token, variable))
        .or(() ->
            Stream.of("credentials", "config")
                .map(name -> preferred(folder, name))
                .flatMap(file ->
                    Optional.ofNullable(
                            LenientToml.within(user.toml(file), "registries").get(registry))
                        .flatMap(table -> LenientToml.text(table, "token"))
                        .stream()
                        .map(token -> new Ini.Value(token, user.name(file))))
                .findFirst());
  }

  /** An index names the host of its files, and cargo keeps that once it has used the index. */
  private static String allow(
      HostConfigReader user, String url, String source, ToolchainSettingsBuilder into) {
    FilePath kept = user.host.folderFrom("CARGO_HOME", ".cargo").resolve("registry/index");
    for (RegistryUrl at : RegistryUrl.of(url, source).stream().toList()) {
      for (NoFollowFiles.Entry entry : NoFollowFiles.listIfPossible(ResolvedPath.real(kept))) {
        if (entry.name().matches(Pattern.quote(at.endpoint().host().toString()) + "-\\w{16}")) {
          Matcher files =
              Pattern.compile("\"dl\"\\s*:\\s*\"(https?://[\\w.:-]+)")
                  .matcher(user.text(kept.child(entry.name()).child("config.json")));
          // The registry's word is not the user's, so it opens no private address.
          if (files.find()
              && RegistryUrl.of(files.group(1), source)
                  .filter(to ->
                      to.endpoint().host().address().isEmpty() && !to.endpoint().host().isLocal())
                  .isPresent()) {
            into.allowDefault(files.group(1));
          }
        }
      }
    }
    return into.allow(url, source);
  }

  /**
   * cargo names it only as it tries a download, which fails at once behind a proxy that has no
   * address.
   */
  private static String defaultIndex(HostConfigReader user) throws IOException {
    String url =
        new CachedToolQuery(
                user,
                user.program("cargo"),
                "fetch",
                "--manifest-path",
                CachedToolQuery.SCRATCH + "/Cargo.toml")
            .without("CARGO_")
            .without("no_proxy")
            .set("CARGO_HOME", CachedToolQuery.SCRATCH + "/home")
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
