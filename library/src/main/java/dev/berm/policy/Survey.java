package dev.berm.policy;

import dev.berm.BermException;
import dev.berm.host.Host;
import dev.berm.host.Trail;
import dev.berm.settings.Layer;
import dev.berm.settings.Rule;
import dev.berm.sys.Errno;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import dev.berm.text.OsText;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.BiConsumer;

/** One walk over the grants, which turns patterns into the paths that they match at launch. */
final class Survey {
  private static final FileRule SOCKET =
      new FileRule(FileRule.Effect.HIDE, Rule.sealed("the host's sockets are out of reach"));

  /** Something to look for, and what to do with each find. */
  private record Search(Glob glob, BiConsumer<FilePath, Stat.Kind> found) {}

  private final FileDraft draft;
  private final boolean maskSockets;
  private final List<Search> searches = new ArrayList<>();
  private final Set<FilePath> workTrees = new TreeSet<>();
  private final Set<FilePath> bareFolders = new TreeSet<>();
  private final Set<FilePath> envFiles = new TreeSet<>();
  private final Set<FilePath> visited = new HashSet<>();

  private Survey(FileDraft draft, boolean maskSockets) {
    this.draft = draft;
    this.maskSockets = maskSockets;
  }

  static Survey of(FileDraft draft, boolean maskSockets) {
    Survey survey = new Survey(draft, maskSockets);
    for (FileRules.Wildcard wildcard : draft.wildcards) {
      survey.searches.add(
          new Search(wildcard.glob(), (path, _) -> survey.deny(path, wildcard.rule())));
    }
    for (FilePath root : DefaultFileRules.workRoots(draft)) {
      survey.searches.add(
          new Search(
              DefaultFileRules.anywhereIn(root, ".git"),
              (path, _) -> survey.workTrees.add(path.parent())));
      survey.searches.add(
          new Search(DefaultFileRules.anywhereIn(root, EnvFiles.PATTERN), survey::noteEnvFile));
    }
    List<FilePath> grants = draft.usersPaths(FileRule.Effect.READ);
    grants.addAll(draft.usersPaths(FileRule.Effect.WRITE));
    if (draft.host.home().withinAny(grants)) {
      grants.add(draft.host.home());
    }
    for (FilePath grant : grants) {
      // Only at the top: a read grant or a whole home may hold millions of files.
      survey.searches.add(new Search(new Glob(grant, EnvFiles.PATTERN), survey::noteEnvFile));
      survey.searches.add(
          new Search(new Glob(grant, ".git"), (_, _) -> survey.workTrees.add(grant)));
    }
    Clues clues = new Clues(survey.searches.stream().map(Search::glob).toList());
    survey.starts().forEach(start -> survey.walk(start, clues));
    if (maskSockets) {
      survey.maskListeningSockets();
    }
    return survey;
  }

  Set<FilePath> workTrees() {
    return workTrees;
  }

  Set<FilePath> bareFolders() {
    return bareFolders;
  }

  Set<FilePath> envFiles() {
    return envFiles;
  }

  /** Where a pattern's folder and a grant overlap. */
  private Set<FilePath> starts() {
    Set<FilePath> bases = new TreeSet<>();
    searches.forEach(search -> bases.add(search.glob.base()));
    Set<FilePath> starts = new TreeSet<>();
    for (FilePath path : draft.granted) {
      for (FilePath base : bases) {
        if (base.within(path) || path.within(base)) {
          starts.add(base.within(path) ? base : path);
        }
      }
    }
    return starts;
  }

  private void walk(FilePath start, Clues clues) {
    Deque<FilePath> folders =
        new ArrayDeque<>(Stat.is(start, Stat.Kind.FOLDER) ? List.of(start) : List.of());
    while (!folders.isEmpty()) {
      FilePath folder = folders.pop();
      if (visited.add(folder)
          && !isVirtual(folder)
          && searches.stream().anyMatch(search -> search.glob.mayMatchBeneath(folder))) {
        visit(folder, folders, clues);
      }
    }
  }

  private static boolean isVirtual(FilePath folder) {
    return folder.parent().isRoot() && Set.of("proc", "dev", "sys").contains(folder.name());
  }

  private void visit(FilePath folder, Deque<FilePath> folders, Clues clues) {
    List<ExactFiles.Entry> entries;
    try {
      entries = ExactFiles.list(folder);
    } catch (Errno e) {
      close(folder, e);
      return;
    }

    for (ExactFiles.Entry entry : entries) {
      String name = entry.name();
      if (clues.mayMatch(name)) {
        for (Search search : searches) {
          if (search.glob.matches(folder.child(name))) {
            search.found.accept(folder.child(name), entry.kind());
          }
        }
      }
      if (entry.kind() == Stat.Kind.FOLDER) {
        folders.push(folder.child(name));
        if (name.equals("objects") && isBare(folder)) {
          bareFolders.add(folder);
        }
      } else if (entry.kind() == Stat.Kind.SOCKET && maskSockets) {
        draft.add(folder.child(name), SOCKET);
      }
    }
  }

  /**
   * One inside the project is more likely a test's data than a remote, and stays ordinary files.
   */
  private boolean isBare(FilePath folder) {
    FilePath project = draft.project.root();
    return (folder.equals(project) || !folder.within(project))
        && draft.isInWritableGrant(folder)
        && Stat.exists(folder.child("HEAD"))
        && Stat.exists(folder.child("refs"));
  }

  private void close(FilePath folder, Errno cause) {
    if (cause.number() == Errno.EACCES) {
      draft.close(folder);
    } else if (!cause.isAbsence()) {
      throw new BermException(
          "search " + folder + " for files to hide", cause, "move or remove that folder");
    }
  }

  private void deny(FilePath path, FileRule rule) {
    if (isReachable(path)) {
      draft.deny(Trail.of(path.parent(), path.name()), rule);
      draft.named.computeIfAbsent(path, _ -> new ArrayList<>());
      if (rule.rule().layer() == Layer.BUILT_IN
          && draft.rules().ruling(Trail.real(path)).effect() == FileRule.Effect.PROTECT) {
        guardLinksIn(Trail.real(path), rule);
      }
    }
  }

  /** Settings are often links to shared ones. Prose, such as a link to AGENTS.md, runs nothing. */
  private void guardLinksIn(FilePath folder, FileRule rule) {
    for (ExactFiles.Entry entry : ExactFiles.listIfPossible(folder)) {
      if (entry.kind() == Stat.Kind.LINK && !entry.name().endsWith(".md")) {
        Trail trail = Trail.of(folder, entry.name());
        if (!draft.project.root().within(trail.real())) {
          draft.guard(trail, rule.rule());
        }
      }
    }
  }

  private void noteEnvFile(FilePath path, Stat.Kind kind) {
    if (kind != Stat.Kind.FOLDER && EnvFiles.holdsSecrets(path.name()) && isReachable(path)) {
      envFiles.add(path);
    }
  }

  /** A folder without the execute bit lists its names, but nothing can be mounted on them. */
  private boolean isReachable(FilePath path) {
    boolean reachable = Stat.exists(path);
    if (!reachable && ExactFiles.isClosed(path.parent())) {
      draft.close(path);
    }
    return reachable;
  }

  /** Finds sockets in the grants that the walk leaves out. */
  private void maskListeningSockets() {
    for (String line : OsText.split(Host.textOf(FilePath.of("/proc/net/unix")), '\n')) {
      int start = line.indexOf(" /");
      FilePath socket =
          start < 0 ? FilePath.ROOT : Trail.real(FilePath.of(line.substring(start + 1)));
      if (Stat.is(socket, Stat.Kind.SOCKET)) {
        draft.add(socket, SOCKET);
      }
    }
  }
}
