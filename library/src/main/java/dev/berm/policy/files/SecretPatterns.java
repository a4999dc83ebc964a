package dev.berm.policy.files;

import dev.berm.core.os.DataFile;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import dev.berm.core.rules.FileRules;
import dev.berm.core.rules.Glob;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;

/**
 * The names in secrets.txt that mean a secret whatever the content, for a boundary that knows only
 * paths. Each leaves out the names of the files that the policy shows today, such as tracked ones.
 */
public final class SecretPatterns {
  /** With more, a pattern mostly matches test data, and would take long to compile. */
  private static final int MAX_EXCEPTIONS = 16;

  /** The files, but no folders, that a glob matches and that have none of the excepted names. */
  public record Entry(Glob glob, Set<String> except) {}

  private final FileRules rules;
  private final SecretLocations locations;
  private final List<FilePath> roots;

  /** Each pattern, with the names of the visible files that it matches. */
  private final Map<Glob, Set<String>> files = new LinkedHashMap<>();

  private final List<String> templates = new ArrayList<>();
  private final Set<String> omitted = new TreeSet<>();

  /** Searches the project and the user's grants. */
  public SecretPatterns(FilePolicy policy) {
    rules = policy.rules();
    locations = policy.hidden().secretFiles().locations();
    roots =
        locations.roots().stream()
            .filter(root -> locations.covers(root) && Stat.is(root, Stat.Kind.FOLDER))
            .filter(root -> !isSearchedFromAbove(root))
            .toList();
    for (DataFile.Row row : DataFile.rows(SecretNames.class, "secrets.txt")) {
      if (Set.of("env", "credential", "state").contains(row.word(0))) {
        for (String name : row.from(1)) {
          files.put(new Glob(FilePath.ROOT, "**/" + name, Set.of(), true), new TreeSet<>());
        }
      } else if (row.word(0).equals("template")) {
        templates.addAll(row.from(1));
      }
    }
    FolderWalk walk = new FolderWalk(this::visit);
    roots.forEach(walk::add);
    walk.finish();
    rules.paths().stream()
        .filter(path -> rules.hasGrantAt(path) && path.withinAny(roots))
        .forEach(this::note);
    files.forEach((glob, names) ->
        omitted.addAll(names.size() > MAX_EXCEPTIONS ? List.of(glob.tail()) : names));
    files.values().removeIf(names -> names.size() > MAX_EXCEPTIONS);
  }

  private boolean isSearchedFromAbove(FilePath root) {
    return !root.isRoot()
        && locations.covers(root.parent())
        && !DefaultFileRules.SKIPPED.contains(root.name());
  }

  private void visit(FilePath folder, List<NoFollowFiles.Entry> entries, FolderWalk walk) {

    for (NoFollowFiles.Entry entry : entries) {
      FilePath path = folder.child(entry.name());
      if (entry.kind() == Stat.Kind.FOLDER) {
        if ((locations.covers(path) || locations.isGrantedKeyFolder(path))
            && !FolderWalk.isKernelFileSystem(path)) {
          walk.push(path);
        }
      } else if (entry.kind() != Stat.Kind.LINK && SecretNames.TABLE.mayMatch(entry.name())) {
        note(path);
      }
    }
  }

  private void note(FilePath path) {
    if (rules.effectiveRule(path).hides()) {
      return;
    }
    files.forEach((glob, names) -> {
      if (glob.matches(path)) {
        names.add(path.name());
      }
    });
  }

  public List<Entry> entries() {
    List<Entry> entries = new ArrayList<>();
    for (FilePath root : roots) {
      files.forEach((glob, names) -> {
        Set<String> except = new TreeSet<>(names);
        templates.forEach(word -> except.addAll(List.of(".env." + word, word + ".env")));
        entries.add(new Entry(DefaultFileRules.settingsAnywhereIn(root, glob.tail()), except));
      });
    }
    return entries;
  }

  /** The names and patterns that are left out, since the policy shows such files. */
  public List<String> omitted() {
    return List.copyOf(omitted);
  }
}
