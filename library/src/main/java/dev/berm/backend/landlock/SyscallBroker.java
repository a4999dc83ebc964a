package dev.berm.backend.landlock;

import dev.berm.BermException;
import dev.berm.backend.SyscallInterceptor;
import dev.berm.core.linux.ControlChannel;
import dev.berm.core.linux.HelperProcess;
import dev.berm.core.linux.Landlock;
import dev.berm.core.linux.MessageFraming;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ScmRights;
import dev.berm.network.HostSocket;
import dev.berm.network.LoopbackListener;
import dev.berm.network.SocketPlacement;
import dev.berm.os.SeccompNotification;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * Init's parent, which checks and makes the system calls that Landlock cannot restrict. They are
 * not made in the JVM, which may have capabilities and is too slow to fork. See broker.c.
 */
final class SyscallBroker implements SyscallInterceptor.Handler, SocketPlacement {
  private static final String ALWAYS =
      "bind listen connect ioctl"
          + " prlimit64 setpriority ioprio_set"
          + " sched_setaffinity sched_setattr sched_setparam sched_setscheduler";
  private static final String SIGNALS = "kill tkill tgkill rt_sigqueueinfo rt_tgsigqueueinfo fcntl";
  private static final int SIGNAL_SCOPE = 2;

  private final HelperProcess process;
  private final ControlChannel init;
  private final Set<String> calls = new HashSet<>(OsText.split(ALWAYS, ' '));

  SyscallBroker(FilePath program, Landlock landlock, LoopbackListener listener) throws IOException {
    requireTracing();
    process = new HelperProcess(program, "broker");
    Fd.Pair inner = ScmRights.socketPair();
    Fd.Pair brokered = ScmRights.socketPair();
    init = new ControlChannel(inner.first());
    Thread.ofPlatform()
        .daemon()
        .name("connect-broker")
        .start(new ConnectBroker(new MessageFraming(brokered.first()), listener));
    try {
      try (Fd first = inner.second();
          Fd gateway = brokered.second()) {
        int scopes = landlock.hasScopes() ? SIGNAL_SCOPE : 0;
        process.channel().send(List.of(first, gateway), "start-init", scopes);
      }
      if (process.channel().reply().value() != 0) {
        calls.add("socket");
      }
      init.answer();
    } catch (IOException e) {
      close();
      throw e;
    }
    if (!landlock.hasScopes()) {
      calls.addAll(OsText.split(SIGNALS, ' '));
    }
  }

  private static void requireTracing() {
    String scope = OsText.ofFile(FilePath.of("/proc/sys/kernel/yama/ptrace_scope")).strip();
    if (scope.equals("2") || scope.equals("3")) {
      throw new BermException(
          "the landlock backend must read its commands' memory, which kernel.yama.ptrace_scope = "
              + scope
              + " forbids; set that to 1, or choose another backend");
    }
  }

  int pid() {
    return process.pid();
  }

  /** To the first process. */
  ControlChannel init() {
    return init;
  }

  void allow(LandlockRules rules) throws IOException {
    List<Object> request = new ArrayList<>(List.of("writable"));
    request.addAll(rules.writable);
    process.channel().ask(List.of(), request.toArray());
    for (FilePath socket : rules.sockets) {
      process.channel().ask(List.of(), "reachable", socket);
    }
  }

  @Override
  public synchronized Runnable place(HostSocket socket, FilePath relay) throws IOException {
    process.channel().ask(List.of(), "relay", socket.path(), relay);
    return () -> {};
  }

  synchronized List<Fd> terminal() throws IOException {
    return process.channel().ask(List.of(), "terminal");
  }

  @Override
  public Set<String> calls() {
    return calls;
  }

  @Override
  public boolean takes(String name, SeccompNotification call) {
    List<Object> request = new ArrayList<>(List.of("call", name, call.id(), call.thread()));
    for (int i = 0; i < 6; i++) {
      request.add(call.argument(i));
    }
    try {
      process.channel().send(List.of(call.listener()), request.toArray());
    } catch (Errno e) {
      call.fail(Errno.ENOSYS);
      init.hangUp(); // no command may run on without the broker
    }
    return true;
  }

  /** The broker exits after every other process. */
  void awaitEnd() {
    process.awaitEnd();
  }

  void close() {
    init.close();
    process.close();
  }
}
