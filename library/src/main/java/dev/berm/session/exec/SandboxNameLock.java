package dev.berm.session.exec;

import dev.berm.BermException;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.ResolvedPath;
import dev.berm.state.HostEnvironment;
import dev.berm.state.RunFolder;
import java.io.IOException;
import java.util.List;

/**
 * A live sandbox's name, which is a folder in Berm's state with a socket in it. Its owner holds a
 * lock on the folder, so one that is unlocked was left by a sandbox that died.
 */
public final class SandboxNameLock implements AutoCloseable {
  private final RunFolder folder;

  private SandboxNameLock(RunFolder folder) {
    this.folder = folder;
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
    try {
      return RunFolder.inUse(all(host));
    } catch (IOException e) {
      throw new BermException("list " + all(host), e, "check its permissions");
    }
  }

  static SandboxNameLock take(HostEnvironment host, String name) throws IOException {
    return new SandboxNameLock(
        RunFolder.claim(socket(host, name).parent()).orElseThrow(() -> taken(name)));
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
    folder.close();
  }
}
