package dev.berm.core.gateway;

import dev.berm.core.os.Fd;
import java.io.IOException;

/** Makes sockets in the sandbox's network namespace. */
public interface SocketSource {
  Fd open(int family, int type, int protocol) throws IOException;
}
