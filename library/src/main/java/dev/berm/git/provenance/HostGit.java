package dev.berm.git.provenance;

import dev.berm.core.os.ChildProcess;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ResolvedPath;
import dev.berm.os.HostProcess;
import dev.berm.state.Executables;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;

/**
 * Runs the user's git outside the sandbox, with no terminal and a time limit. Its output is only a
 * hint to be verified, since it reads refs and objects that a sandbox can forge. So the exit status
 * is ignored: a failure just gives fewer hints.
 */
public final class HostGit {
  private static final Duration LOCAL_LIMIT = Duration.ofSeconds(30);

  /** The only folders from which git is run if a sandbox could write everywhere. */
  private static final List<FilePath> SYSTEM =
      List.of(FilePath.of("/usr/bin"), FilePath.of("/bin"));

  private static final List<String> SETTINGS =
      List.of(
          "core.fsmonitor=",
          "core.hooksPath=/dev/null",
          "credential.interactive=false",
          "fetch.bundleURI=",
          "fetch.writeCommitGraph=false",
          "gc.auto=0",
          "maintenance.auto=false",
          "log.follow=false",
          "log.mailmap=false",
          "log.showSignature=false",
          "diff.orderFile=/dev/null");

  /** Those of git's variables that say how to reach a remote, and not which repository to use. */
  private static final List<String> TRANSPORT_VARIABLES =
      List.of("GIT_SSH", "GIT_SSL_", "GIT_PROXY_", "GIT_HTTP_", "GIT_CONFIG_");

  private static final Set<String> PROMPT_VARIABLES =
      Set.of("DISPLAY", "WAYLAND_DISPLAY", "SSH_ASKPASS", "GPG_TTY");

  final HostEnvironment host;

  /** The paths that a sandbox could write. */
  final Predicate<FilePath> writable;

  private volatile boolean stopped;

  HostGit(HostEnvironment host, Predicate<FilePath> writable) {
    this.host = host;
    this.writable = writable;
  }

  /** For a run, which can write its grants, the project, and its folders among Berm's state. */
  public static HostGit ofRun(HostEnvironment host, Project project, Predicate<FilePath> granted) {
    return new HostGit(
        host, granted.or(path -> path.within(project.root()) || path.within(project.projects())));
  }

  /** The output of a command that may use no transport, which also rules out a lazy fetch. */
  public String local(FilePath gitFolder, List<String> arguments) throws IOException {
    return local(gitFolder, arguments, Map.of());
  }

  String local(FilePath gitFolder, List<String> arguments, Map<String, String> more)
      throws IOException {
    Map<String, String> variables = new HashMap<>(more);
    variables.put("GIT_ALLOW_PROTOCOL", "");
    variables.put("GIT_CONFIG_NOSYSTEM", "1");
    return run(gitFolder, arguments, variables, LOCAL_LIMIT);
  }

  /** The output of a command that has the user's settings and credentials, but cannot prompt. */
  String remote(
      FilePath gitFolder, List<String> arguments, Map<String, String> more, Duration limit)
      throws IOException {
    return run(gitFolder, arguments, remoteVariables(more), limit);
  }

  /**
   * Starts such a command, with no time limit.
   *
   * @param errors takes its standard error, which otherwise goes to its output
   */
  public HostGitProcess start(
      FilePath gitFolder,
      List<String> arguments,
      Map<String, String> more,
      Fd input,
      Optional<Fd> errors)
      throws IOException {
    Map<String, String> variables = remoteVariables(more);
    List<String> command = command(gitFolder, arguments, variables);
    Fd.Pair pipe = Fd.pipe();
    try (Fd written = pipe.second()) {
      List<Fd> streams = List.of(input, written, errors.orElse(written));
      return new HostGitProcess(
          ChildProcess.start(command, HostProcess.environment(variables), streams), pipe.first());
    } catch (IOException e) {
      pipe.first().close();
      throw e;
    }
  }

  private Map<String, String> remoteVariables(Map<String, String> more) {
    Map<String, String> variables = new HashMap<>(host.variables());
    variables.keySet().removeAll(PROMPT_VARIABLES);
    variables
        .keySet()
        .removeIf(name ->
            name.startsWith("GIT_") && TRANSPORT_VARIABLES.stream().noneMatch(name::startsWith));
    variables.put("GIT_ALLOW_PROTOCOL", "file:git:http:https:ssh");
    variables.put("GIT_TERMINAL_PROMPT", "0");
    variables.put("GIT_ASKPASS", "");
    variables.put("SSH_ASKPASS_REQUIRE", "never");
    variables.put("GCM_INTERACTIVE", "never");
    variables.putAll(more);
    return variables;
  }

  private String run(
      FilePath gitFolder, List<String> arguments, Map<String, String> variables, Duration limit)
      throws IOException {
    List<String> command = command(gitFolder, arguments, variables);
    return OsText.decode(HostProcess.output(command, variables, limit, () -> stopped));
  }

  /** Also adds to the variables what every command needs. */
  private List<String> command(
      FilePath gitFolder, List<String> arguments, Map<String, String> variables) throws Errno {
    // The user's own git comes first: the system's may be too old for their repositories.
    List<FilePath> folders = new ArrayList<>(host.searchPath());
    Predicate<FilePath> excluded =
        writable.test(FilePath.ROOT) ? path -> !path.withinAny(SYSTEM) : writable;
    folders.addAll(Executables.SYSTEM_FOLDERS);
    folders.removeIf(folder -> ResolvedPath.of(folder).touches(excluded));
    FilePath git =
        Executables.find(folders, "git", excluded).orElseThrow(() -> new Errno(Errno.ENOENT));
    variables.put("PATH", HostProcess.searchPath(folders));
    variables.putIfAbsent("GIT_NO_LAZY_FETCH", "1");
    variables.put("GIT_NO_REPLACE_OBJECTS", "1");
    variables.put("GIT_GRAFT_FILE", "/dev/null");
    variables.put("GIT_LITERAL_PATHSPECS", "1");
    variables.put("GIT_OPTIONAL_LOCKS", "0");
    // Run in "/": in the project, a credential helper or a version manager's shim could load code.
    List<String> command =
        new ArrayList<>(List.of(git.toString(), "-C", "/", "--no-pager", "--git-dir=" + gitFolder));
    SETTINGS.forEach(setting -> command.addAll(List.of("-c", setting)));
    command.addAll(arguments);
    return command;
  }

  /** Ends the command that another thread waits for, and fails every later one. */
  void stop() {
    stopped = true;
  }
}
