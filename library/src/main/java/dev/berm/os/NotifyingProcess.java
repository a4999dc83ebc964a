package dev.berm.os;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Libc;
import dev.berm.core.os.NoFollowFiles;
import java.util.Optional;

/** The process that made an intercepted call, by the numbers that the sandbox sees. */
public final class NotifyingProcess {
  private static final int PIDFD_OPEN = 434;
  private static final int PIDFD_GETFD = 438;
  private static final int MAX_STATUS = 8192;

  private final SeccompNotification call;
  private final String status;

  public NotifyingProcess(SeccompNotification call) {
    this.call = call;
    this.status = statusOf(call.thread());
  }

  /** 0 if the process has gone. */
  public int pid() {
    return lastNumber(status, "NStgid");
  }

  int thread() {
    return lastNumber(status, "NSpid");
  }

  public int parent() {
    return lastNumber(statusOf(lastNumber(status, "PPid")), "NStgid");
  }

  /** The executable that it runs, unless it has gone or has cleared PR_SET_DUMPABLE. */
  public Optional<String> program() {
    return NoFollowFiles.readLink(FilePath.of("/proc/" + call.thread() + "/exe"));
  }

  /** The caller's very own standard error, whatever kind of file that is. */
  public Fd standardError() throws Errno {
    try (Fd process = new Fd(Libc.SYSCALL.call(PIDFD_OPEN, lastNumber(status, "Tgid"), 0))) {
      call.requireWaiting();
      return new Fd(Libc.SYSCALL.call(PIDFD_GETFD, process.number(), 2, 0));
    }
  }

  private static String statusOf(int thread) {
    try (Fd file = NoFollowFiles.open(FilePath.of("/proc/" + thread + "/status"))) {
      byte[] text = new byte[MAX_STATUS];
      return new String(text, 0, file.read(text, 0, text.length), ISO_8859_1);
    } catch (Errno e) {
      return "";
    }
  }

  /** The last id in an NSpid line is the one in the process's own namespace. */
  private static int lastNumber(String status, String field) {
    int start = status.indexOf("\n" + field + ":");
    int end = start < 0 ? -1 : status.indexOf('\n', start + 1);
    return end < 0 ? 0 : Integer.parseInt(status, status.lastIndexOf('\t', end) + 1, end, 10);
  }
}
