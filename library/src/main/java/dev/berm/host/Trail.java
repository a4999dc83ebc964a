package dev.berm.host;

import dev.berm.sys.ExactFiles;
import dev.berm.text.FilePath;
import dev.berm.text.OsText;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Where a path really leads, and the links passed on the way. The end need not exist. */
public record Trail(FilePath real, List<Link> links) {
  private static final int MAX_LINKS = 40;

  /** A symbolic link at its real path, and its text. */
  public record Link(FilePath path, String target) {}

  public static Trail of(FilePath path) {
    return of(FilePath.ROOT, path.toString());
  }

  /** Resolves as the kernel would, starting from a real folder. */
  public static Trail of(FilePath folder, String path) {
    return of(folder, path, new HashMap<>());
  }

  /**
   * For many paths at one moment: {@code seen} keeps what each name on the way turned out to be.
   */
  public static Trail of(FilePath folder, String path, Map<FilePath, Optional<String>> seen) {
    List<Link> links = new ArrayList<>();
    FilePath real = follow(folder, path, links, seen);
    return new Trail(real, List.copyOf(links));
  }

  public static FilePath real(FilePath path) {
    return of(path).real;
  }

  private static FilePath follow(
      FilePath folder, String path, List<Link> links, Map<FilePath, Optional<String>> seen) {
    FilePath at = path.startsWith("/") ? FilePath.ROOT : folder;
    for (String name : OsText.split(path, '/')) {
      at = at.resolve(name);
      Optional<String> target = seen.computeIfAbsent(at, ExactFiles::readLink);
      if (target.isPresent() && links.size() < MAX_LINKS) {
        links.add(new Link(at, target.get()));
        at = follow(at.parent(), target.get(), links, seen);
      }
    }
    return at;
  }
}
