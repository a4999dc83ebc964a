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
import java.util.Collections;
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
 *
 * @param urls collects the URL of each mirror and repository that the user has named, by its id
 */
record Maven(HostConfigReader user, ToolchainSettingsBuilder into, Map<String, String> urls) {

  void provide() throws IOException {
    Optional<FilePath> installation = installation();
    FilePath file = user.inHome(".m2/settings.xml");
    List<Xml> mirrors = new ArrayList<>();
    StringBuilder mirrorsInside = new StringBuilder();
    StringBuilder profiles = new StringBuilder();
    StringBuilder active = new StringBuilder();
    List<FilePath> files = new ArrayList<>(List.of(file));
    installation.ifPresent(home -> files.add(home.resolve("conf/settings.xml")));
    Xml own = user.xml(file);
    for (FilePath each : files) {
      String source = user.name(each);
      Xml settings = each.equals(file) ? own : user.xml(each);
      for (Xml mirror : settings.all("mirrors/mirror")) {
        if (!mirror.text("blocked").equals("true")) {
          mirrors.add(mirror);
          String mirrorOf = leaf("mirrorOf", mirror.text("mirrorOf"));
          mirrorsInside.append(tag("mirror", idAndUrl(mirror, source), mirrorOf));
        }
      }
      for (Xml profile : settings.all("profiles/profile")) {
        profiles.append(profile(profile, source));
      }
      settings
          .all("activeProfiles/activeProfile")
          .forEach(name -> active.append(leaf("activeProfile", name.text())));
    }
    Optional<FilePath> moved = user.path(expand(own.text("localRepository")));
    if (moved.isEmpty()) {
      into.cache(user.inHome(".m2/repository"));
    }
    into.cache(user.inHome(".m2/wrapper"));
    boolean shared = moved.isPresent() && into.cache(moved.get());
    StringBuilder servers = new StringBuilder();
    own.all("servers/server").forEach(server -> servers.append(server(server, user.name(file))));
    String inside =
        tag(
            "settings",
            shared ? leaf("localRepository", moved.get().toString()) : "",
            tag("mirrors", mirrorsInside.toString()),
            tag("profiles", profiles.toString()),
            tag("activeProfiles", active.toString()),
            tag("servers", servers.toString()));
    into.file(
        ".m2/settings.xml",
        inside.isEmpty() ? "" : "<!-- " + ToolchainSettings.MARK + " -->\n" + inside);
    if (mirrors.stream().noneMatch(Maven::replacesCentral)) {
      String missing = "there is no mvn on PATH, and none that a wrapper has fetched, to ask";
      into.allowDefault(central(installation.orElseThrow(() -> new IOException(missing))));
    }
  }

  private String expand(String text) {
    if (!text.contains("${")) {
      return text;
    }
    return Pattern.compile("\\$\\{(?:env\\.([^}]+)|user\\.home)}")
        .matcher(text)
        .replaceAll(match ->
            Matcher.quoteReplacement(
                match.group(1) == null
                    ? user.host().home().toString()
                    : user.host().variable(match.group(1)).orElse("")));
  }

  private String idAndUrl(Xml repository, String source) {
    String url = expand(repository.text("url"));
    if (url.contains("${")) {
      String what = "the URL of " + repository.text("id") + " in " + source;
      into.warn(what + " uses a property, and so is not allowed; write it out");
      return leaf("id", repository.text("id")) + leaf("url", RegistryUrl.withoutLogin(url));
    }
    urls.putIfAbsent(repository.text("id"), url);
    return leaf("id", repository.text("id")) + leaf("url", into.allow(url, source));
  }

  private String profile(Xml profile, String source) {
    return tag(
        "profile",
        leaf("id", profile.text("id")),
        tag("activation", leaf("activeByDefault", profile.text("activation/activeByDefault"))),
        repositories(profile, "repositories/repository", source),
        repositories(profile, "pluginRepositories/pluginRepository", source));
  }

  private String repositories(Xml profile, String path, String source) {
    List<String> names = OsText.split(path, '/');
    StringBuilder all = new StringBuilder();
    for (Xml repository : profile.all(path)) {
      String releases = tag("releases", leaf("enabled", repository.text("releases/enabled")));
      String snapshots = tag("snapshots", leaf("enabled", repository.text("snapshots/enabled")));
      all.append(tag(names.getLast(), idAndUrl(repository, source), releases, snapshots));
    }
    return tag(names.getFirst(), all.toString());
  }

  /**
   * Leaves out a server whose URL is only in a project's pom.xml, since the project would then
   * choose who gets its password.
   */
  private String server(Xml server, String source) {
    String url = urls.get(server.text("id"));
    if (url == null) {
      return "";
    }
    String password = MavenCipher.decrypt(expand(server.text("password")), user);
    RegistryCredentials credentials =
        into.withPlaceholders(
            url, new RegistryCredentials(expand(server.text("username")), password), source);
    StringBuilder headers = new StringBuilder();
    for (Xml header : server.all("configuration/httpHeaders/property")) {
      String name = header.text("name");
      String value = into.token(url, name, expand(header.text("value")), source);
      headers.append(tag("property", leaf("name", name), leaf("value", value)));
    }
    return tag(
        "server",
        leaf("id", server.text("id")),
        leaf("username", credentials.user()),
        leaf("password", credentials.password()),
        tag("configuration", tag("httpHeaders", headers.toString())));
  }

  private static boolean replacesCentral(Xml mirror) {
    List<String> of = new ArrayList<>();
    for (String word : OsText.split(mirror.text("mirrorOf"), ',')) {
      of.add(word.strip());
    }
    return !of.contains("!central")
        && !Collections.disjoint(of, List.of("*", "external:*", "central"));
  }

  private Optional<FilePath> installation() {
    return user.findProgram("mvn")
        .flatMap(mvn -> installationIn(ResolvedPath.real(mvn).resolve("../..")))
        .or(() -> user.pathIn("MAVEN_HOME").flatMap(this::installationIn))
        .or(() -> user.pathIn("M2_HOME").flatMap(this::installationIn))
        .or(() ->
            user.wrapperInstallation(user.inHome(".m2/wrapper/dists"), "bin/mvn")
                .flatMap(this::installationIn));
  }

  private Optional<FilePath> installationIn(FilePath folder) {
    return Stream.of(folder, folder.child("libexec"))
        .filter(home -> user.has(home.resolve("conf/settings.xml")))
        .findFirst();
  }

  /** The URL of Maven Central, from the super POM. */
  private String central(FilePath installation) throws IOException {
    FilePath lib = installation.child("lib");
    for (NoFollowFiles.Entry entry : NoFollowFiles.list(ResolvedPath.real(lib))) {
      if (entry.name().startsWith("maven-model-builder")) {
        try (ZipFile jar = new ZipFile(lib.child(entry.name()).toString())) {
          ZipEntry pom = jar.getEntry("org/apache/maven/model/pom-4.0.0.xml");
          byte[] text = pom == null ? new byte[0] : jar.getInputStream(pom).readAllBytes();
          Xml project = Xml.parse(new String(text, UTF_8), entry.name(), user.trees());
          String url = project.text("repositories/repository/url");
          if (!url.isEmpty()) {
            return url;
          }
        }
      }
    }
    throw new IOException("the Maven in " + installation + " names no central repository");
  }
}
