package dev.berm.mirror;

import dev.berm.git.GitFile;
import dev.berm.git.Repository;
import dev.berm.plan.Mount;
import dev.berm.policy.FileRule;
import dev.berm.policy.FileRules;
import dev.berm.policy.FileView;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import dev.berm.text.Json;
import dev.berm.text.OsText;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Collectors;

/**
 * What the policy says of one git folder. It is stored with the copy, since the command that
 * recovers a copy may have other rules. Names are relative to the folder, which is itself ".".
 *
 * @param mounted not copied: the host's own folder or a mask is mounted there
 * @param guarded what only the host may change
 * @param lifted config files that the user made writable, and that pass unfiltered
 * @param gitFolders those in it at launch whose HEAD the sandbox may move, and the work tree of
 *     each, or ""
 * @param workTrees those whose repository is guarded in this run
 */
record Terms(
    FilePath folder,
    Set<String> mounted,
    Set<String> guarded,
    Set<String> lifted,
    Map<String, String> gitFolders,
    Set<FilePath> workTrees) {

  static Terms of(FilePath folder, List<Mount> inner, FileView view) {
    FileRules rules = view.rules();
    Terms terms =
        new Terms(
            folder,
            new TreeSet<>(),
            new TreeSet<>(),
            new TreeSet<>(),
            new TreeMap<>(),
            view.git().workTrees());
    for (Mount mount : inner) {
      if (mount.kind() != Mount.Kind.READ || Stat.is(mount.path(), Stat.Kind.FOLDER)) {
        terms.mounted.add(mount.path().relativeTo(folder));
      }
    }
    for (FilePath path : rules.paths().tailSet(folder, false)) {
      if (!path.within(folder)) {
        break;
      }
      String name = path.relativeTo(folder);
      FileRule ruling = rules.ruling(path);
      boolean isConfig = kind(name) == GitFile.CONFIG;
      if (ruling.effect() == FileRule.Effect.WRITE) {
        if (isConfig) {
          terms.lifted.add(name);
        }
      } else if (!isConfig || !ruling.isDefaultProtection()) {
        terms.guarded.add(name);
      }
    }
    for (FilePath gitFolder : view.git().folders()) {
      if (gitFolder.within(folder) && rules.mayWrite(gitFolder.child("HEAD")).allowed()) {
        terms.gitFolders.put(gitFolder.relativeTo(folder), "");
      }
    }
    for (Repository repository : view.git().repositories()) {
      if (repository.gitFolder().within(folder)) {
        terms.gitFolders.replace(
            repository.gitFolder().relativeTo(folder), repository.workTree().toString());
      }
    }
    return terms;
  }

  static Terms read(Map<?, ?> stored) {
    Map<String, String> gitFolders = new TreeMap<>();
    for (Object item : Json.list(stored, "git_folders")) {
      List<?> pair = (List<?>) item;
      gitFolders.put(pair.get(0).toString(), pair.get(1).toString());
    }
    return new Terms(
        FilePath.of(String.valueOf(stored.get("folder"))),
        names(stored, "mounted"),
        names(stored, "guarded"),
        names(stored, "lifted"),
        gitFolders,
        names(stored, "work_trees").stream().map(FilePath::of).collect(Collectors.toSet()));
  }

  static Set<String> names(Map<?, ?> stored, String key) {
    Set<String> names = new TreeSet<>();
    Json.list(stored, key).forEach(name -> names.add(name.toString()));
    return names;
  }

  Map<String, Object> describe() {
    List<Object> pairs = new ArrayList<>();
    gitFolders.forEach((name, workTree) -> pairs.add(List.of(name, workTree)));
    return Json.object(
        "folder", folder,
        "mounted", List.copyOf(mounted),
        "guarded", List.copyOf(guarded),
        "lifted", List.copyOf(lifted),
        "git_folders", pairs,
        "work_trees", List.copyOf(workTrees));
  }

  static GitFile kind(String name) {
    return GitFile.of(OsText.split(name, '/'));
  }

  static String parent(String name) {
    int slash = name.lastIndexOf('/');
    return slash < 0 ? "." : name.substring(0, slash);
  }

  boolean guards(String name) {
    return !name.equals(".") && (guarded.contains(name) || guards(parent(name)));
  }

  /** Whether changes to this file pass key by key. */
  boolean filters(String name) {
    return kind(name) == GitFile.CONFIG && !lifted.contains(name);
  }
}
