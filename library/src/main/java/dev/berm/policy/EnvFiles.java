package dev.berm.policy;

import dev.berm.git.GitIndex;
import dev.berm.git.Repository;
import dev.berm.host.Host;
import dev.berm.host.StateFile;
import dev.berm.host.Trail;
import dev.berm.settings.Rule;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import dev.berm.text.Json;
import dev.berm.text.OsText;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;

/** Hides the .env files that git does not track. A tracked one is source code, and stays. */
public final class EnvFiles {
  public static final String PATTERN = ".env*";
  private static final List<String> TEMPLATES =
      List.of(".example", ".sample", ".template", ".dist", ".defaults");
  static final FileRule RULE =
      new FileRule(FileRule.Effect.BLANK, Rule.builtIn("untracked .env files are hidden"));

  private final FilePath record;
  private final List<Glob> globs = new ArrayList<>();

  /** Each as it was when it was last found to be tracked. */
  private final Map<FilePath, Optional<Stat>> tracked = new HashMap<>();

  private EnvFiles(FileDraft draft) {
    this.record = draft.project.state().child("hidden.json");
    DefaultFileRules.workRoots(draft)
        .forEach(root -> globs.add(DefaultFileRules.anywhereIn(root, PATTERN)));
    DefaultFileRules.grantTops(draft).forEach(grant -> globs.add(new Glob(grant, PATTERN)));
  }

  public static boolean isRule(FileRule rule) {
    return rule.equals(RULE);
  }

  /** The places that are searched for .env files. */
  List<Glob> globs() {
    return globs;
  }

  boolean couldBeAt(FilePath path) {
    return holdsSecrets(path.name()) && globs.stream().anyMatch(glob -> glob.matches(path));
  }

  /** The repository of the nearest work tree above a file. */
  public static Optional<Repository> repositoryOf(FilePath file) {
    Optional<Repository> found = Optional.empty();
    for (FilePath folder = file; found.isEmpty() && !folder.isRoot(); ) {
      folder = folder.parent();
      found = Repository.at(folder);
    }
    return found;
  }

  public synchronized List<FilePath> tracked() {
    return List.copyOf(tracked.keySet());
  }

  /**
   * For use while a sandbox runs, which can put any name into the index before the user makes the
   * file. So a name counts only if it was tracked at launch, or once came with the file's content.
   */
  public synchronized boolean isTracked(FilePath file) {
    Optional<Stat> now = Stat.of(file);
    if (now.equals(tracked.get(file))) {
      return true;
    }
    boolean known = tracked.remove(file) != null;
    for (Repository repository : repositoryOf(file).stream().toList()) {
      String name = file.relativeTo(repository.workTree());
      GitIndex index = repository.index(Set.of(name));
      if (index.tracks(name) && (known || holdsContent(index, name, file))) {
        tracked.put(file, now);
      }
    }
    return tracked.containsKey(file);
  }

  /** From now on, in later runs too, these are hidden until the index holds their content. */
  public synchronized void rememberUntracked(Set<FilePath> files) {
    tracked.keySet().removeAll(files);
    Set<String> paths = seenUntracked();
    if (paths.addAll(files.stream().map(FilePath::toString).toList())) {
      StateFile.write(record, Json.object("paths", paths));
    }
  }

  private Set<String> seenUntracked() {
    Set<String> paths = new TreeSet<>();
    Json.list(StateFile.read(record), "paths").forEach(path -> paths.add(path.toString()));
    return paths;
  }

  public static boolean holdsSecrets(String name) {
    return (name.equals(".env") || name.startsWith(".env."))
        && TEMPLATES.stream().noneMatch(name::endsWith);
  }

  static EnvFiles hide(FileDraft draft, Set<FilePath> surveyed, List<Repository> repositories) {
    Set<FilePath> found = new TreeSet<>(surveyed);
    MovedFiles.hide(draft, found);
    EnvFiles envFiles = new EnvFiles(draft);
    envFiles.hideUntracked(draft, found, repositories);
    return envFiles;
  }

  private void hideUntracked(FileDraft draft, Set<FilePath> found, List<Repository> repositories) {
    // What counts is the file that a link leads to: emptying a tracked one would look like an edit.
    Set<FilePath> files = new TreeSet<>();
    found.forEach(file -> files.add(Trail.real(file)));
    if (files.isEmpty()) {
      return;
    }
    // A sandbox can put any name into the index. So a file once seen untracked stays hidden
    // until the index holds its very content.
    Set<String> before = seenUntracked();
    Set<FilePath> hidden = new TreeSet<>(files);
    for (Repository repository : repositories) {
      FilePath top = repository.workTree();
      List<FilePath> inside = files.stream().filter(file -> file.within(top)).toList();
      if (!inside.isEmpty()) {
        GitIndex index =
            repository.index(
                inside.stream().map(file -> file.relativeTo(top)).collect(Collectors.toSet()));
        for (FilePath file : inside) {
          String name = file.relativeTo(top);
          if (index.tracks(name)
              && (!before.contains(file.toString()) || holdsContent(index, name, file))) {
            hidden.remove(file);
            tracked.put(file, Stat.of(file));
          }
        }
      }
    }
    Set<String> after = new TreeSet<>(before);
    files.forEach(file -> after.remove(file.toString()));
    for (FilePath file : found) {
      Trail trail = Trail.of(file);
      FilePath real = trail.real();
      if (hidden.contains(real)
          && (Stat.is(real, Stat.Kind.FILE) || Stat.is(real, Stat.Kind.PIPE))) {
        after.add(real.toString());
        draft.deny(trail, RULE);
      }
    }
    if (!after.equals(before)) {
      StateFile.write(record, Json.object("paths", after));
    }
  }

  /** Emptiness proves nothing: it is what a sandbox sees, and what an unreadable file gives. */
  private static boolean holdsContent(GitIndex index, String name, FilePath file) {
    String text = Host.textOf(file);
    return !text.isEmpty() && index.holds(name, OsText.encode(text));
  }
}
