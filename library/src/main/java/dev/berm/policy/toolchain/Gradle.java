package dev.berm.policy.toolchain;

import static dev.berm.policy.toolchain.CachedToolQuery.SCRATCH;

import dev.berm.core.os.DataFile;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.ResolvedPath;
import java.io.IOException;
import java.io.StringReader;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Gradle, whose mirrors are code: it is run on an empty build, with the user's init scripts. */
record Gradle(HostConfigReader user, ToolchainSettingsBuilder into) {
  private static final String SECRET_NAME = "(?i).*(pass|pwd|token|secret|key|credential).*";
  private static final Pattern LITERAL =
      Pattern.compile(
          "(?i)(pass(word)?|token|secret|key)\\w*\\s*[=(: ]\\s*[\"'][^\"'$]|://[^/\\s$]+@");

  void provide() throws IOException {
    FilePath folder = user.host().folderFrom("GRADLE_USER_HOME", ".gradle");
    // Its other caches are not shared: they hold compiled init scripts, and any secret in those.
    String inside =
        into.toolHome("GRADLE_USER_HOME", ".gradle", "caches/modules-2", "wrapper/dists", "jdks");
    FilePath file = folder.child("gradle.properties");
    Properties properties = new Properties();
    properties.load(new StringReader(user.text(file)));
    Map<String, String> scripts = new TreeMap<>();
    Stream.concat(
            Stream.of("init.gradle", "init.gradle.kts"),
            NoFollowFiles.listIfPossible(ResolvedPath.real(folder.child("init.d"))).stream()
                .map(entry -> "init.d/" + entry.name()))
        .filter(name -> name.matches(".*\\.gradle(\\.kts)?") && user.has(folder.resolve(name)))
        .forEach(name -> scripts.put(name, user.text(folder.resolve(name))));
    String code = String.join("\n", scripts.values());

    Map<String, String> carried = new TreeMap<>();
    for (String name : properties.stringPropertyNames()) {
      String value = properties.getProperty(name);
      if ((name.startsWith("org.gradle.") || name.endsWith("Username") || code.contains(name))
          && !name.matches(SECRET_NAME)
          && !value.matches(SECRET_NAME + "=.*")) {
        carried.put(name, RegistryUrl.withoutLogin(value));
      }
    }
    boolean literal = LITERAL.matcher(code).find();
    for (String line : new LinkedHashSet<>(ask(folder, scripts.keySet()))) {
      String[] words = line.split(" ", 4);
      String url = words[1];
      switch (words[0]) {
        case "portal" -> into.allowDefaultAndSiblings(url);
        case "default" -> into.allowDefault(url);
        default -> into.allow(url, "Gradle's init scripts");
      }
      String name = words[3].substring(words[3].indexOf(':') + 1);
      if (words[3].startsWith("property:")) {
        String value =
            user.host()
                .variable("ORG_GRADLE_PROJECT_" + name)
                .orElse(properties.getProperty(name, ""));
        carried.put(name, into.token(url, words[2], value, user.name(file)));
      } else if (words[3].startsWith("variable:")) {
        into.set(name, into.token(url, words[2], user.host().variable(name).orElse(""), name));
      }
      literal |= words[3].equals("script");
    }
    if (literal) {
      into.warn(
          "an init script seems to hold a password, so the scripts stay outside; move it to "
              + user.name(file));
    }
    into.prune(inside + "/init.d");
    Stream.of("init.gradle", "init.gradle.kts").forEach(name -> into.file(inside + "/" + name, ""));
    for (Map.Entry<String, String> script : scripts.entrySet()) {
      into.file(
          inside + "/" + script.getKey(),
          literal ? "" : script.getValue() + "\n// " + ToolchainSettings.MARK + "\n");
    }
    into.file(
        inside + "/gradle.properties",
        carried.entrySet().stream()
            .map(entry ->
                entry.getKey() + "=" + entry.getValue().replace("\\", "\\\\").replace("\n", "\\n"))
            .toList());
  }

  /**
   * Never runs the project's gradlew, which a sandbox can write. Uses the gradle on PATH, or a
   * distribution that a wrapper has already downloaded.
   */
  private List<String> ask(FilePath folder, Set<String> scripts) throws IOException {
    FilePath program =
        user.findProgram("gradle")
            .or(() ->
                user.wrapperInstallation(folder.resolve("wrapper/dists"), "bin/gradle")
                    .map(home -> home.resolve("bin/gradle")))
            .orElseThrow(() ->
                new IOException(
                    "there is no gradle on PATH, and none that a wrapper has fetched, to ask"));
    CachedToolQuery query =
        new CachedToolQuery(
                user,
                program,
                "--offline",
                "--no-daemon",
                "--quiet",
                "--project-dir",
                SCRATCH + "/build",
                "help")
            .set("GRADLE_USER_HOME", SCRATCH + "/home")
            .file("build/settings.gradle", "")
            .file("build/build.gradle", DataFile.text(Gradle.class, "probe.gradle").orElseThrow());
    for (String name : Stream.concat(scripts.stream(), Stream.of("gradle.properties")).toList()) {
      if (user.has(folder.resolve(name))) {
        query.link("home/" + name, folder.resolve(name));
      }
    }
    return query.ask("(?m)^berm (\\w+ \\S+ \\S+ \\S*)$");
  }
}
