package dev.berm.changes;

import dev.berm.git.GitFile;
import dev.berm.git.SafeConfig;
import dev.berm.host.Host;
import dev.berm.sys.Contents;
import dev.berm.sys.Entries;
import dev.berm.sys.Errno;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import dev.berm.text.OsText;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;

/**
 * Moves what a run that worked in place made at protected paths off the host, and into held
 * changes. Each is noted before it is moved, so that a crash loses nothing.
 */
public final class Sweep {
  /** Makes the held changes when they are first needed. */
  public interface Store {
    Held open() throws IOException;
  }

  private final Store store;
  private final FilePath project;
  private final Set<FilePath> knownGitFolders;
  private final Consumer<FilePath> moved;

  public Sweep(
      Store store, FilePath project, Set<FilePath> knownGitFolders, Consumer<FilePath> moved) {
    this.store = store;
    this.project = project;
    this.knownGitFolders = knownGitFolders;
    this.moved = moved;
  }

  /** A new repository stays, without the parts that git would run. */
  public void take(FilePath path, boolean isProtected) throws IOException {
    boolean git = path.name().equals(".git");
    if (Stat.is(path, Stat.Kind.FOLDER) && (git || !isProtected)) {
      disarm(path, path, git);
    } else if (!git
        || !Stat.is(path, Stat.Kind.FILE)
        || !NewRepositories.isPlainPointer(path, Host.textOf(path), knownGitFolders)) {
      move(path);
    }
  }

  /** A bare repository can be any folder, even the project's, so only its top is looked at. */
  private void disarm(FilePath git, FilePath folder, boolean deep) throws IOException {
    ExactFiles.reopen(folder);
    for (ExactFiles.Entry entry : ExactFiles.list(folder)) {
      FilePath path = folder.child(entry.name());
      List<String> names = OsText.split(path.relativeTo(git), '/');
      Optional<Stat> stat = Stat.of(path);
      if (stat.isEmpty() || !(deep || Place.OBEYED_IF_BARE.contains(names.getFirst()))) {
        continue;
      }
      if (entry.kind() == Stat.Kind.FOLDER) {
        disarm(git, path, deep);
      } else if (entry.kind() == Stat.Kind.FILE && GitFile.of(names) == GitFile.CONFIG) {
        cutDown(path, stat.get(), deep);
      } else if (NewRepositories.isObeyed(names, Version.of(path, stat.get()))) {
        move(path);
      }
    }
  }

  private void cutDown(FilePath config, Stat stat, boolean always) throws IOException {
    Entries.setMode(config, (stat.mode() & 0777) | 0600);
    String text = Host.textOf(config);
    SafeConfig.Carried carried =
        SafeConfig.carry(
            "",
            text,
            "",
            value -> NewRepositories.mayBeWorkTree(config.parent(), value, project),
            true);
    boolean unsafe = !carried.refused().isEmpty() || (text.isEmpty() && stat.size() > 0);
    if (unsafe) {
      move(config);
    }
    // Written anew, so that git reads nothing that Berm's parser did not. A harmless bare
    // repository is left as it is, since it may be a test's data that a checkout brought.
    if (unsafe || (always && !carried.text().equals(text))) {
      ExactFiles.replace(config, file -> file.write(OsText.encode(carried.text())));
      Entries.setMode(config, (stat.mode() & 0666) | 0600);
    }
  }

  private void move(FilePath path) throws IOException {
    ExactFiles.reopen(path.parent()); // it may have been made read-only to keep the file in place
    Layer layer = store.open().addSwept(path);
    ExactFiles.makeFolders(layer.upper());
    ExactFiles.reopen(path);
    try {
      Entries.move(path, layer.held(path));
    } catch (Errno e) {
      if (e.number() != Errno.EXDEV) {
        throw e;
      }
      copyTree(path, layer.held(path));
      Entries.removeTree(path);
    }
    moved.accept(path);
  }

  private static void copyTree(FilePath from, FilePath to) throws IOException {
    Stat stat = Stat.of(from).orElseThrow(() -> new Errno(Errno.ENOENT));
    if (stat.kind() == Stat.Kind.FOLDER) {
      ExactFiles.reopen(from);
      Entries.makeFolder(to);
      for (ExactFiles.Entry entry : ExactFiles.list(from)) {
        copyTree(from.child(entry.name()), to.child(entry.name()));
      }
      Entries.setMode(to, stat.mode() & 0777);
    } else if (stat.kind() == Stat.Kind.LINK) {
      Contents.copy(from, to, 0);
    } else if (stat.kind() == Stat.Kind.FILE) {
      Entries.setMode(from, (stat.mode() & 0777) | 0400);
      Contents.copy(from, to, stat.mode() & 0777);
    }
  }
}
