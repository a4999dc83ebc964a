package dev.berm.live;

import dev.berm.BermException;
import dev.berm.host.Host;
import dev.berm.host.Trail;
import dev.berm.sys.Entries;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Fd;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/**
 * A live sandbox's name, which is a folder in Berm's state with a socket in it. Its owner holds a
 * lock on the folder, so one that is unlocked was left by a sandbox that died.
 */
public final class Name implements AutoCloseable {
  private final FilePath folder;
  private final Fd lock;

  private Name(FilePath folder, Fd lock) {
    this.folder = folder;
    this.lock = lock;
  }

  /** The version is also that of the messages on the socket. request.c knows this path too. */
  private static FilePath all(Host host) {
    return Trail.real(host.stateFolder()).resolve("live/v1");
  }

  static FilePath socket(Host host, String name) {
    return all(host).child(checked(name)).child("socket");
  }

  public static String checked(String name) {
    if (!name.matches("[A-Za-z0-9_][A-Za-z0-9_.-]{0,63}")) {
      throw new BermException(
          '"'
              + name
              + "\" cannot name a sandbox; use up to 64 letters, digits, dots, dashes and underscores, and start with no dot or dash");
    }
    return name;
  }

  /** The names that are in use. Those of sandboxes that died are removed on the way. */
  public static List<String> inUse(Host host) {
    if (!Stat.exists(all(host))) {
      return List.of();
    }
    try (Fd turn = ExactFiles.open(all(host))) {
      turn.lock();
      return sweep(all(host));
    } catch (IOException e) {
      throw new BermException("list " + all(host), e, "check its permissions");
    }
  }

  private static List<String> sweep(FilePath all) throws IOException {
    List<String> used = new ArrayList<>();
    for (ExactFiles.Entry entry : ExactFiles.list(all)) {
      try (Fd folder = ExactFiles.open(all.child(entry.name()))) {
        if (folder.isLocked()) {
          used.add(entry.name());
        } else {
          Entries.removeTree(all.child(entry.name()));
        }
      }
    }
    return used.stream().sorted().toList();
  }

  static Name take(Host host, String name) throws IOException {
    FilePath folder = socket(host, name).parent();
    ExactFiles.makeFolders(folder.parent());
    try (Fd turn = ExactFiles.open(folder.parent())) {
      turn.lock();
      if (sweep(folder.parent()).contains(name)) {
        throw taken(name);
      }
      Entries.makeFolder(folder);
      Fd lock = ExactFiles.open(folder);
      lock.lock();
      return new Name(folder, lock);
    }
  }

  public static BermException taken(String name) {
    return new BermException(
        "a sandbox named \""
            + name
            + "\" is up already; choose another name, or run: berm down "
            + name);
  }

  @Override
  public void close() throws IOException {
    try (lock;
        Fd turn = ExactFiles.open(folder.parent())) {
      turn.lock();
      Entries.removeTree(folder);
    }
  }
}
