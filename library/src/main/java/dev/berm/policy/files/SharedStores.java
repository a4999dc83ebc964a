package dev.berm.policy.files;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.core.os.TerminalEscaper;
import dev.berm.core.rules.FileRule;
import dev.berm.core.rules.FileRules;
import dev.berm.git.format.GitObjects;
import dev.berm.git.format.Repository;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;

/**
 * Names the grant for a repository whose history is kept outside the project. None is made unasked:
 * an archive or a sandbox may have written the pointer, to read another repository.
 */
final class SharedStores {
  /** Each holds the path of the store, from its own folder, in a share or a further workspace. */
  private static final List<String> POINTERS =
      List.of(".hg/sharedpath", ".sl/sharedpath", ".jj/repo");

  private static final List<String> WORK_TREE_FOLDERS = List.of(".hg", ".sl", ".jj", ".svn");

  private SharedStores() {}

  static void add(FileRulesBuilder builder, List<Repository> repositories) {
    Set<FilePath> missing = new TreeSet<>();
    for (Repository repository : repositories) {
      FilePath objects = repository.commonFolder().child("objects");
      if (builder.isInWritableGrant(objects) && Stat.exists(objects.resolve("info/alternates"))) {
        addAlternates(builder, objects, missing);
      }
    }
    if (!missing.isEmpty()) {
      StringBuilder flags = new StringBuilder();
      missing.forEach(folder -> flags.append(" --read ").append(word(folder)));
      builder.warn(
          "git borrows objects from a repository that is not granted; to use git, pass" + flags);
    }
    FilePath root = builder.project.root();
    for (String name : POINTERS) {
      FilePath pointer = root.resolve(name);
      if (Stat.is(pointer, Stat.Kind.FILE)) {
        addPointer(builder, pointer, name.substring(1, 3));
      }
    }
    if (!Stat.exists(root.child(".git"))) {
      addEnclosingWorkTree(builder);
    }
  }

  private static void addAlternates(
      FileRulesBuilder builder, FilePath objects, Set<FilePath> missing) {
    FileRules rules = builder.rules();
    for (ResolvedPath other : GitObjects.alternates(objects)) {
      if (rules.mayRead(other.real()).allowed()) {
        builder.recreateLinks(other);
      } else if (other.real().name().equals("objects") && mayBeGranted(rules, other.real())) {
        missing.add(other.real());
      }
    }
  }

  /** The grant is of the whole work tree, since its settings are protected by their names in it. */
  private static void addPointer(FileRulesBuilder builder, FilePath pointer, String tool) {
    String target = OsText.ofFile(pointer).strip().replace("\0", "");
    ResolvedPath store = ResolvedPath.of(pointer.parent(), target);
    FilePath own = store.real().name().equals("repo") ? store.real().parent() : store.real();
    if (builder.isInWritableGrant(store.real())) {
      builder.recreateLinks(store);
    } else if (WORK_TREE_FOLDERS.contains(own.name())
        && !builder.host.home().within(own.parent())
        && mayBeGranted(builder.rules(), store.real())) {
      builder.warn(
          "%s keeps this project in %s, which is not granted; to use %s, pass --write %s"
              .formatted(tool, own, tool, word(own.parent())));
    }
  }

  /** Only git's work tree becomes the project by itself. */
  private static void addEnclosingWorkTree(FileRulesBuilder builder) {
    FilePath root = builder.project.root();
    for (FilePath folder = root; !builder.host.home().within(folder); folder = folder.parent()) {
      for (String name : WORK_TREE_FOLDERS) {
        if (Stat.isFolder(folder.child(name))) {
          if (!builder.isInWritableGrant(folder)) {
            builder.warn(
                "the project is only a part of its work tree; to use %s, pass --project %s"
                    .formatted(name.substring(1), word(folder)));
          }
          return;
        }
      }
    }
  }

  private static boolean mayBeGranted(FileRules rules, FilePath folder) {
    return Stat.isFolder(folder) && rules.denialsOver(folder).stream().noneMatch(FileRule::hides);
  }

  private static String word(FilePath path) {
    return TerminalEscaper.shellWord(path.toString());
  }
}
