package dev.berm.workspace.gate;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.git.filter.ConfigFilter;
import dev.berm.git.filter.GitNames;
import dev.berm.git.filter.GitPath;
import dev.berm.git.filter.RemotePaths;
import dev.berm.git.format.ConfigParser;
import dev.berm.git.format.Repository;
import dev.berm.git.provenance.Blob;
import dev.berm.git.provenance.Provenance;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;

/**
 * Checks a repository as its HEAD or .git file is created. Ordinary files then become ones that git
 * executes, so each must be harmless or trusted, and must have no open writer or hard link through
 * which the sandbox could still change it.
 */
record NewGitFolders(
    PathRoles roles, KnownRepositories repositories, ConfigWrites configs, Provenance provenance) {

  /** Whether creating this file makes its folder a git folder. */
  boolean wouldAppear(FilePath path) {
    FilePath folder = path.parent();
    return path.name().equalsIgnoreCase("HEAD")
        && !GitPath.hasHead(folder)
        && (GitPath.isNamedGit(folder) || roles.git(path).filter(GitPath::certain).isEmpty());
  }

  /** Returns the file that forbids the repository. The gate must hold its lock on names. */
  Optional<FilePath> admit(FilePath folder) throws IOException {
    if (GitPath.isNamedGit(folder)) {
      return admit(new Repository(folder.parent(), folder, folder));
    }
    Predicate<FilePath> hasHead = some -> some.equals(folder) || GitPath.hasHead(some);
    for (String part : GitNames.WATCHED) {
      for (FilePath file : TreeInspection.files(folder.child(part), _ -> true)) {
        boolean link = Stat.is(file, Stat.Kind.LINK);
        PathRole role = roles.of(file, link, hasHead);
        if (role != roles.of(file, link, GitPath::hasHead) && !admit(file, role, folder)) {
          return Optional.of(file);
        }
      }
    }
    Optional<FilePath> unsafe = admit(new Repository(folder, folder, folder));
    if (unsafe.isEmpty()) {
      repositories.noteCreated(folder);
    }
    return unsafe;
  }

  /** The repository that a plain .git file makes. */
  static Repository pointedTo(FilePath pointer, String text) {
    FilePath folder =
        pointer.parent().resolve(text.strip().substring(RemotePaths.POINTER.length()));
    boolean isLinked = folder.parent().name().equals("worktrees");
    return new Repository(pointer.parent(), folder, isLinked ? folder.parent().parent() : folder);
  }

  private boolean admit(FilePath file, PathRole role, FilePath folder) throws IOException {
    if (role == PathRole.LOOSE_OBJECT) {
      provenance.noteObject(file.parent().parent(), GitPath.objectId(file));
    }
    if (!role.isStaged()) {
      return true;
    }
    if (!TreeInspection.hasNoOtherWriter(file)) {
      return false;
    }
    if (role == PathRole.PACK_INDEX) {
      provenance.notePackIndex(file.parent().parent(), file);
      return true;
    }
    if (role == PathRole.CONFIG) {
      provenance.noteConfig(file.parent(), Map.of(), ConfigParser.read(file));
    }
    return (role == PathRole.CONFIG
            && Stat.is(file, Stat.Kind.FILE)
            && ConfigFilter.isHarmless(
                StagedContent.read(file).orElseThrow().text(), configs.limits(folder, true)))
        || isTrusted(file);
  }

  /** The user's global config can name a script by a path relative to any work tree. */
  Optional<FilePath> admit(Repository repository) throws IOException {
    for (ResolvedPath resolved : repositories.executedWithin(repository)) {
      List<FilePath> present = new ArrayList<>();
      resolved.links().forEach(link -> present.add(link.path()));
      present.addAll(TreeInspection.files(resolved.real(), _ -> true));
      for (FilePath file : present) {
        if (file.within(repository.workTree())
            && !roles.of(file, Stat.is(file, Stat.Kind.LINK)).isStaged()
            && !(TreeInspection.hasNoOtherWriter(file) && isTrusted(file))) {
          return Optional.of(file);
        }
      }
    }
    Optional<FilePath> unsafe = repositories.remotes.unsafePath(repository);
    if (unsafe.isEmpty()) {
      repositories.add(repository);
    }
    return unsafe;
  }

  private boolean isTrusted(FilePath file) {
    return Blob.read(file).filter(blob -> provenance.trustsInPlace(file, blob)).isPresent();
  }
}
