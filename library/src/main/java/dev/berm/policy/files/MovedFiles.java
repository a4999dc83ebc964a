package dev.berm.policy.files;

import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.core.rules.FileRule;
import dev.berm.core.rules.RuleSource;
import dev.berm.state.FolderLock;
import dev.berm.state.Json;
import dev.berm.state.Project;
import dev.berm.state.StateFile;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/**
 * Records the new paths of hidden files whose folder a sandbox renamed, so that they stay hidden.
 */
public final class MovedFiles {
  private static final RuleSource REASON =
      RuleSource.builtIn("a hidden file stays hidden when a sandbox renames its folder");
  private static final FileRule DENIED = new FileRule(FileRule.Effect.HIDE, REASON);
  private static final FileRule EMPTY = new FileRule(FileRule.Effect.HIDE_AS_EMPTY, REASON);
  private static final Map<String, FileRule> KINDS =
      Map.of("denied", DENIED, "blank", EMPTY, "env", SecretFiles.RULE);

  private MovedFiles() {}

  public static FilePath record(Project project) {
    return project.state().resolve("moved/files.json");
  }

  /** The rule for the new path of a file that some rule hid. */
  public static FileRule ruleAfterMove(FileRule rule) {
    return SecretFiles.isSecretFileRule(rule)
        ? SecretFiles.RULE
        : rule.effect() == FileRule.Effect.HIDE_AS_EMPTY ? EMPTY : DENIED;
  }

  /** A rule counts only while its path exists, since the rename may have failed. */
  public static Map<FilePath, FileRule> read(Project project) {
    Map<String, Object> record = StateFile.read(record(project));
    Map<FilePath, FileRule> moved = new TreeMap<>();
    KINDS.forEach(
        (kind, rule) -> StateFile.paths(record, kind).forEach(path -> moved.put(path, rule)));
    return moved;
  }

  /** Takes rules that {@link #ruleAfterMove} gave. Several runs may do this at once. */
  public static void add(Project project, Map<FilePath, FileRule> added) throws IOException {
    try (Fd _ = FolderLock.await(record(project).parent())) {
      Map<FilePath, FileRule> moved = read(project);
      moved.putAll(added);
      Map<String, Object> record = Json.object();
      for (String kind : List.of("denied", "blank", "env")) {
        record.put(
            kind,
            moved.entrySet().stream()
                .filter(entry -> entry.getValue().equals(KINDS.get(kind)))
                .map(Map.Entry::getKey)
                .toList());
      }
      byte[] content = StateFile.encode(record);
      NoFollowFiles.replace(record(project), out -> out.write(content));
    }
  }

  /** Secret files are only added to the set, because git may now track them. */
  static void hide(FileRulesBuilder builder, Set<FilePath> secretFiles) {
    read(builder.project)
        .forEach((path, rule) -> {
          if (Stat.exists(path) && SecretFiles.isSecretFileRule(rule)) {
            secretFiles.add(path);
          } else if (Stat.exists(path)) {
            builder.deny(ResolvedPath.of(path), rule);
          }
        });
  }
}
