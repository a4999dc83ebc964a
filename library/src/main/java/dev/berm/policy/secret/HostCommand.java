package dev.berm.policy.secret;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.os.HostProcess;
import dev.berm.state.HostEnvironment;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Runs the command that prints a secret's value. */
final class HostCommand {
  private static final int SECONDS = 120;

  private HostCommand() {}

  /** The command runs unconfined, so nothing that a sandbox can write may choose what it does. */
  static String run(HostEnvironment host, Predicate<FilePath> mayWrite, List<String> words)
      throws IOException {
    Predicate<FilePath> writable =
        path ->
            ResolvedPath.of(path)
                .touches(step ->
                    mayWrite.test(step)
                        || (!Stat.is(step, Stat.Kind.FOLDER) && mayWrite.test(step.parent())));
    List<FilePath> searchPath = host.searchPath().stream().filter(writable.negate()).toList();
    List<String> command = new ArrayList<>(words.stream().map(host::expand).toList());
    String name = command.getFirst();
    FilePath program =
        (name.contains("/")
                ? Stream.of(FilePath.of(name))
                : searchPath.stream().map(folder -> folder.child(name)))
            .filter(path ->
                Stat.is(ResolvedPath.real(path), Stat.Kind.FILE) && Files.isExecutable(path.nio()))
            .findFirst()
            .orElseThrow(() ->
                new IOException(
                    "there is no such program outside the sandbox's reach; install it, or give its full path"));
    command.set(0, program.toString());
    for (String word : command) {
      if (word.startsWith("/")
          && Stat.exists(FilePath.of(word))
          && writable.test(FilePath.of(word))) {
        throw new IOException(
            word + " is in a folder that the sandbox may write; move it out of there");
      }
    }
    Map<String, String> variables = new HashMap<>(host.variables());
    variables.put("PATH", HostProcess.searchPath(searchPath));
    ProcessBuilder builder =
        HostProcess.builder(command, variables).redirectError(ProcessBuilder.Redirect.DISCARD);
    // The pipe holds more than any value, so the command never waits for Berm to read.
    Process process =
        HostProcess.run(builder, SECONDS)
            .orElseThrow(() -> new IOException("it did not finish in " + SECONDS + " seconds"));
    try (InputStream out = process.getInputStream()) {
      if (process.exitValue() != 0) {
        throw new IOException("it exited with status " + process.exitValue());
      }
      return OsText.decode(out.readNBytes(out.available()));
    }
  }
}
