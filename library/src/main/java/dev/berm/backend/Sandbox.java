package dev.berm.backend;

import dev.berm.BermException;
import dev.berm.host.Host;
import dev.berm.plan.Mount;
import dev.berm.plan.Plan;
import dev.berm.settings.Key;
import dev.berm.settings.Limit;
import dev.berm.sys.Child;
import dev.berm.sys.Errno;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Fd;
import dev.berm.sys.Rights;
import dev.berm.text.FilePath;
import dev.berm.text.OsText;
import java.io.IOException;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.function.IntConsumer;

/**
 * One Linux sandbox. Use it in this order: {@link #create}, {@link #limit}, {@link #mount}, {@link
 * #confine}, start the {@link #job}, {@link #await}. For many commands, use {@link
 * #confineForCalls} and a {@link #warden} for each. Closing it ends every process inside.
 */
public final class Sandbox implements AutoCloseable {
  private static final int SIGKILL = 9;

  private final Landlock landlock;
  private final Channel init;
  private final Channel keeper;
  private final Child bubblewrap;
  private final Child keeperProcess;
  private final Mounter mounter;
  private final Cgroups cgroups;
  private final Limiter limiter;
  private final Interceptor interceptor = new Interceptor();
  private final Job job;
  private List<Mount> mounts = List.of();

  private Sandbox(
      Landlock landlock, Channel init, Channel keeper, Child bubblewrap, Child keeperProcess) {
    this.landlock = landlock;
    this.init = init;
    this.keeper = keeper;
    this.bubblewrap = bubblewrap;
    this.keeperProcess = keeperProcess;
    this.mounter = new Mounter(keeper);
    this.cgroups = new Cgroups(keeper);
    this.limiter = new Limiter(init, cgroups);
    this.job = jobUnder(init);
  }

  /** Makes the namespaces, with an empty root and no network. */
  public static Sandbox create(Host host, Bubblewrap bubblewrap, Landlock landlock) {
    FilePath helper = host.program().getFirst().child("berm-init");
    try (Fd nothing = ExactFiles.open(FilePath.of("/dev/null"));
        Fd.Pair complaints = Fd.pipe()) {
      Fd.Pair inner = Rights.socketPair();
      Fd.Pair outer = Rights.socketPair();
      Fd errors = complaints.second();
      Child first =
          Child.start(bubblewrap.command(helper), List.of(nothing, errors, errors, inner.second()));
      Child second =
          Child.start(
              List.of(helper.toString(), "keeper"),
              List.of(nothing, nothing, nothing, outer.second()));
      List.of(inner.second(), outer.second(), errors).forEach(Fd::close);
      Sandbox sandbox =
          new Sandbox(
              landlock, new Channel(inner.first()), new Channel(outer.first()), first, second);
      Optional<Channel.Message> greeting = sandbox.init.receive();
      if (greeting.isEmpty()) {
        sandbox.close();
        throw NamespaceAdvice.explain(host, OsText.decode(complaints.first().readUpTo(2000)));
      }
      sandbox.admitKeeper(host, greeting.get().fds());
      return sandbox;
    } catch (IOException e) {
      throw new BermException(
          "start " + bubblewrap.program() + " with " + helper, e, "install them again");
    }
  }

  private void admitKeeper(Host host, List<Fd> namespaces) {
    try {
      keeper.ask(namespaces, "enter");
    } catch (IOException e) {
      close();
      throw NamespaceAdvice.explain(host, BermException.reason(e));
    } finally {
      namespaces.forEach(Fd::close);
    }
  }

  /** Builds the view, and returns notes on anything that was done another way than planned. */
  public List<String> mount(Plan plan, List<Overlay> overlays) {
    mounts = plan.mounts();
    if (!plan.policy().files().layered().isEmpty()) {
      interceptor.add(new FolderRenames(init, cgroups));
    }
    if (!plan.policy().commands().isEmpty()) {
      interceptor.expect("execve", "execveat");
    }
    return mounter.build(plan, overlays);
  }

  /** Call this between {@link #mount} and {@link #confine}. */
  public void intercept(Interceptor.Handler handler) {
    interceptor.add(handler);
  }

  public Enforced limit(Limit limit) {
    return limiter.apply(limit);
  }

  /** A socket in the sandbox's network, for the supervisor to use. */
  public synchronized Fd socket(int family, int type, int protocol) throws IOException {
    return keeper.ask(List.of(), "socket", family, type, protocol).getFirst();
  }

  /** The one command whose end is the sandbox's. */
  public Job job() {
    return job;
  }

  private Job jobUnder(Channel parent) {
    return new Job(parent, interceptor, cgroups, this::kill);
  }

  /** Applies Landlock and the filter. The streams are those that the command will be given. */
  public void confine(List<Fd> streams) {
    landlock.require();
    List<Object> request = new ArrayList<>(List.of("confine"));
    SeccompFilter.compile(SeccompFilter.Machine.current(), limiter.usesAffinity())
        .forEach(step -> request.add(step.packed()));
    try {

      landlock.describe(init, mounts, streams);
      init.ask(List.of(), request.toArray());
      limiter.watch(mounts);
    } catch (IOException e) {
      throw new BermException(
          "confine the sandbox", e, "Berm needs a kernel with Landlock and seccomp filters");
    }
    interceptor.prepare(init);
  }

  /**
   * Like {@link #confine}, for commands that cannot trace each other or reach each other's streams.
   */
  public void confineForCalls() {
    confine(List.of());
    try {
      landlock.describeSeparation(init);
    } catch (IOException e) {
      throw new BermException("separate the sandbox's commands", e, "run: berm doctor");
    }
  }

  /** Any thread may call this. */
  public Warden warden() throws IOException {
    return new Warden(init, this::jobUnder);
  }

  /** Like {@link #kill}, but first lets a folder that is being renamed become whole again. */
  public void finish() {
    try {
      init.send(List.of(), "finish");
    } catch (Errno e) {
      kill();
    }
  }

  /** Whether a cgroup has killed a process or refused a fork so far. */
  public boolean hasReached(Key limit) {
    return cgroups.reached().contains(limit);
  }

  /** Ends every process inside. Any thread may call this. */
  public void kill() {
    init.hangUp();
  }

  /**
   * Waits until the command has ended and nothing is left inside. Stops are passed on by signal.
   */
  public Ending await(IntConsumer onStop) {
    Set<Key> limits = EnumSet.noneOf(Key.class);
    int status = 128 + SIGKILL;
    int signal = SIGKILL;
    for (Optional<Channel.Message> next = nextEvent(); next.isPresent(); next = nextEvent()) {
      Channel.Message event = next.get();
      switch (event.name()) {
        case "stopped" -> onStop.accept(event.value());
        case "limit" -> limits.add(Key.valueOf(event.detail().toUpperCase(Locale.ROOT)));
        default -> {
          signal = event.name().equals("killed") ? event.value() : 0;
          status = signal == 0 ? event.value() : 128 + signal;
        }
      }
    }
    bubblewrap.await();
    limits.addAll(cgroups.reached());
    return new Ending(limits.contains(Key.TIMEOUT) ? Ending.TIMED_OUT : status, signal, limits);
  }

  private Optional<Channel.Message> nextEvent() {
    try {
      return init.receive();
    } catch (IOException e) {
      kill();
      return Optional.empty();
    }
  }

  @Override
  public void close() {
    init.close();
    bubblewrap.await();
    cgroups.close();
    keeper.close();
    keeperProcess.await();
    mounter.close();
  }
}
