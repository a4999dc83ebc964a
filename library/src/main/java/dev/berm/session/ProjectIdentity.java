package dev.berm.session;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Stat;
import dev.berm.git.format.GitObjects;
import dev.berm.git.format.RefStore;
import dev.berm.git.format.Repository;
import dev.berm.os.Sha256;
import dev.berm.state.HostEnvironment;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * Distinguishes a project from an earlier one at the same path. A missing part is empty.
 *
 * @param folder the time of birth of its folder
 * @param git that of its git folder, or "unknown" on a file system that keeps none
 * @param origin a hash of the address of the remote "origin", which may hold a token
 * @param commit one of its commits
 */
record ProjectIdentity(String folder, String git, String origin, String commit) {
  private static final String UNKNOWN = "unknown";

  /** Without the commit, which takes longer to find. */
  static ProjectIdentity of(HostEnvironment host, FilePath root, Optional<Repository> repository) {
    String origin =
        repository.flatMap(found -> found.config(host).get("remote.origin.url")).orElse("");
    return new ProjectIdentity(
        birth(root),
        repository.isEmpty() ? "" : birth(repository.get().commonFolder()),
        origin.isEmpty() ? "" : Sha256.hex(OsText.encode(plainAddress(origin))),
        "");
  }

  private static String birth(FilePath path) {
    long born = Stat.of(path).map(Stat::born).orElse(0L);
    return born == 0 ? UNKNOWN : Long.toString(born);
  }

  /** The same for a clone over ssh and one over HTTPS. */
  private static String plainAddress(String address) {
    int scheme = address.indexOf("://");
    String rest = address.substring(scheme < 0 ? 0 : scheme + 3).replace(':', '/');
    rest = rest.substring(address.startsWith("/") ? 0 : rest.indexOf('@') + 1);
    rest = rest.endsWith("/") ? rest.substring(0, rest.length() - 1) : rest;
    return rest.endsWith(".git") ? rest.substring(0, rest.length() - 4) : rest;
  }

  ProjectIdentity withCommitOf(Optional<Repository> repository) {
    String found = "";
    try {
      if (repository.isPresent()) {
        for (String value : RefStore.of(repository.get().commonFolder()).values().values()) {
          found = found.isEmpty() && GitObjects.isId(value) ? value : found;
        }
      }
    } catch (IOException _) {
      // Damaged refs name no commit, and the next launch looks again.
    }
    return new ProjectIdentity(folder, git, origin, found);
  }

  /** Whether this stored identity is complete and up to date. */
  boolean describes(ProjectIdentity now) {
    return folder.equals(now.folder)
        && git.equals(now.git)
        && origin.equals(now.origin)
        && (git.isEmpty() || (!commit.isEmpty() && !git.equals(UNKNOWN)));
  }

  /** Whether the project now at the path is this one, or a new clone of it. */
  boolean continuesAs(ProjectIdentity now, Optional<Repository> repository) {
    boolean sameFolder = folder.equals(now.folder);
    if (repository.isEmpty()) {
      return sameFolder;
    }
    if (git.equals(now.git) && !git.equals(UNKNOWN)) {
      return true;
    }
    // A fork has the same commits, and may be a stranger's.
    if (!origin.isEmpty() && !now.origin.isEmpty()) {
      return origin.equals(now.origin);
    }
    FilePath common = repository.get().commonFolder();
    if (commit.isEmpty()) { // "git init" in the project, as against a clone into its emptied folder
      return sameFolder
          && !OsText.ofFile(common.resolve("logs/HEAD")).contains("\tclone: ")
          && (now.origin.isEmpty() || !Stat.exists(common.child("reftable")));
    }
    try (GitObjects objects = new GitObjects(GitObjects.withAlternates(common.child("objects")))) {
      return objects.has(commit);
    }
  }

  /** A repository with no commit gets here at each launch, where replacing the file costs 2 ms. */
  void write(FilePath file) throws IOException {
    String text =
        "folder " + folder + "\ngit " + git + "\norigin " + origin + "\ncommit " + commit + "\n";
    if (!text.equals(OsText.ofFile(file))) {
      NoFollowFiles.replace(file, OsText.encode(text));
    }
  }

  static Optional<ProjectIdentity> read(FilePath file) {
    List<String> values = new ArrayList<>();
    for (String line : OsText.split(OsText.ofFile(file), '\n')) {
      values.add(line.substring(line.indexOf(' ') + 1));
    }
    return values.size() == 4
        ? Optional.of(
            new ProjectIdentity(values.get(0), values.get(1), values.get(2), values.get(3)))
        : Optional.empty();
  }
}
