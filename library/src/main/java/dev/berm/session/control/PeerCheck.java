package dev.berm.session.control;

import dev.berm.BermException;
import dev.berm.core.os.CurrentProcess;
import dev.berm.core.os.Darwin;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.os.UnixSockets;
import java.io.IOException;

/** Decides who may use a control socket. No sandbox can see one, so this is a second check. */
final class PeerCheck {
  private static final int OWN_DEPTH = namespaceDepth("self");

  private PeerCheck() {}

  static void requireOwner(Fd connection) throws IOException {
    UnixSockets.Peer peer = UnixSockets.peer(connection);
    if (peer.uid() != CurrentProcess.uid()) {
      throw new BermException("this run belongs to another user; steer it as that user");
    }
    if (Darwin.HERE ? Darwin.isSandboxed(peer.pid()) : isInOtherNamespace(peer.pid())) {
      throw new BermException(
          "a run cannot be steered from a sandbox or another container; use a terminal beside the one that started it");
    }
  }

  /** Every sandbox has a process namespace below that of the Berm that made it. */
  private static boolean isInOtherNamespace(int pid) {
    int depth = namespaceDepth(Integer.toString(pid));
    int own = OWN_DEPTH == 0 ? namespaceDepth("self") : OWN_DEPTH; // the first read may have failed
    return depth == 0 || depth != own;
  }

  /** Zero if the process cannot be seen. */
  private static int namespaceDepth(String process) {
    // The process chooses its own name, but the kernel escapes a line feed in it.
    return OsText.split(OsText.ofFile(FilePath.of("/proc/" + process + "/status")), '\n').stream()
        .filter(line -> line.startsWith("NSpid:"))
        .mapToInt(line -> OsText.split(line, '\t').size() - 1)
        .sum();
  }
}
