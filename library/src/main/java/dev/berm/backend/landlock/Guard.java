package dev.berm.backend.landlock;

import dev.berm.BermException;
import dev.berm.backend.Channel;
import dev.berm.backend.Interceptor;
import dev.berm.backend.Landlock;
import dev.berm.host.Host;
import dev.berm.network.Reception;
import dev.berm.sys.Errno;
import dev.berm.sys.Fd;
import dev.berm.sys.Rights;
import dev.berm.sys.WaitingCall;
import dev.berm.text.FilePath;
import dev.berm.text.OsText;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * The first process's parent, to which go the calls that Landlock cannot judge. They are made there
 * and not in the JVM, which may have capabilities and is too slow to fork. See guard.c.
 */
final class Guard implements Interceptor.Handler {
  private static final String ALWAYS =
      "bind listen connect ioctl"
          + " prlimit64 setpriority ioprio_set"
          + " sched_setaffinity sched_setattr sched_setparam sched_setscheduler";
  private static final String SIGNALS = "kill tkill tgkill rt_sigqueueinfo rt_tgsigqueueinfo fcntl";
  private static final int SIGNAL_SCOPE = 2;

  private final Role role;
  private final Channel init;
  private final Set<String> calls = new HashSet<>(OsText.split(ALWAYS, ' '));

  Guard(FilePath program, Landlock landlock, Reception reception) throws IOException {
    requireTracing();
    role = new Role(program, "guard");
    Fd.Pair inner = Rights.socketPair();
    Fd.Pair door = Rights.socketPair();
    init = new Channel(inner.first());
    Thread.ofPlatform().daemon().name("doorman").start(new Doorman(door.first(), reception));
    try {
      try (Fd first = inner.second();
          Fd gateway = door.second()) {
        role.channel()
            .send(List.of(first, gateway), "first", landlock.hasScopes() ? SIGNAL_SCOPE : 0);
      }
      if (role.channel().reply().value() != 0) {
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
    String scope = Host.textOf(FilePath.of("/proc/sys/kernel/yama/ptrace_scope")).strip();
    if (scope.equals("2") || scope.equals("3")) {
      throw new BermException(
          "the landlock backend must read its commands' memory, which kernel.yama.ptrace_scope = "
              + scope
              + " forbids; set that to 1, or choose another backend");
    }
  }

  /** To the first process. */
  Channel init() {
    return init;
  }

  void allow(Grants grants) throws IOException {
    List<Object> request = new ArrayList<>(List.of("writable"));
    request.addAll(grants.writable());
    role.channel().ask(List.of(), request.toArray());
    for (FilePath socket : grants.sockets()) {
      role.channel().ask(List.of(), "reachable", socket);
    }
  }

  synchronized List<Fd> terminal() throws IOException {
    return role.channel().ask(List.of(), "terminal");
  }

  @Override
  public Set<String> calls() {
    return calls;
  }

  @Override
  public boolean takes(String name, WaitingCall call) {
    List<Object> request = new ArrayList<>(List.of("call", name, call.id(), call.thread()));
    for (int i = 0; i < 6; i++) {
      request.add(call.argument(i));
    }
    try {
      role.channel().send(List.of(call.listener()), request.toArray());
    } catch (Errno e) {
      call.fail(Errno.ENOSYS);
      init.hangUp(); // no command runs on without its guard
    }
    return true;
  }

  /** The guard is the last to go. */
  void awaitEnd() {
    role.awaitEnd();
  }

  void close() {
    init.close();
    role.close();
  }
}
