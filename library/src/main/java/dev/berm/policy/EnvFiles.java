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
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;

/** Hides the .env files that git does not track. A tracked one is source code, and stays. */
public final class EnvFiles {
  static final String PATTERN = ".env*";
  private static final List<String> TEMPLATES =
      List.of(".example", ".sample", ".template", ".dist", ".defaults");
  private static final FileRule RULE =
      new FileRule(FileRule.Effect.BLANK, Rule.builtIn("untracked .env files are hidden"));

  private EnvFiles() {}

  public static boolean holdsSecrets(String name) {
    return (name.equals(".env") || name.startsWith(".env."))
        && TEMPLATES.stream().noneMatch(name::endsWith);
  }

  static void hide(FileDraft draft, Set<FilePath> found, List<Repository> repositories) {
    // What counts is the file that a link leads to: emptying a tracked one would look like an edit.
    Set<FilePath> files = new TreeSet<>();
    found.forEach(file -> files.add(Trail.real(file)));
    if (files.isEmpty()) {
      return;
    }
    // A sandbox can put any name into the index. So a file once seen untracked stays hidden
    // until the index holds its very content.
    FilePath record = draft.project.state().child("hidden.json");
    Set<String> before = new TreeSet<>();
    Json.list(StateFile.read(record), "paths").forEach(path -> before.add(path.toString()));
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
