package dev.berm.policy;

import dev.berm.BermException;
import dev.berm.host.Host;
import dev.berm.host.Trail;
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
  private static final FileRule CLOSED =
      new FileRule(
          FileRule.Effect.HIDE,
          Rule.builtIn("a folder that cannot be searched for hidden files is hidden"));
  private static final FileRule SOCKET =
      new FileRule(FileRule.Effect.HIDE, Rule.sealed("the host's sockets are out of reach"));

  /** Something to look for, and what to do with each find. */
  private record Search(Glob glob, BiConsumer<FilePath, Stat.Kind> found) {}

  private final FileDraft draft;
  private final boolean maskSockets;
  private final List<Search> searches = new ArrayList<>();
  private final Set<FilePath> workTrees = new TreeSet<>();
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
    for (FilePath grant : draft.usersGrants(FileRule.Effect.READ)) {
      // Only at the top: a read grant may be a data set of millions of files.
      survey.searches.add(new Search(new Glob(grant, EnvFiles.PATTERN), survey::noteEnvFile));
      survey.searches.add(
          new Search(new Glob(grant, ".git"), (_, _) -> survey.workTrees.add(grant)));
    }
    survey.starts().forEach(survey::walk);
    if (maskSockets) {
      survey.maskListeningSockets();
    }
    return survey;
  }

  Set<FilePath> workTrees() {
    return workTrees;
  }

  Set<FilePath> envFiles() {
    return envFiles;
  }

  /** Where a pattern's folder and a grant overlap. */
  private Set<FilePath> starts() {
    Set<FilePath> bases = new TreeSet<>();
    searches.forEach(search -> bases.add(search.glob.base()));
    Set<FilePath> starts = new TreeSet<>();
    draft.named.forEach((path, rules) -> {
      if (rules.stream().anyMatch(FileRule::isGrant)) {
        for (FilePath base : bases) {
          if (base.within(path) || path.within(base)) {
            starts.add(base.within(path) ? base : path);
          }
        }
      }
    });
    return starts;
  }

  private void walk(FilePath start) {
    Deque<FilePath> folders =
        new ArrayDeque<>(Stat.is(start, Stat.Kind.FOLDER) ? List.of(start) : List.of());
    while (!folders.isEmpty()) {
      FilePath folder = folders.pop();
      if (visited.add(folder)
          && !isVirtual(folder)
          && searches.stream().anyMatch(search -> search.glob.mayMatchBeneath(folder))) {
        visit(folder, folders);
      }
    }
  }

  private static boolean isVirtual(FilePath folder) {
    return folder.parent().isRoot() && Set.of("proc", "dev", "sys").contains(folder.name());
  }

  private void visit(FilePath folder, Deque<FilePath> folders) {
    List<ExactFiles.Entry> entries;
    try {
      entries = ExactFiles.list(folder);
    } catch (Errno e) {
      close(folder, e);
      return;
    }
    Search[] all = searches.toArray(new Search[0]);
    for (ExactFiles.Entry entry : entries) {
      String name = entry.name();
      for (Search search : all) {
        if (search.glob.mayEndWith(name) && search.glob.matches(folder.child(name))) {
          search.found.accept(folder.child(name), entry.kind());
        }
      }
      if (entry.kind() == Stat.Kind.FOLDER) {
        folders.push(folder.child(name));
      } else if (entry.kind() == Stat.Kind.SOCKET && maskSockets) {
        draft.add(folder.child(name), SOCKET);
      }
    }
  }

  /** One sandbox could close a folder to this walk, and the next one open it again. */
  private void close(FilePath folder, Errno cause) {
    if (cause.number() == Errno.EACCES) {
      draft.add(reachable(folder), CLOSED);
    } else if (!cause.isAbsence()) {
      throw new BermException(
          "search " + folder + " for files to hide", cause, "move or remove that folder");
    }
  }

  private void deny(FilePath path, FileRule rule) {
    if (isReachable(path)) {
      draft.deny(Trail.of(path.parent(), path.name()), rule);
      draft.named.computeIfAbsent(path, _ -> new ArrayList<>());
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
    if (!reachable
        && !Stat.of(path.parent()).filter(stat -> (stat.mode() & 0111) == 0111).isPresent()) {
      draft.add(reachable(path), CLOSED);
    }
    return reachable;
  }

  private static FilePath reachable(FilePath path) {
    return Stat.exists(path) || path.isRoot() ? path : reachable(path.parent());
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
