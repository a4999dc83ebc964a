package dev.berm.core.os;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/** Where a path really leads, and the links passed on the way. The end need not exist. */
public record ResolvedPath(FilePath real, List<Link> links) {
  private static final int MAX_LINKS = 40;

  /** A symbolic link at its real path, and its text. */
  public record Link(FilePath path, String target) {}

  public static ResolvedPath of(FilePath path) {
    return of(FilePath.ROOT, path.toString());
  }

  /** Resolves as the kernel would, starting from a real folder. */
  public static ResolvedPath of(FilePath folder, String path) {
    List<Link> links = new ArrayList<>();
    FilePath plain = folder.resolve(path);
    FilePath real =
        path.contains("..") || NoFollowFiles.mayPassLink(plain)
            ? follow(folder, path, links)
            : plain;
    return new ResolvedPath(Darwin.HERE ? Darwin.spelling(real) : real, List.copyOf(links));
  }

  public static FilePath real(FilePath path) {
    return of(path).real;
  }

  /** Whether the end, or a link on the way, is one of some paths. */
  public boolean touches(Predicate<FilePath> paths) {
    for (Link link : links) {
      if (paths.test(link.path)) {
        return true;
      }
    }
    return paths.test(real);
  }

  private static FilePath follow(FilePath folder, String path, List<Link> links) {
    FilePath at = path.startsWith("/") ? FilePath.ROOT : folder;
    for (String name : OsText.split(path, '/')) {
      at = at.resolve(name);
      Optional<String> target = NoFollowFiles.readLink(at);
      if (target.isPresent() && links.size() < MAX_LINKS) {
        links.add(new Link(at, target.get()));
        at = follow(at.parent(), target.get(), links);
      }
    }
    return at;
  }
}
