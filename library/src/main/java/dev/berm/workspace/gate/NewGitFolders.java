package dev.berm.workspace.gate;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.git.filter.ConfigFilter;
import dev.berm.git.filter.GitNames;
import dev.berm.git.filter.GitPath;
import dev.berm.git.filter.RemotePaths;
import dev.berm.git.format.Repository;
import dev.berm.git.provenance.Blob;
import dev.berm.git.provenance.Provenance;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/**
 * Judges a repository as it appears, by its HEAD or by a .git file. Files that were ordinary until
 * then become ones that git obeys, so each must be harmless or trusted, and beyond the reach of any
 * descriptor or other name that the sandbox has.
 */
final class NewGitFolders {
  private final PathRoles roles;
  private final KnownRepositories repositories;
  private final ConfigWrites configs;
  private final Provenance provenance;

  NewGitFolders(
      PathRoles roles,
      KnownRepositories repositories,
      ConfigWrites configs,
      Provenance provenance) {
    this.roles = roles;
    this.repositories = repositories;
    this.configs = configs;
    this.provenance = provenance;
  }

  /** Whether making a file at this path gives its folder a HEAD that git could go by. */
  boolean wouldAppear(FilePath path) {
    FilePath folder = path.parent();
    return path.name().equalsIgnoreCase("HEAD")
        && !GitPath.hasHead(folder)
        && (GitPath.isNamedGit(folder) || roles.git(path).filter(GitPath::certain).isEmpty());
  }

  /** Returns the file that forbids it. The names must be locked. */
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
      repositories.made(folder);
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
    if (!TreeInspection.isSealed(file)) {
      return false;
    }
    if (role == PathRole.PACK_INDEX) {
      provenance.notePackIndex(file.parent().parent(), file);
      return true;
    }
    return (role == PathRole.CONFIG
            && Stat.is(file, Stat.Kind.FILE)
            && ConfigFilter.isHarmless(
                StagedContent.read(file).orElseThrow().text(), configs.limits(folder, true)))
        || isTrusted(file);
  }

  /** The user's own settings can name a script in whichever work tree git is in. */
  Optional<FilePath> admit(Repository repository) throws IOException {
    for (ResolvedPath trail : repositories.obeyedWithin(repository)) {
      List<FilePath> present = new ArrayList<>();
      trail.links().forEach(link -> present.add(link.path()));
      present.addAll(TreeInspection.files(trail.real(), _ -> true));
      for (FilePath file : present) {
        if (file.within(repository.workTree())
            && !roles.of(file, Stat.is(file, Stat.Kind.LINK)).isStaged()
            && !(TreeInspection.isSealed(file) && isTrusted(file))) {
          return Optional.of(file);
        }
      }
    }
    Optional<FilePath> astray = repositories.remotes().objection(repository);
    if (astray.isEmpty()) {
      repositories.add(repository);
    }
    return astray;
  }

  private boolean isTrusted(FilePath file) {
    return Blob.read(file).filter(blob -> provenance.trustsInPlace(file, blob)).isPresent();
  }
}
