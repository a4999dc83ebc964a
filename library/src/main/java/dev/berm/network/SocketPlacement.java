package dev.berm.network;

import dev.berm.core.os.FilePath;
import java.io.IOException;

/** How a backend makes the path of a granted Unix socket lead to Berm's relay. */
public interface SocketPlacement {
  /**
   * Returns what ends any upkeep. The path then leads nowhere, since the relay is closed.
   *
   * @param relay a listening socket, which is unlinked when this returns
   */
  Runnable place(HostSocket socket, FilePath relay) throws IOException;
}
