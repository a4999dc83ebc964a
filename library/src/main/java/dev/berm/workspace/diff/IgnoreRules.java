package dev.berm.workspace.diff;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.eclipse.jgit.errors.InvalidPatternException;
import org.eclipse.jgit.ignore.IMatcher;
import org.eclipse.jgit.ignore.internal.PathMatcher;
import org.jspecify.annotations.Nullable;

/** The ignore patterns of one folder: its own file's, then those of the folders above. */
record IgnoreRules(FilePath folder, List<Line> lines, @Nullable IgnoreRules outer) {
  static final IgnoreRules NONE = new IgnoreRules(FilePath.ROOT, List.of(), null);

  // JGit's matchers backtrack, so a file beyond these bounds could keep them busy for hours.
  private static final int MAX_STARS = 3;
  private static final int MAX_RULES = 2000;
  private static final int MAX_LENGTH = 500;

  record Line(IMatcher matcher, boolean ignores, boolean anchored) {}

  /** Adds a file whose rules take precedence. A pattern that cannot be parsed never hides more. */
  IgnoreRules with(FilePath base, String text) {
    List<Line> read = new ArrayList<>();
    for (String line : OsText.split(text.replace("\ufeff", "").replace("\r\n", "\n"), '\n')) {
      boolean ignores = !line.startsWith("!");
      String pattern = withoutTrailingSpaces(line.substring(ignores ? 0 : 1));
      if (!line.startsWith("#") && !pattern.isEmpty()) {
        Optional<IMatcher> matcher = read.size() < MAX_RULES ? matcher(pattern) : Optional.empty();
        if (matcher.isPresent()) {
          boolean anchored = pattern.substring(0, pattern.length() - 1).contains("/");
          read.add(new Line(matcher.get(), ignores, anchored));
        } else if (!ignores) {
          return NONE;
        }
      }
    }
    return read.isEmpty() ? this : new IgnoreRules(base, List.copyOf(read.reversed()), this);
  }

  private static String withoutTrailingSpaces(String line) {
    int end = line.length();
    while (end > 0 && line.charAt(end - 1) == ' ' && !line.startsWith("\\", end - 2)) {
      end--;
    }
    return line.substring(0, end);
  }

  private static Optional<IMatcher> matcher(String pattern) {
    String stars = pattern.replaceFirst("^\\*\\*/", "").replace("**", "*").replaceAll("[^*]", "");
    if (pattern.length() > MAX_LENGTH || stars.length() > MAX_STARS) {
      return Optional.empty();
    }
    try {
      String unescaped = pattern.replaceFirst("^\\\\([#!])", "$1").replaceFirst("/$", "");
      return Optional.of(PathMatcher.createPathMatcher(unescaped, '/', pattern.endsWith("/")));
    } catch (InvalidPatternException | IllegalArgumentException | IndexOutOfBoundsException e) {
      return Optional.empty();
    }
  }

  /** Whether a rule ignores this path itself. The caller checks its parent folders. */
  boolean ignores(FilePath path, boolean isFolder) {
    for (IgnoreRules rules = this; rules.outer != null; rules = rules.outer) {
      String relative = path.relativeTo(rules.folder);
      String name = path.name();
      for (Line line : rules.lines) {
        if (line.matcher.matches(line.anchored ? relative : name, isFolder, true)) {
          return line.ignores;
        }
      }
    }
    return false;
  }
}
