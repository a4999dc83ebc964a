package dev.berm.secret;

import dev.berm.BermException;
import dev.berm.host.Host;
import dev.berm.host.Trail;
import dev.berm.policy.FileRules;
import dev.berm.policy.Policy;
import dev.berm.policy.Secret;
import dev.berm.sys.Errno;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import dev.berm.text.OsText;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Fetches a secret's value from Berm's environment, a file or a command. No error repeats it. */
final class SecretSource {
  private static final int MAX_SIZE = 16 << 10;
  private static final int SHORTEST = 4;
  private static final int COMMAND_SECONDS = 120;

  private SecretSource() {}

  static String read(Host host, Policy policy, Secret secret, Map<String, String> found) {
    String value = found.get(secret.variable());
    try {
      value = (value == null ? fetch(host, policy, secret) : value).strip();
    } catch (IOException e) {
      throw fault(secret, BermException.reason(e) + "; check that it gives the value outside Berm");
    }
    if (value.isEmpty()) {
      throw fault(secret, "it is not set or is empty; provide it, or remove this secret");
    }
    if (value.length() < SHORTEST
        || value.length() > MAX_SIZE
        || !value.chars().allMatch(c -> c >= ' ' && c <= '~')) {
      throw fault(
          secret,
          "it is not one line of "
              + SHORTEST
              + " to "
              + MAX_SIZE
              + " printable ASCII characters; make the source give the value alone");
    }
    return value;
  }

  private static BermException fault(Secret secret, String problem) {
    return secret
        .table()
        .fault("cannot read " + secret.variable() + " from " + secret.origin() + ": " + problem);
  }

  private static String fetch(Host host, Policy policy, Secret secret) throws IOException {
    if (secret.file().isPresent()) {
      return OsText.decode(
          ExactFiles.read(Trail.real(secret.file().get()), MAX_SIZE)
              .orElseThrow(() -> new Errno(Errno.ENOENT)));
    }
    return secret.command().isEmpty()
        ? Secret.given(host, policy.layers(), secret.variable()).orElse("")
        : run(host, policy.files().rules(), secret);
  }

  /** The command runs unconfined, so nothing that a sandbox can write may choose what it does. */
  private static String run(Host host, FileRules rules, Secret secret) throws IOException {
    Predicate<FilePath> writable =
        path -> {
          Trail trail = Trail.of(path);
          return Stream.concat(
                  Stream.of(trail.real()), trail.links().stream().map(Trail.Link::path))
              .anyMatch(step ->
                  rules.mayWrite(step).allowed()
                      || (!Stat.is(step, Stat.Kind.FOLDER)
                          && rules.mayWrite(step.parent()).allowed()));
        };
    List<FilePath> searchPath = host.searchPath().stream().filter(writable.negate()).toList();
    List<String> command = new ArrayList<>(secret.command().stream().map(host::expand).toList());
    String name = command.getFirst();
    FilePath program =
        (name.contains("/")
                ? Stream.of(FilePath.of(name))
                : searchPath.stream().map(folder -> folder.child(name)))
            .filter(
                path -> Stat.is(Trail.real(path), Stat.Kind.FILE) && Files.isExecutable(path.nio()))
            .findFirst()
            .orElseThrow(() ->
                fault(
                    secret,
                    "there is no such program outside the sandbox's reach; install it, or give its full path"));
    command.set(0, program.toString());
    for (String word : command) {
      if (word.startsWith("/")
          && Stat.exists(FilePath.of(word))
          && writable.test(FilePath.of(word))) {
        throw fault(
            secret, word + " is in a folder that the sandbox may write; move it out of there");
      }
    }
    ProcessBuilder builder =
        new ProcessBuilder(command)
            .directory(new File("/"))
            .redirectError(ProcessBuilder.Redirect.DISCARD);
    builder.environment().clear();
    builder.environment().putAll(host.variables());
    builder
        .environment()
        .put("PATH", searchPath.stream().map(FilePath::toString).collect(Collectors.joining(":")));
    return output(builder.start());
  }

  private static String output(Process process) throws IOException {
    try {
      process.getOutputStream().close();
      // The pipe holds more than any value, so the command never waits for Berm to read.
      if (!process.waitFor(COMMAND_SECONDS, TimeUnit.SECONDS)) {
        throw new IOException("it did not finish in " + COMMAND_SECONDS + " seconds");
      }
      if (process.exitValue() != 0) {
        throw new IOException("it exited with status " + process.exitValue());
      }
      InputStream out = process.getInputStream();
      return OsText.decode(out.readNBytes(out.available()));
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new IOException("interrupted", e);
    } finally {
      process.destroyForcibly();
    }
  }
}
