package dev.berm.state;

import static java.util.Objects.requireNonNull;

import dev.berm.BermException;
import dev.berm.core.linux.MountTable;
import dev.berm.core.os.Darwin;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NativeFiles;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Stream;

/**
 * The surroundings that Berm was started in.
 *
 * @param variables the user's environment
 * @param folder the real current folder
 * @param namedHome the home folder as the user's environment spells it
 * @param home the real home folder
 * @param program the folders and files that make up Berm itself; the first holds berm-init
 */
public record HostEnvironment(
    Map<String, String> variables,
    FilePath folder,
    FilePath namedHome,
    FilePath home,
    List<FilePath> program) {

  /** The launcher renames variables that would steer Berm's own JVM, by adding this prefix. */
  private static final String SAVED = "BERM_SAVED_";

  /** Read once: after PR_SET_DUMPABLE is cleared for a run, only root can open the file. */
  private static final AtomicReference<List<String>> ENVIRON = new AtomicReference<>(List.of());

  public static HostEnvironment current() {
    String natives = NativeFiles.folder(); // first, since every system call needs them
    Map<String, String> variables = new HashMap<>();
    for (String entry : ENVIRON.updateAndGet(read -> read.isEmpty() ? ownWords("environ") : read)) {
      int equals = entry.indexOf('=');
      if (equals > 0) {
        variables.putIfAbsent(entry.substring(0, equals), entry.substring(equals + 1));
      }
    }
    for (String name : List.copyOf(variables.keySet())) {
      if (name.startsWith(SAVED)) {
        String value = requireNonNull(variables.remove(name));
        variables.remove(name.substring(SAVED.length()));
        if (!value.isEmpty()) {
          variables.put(name.substring(SAVED.length()), value);
        }
      }
    }
    Optional<String> current =
        Darwin.HERE
            ? Darwin.currentFolder()
            : NoFollowFiles.readLink(FilePath.of("/proc/self/cwd"));
    FilePath folder = FilePath.of(current.orElse("/"));
    if (current.isEmpty() || !Stat.isFolder(folder)) {
      throw new BermException("the current folder is gone or closed to you; change to another");
    }
    List<FilePath> program = new ArrayList<>();
    FilePath installed = ResolvedPath.of(folder, natives).real();
    program.add(installed);
    if (NativeFiles.areInstalled()) {
      program.add(installed.resolve("../../bin/berm"));
    } else {
      runningCode().forEach(path -> program.add(folder.resolve(path)));
    }
    for (String path : OsText.split(variables.getOrDefault("BERM_PROGRAM", ""), '\n')) {
      program.add(folder.resolve(path));
    }
    return of(variables, folder, program);
  }

  /** From now on, {@link #current} has these NAME=VALUE in place of the environment's own. */
  static void override(List<String> entries) {
    ENVIRON.updateAndGet(read -> Stream.concat(entries.stream(), read.stream()).toList());
  }

  /** For a library: the JDK and the jars, from which classes are loaded as late as possible. */
  private static List<String> runningCode() {
    List<String> paths = new ArrayList<>(List.of(System.getProperty("java.home")));
    for (String property : List.of("java.class.path", "jdk.module.path")) {
      for (String path : OsText.split(System.getProperty(property, ""), ':')) {
        if (path.endsWith(".jar") || property.equals("jdk.module.path")) {
          paths.add(path);
        }
      }
    }
    return paths;
  }

  public static HostEnvironment of(
      Map<String, String> variables, FilePath folder, List<FilePath> program) {
    String home = variables.getOrDefault("HOME", "");
    home = home.isEmpty() ? System.getProperty("user.home") : home;
    if (!home.startsWith("/") || FilePath.of(home).isRoot()) {
      throw new BermException("HOME is \"" + home + "\"; set it to your home folder's full path");
    }
    FilePath named = FilePath.of(home);
    return new HostEnvironment(
        Map.copyOf(variables), folder, named, ResolvedPath.real(named), List.copyOf(program));
  }

  /** The exact bytes of the arguments, which the JVM has decoded by the locale. */
  public static List<String> arguments(int count) {
    List<String> all = ownWords("cmdline");
    return all.subList(all.size() - count, all.size());
  }

  private static List<String> ownWords(String file) {
    if (Darwin.HERE) {
      return OsText.words(Darwin.ownWords(file.equals("environ")));
    }
    try (InputStream in = new FileInputStream("/proc/self/" + file)) {
      return OsText.words(in.readAllBytes());
    } catch (IOException e) {
      throw new BermException("read /proc/self/" + file, e, "Berm needs Linux, with /proc mounted");
    }
  }

  /** A variable that is set and not empty. */
  public Optional<String> variable(String name) {
    return Optional.ofNullable(variables.get(name)).filter(value -> !value.isEmpty());
  }

  /** The folder that a variable names, or else a folder under the home. */
  public FilePath folderFrom(String variable, String underHome) {
    return variable(variable)
        .filter(value -> value.startsWith("/"))
        .map(FilePath::of)
        .orElseGet(() -> home.resolve(underHome));
  }

  /** The absolute folders on PATH, in order. */
  public List<FilePath> searchPath() {
    Set<FilePath> folders = new LinkedHashSet<>();
    for (String entry : OsText.split(variable("PATH").orElse(""), ':')) {
      if (entry.startsWith("/")) {
        folders.add(FilePath.of(entry));
      }
    }
    return List.copyOf(folders);
  }

  /**
   * The same without Windows' folders, except those beneath {@code kept}. WSL appends dozens to
   * PATH. Each stat(2) there is a round trip over 9p, and their programs cannot run in a sandbox.
   */
  public List<FilePath> linuxSearchPath(FilePath kept) {
    if (!variables.containsKey("WSL_DISTRO_NAME")) {
      return searchPath();
    }
    List<FilePath> folders = new ArrayList<>(searchPath());
    for (String line : MountTable.lines()) {
      String source = OsText.split(line.substring(line.indexOf(" - ")), ' ').get(2);
      if (source.startsWith("drvfs") || source.startsWith(":\\", 1) || line.contains("=drvfs;")) {
        FilePath drive = MountTable.point(line);
        folders.removeIf(folder -> folder.within(drive) && !folder.within(kept));
      }
    }
    return folders;
  }

  public FilePath configFolder() {
    return folderFrom("XDG_CONFIG_HOME", ".config").child("berm");
  }

  public FilePath stateFolder() {
    return folderFrom("XDG_STATE_HOME", ".local/state").child("berm");
  }

  public FilePath cacheFolder() {
    return folderFrom("XDG_CACHE_HOME", ".cache").child("berm");
  }

  /** Text whose leading "~/" has become the home. Nothing else in it changes. */
  public String expand(String text) {
    return text.startsWith("~/") ? home + text.substring(1) : text;
  }

  /** A path that may start with "~/", and otherwise counts from a folder. */
  public FilePath expand(String path, FilePath from) {
    return from.resolve(expand(path));
  }

  /** Writes a path under the home with a leading "~". */
  public String abbreviate(FilePath path) {
    return path.equals(home)
        ? "~"
        : path.within(home) ? "~/" + path.relativeTo(home) : path.toString();
  }

  /** The paths that a variable lists, with colons between them. */
  public List<FilePath> pathsIn(String name) {
    List<FilePath> paths = new ArrayList<>();
    for (String part : OsText.split(variable(name).orElse(""), ':')) {
      paths.add(folder.resolve(part));
    }
    return paths;
  }

  /** The helper that is every sandbox's first process. */
  public FilePath init() {
    return program().getFirst().child("berm-init");
  }

  public static String machineName() {
    return OsText.ofFile(FilePath.of("/proc/sys/kernel/hostname")).strip();
  }
}
