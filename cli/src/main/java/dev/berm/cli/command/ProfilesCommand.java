package dev.berm.cli.command;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.BermException;
import dev.berm.config.DidYouMean;
import dev.berm.config.LimitSettings;
import dev.berm.config.MergedSettings;
import dev.berm.config.NetworkSettings;
import dev.berm.config.PolicyKey;
import dev.berm.config.PolicyWriter;
import dev.berm.config.Profiles;
import dev.berm.config.Setting;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.policy.toolchain.ToolchainSettings;
import dev.berm.session.RunRequest;
import dev.berm.state.BomDecoder;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Json;
import dev.berm.state.Project;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** {@code berm profiles}. */
record ProfilesCommand(HostEnvironment host, Arguments arguments, Console console)
    implements Subcommand {
  private static final String USAGE = "profiles [show NAME | write NAME [OPTIONS]]";
  static final List<Option> OPTIONS = Option.policyAnd(Option.JSON);

  @Override
  public int run() {
    Profiles profiles = new Profiles(host);
    List<String> words = arguments.words().isEmpty() ? List.of("list") : arguments.words();
    if (!words.getFirst().equals("write") && !arguments.request(List.of()).flags().isEmpty()) {
      throw new BermException("only \"write\" takes a policy's options; write: berm " + USAGE);
    }
    switch (words.getFirst()) {
      case "list" -> {
        arguments.words(0, 1, USAGE);
        list(profiles, arguments.has(Option.JSON));
      }
      case "show" -> show(profiles, arguments.words(2, 2, USAGE).getLast());
      case "write" ->
          write(profiles, arguments.words(2, 2, USAGE).getLast(), arguments.request(List.of()));
      default ->
          throw new BermException("unexpected \"" + words.getFirst() + "\"; write: berm " + USAGE);
    }
    return 0;
  }

  private void list(Profiles profiles, boolean json) {
    List<Object> objects = new ArrayList<>();
    List<List<String>> rows = new ArrayList<>();
    for (String name : profiles.names()) {
      Optional<FilePath> file = profiles.usersFile(name);
      Optional<String> builtIn = Profiles.builtInText(name);
      String first =
          builtIn.orElseGet(() -> text(file.orElseThrow())).lines().findFirst().orElse("");
      String about =
          first.startsWith("#") ? first.substring(1).strip().split("\\.( |$)", 2)[0] : "";
      Map<String, Object> object =
          Json.object("name", name, "about", about, "built_in", builtIn.isPresent());
      file.ifPresent(path -> object.put("file", path));
      objects.add(object);
      String place = file.map(path -> " (" + host.abbreviate(path) + ")").orElse("");
      rows.add(List.of(name, (about + place).strip()));
    }
    if (json) {
      console.printJson(Json.object("profiles", objects));
    } else {
      console.printTable("", rows);
    }
  }

  private String text(FilePath file) {
    String name = host.abbreviate(file);
    return BomDecoder.decode(MergedSettings.content(file, name).orElse(new byte[0]), name);
  }

  private void show(Profiles profiles, String name) {
    Project project = Project.at(host, Project.locate(host, arguments.project()));
    if (!profiles.names().contains(name)) {
      throw new BermException(
          "unknown profile \"" + name + "\"; " + DidYouMean.suggest(name, profiles.names()));
    }
    Profiles.builtInText(name).orElse("").lines().forEach(console::print);
    for (FilePath file : profiles.usersFile(name).stream().toList()) {
      console.print("# From " + host.abbreviate(file) + ":");
      text(file).replace('\t', ' ').lines().forEach(console::print);
    }
    // The home is no project: all of the user's files would count as writable by the sandbox.
    Project effective =
        host.home().within(project.root())
            ? new Project(host.cacheFolder().child("none"), project.projects())
            : project;
    List<Setting> named =
        Profiles.TOOLCHAINS.contains(name)
            ? List.of(Setting.flag(PolicyKey.PROFILES, name))
            : List.of();
    ToolchainSettings toolchains =
        ToolchainSettings.of(host, effective, MergedSettings.of(named), true);
    if (!toolchains.settings().isEmpty()) {
      console.print("");
      console.print("# What your settings add to that now:");
      PolicyWriter.lines(toolchains.settings()).forEach(console::print);
    }
    toolchains.warnings().forEach(console::say);
  }

  private void write(Profiles profiles, String name, RunRequest request) {
    String badName = '"' + name + "\" cannot name a profile; use letters, digits, dots and dashes";
    FilePath file = profiles.place(name).orElseThrow(() -> new BermException(badName));
    if (Stat.exists(file)) {
      throw new BermException(
          host.abbreviate(file) + " exists already; edit it, or remove it first");
    }
    List<Setting> settings = new ArrayList<>();
    for (String policy : request.policyFiles()) {
      String missing = "--policy " + policy + ": no such file; check the path";
      byte[] content =
          MergedSettings.content(host.folder().resolve(policy), policy)
              .orElseThrow(() -> new BermException(missing));
      settings.addAll(MergedSettings.parse(content, policy));
    }
    request.flags().forEach(flag -> settings.add(anchored(flag)));
    List<String> lines =
        new ArrayList<>(
            List.of("# Your own profile. Its keys are those of berm.toml.", "version = 1"));
    lines.addAll(PolicyWriter.lines(settings));
    byte[] text = (String.join("\n", lines) + "\n").getBytes(UTF_8);
    LimitSettings.all(settings);
    NetworkSettings.rules(
        MergedSettings.of(
            settings.stream().filter(setting -> setting.key() != PolicyKey.PROFILES).toList()));
    MergedSettings.parse(text, name + ".toml");
    try {
      NoFollowFiles.replace(ResolvedPath.real(file), out -> out.write(text));
    } catch (IOException e) {
      throw new BermException("write " + file, e, "check the folder's permissions");
    }
    console.say("wrote " + host.abbreviate(file) + "; use it with --profile " + name);
  }

  /** Makes a flag's relative path absolute, since in a profile it would count from each project. */
  private Setting anchored(Setting flag) {
    boolean grant =
        List.of(PolicyKey.READ, PolicyKey.WRITE).contains(flag.key())
            && !flag.value().matches("[~$].*");
    return grant
        ? new Setting(flag.key(), host.abbreviate(host.folder().resolve(flag.value())), flag.rule())
        : flag;
  }
}
