package dev.berm.workspace.hidden;

import dev.berm.core.linux.LiveMounts;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.plan.Plan;
import dev.berm.core.rules.Glob;
import dev.berm.git.format.IndexEntry;
import dev.berm.git.format.Repository;
import dev.berm.git.format.StagedFiles;
import dev.berm.policy.files.SecretFiles;
import dev.berm.policy.plan.GitFiles;
import java.io.IOException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Makes hidden tracked files look unchanged to git inside. Git treats a file whose size differs
 * from its index entry as modified, without reading it. So each substitute has that size, and the
 * clean filter of {@link GitFiles} supplies the indexed content. The shared index is not changed.
 */
final class TrackedFileSubstitutes {
  private final LiveMounts mounts;
  private final List<FilePath> attributes;
  private final Map<Repository, Set<FilePath>> hidden = new HashMap<>();
  private final Map<FilePath, String> blobs = new HashMap<>();

  TrackedFileSubstitutes(Plan plan, LiveMounts mounts) {
    this.attributes = GitFiles.versions(plan, GitFiles.ATTRIBUTES);
    this.mounts = mounts;
  }

  void add(Repository repository, FilePath file) {
    hidden.computeIfAbsent(repository, _ -> new HashSet<>()).add(file);
  }

  /** Mounts substitutes that match the index on the files that are still masked. */
  void refresh(Repository repository, Set<FilePath> masked) {
    Set<FilePath> files = hidden.getOrDefault(repository, new HashSet<>());
    files.retainAll(masked);
    if (files.isEmpty()) {
      return;
    }
    StagedFiles index = StagedFiles.of(repository, files);
    for (FilePath file : files) {
      IndexEntry staged = index.regularFile(file).orElse(null);
      if (staged != null && !hasOtherFilter(repository, file)) {
        try {
          filter(file, repository.workTree(), staged.id());
          mounts.maskWithFiller(file, Integer.toUnsignedLong(staged.size()), staged.isExecutable());
        } catch (IOException _) {
          // The plain mask stays, which git fails to read and says so.
        }
      }
    }
  }

  /** A substitute moves with its folder, so the new path needs the clean filter first. */
  void carry(FilePath from, FilePath to) throws IOException {
    String blob = blobs.get(from);
    if (blob != null) {
      for (Repository repository : SecretFiles.repositoryOf(to).stream().toList()) {
        filter(to, repository.workTree(), blob);
      }
    }
  }

  private void filter(FilePath file, FilePath top, String blob) throws IOException {
    if (!blob.equals(blobs.get(file))) {
      for (FilePath version : attributes) {
        mounts.append(version, GitFiles.attribute(file, top, blob));
      }
      blobs.put(file, blob);
    }
  }

  /**
   * The repository's attributes override Berm's. With a filter such as git-crypt or LFS, git would
   * commit the substitute itself.
   */
  private static boolean hasOtherFilter(Repository repository, FilePath file) {
    FilePath top = repository.workTree();
    boolean found = namesFilter(repository.commonFolder().resolve("info/attributes"), top, file);
    for (FilePath folder = file; !found && !folder.equals(top); ) {
      folder = folder.parent();
      found = namesFilter(folder.child(".gitattributes"), folder, file);
    }
    return found;
  }

  private static boolean namesFilter(FilePath attributes, FilePath base, FilePath file) {
    return OsText.ofFile(attributes)
        .lines()
        .map(String::strip)
        .filter(line -> line.contains("filter") && !line.startsWith("#"))
        .anyMatch(line -> mayMatch(line.split("\\s", 2)[0], base, file));
  }

  /** Macros, quotes and escapes are not read, and count as a match. */
  private static boolean mayMatch(String pattern, FilePath base, FilePath file) {
    if (pattern.startsWith("[attr]") || pattern.startsWith("\"") || pattern.contains("\\")) {
      return true;
    }
    try {
      String glob = pattern.contains("/") ? pattern.replaceFirst("^/", "") : "**/" + pattern;
      return new Glob(base, glob).matches(file);
    } catch (IllegalArgumentException e) {
      return true;
    }
  }
}
