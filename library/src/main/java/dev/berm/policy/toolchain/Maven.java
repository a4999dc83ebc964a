package dev.berm.policy.toolchain;

import static dev.berm.policy.toolchain.Xml.leaf;
import static dev.berm.policy.toolchain.Xml.tag;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ResolvedPath;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;

/**
 * Maven, whose files are read and which is never run. The sandbox gets mirrors, repositories and
 * their logins.
 */
final class Maven implements Toolchain {
  private static final Pattern PROPERTY = Pattern.compile("\\$\\{(?:env\\.([^}]+)|user\\.home)}");

  /** The URL of each mirror and repository that the user has named, by its id. */
  private final Map<String, String> urls = new HashMap<>();

  @Override
  public void provide(HostConfigReader user, ToolchainSettingsBuilder into) throws IOException {
    Optional<FilePath> installation = installation(user);
    FilePath file = user.host.home().resolve(".m2/settings.xml");
    List<Xml> mirrors = new ArrayList<>();
    StringBuilder mirrorsInside = new StringBuilder();
    StringBuilder profiles = new StringBuilder();
    StringBuilder active = new StringBuilder();
    for (FilePath each :
        Stream.concat(
                Stream.of(file),
                installation.map(home -> home.resolve("conf/settings.xml")).stream())
            .toList()) {
      String source = user.name(each);
      Xml settings = Xml.parse(user.text(each), source);
      for (Xml mirror : settings.all("mirrors/mirror")) {
        if (!mirror.text("blocked").equals("true")) {
          mirrors.add(mirror);
          mirrorsInside.append(
              tag(
                  "mirror",
                  place(user, mirror, source, into),
                  leaf("mirrorOf", mirror.text("mirrorOf"))));
        }
      }
      for (Xml profile : settings.all("profiles/profile")) {
        profiles.append(
            tag(
                "profile",
                leaf("id", profile.text("id")),
                tag(
                    "activation",
                    leaf("activeByDefault", profile.text("activation/activeByDefault"))),
                repositories(user, profile, "repositories/repository", source, into),
                repositories(user, profile, "pluginRepositories/pluginRepository", source, into)));
      }
      settings
          .all("activeProfiles/activeProfile")
          .forEach(name -> active.append(leaf("activeProfile", name.text())));
    }
    Xml own = Xml.parse(user.text(file), user.name(file));
    Optional<FilePath> moved = user.path(expand(user, own.text("localRepository")));
    if (moved.isEmpty()) {
      into.cache(user.host.home().resolve(".m2/repository"));
    }
    into.cache(user.host.home().resolve(".m2/wrapper"));
    String inside =
        tag(
            "settings",
            moved.isPresent() && into.cache(moved.get())
                ? leaf("localRepository", moved.get().toString())
                : "",
            tag("mirrors", mirrorsInside.toString()),
            tag("profiles", profiles.toString()),
            tag("activeProfiles", active.toString()),
            tag(
                "servers",
                own.all("servers/server").stream()
                    .map(server -> server(user, server, user.name(file), into))
                    .toArray(String[]::new)));
    into.file(
        ".m2/settings.xml",
        inside.isEmpty() ? "" : "<!-- " + ToolchainSettings.MARK + " -->\n" + inside);
    if (mirrors.stream().noneMatch(Maven::replacesCentral)) {
      into.allowDefault(
          central(
              installation.orElseThrow(() ->
                  new IOException(
                      "there is no mvn on PATH, and none that a wrapper has fetched, to ask"))));
    }
  }

  private static String expand(HostConfigReader user, String text) {
    return PROPERTY
        .matcher(text)
        .replaceAll(match ->
            Matcher.quoteReplacement(
                match.group(1) == null
                    ? user.host.home().toString()
                    : user.host.variable(match.group(1)).orElse("")));
  }

  private String place(
      HostConfigReader user, Xml repository, String source, ToolchainSettingsBuilder into) {
    String url = expand(user, repository.text("url"));
    if (url.contains("${")) {
      into.warn(
          "the URL of "
              + repository.text("id")
              + " in "
              + source
              + " uses a property, and so is not allowed; write it out");
      return leaf("id", repository.text("id")) + leaf("url", RegistryUrl.withoutLogin(url));
    }
    urls.putIfAbsent(repository.text("id"), url);
    return leaf("id", repository.text("id")) + leaf("url", into.allow(url, source));
  }

  private String repositories(
      HostConfigReader user,
      Xml profile,
      String path,
      String source,
      ToolchainSettingsBuilder into) {
    List<String> names = OsText.split(path, '/');
    return tag(
        names.getFirst(),
        profile.all(path).stream()
            .map(repository ->
                tag(
                    names.getLast(),
                    place(user, repository, source, into),
                    tag("releases", leaf("enabled", repository.text("releases/enabled"))),
                    tag("snapshots", leaf("enabled", repository.text("snapshots/enabled")))))
            .toArray(String[]::new));
  }

  /**
   * A server that only a project's pom.xml gives a URL is left out: the project would choose who
   * gets its password.
   */
  private String server(
      HostConfigReader user, Xml server, String source, ToolchainSettingsBuilder into) {
    String url = urls.get(server.text("id"));
    if (url == null) {
      return "";
    }
    String password = MavenCipher.decrypt(expand(user, server.text("password")), user);
    RegistryCredentials credentials =
        into.conceal(
            url, new RegistryCredentials(expand(user, server.text("username")), password), source);
    String[] headers =
        server.all("configuration/httpHeaders/property").stream()
            .map(header ->
                tag(
                    "property",
                    leaf("name", header.text("name")),
                    leaf(
                        "value",
                        into.token(
                            url, header.text("name"), expand(user, header.text("value")), source))))
            .toArray(String[]::new);
    return tag(
        "server",
        leaf("id", server.text("id")),
        leaf("username", credentials.user()),
        leaf("password", credentials.password()),
        tag("configuration", tag("httpHeaders", headers)));
  }

  private static boolean replacesCentral(Xml mirror) {
    List<String> of = List.of(mirror.text("mirrorOf").split("\\s*,\\s*", -1));
    return !of.contains("!central")
        && Stream.of("*", "external:*", "central").anyMatch(of::contains);
  }

  private static Optional<FilePath> installation(HostConfigReader user) {
    return Stream.of(
            user
                .findProgram("mvn")
                .map(program -> ResolvedPath.real(program).resolve("../.."))
                .stream(),
            Stream.of("MAVEN_HOME", "M2_HOME").flatMap(name -> user.pathIn(name).stream()),
            user.fetched(user.host.home().resolve(".m2/wrapper/dists"), "bin/mvn").stream())
        .flatMap(homes -> homes)
        .flatMap(home -> Stream.of(home, home.child("libexec")))
        .filter(home -> user.has(home.resolve("conf/settings.xml")))
        .findFirst();
  }

  /** It is in the POM from which all others inherit. */
  private static String central(FilePath installation) throws IOException {
    FilePath lib = installation.child("lib");
    for (NoFollowFiles.Entry entry : NoFollowFiles.list(ResolvedPath.real(lib))) {
      if (entry.name().startsWith("maven-model-builder")) {
        try (ZipFile jar = new ZipFile(lib.child(entry.name()).toString())) {
          ZipEntry pom = jar.getEntry("org/apache/maven/model/pom-4.0.0.xml");
          String url =
              pom == null
                  ? ""
                  : Xml.parse(
                          new String(jar.getInputStream(pom).readAllBytes(), UTF_8), entry.name())
                      .text("repositories/repository/url");
          if (!url.isEmpty()) {
            return url;
          }
        }
      }
    }
    throw new IOException("the Maven in " + installation + " names no central repository");
  }
}
