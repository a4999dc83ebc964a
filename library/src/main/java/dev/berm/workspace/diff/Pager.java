package dev.berm.workspace.diff;

import dev.berm.BermException;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ResolvedPath;
import dev.berm.os.Diagnostics;
import dev.berm.os.HostProcess;
import dev.berm.os.Signal;
import dev.berm.state.HostEnvironment;
import dev.berm.workspace.overlay.ChangeSet;
import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Files;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.stream.Stream;

/** The user's pager. Its program, PATH and variables exclude whatever a sandbox could write. */
record Pager(Process process) {
  private static final List<String> SYSTEM_FOLDERS = List.of("/usr/bin", "/bin");

  static Optional<Pager> start(HostEnvironment host, ChangeSet changes, Diagnostics diagnostics) {
    Optional<String> chosen =
        Optional.ofNullable(host.variables().get("BERM_PAGER"))
            .or(() -> Optional.ofNullable(host.variables().get("PAGER")));
    String command = chosen.orElse("less -FRX").strip();
    // The shell runs the command, as for git. This approximate split only finds its paths.
    String spaced = command.replaceAll("['\"]", "").replaceAll("[\\s|;&()<>]", " ");
    String home = Matcher.quoteReplacement(host.home() + "/");
    List<String> words =
        OsText.split(spaced, ' ').stream()
            .map(word -> word.replaceFirst("^(~|\\$HOME|\\$\\{HOME})/", home))
            .toList();
    Optional<String> program = words.stream().filter(word -> !word.contains("=")).findFirst();
    if (program.isEmpty() || command.equals("cat")) {
      return Optional.empty();
    }
    Predicate<FilePath> writable = writable(host, changes);
    List<FilePath> searchPath =
        Stream.concat(host.searchPath().stream(), SYSTEM_FOLDERS.stream().map(FilePath::of))
            .distinct()
            .filter(folder ->
                !writable.test(folder) && words.stream().map(folder::resolve).noneMatch(writable))
            .toList();
    boolean found =
        Stream.concat(searchPath.stream(), Stream.of(FilePath.ROOT))
            .anyMatch(folder -> Files.isExecutable(folder.resolve(program.get()).nio()));
    if (!found || searchPath.isEmpty()) {
      String missing = "the pager \"" + command + "\" is missing, or a sandbox could write it";
      chosen.ifPresent(_ -> diagnostics.report(missing + "; set BERM_PAGER to another"));
      return Optional.empty();
    }
    try {
      return Optional.of(new Pager(launch(host, command, searchPath, writable)));
    } catch (IOException e) {
      diagnostics.report(
          "cannot start the pager: " + BermException.reason(e) + "; set BERM_PAGER to another");
      return Optional.empty();
    }
  }

  /** The project, private homes and caches, and wherever else this run wrote. */
  private static Predicate<FilePath> writable(HostEnvironment host, ChangeSet changes) {
    List<FilePath> trees =
        List.of(
            changes.project(),
            ResolvedPath.real(host.stateFolder()),
            ResolvedPath.real(host.cacheFolder()));
    Set<FilePath> written = new HashSet<>();
    changes.changes().forEach(change -> written.add(change.path()));
    return path ->
        ResolvedPath.of(path).touches(step -> written.contains(step) || step.withinAny(trees));
  }

  private static Process launch(
      HostEnvironment host, String command, List<FilePath> searchPath, Predicate<FilePath> writable)
      throws IOException {
    // Drop variables that point into the project: with PYTHONPATH, a pager would load code there.
    Map<String, String> variables = new HashMap<>(host.variables());
    variables
        .values()
        .removeIf(value ->
            Stream.of(value.split("[:=|\\s]"))
                .anyMatch(part -> part.startsWith("/") && writable.test(FilePath.of(part))));
    variables.putIfAbsent("LESS", "FRX");
    variables.put("PATH", HostProcess.searchPath(searchPath));
    Process process =
        HostProcess.builder(List.of("/bin/sh", "-c", command), variables)
            .redirectOutput(Redirect.INHERIT)
            .redirectError(Redirect.INHERIT)
            .start();
    // Ignore Ctrl-C: if Berm ended first, the shell and the pager would both read the terminal.
    Signal.INT.handle(() -> {});
    return process;
  }

  void write(byte[] bytes, int offset, int length) throws IOException {
    process.getOutputStream().write(bytes, offset, length);
    process.getOutputStream().flush();
  }

  void await() {
    try {
      process.getOutputStream().close();
    } catch (IOException e) {
      // The user has left the pager already.
    }
    process.onExit().join();
    Signal.INT.reset();
  }
}
