package dev.berm.core.linux;

import dev.berm.core.os.ChildProcess;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.ScmRights;
import java.util.List;

/** berm-init in one of its roles on the host. It ends when its channel closes. */
public final class HelperProcess {
  private final ControlChannel channel;
  private final ChildProcess process;

  public HelperProcess(FilePath program, String name) throws Errno {
    Fd.Pair ends = ScmRights.socketPair();
    try (Fd theirs = ends.second();
        Fd nothing = NoFollowFiles.open(FilePath.of("/dev/null"))) {
      process =
          ChildProcess.start(
              List.of(program.toString(), name), List.of(nothing, nothing, nothing, theirs));
    } catch (Errno e) {
      ends.close();
      throw e;
    }
    channel = new ControlChannel(ends.first());
  }

  /** Takes one that is already running. */
  public HelperProcess(ChildProcess process, Fd socket) {
    this.process = process;
    this.channel = new ControlChannel(socket);
  }

  public ControlChannel channel() {
    return channel;
  }

  public int pid() {
    return process.pid();
  }

  public void awaitEnd() {
    process.await();
  }

  public void close() {
    channel.close();
    awaitEnd();
  }
}
