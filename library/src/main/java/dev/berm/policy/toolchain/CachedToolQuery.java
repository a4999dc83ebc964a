package dev.berm.policy.toolchain;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.os.HostProcess;
import dev.berm.os.NoFollowDirs;
import dev.berm.os.Sha256;
import dev.berm.state.Json;
import dev.berm.state.StateFile;
import java.io.File;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.UUID;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;

/**
 * Runs a tool on the host to learn a setting. It runs in /, away from any project, with a scratch
 * folder to write in. The answer is cached until the tool or its input files change, and so must
 * contain no secret.
 */
final class CachedToolQuery {
  /** In an argument or a variable, this stands for the scratch folder. */
  static final String SCRATCH = "{scratch}";

  private static final int SECONDS = 180;

  private final HostConfigReader user;
  private final List<String> command = new ArrayList<>();
  private final List<String> unsetPrefixes = new ArrayList<>();
  private final Map<String, String> variables = new HashMap<>();
  private final Map<String, String> files = new TreeMap<>();
  private final Map<String, FilePath> links = new TreeMap<>();
  private final StringBuilder inputs = new StringBuilder();

  CachedToolQuery(HostConfigReader user, FilePath program, String... arguments) {
    this.user = user;

    command.add(program.toString());
    command.addAll(List.of(arguments));
    reads(program);
  }

  CachedToolQuery reads(FilePath file) {
    FilePath real = ResolvedPath.real(file);
    inputs
        .append(real)
        .append(Stat.of(real).map(stat -> " " + stat.size() + " " + stat.changed()).orElse(""));
    return this;
  }

  /** Unsets the variables with a prefix, in any case, so that the tool reports its defaults. */
  CachedToolQuery without(String prefix) {
    unsetPrefixes.add(prefix);
    return this;
  }

  CachedToolQuery set(String variable, String value) {
    variables.put(variable, value);
    return this;
  }

  CachedToolQuery file(String path, String text) {
    files.put(path, text);
    return this;
  }

  /** Shows a file of the user's in the scratch folder. */
  CachedToolQuery link(String path, FilePath target) {
    links.put(path, target);
    return reads(target);
  }

  /** Each match of a pattern's first group, in all that the tool prints. There must be one. */
  List<String> ask(String pattern) throws IOException {
    FilePath folder = ResolvedPath.real(user.host().cacheFolder()).resolve("toolchains/v1");
    String key =
        Sha256.hex(OsText.encode(List.of(command, files, inputs, pattern).toString()))
            .substring(0, 32);
    FilePath cached = folder.child(key + ".json");
    List<String> answer = StateFile.strings(StateFile.read(cached), "answer");
    if (answer.isEmpty()) {
      FilePath scratch = folder.child(key + "-" + UUID.randomUUID());
      try {
        answer =
            Pattern.compile(pattern)
                .matcher(run(scratch))
                .results()
                .map(match -> RegistryUrl.withoutLogin(match.group(1)))
                .toList();
      } finally {
        NoFollowDirs.removeTree(scratch);
      }
      if (answer.isEmpty()) {
        throw new IOException(command.getFirst() + " did not tell its registry");
      }
      StateFile.write(cached, Json.object("answer", answer));
    }
    return answer;
  }

  private String run(FilePath scratch) throws IOException {
    NoFollowFiles.makeFolders(scratch);
    for (Map.Entry<String, String> file : files.entrySet()) {
      NoFollowFiles.replace(scratch.resolve(file.getKey()), file.getValue().getBytes(UTF_8));
    }
    for (Map.Entry<String, FilePath> link : links.entrySet()) {
      NoFollowFiles.makeFolders(scratch.resolve(link.getKey()).parent());
      NoFollowDirs.makeLink(scratch.resolve(link.getKey()), link.getValue().toString());
    }
    FilePath output = scratch.child("output");
    UnaryOperator<String> expand = text -> text.replace(SCRATCH, scratch.toString());
    Map<String, String> environment = user.environment();
    for (String prefix : unsetPrefixes) {
      environment
          .keySet()
          .removeIf(name -> name.regionMatches(true, 0, prefix, 0, prefix.length()));
    }
    environment.putAll(variables);
    environment.replaceAll((_, value) -> expand.apply(value));
    ProcessBuilder builder =
        HostProcess.builder(command.stream().map(expand).toList(), environment)
            .redirectInput(new File("/dev/null"))
            .redirectErrorStream(true)
            .redirectOutput(output.nio().toFile());
    if (HostProcess.run(builder, SECONDS).isEmpty()) {
      throw new IOException(command.getFirst() + " did not answer in " + SECONDS + " seconds");
    }
    return OsText.ofFile(output);
  }
}
