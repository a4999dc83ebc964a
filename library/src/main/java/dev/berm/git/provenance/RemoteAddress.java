package dev.berm.git.provenance;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.ResolvedPath;
import dev.berm.git.format.Repository;
import java.net.URLDecoder;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/** Resolves a local remote's URL as git does. */
final class RemoteAddress {
  private static final String FILE = "file://";

  /** What git tries after a path, in search of the repository. */
  private static final List<String> SUFFIXES = List.of("", "/.git", ".git", ".git/.git", ".bundle");

  private RemoteAddress() {}

  /** The real path of a local remote, unless a sandbox could change what is found there. */
  static Optional<FilePath> unwritablePath(HostGit git, FilePath workTree, String address) {
    Predicate<FilePath> writable = git.writable;
    String path = git.host.expand(address);
    if (address.startsWith(FILE)) {
      try {
        path = URLDecoder.decode(address.substring(FILE.length()).replace("+", "%2B"), UTF_8);
      } catch (IllegalArgumentException e) {
        return Optional.empty();
      }
      path = path.substring(Math.max(0, path.indexOf('/'))); // git ignores a host's name here
    }
    ResolvedPath resolved = ResolvedPath.of(workTree, path);
    boolean isWritable =
        path.startsWith("~")
            || resolved.touches(writable)
            || SUFFIXES.stream()
                .anyMatch(suffix -> isWritable(FilePath.of(resolved.real() + suffix), writable));
    return isWritable ? Optional.empty() : Optional.of(resolved.real());
  }

  /** A linked work tree keeps its branches in another folder. */
  private static boolean isWritable(FilePath place, Predicate<FilePath> writable) {
    return ResolvedPath.of(place).touches(writable)
        || writable.test(Repository.commonFolderOf(ResolvedPath.real(place)))
        || Repository.at(place)
            .filter(
                found -> writable.test(found.gitFolder()) || writable.test(found.commonFolder()))
            .isPresent();
  }
}
