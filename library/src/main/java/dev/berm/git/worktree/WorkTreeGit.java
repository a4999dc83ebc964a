package dev.berm.git.worktree;

import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.git.format.ConfigEntry;
import dev.berm.git.provenance.HostGit;
import dev.berm.git.provenance.HostGitProcess;
import dev.berm.os.Ellipsis;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * Runs the user's git, outside any sandbox, for one of Berm's work trees. That holds whatever a
 * sandbox has committed, so git runs no hook, and no filter starts in it.
 */
final class WorkTreeGit {

  private static final int MAX_MESSAGE = 1000;
  private static final FilePath NULL = FilePath.of("/dev/null");

  final HostGit git;
  private final Project project;
  private final List<String> options = new ArrayList<>(List.of("-c", "core.commitGraph=false"));
  private final Map<String, String> variables = new HashMap<>(Map.of("GIT_ALLOW_PROTOCOL", ""));

  /** The predicate tells the user's write grants, from which no program is taken. */
  WorkTreeGit(HostEnvironment host, Project project, Predicate<FilePath> granted) {
    FilePath all = project.root().parent().parent();
    this.project = project;
    this.git =
        HostGit.ofRun(
            host, project, granted.or(path -> path.within(all) || path.within(project.checkout())));
    host.variable("GIT_LFS_SKIP_SMUDGE")
        .ifPresent(skip -> variables.put("GIT_LFS_SKIP_SMUDGE", skip));
  }

  /** Call this before a command that reads or writes the work tree's files. */
  void useSettings(List<ConfigEntry> settings) throws IOException {
    if (settings.isEmpty()) { // even with no config, git lists what Berm passes
      throw new IOException("git cannot read its settings");
    }
    for (ConfigEntry entry : settings) {
      if (entry.shape().equals("hook.*.command")) { // core.hooksPath does not affect these
        options.addAll(List.of("-c", "hook." + entry.subsection() + ".enabled=false"));
      } else if (isFilter(entry)) {
        options.addAll(List.of("-c", entry.key() + "=" + fromCheckout(entry)));
      }
    }
  }

  static boolean isFilter(ConfigEntry entry) {
    return Set.of("filter.*.smudge", "filter.*.clean", "filter.*.process").contains(entry.shape());
  }

  static boolean isLfs(ConfigEntry filter) {
    return filter.value().startsWith("git-lfs ") || filter.value().startsWith("git lfs ");
  }

  /**
   * A filter may name a script by a relative path, or load modules from its current folder. In the
   * user's checkout, Berm protects those. git-lfs loads nothing, and must find its work tree.
   */
  private String fromCheckout(ConfigEntry filter) {
    if (filter.value().isEmpty() || isLfs(filter)) {
      return filter.value();
    }
    String folder = "'" + project.checkout().toString().replace("'", "'\\''") + "'";
    String literal = filter.name().equals("process") ? folder : folder.replace("%", "%%");
    return "cd " + literal + " || exit 1; " + filter.value();
  }

  /** Lets a checkout download what a partial clone lacks, or keeps git-lfs from doing so too. */
  void allowDownloads(boolean allowed) {
    if (allowed) {
      variables.remove("GIT_ALLOW_PROTOCOL");
      variables.put("GIT_NO_LAZY_FETCH", "0");
    } else {
      variables.put("GIT_LFS_SKIP_SMUDGE", "1");
    }
  }

  void useIndex(FilePath file) {
    variables.put("GIT_INDEX_FILE", file.toString());
  }

  /** The options that make a command work on the work tree's files, and then the command. */
  String[] inWorkTree(String... command) {
    String root = project.root().toString();
    return Stream.concat(Stream.of("-C", root, "--work-tree=" + root), Stream.of(command))
        .toArray(String[]::new);
  }

  /** Fails with git's own message. */
  void run(FilePath gitFolder, String... command) throws IOException {
    run(gitFolder, List.of(command), true);
  }

  /** The standard output, unless the command fails. */
  String output(FilePath gitFolder, String... command) throws IOException {
    return run(gitFolder, List.of(command), false);
  }

  private String run(FilePath gitFolder, List<String> command, boolean withErrors)
      throws IOException {
    List<String> arguments = new ArrayList<>(options);
    arguments.addAll(command);
    try (Fd input = NoFollowFiles.open(NULL);
        Fd sink = NoFollowFiles.openForWriting(NULL);
        HostGitProcess process =
            git.start(
                gitFolder,
                arguments,
                variables,
                input,
                withErrors ? Optional.empty() : Optional.of(sink))) {
      String text = process.read(process.output()::readUpTo);
      if (!process.child().succeeded()) {
        String message = HostGitProcess.reason(OsText.split(text, '\n'));
        throw new IOException(
            withErrors ? "git says: " + Ellipsis.truncate(message, MAX_MESSAGE) : "git failed");
      }
      return text;
    }
  }
}
