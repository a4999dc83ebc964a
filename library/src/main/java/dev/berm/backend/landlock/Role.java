package dev.berm.backend.landlock;

import dev.berm.backend.Channel;
import dev.berm.sys.Child;
import dev.berm.sys.Errno;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Fd;
import dev.berm.sys.Rights;
import dev.berm.text.FilePath;
import java.util.List;

/** berm-init in one of its roles on the host. It ends when its channel closes. */
final class Role {
  private final Channel channel;
  private final Child process;

  Role(FilePath program, String name) throws Errno {
    Fd.Pair ends = Rights.socketPair();
    try (Fd theirs = ends.second();
        Fd nothing = ExactFiles.open(FilePath.of("/dev/null"))) {
      process =
          Child.start(
              List.of(program.toString(), name), List.of(nothing, nothing, nothing, theirs));
    } catch (Errno e) {
      ends.close();
      throw e;
    }
    channel = new Channel(ends.first());
  }

  Channel channel() {
    return channel;
  }

  void awaitEnd() {
    process.await();
  }

  void close() {
    channel.close();
    awaitEnd();
  }
}
