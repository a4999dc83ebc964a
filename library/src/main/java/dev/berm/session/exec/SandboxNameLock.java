package dev.berm.session.exec;

import dev.berm.BermException;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowDirs;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.state.HostEnvironment;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/**
 * A live sandbox's name, which is a folder in Berm's state with a socket in it. Its owner holds a
 * lock on the folder, so one that is unlocked was left by a sandbox that died.
 */
public final class SandboxNameLock implements AutoCloseable {
  private final FilePath folder;
  private final Fd lock;

  private SandboxNameLock(FilePath folder, Fd lock) {
    this.folder = folder;
    this.lock = lock;
  }

  /** The version is also that of the messages on the socket. request.c knows this path too. */
  private static FilePath all(HostEnvironment host) {
    return ResolvedPath.real(host.stateFolder()).resolve("live/v1");
  }

  static FilePath socket(HostEnvironment host, String name) {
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
  public static List<String> inUse(HostEnvironment host) {
    if (!Stat.exists(all(host))) {
      return List.of();
    }
    try (Fd turn = NoFollowFiles.open(all(host))) {
      turn.lock();
      return sweep(all(host));
    } catch (IOException e) {
      throw new BermException("list " + all(host), e, "check its permissions");
    }
  }

  private static List<String> sweep(FilePath all) throws IOException {
    List<String> used = new ArrayList<>();
    for (NoFollowFiles.Entry entry : NoFollowFiles.list(all)) {
      try (Fd folder = NoFollowFiles.open(all.child(entry.name()))) {
        if (folder.isLocked()) {
          used.add(entry.name());
        } else {
          NoFollowDirs.removeTree(all.child(entry.name()));
        }
      }
    }
    return used.stream().sorted().toList();
  }

  static SandboxNameLock take(HostEnvironment host, String name) throws IOException {
    FilePath folder = socket(host, name).parent();
    NoFollowFiles.makeFolders(folder.parent());
    try (Fd turn = NoFollowFiles.open(folder.parent())) {
      turn.lock();
      if (sweep(folder.parent()).contains(name)) {
        throw taken(name);
      }
      NoFollowDirs.makeFolder(folder);
      Fd lock = NoFollowFiles.open(folder);
      lock.lock();
      return new SandboxNameLock(folder, lock);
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
        Fd turn = NoFollowFiles.open(folder.parent())) {
      turn.lock();
      NoFollowDirs.removeTree(folder);
    }
  }
}
