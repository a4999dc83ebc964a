package dev.berm.policy.files;

import dev.berm.core.os.DataFile;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.core.rules.FileRule;
import dev.berm.core.rules.RuleSource;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Makes the tools on the user's PATH readable, with what they need and nothing beside it. */
final class PathToolGrants {
  static final FileRule READABLE =
      new FileRule(FileRule.Effect.READ, RuleSource.builtIn("tools on your PATH are readable"));
  static final FileRule BESIDE =
      new FileRule(
          FileRule.Effect.HIDE_AS_EMPTY, RuleSource.builtIn("credentials beside tools are hidden"));
  private static final FilePath SYSTEM = FilePath.of("/usr");

  private final FileRulesBuilder builder;
  private final Map<String, List<String>> table = new HashMap<>();
  private final Map<String, List<String>> furtherParts = new HashMap<>();
  private final List<FilePath> granted = new ArrayList<>(List.of(SYSTEM));
  private final Set<FilePath> scanned = new HashSet<>();
  private final Set<FilePath> searched = new HashSet<>();

  PathToolGrants(FileRulesBuilder builder) {
    this.builder = builder;
    for (DataFile.Row row : DataFile.rows(PathToolGrants.class, "toolchains.txt")) {
      if (row.word(0).equals("with")) {
        furtherParts.put(row.word(1), row.from(2));
      } else {
        table.computeIfAbsent(row.word(0), _ -> new ArrayList<>()).addAll(row.from(1));
      }
    }
  }

  void addAll() {
    builder.host.linuxSearchPath(builder.project.root()).forEach(this::addProgramFolder);
    addAlternatives();
    words("home").forEach(path -> grant(builder.resolve(path)));
    for (FilePath path : pathsIn("variable", ':')) {
      addNamed(ResolvedPath.of(path));
    }
    for (FilePath path : pathsIn("libraries", ':')) {
      if (words("part").contains(path.name()) || words("part").contains(path.parent().name())) {
        grant(ResolvedPath.of(path));
      }
    }
    for (FilePath path : pathsIn("command", ' ')) {
      addProgram(ResolvedPath.of(path));
    }
  }

  /** The absolute paths in the variables of a kind of row. */
  private List<FilePath> pathsIn(String kind, char separator) {
    List<FilePath> paths = new ArrayList<>();
    for (String name : words(kind)) {
      for (String part : OsText.split(builder.host.variables().getOrDefault(name, ""), separator)) {
        if (part.startsWith("/")) {
          paths.add(FilePath.of(part));
        }
      }
    }
    return paths;
  }

  private List<String> words(String kind) {
    return table.getOrDefault(kind, List.of());
  }

  private void addProgramFolder(FilePath named) {
    ResolvedPath resolved = ResolvedPath.of(named);
    FilePath folder = resolved.real();
    // A sandbox may have filled a folder that it can write with links to anything.
    if (builder.isChangeable(resolved)) {
      if (builder.writableLink(resolved).isEmpty()) {
        builder.recreateLinks(resolved);
      }
      return;
    }
    if (folder.name().equals("shims") && holdsAny(folder.parent(), "managed")) {
      grant(ResolvedPath.of(folder.parent()));
    } else if (folder.name().endsWith("bin") && isInstallation(folder.parent())) {
      addInstallation(folder.parent());
    }
    if (folder.name().equals("bin") && isGranted(folder.parent())) {
      hideCredentials(folder.parent());
    }
    // A distribution's own folders hold thousands of links, and they all stay within the system.
    if (grant(resolved)
        && (!folder.within(SYSTEM) || folder.within(SYSTEM.child("local")))
        && scanned.add(folder)) {
      for (NoFollowFiles.Entry entry : NoFollowFiles.listIfPossible(folder)) {
        if (entry.kind() == Stat.Kind.LINK) {
          addLinkedProgram(folder, entry.name());
        }
      }
    }
  }

  /** A virtual environment can be made in any folder, beside other files. */
  private void addNamed(ResolvedPath resolved) {
    if (!Stat.exists(resolved.real().child("pyvenv.cfg"))) {
      grant(resolved);
    } else if (!builder.isChangeable(resolved)) {
      addParts(resolved.real());
      builder.recreateLinks(resolved);
    }
  }

  private void addInstallation(FilePath folder) {
    if (hasVersion(folder.name()) || holdsAny(folder, "unpacked")) {
      grant(ResolvedPath.of(folder));
    } else {
      addParts(folder);
    }
  }

  private static boolean hasVersion(String name) {
    for (int i = 1; i < name.length() - 1; i++) {
      if (name.charAt(i) == '.'
          && Character.isDigit(name.charAt(i - 1))
          && Character.isDigit(name.charAt(i + 1))) {
        return true;
      }
    }
    return false;
  }

  private void addParts(FilePath folder) {
    if (isShared(folder)) {
      return;
    }
    List<String> parts = new ArrayList<>(words("part"));
    furtherParts.forEach(
        (sign, names) -> parts.addAll(Stat.exists(folder.child(sign)) ? names : List.of()));
    for (String name : parts) {
      ResolvedPath part = ResolvedPath.of(folder, name);
      if (part.real().within(folder) && !part.real().equals(folder)) {
        grant(part);
      }
    }
    hideCredentials(folder);
  }

  /** The one way in which /usr/bin/java usually leads out of the system, to a JDK in /opt. */
  private void addAlternatives() {
    FilePath folder = FilePath.of("/etc/alternatives");
    for (String name : words("alternative")) {
      if (Stat.is(folder.child(name), Stat.Kind.LINK)) {
        addLinkedProgram(folder, name);
      }
    }
  }

  private void addLinkedProgram(FilePath folder, String name) {
    String target = NoFollowFiles.readLink(folder.child(name)).orElse(name);
    if (!isGranted(folder.resolve(target))) {
      addProgram(ResolvedPath.of(folder, name));
    }
  }

  private void addProgram(ResolvedPath resolved) {
    FilePath program = resolved.real();
    boolean executable =
        Stat.of(program)
            .filter(stat -> stat.kind() == Stat.Kind.FILE && (stat.mode() & 0111) != 0)
            .isPresent();
    if (!executable || builder.writableLink(resolved).isPresent()) {
      return;
    }
    int packages = program.toString().indexOf("/node_modules/");
    if (packages > 0) {
      FilePath prefix = FilePath.of(program.toString().substring(0, packages));
      grant(ResolvedPath.of(prefix.child("node_modules")));
    } else if (program.parent().name().equals("bin") && isInstallation(program.parent().parent())) {
      addProgramFolder(program.parent());
    }
    grant(resolved);
  }

  /**
   * Whether a folder holds installed software, and is not a project or a catch-all like ~/.local.
   */
  private boolean isInstallation(FilePath folder) {
    return !isGranted(folder)
        && !folder.equals(builder.host.home().child(".local"))
        && !Stat.exists(folder.child(".git"))
        && holdsAny(folder, "installed");
  }

  private boolean holdsAny(FilePath folder, String kind) {
    return words(kind).stream().anyMatch(name -> Stat.exists(folder.resolve(name)));
  }

  private boolean isGranted(FilePath path) {
    return path.withinAny(granted);
  }

  boolean isShared(FilePath path) {
    return builder.host.home().within(path)
        || words("shared").contains(builder.host.abbreviate(path));
  }

  private boolean grant(ResolvedPath resolved) {
    FilePath path = resolved.real();
    if (isShared(path) || !builder.grantIfSafe(resolved, READABLE.effect(), READABLE.rule())) {
      return false;
    }
    noteGranted(path);
    return true;
  }

  void noteGranted(FilePath path) {
    if (!isGranted(path)) {
      granted.add(path);
    }
    if (!path.within(builder.project.root())) {
      hideCredentials(path);
    }
  }

  private void hideCredentials(FilePath folder) {
    if (!searched.add(folder)) {
      return;
    }
    for (String name : words("credential")) {
      if (Stat.exists(folder.resolve(name))) {
        FilePath file = ResolvedPath.of(folder, name).real();
        if (Stat.is(file, Stat.Kind.FILE)) {
          builder.add(file, BESIDE);
        }
      }
    }
  }
}
