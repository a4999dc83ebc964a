package dev.berm.config;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.core.os.DataFile;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.core.os.TerminalEscaper;
import dev.berm.core.rules.SettingSource;
import dev.berm.state.HostEnvironment;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;

/**
 * Named policies: Berm's own, among its resources, and the user's, which add to those of the same
 * name.
 */
public final class Profiles {
  public static final List<String> AGENTS =
      List.of("claude", "codex", "gemini", "opencode", "copilot", "aider");

  /** These grant a registry, so a command's name never selects one. */
  public static final List<String> TOOLCHAINS =
      List.of("maven", "gradle", "npm", "pnpm", "pip", "uv", "cargo", "go");

  public static final String GITHUB = "github";

  private static final String OLLAMA = "ollama";
  private static final String BEDROCK = "bedrock";
  private static final String ENDING = ".toml";

  private final Optional<HostEnvironment> host;

  public Profiles(HostEnvironment host) {
    this.host = Optional.of(host);
  }

  /** Berm's own alone. */
  Profiles() {
    this.host = Optional.empty();
  }

  public static List<String> builtIn() {
    List<String> names = new ArrayList<>(AGENTS);
    names.addAll(List.of(OLLAMA, BEDROCK, Providers.PROFILE, GITHUB));
    names.addAll(TOOLCHAINS);
    return names;
  }

  public static boolean isName(String text) {
    boolean plain =
        !text.isEmpty() && text.length() <= 64 && Character.isLetterOrDigit(text.charAt(0));
    for (int i = 0; i < text.length(); i++) {
      char c = text.charAt(i);
      plain &= c < 128 && (Character.isLetterOrDigit(c) || "._-".indexOf(c) >= 0);
    }
    return plain;
  }

  /** Berm's, then the user's. */
  public List<String> names() {
    Set<String> own = new TreeSet<>();
    for (FilePath folder : folder().stream().toList()) {
      for (NoFollowFiles.Entry entry : NoFollowFiles.listIfPossible(ResolvedPath.real(folder))) {
        if (entry.name().endsWith(ENDING) && isName(entry.name())) {
          own.add(entry.name().substring(0, entry.name().length() - ENDING.length()));
        }
      }
    }
    return Stream.concat(builtIn().stream(), own.stream()).distinct().toList();
  }

  private Optional<FilePath> folder() {
    return host.map(user -> user.configFolder().child("profiles"));
  }

  /** Where the user's profile of this name is, or would be. */
  public Optional<FilePath> place(String name) {
    return isName(name) ? folder().map(folder -> folder.child(name + ENDING)) : Optional.empty();
  }

  public Optional<FilePath> usersFile(String name) {
    return place(name).filter(file -> Stat.exists(file) || Stat.exists(ResolvedPath.real(file)));
  }

  public static Optional<String> builtInText(String name) {
    return builtIn().contains(name)
        ? DataFile.text(Profiles.class, "profiles/" + name + ENDING)
        : Optional.empty();
  }

  /** The setting that a command's name implies, if a profile has that name. */
  public Optional<Setting> selectedBy(String command) {
    String name = command.substring(command.lastIndexOf('/') + 1);
    boolean selects =
        AGENTS.contains(name)
            || name.equals(OLLAMA)
            || (!builtIn().contains(name) && usersFile(name).isPresent());
    return selects ? Optional.of(Setting.flag(PolicyKey.PROFILES, name)) : Optional.empty();
  }

  /** The toolchain's profile that a command is likely to need. */
  public static Optional<String> toolchainOf(String command) {
    String program = command.substring(command.lastIndexOf('/') + 1);
    String name =
        switch (program) {
          case "mvn", "mvnw" -> "maven";
          case "gradlew" -> "gradle";
          case "npx" -> "npm";
          case "pip3" -> "pip";
          case "uvx" -> "uv";
          default -> program;
        };
    return Optional.of(name).filter(TOOLCHAINS::contains);
  }

  /** The settings of every profile that the given settings name, each once. */
  List<Setting> expand(List<Setting> settings, ParseCache cache) {
    List<Setting> expanded = new ArrayList<>();
    expand(settings, cache, new HashSet<>(), expanded);
    if (host.isPresent()) {
      expanded.addAll(Providers.hosts(host.get(), expanded, settings));
    }
    return expanded;
  }

  private void expand(
      List<Setting> settings, ParseCache cache, Set<String> seen, List<Setting> into) {
    for (Setting setting : settings) {
      if (setting.key() == PolicyKey.PROFILES && seen.add(setting.value())) {
        List<Setting> own = read(setting, cache);
        expand(own, cache, seen, into);
        into.addAll(own);
      }
    }
  }

  private List<Setting> read(Setting naming, ParseCache cache) {
    String name = naming.value();
    Optional<String> text =
        builtInText(name)
            .map(own -> name.equals(BEDROCK) ? own.replace("{region}", awsRegion(naming)) : own);
    Optional<FilePath> file = usersFile(name);
    if (text.isEmpty() && file.isEmpty()) {
      throw naming.fault("unknown profile \"" + name + "\"; " + DidYouMean.suggest(name, names()));
    }
    List<Setting> settings = new ArrayList<>();
    if (text.isPresent()) {
      settings.addAll(
          PolicyFile.parse(
              text.get().getBytes(UTF_8), "profile " + name, SettingSource.PROFILE, cache));
    }
    if (file.isPresent()) {
      // Ranked as config.toml, so that its write grants get the built-in protections too.
      String shown = host.orElseThrow().abbreviate(file.get());
      byte[] content = MergedSettings.content(file.get(), shown).orElse(new byte[0]);
      settings.addAll(PolicyFile.parse(content, shown, SettingSource.CONFIG, cache));
    }
    return settings;
  }

  private String awsRegion(Setting naming) {
    String region =
        host.flatMap(
                user -> user.variable("AWS_REGION").or(() -> user.variable("AWS_DEFAULT_REGION")))
            .orElse("us-east-1");
    if (!region.matches("[a-z0-9-]+")) {
      throw naming.fault(
          TerminalEscaper.toml(region)
              + " is no region of AWS; set AWS_REGION to one like us-east-1");
    }
    return region;
  }
}
