package dev.berm.policy.toolchain;

import dev.berm.config.ParseCache;
import dev.berm.config.SyntaxNode;
import dev.berm.core.os.Darwin;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.os.Diagnostics;
import dev.berm.os.HostProcess;
import dev.berm.os.NoFollowDirs;
import dev.berm.state.HostEnvironment;
import java.io.IOException;
import java.nio.file.Files;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Reads the user's settings and finds their programs, ignoring whatever a sandbox could write. */
record HostConfigReader(
    HostEnvironment host, List<FilePath> writable, ParseCache trees, Diagnostics diagnostics) {
  private boolean isWritable(FilePath path) {
    return ResolvedPath.of(path).touches(step -> step.withinAny(writable));
  }

  /** Whether a path exists where no sandbox can write. Warns if it exists elsewhere. */
  boolean has(FilePath file) {
    if (!Stat.exists(ResolvedPath.real(file))) {
      return false;
    }
    boolean own = !isWritable(file);
    if (!own) {
      diagnostics.report(
          name(file) + " is ignored, because the sandbox can write there; move it, or grant less");
    }
    return own;
  }

  /** Empty if there is no such file. */
  String text(FilePath file) {
    String text = has(file) ? OsText.ofFile(file) : "";
    return text.startsWith("\ufeff") ? text.substring(1) : text;
  }

  /** A table, which is empty if there is no such file. */
  SyntaxNode toml(FilePath file) {
    // The parser's message could repeat a token.
    return trees.toml(
        text(file),
        (line, _) ->
            new IllegalArgumentException(name(file) + ":" + line + " is not TOML; correct it"));
  }

  /** The root element, which is empty if there is no such file. */
  Xml xml(FilePath file) {
    return Xml.parse(text(file), name(file), trees);
  }

  String name(FilePath file) {
    return host.abbreviate(file);
  }

  /** An absolute path or one under "~". A relative one would lead into the project. */
  Optional<FilePath> path(String text) {
    return text.startsWith("/") || text.startsWith("~/")
        ? Optional.of(host.expand(text, host.home()))
        : Optional.empty();
  }

  Optional<Ini.Value> variable(String name) {
    return host.variable(name).map(value -> new Ini.Value(value, name));
  }

  FilePath inHome(String path) {
    return host.home().resolve(path);
  }

  Optional<FilePath> pathIn(String variable) {
    return host.variable(variable).flatMap(this::path);
  }

  /** In the user's folder of settings. */
  FilePath config(String path) {
    return host.folderFrom("XDG_CONFIG_HOME", ".config").resolve(path);
  }

  /** In the user's folder of caches. */
  FilePath cache(String path) {
    return host.folderFrom("XDG_CACHE_HOME", Darwin.HERE ? "Library/Caches" : ".cache")
        .resolve(path);
  }

  /** A URL with the login that the user's .netrc has for it, unless it has one already. */
  String withNetrc(String url, String source) {
    String netrc = text(pathIn("NETRC").orElse(host.home().child(".netrc")));
    return RegistryUrl.of(url, source)
        .filter(at -> at.login().isEmpty() && at.encrypted())
        .flatMap(
            at -> RegistryCredentials.inNetrc(netrc, at.endpoint().host().toString()).map(at::with))
        .orElse(url);
  }

  /**
   * PATH without writable folders. A version manager's shims run code from the home's dot folders,
   * so if one of those is writable, all of the home is left out.
   */
  private Stream<FilePath> searchPath() {
    boolean shimsAreWritable =
        writable.stream()
            .skip(1)
            .anyMatch(
                grant -> host.home().within(grant) || host.abbreviate(grant).startsWith("~/."));
    return host.linuxSearchPath(host.home()).stream()
        .filter(folder ->
            !isWritable(folder)
                && !(shimsAreWritable && ResolvedPath.real(folder).within(host.home())));
  }

  FilePath program(String name) throws IOException {
    return findProgram(name)
        .orElseThrow(() ->
            new IOException(
                "there is no " + name + " on PATH, outside the sandbox's reach, to ask"));
  }

  Optional<FilePath> findProgram(String name) {
    return searchPath()
        .map(folder -> folder.child(name))
        .filter(path ->
            Stat.is(ResolvedPath.real(path), Stat.Kind.FILE)
                && Files.isExecutable(path.nio())
                && !isWritable(path))
        .findFirst();
  }

  /** The user's variables, without any that names a path that a sandbox can write. */
  Map<String, String> environment() {
    Map<String, String> variables = new HashMap<>(host.variables());
    variables.values().removeIf(this::namesWritablePath);
    variables.put("HOME", host.namedHome().toString());
    variables.put("PATH", HostProcess.searchPath(searchPath().toList()));
    return variables;
  }

  private boolean namesWritablePath(String value) {
    return Stream.of(value.split("[\\s:=,;'\"]+", -1))
            .filter(word -> word.startsWith("/") && word.indexOf(0) < 0)
            .anyMatch(word -> isWritable(FilePath.of(word)))
        || writable.stream().anyMatch(folder -> (value + "/").contains(folder + "/"));
  }

  /** Of the installations that a build's wrapper has fetched, the one with the highest name. */
  Optional<FilePath> wrapperInstallation(FilePath folder, String program) {
    List<FilePath> level = List.of(ResolvedPath.real(folder));
    for (int depth = 0; depth < 3; depth++) {
      level =
          level.stream().flatMap(above -> NoFollowDirs.children(above).stream()).sorted().toList();
      Optional<FilePath> found =
          level.reversed().stream().filter(home -> has(home.resolve(program))).findFirst();
      if (found.isPresent()) {
        return found;
      }
    }
    return Optional.empty();
  }
}
