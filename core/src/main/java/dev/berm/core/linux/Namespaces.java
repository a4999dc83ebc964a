package dev.berm.core.linux;

import dev.berm.BermException;
import dev.berm.core.gateway.NftRedirect;
import dev.berm.core.os.ChildProcess;
import dev.berm.core.os.CurrentProcess;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Poll;
import dev.berm.core.os.ScmRights;
import dev.berm.core.plan.Mount;
import dev.berm.core.plan.Plan;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * New namespaces, with init as their process 1, and the mount helper that builds their view from
 * outside. They start with an empty root and no network.
 */
public final class Namespaces implements AutoCloseable {
  /** Holds a second view of some mounts, for a guest's file server. */
  public static final FilePath SHARED = FilePath.of("/.berm/shared");

  /** The kernel or bubblewrap has refused the namespaces. The message is theirs. */
  public static final class UnavailableException extends Exception {
    UnavailableException(String reason) {
      super(reason);
    }
  }

  private final ChildProcess bubblewrap;
  private final ControlChannel init;
  private final HelperProcess mountHelperProcess;
  private final ControlChannel mountHelper;
  private final Cgroups cgroups;
  private final ResourceLimiter limiter;
  private List<Mount> mounts = List.of();
  private LiveMounts liveMounts;
  private NftRedirect.@Nullable Result redirect;

  /** Takes processes that are already running. {@link #enter} must come next. */
  public Namespaces(ChildProcess bubblewrap, Fd init, HelperProcess helper, boolean hasEngine) {
    this.bubblewrap = bubblewrap;
    this.init = new ControlChannel(init);
    mountHelperProcess = helper;
    mountHelper = mountHelperProcess.channel();
    liveMounts = new LiveMounts(mountHelper, List.of());
    cgroups = new Cgroups(mountHelper);
    // RLIMIT_NPROC counts by user id, so it would miss the containers.
    limiter = new ResourceLimiter(this.init, CurrentProcess.uid() != 0 && !hasEngine);
  }

  /**
   * Nothing in them depends on a policy or on the host's state until {@link #copyHostMounts}, so
   * they can be started ahead.
   *
   * @param outer for a container engine, a prefix that opens a user namespace as descriptor 4
   * @param program berm-init
   * @param asRoot whether the user is uid 0 inside
   */
  public static Namespaces start(
      List<String> outer, FilePath bubblewrap, FilePath program, boolean asRoot)
      throws UnavailableException {
    try (Fd.Pair errors = Fd.pipe();
        Fd nothing = NoFollowFiles.open(FilePath.of("/dev/null"))) {
      Fd.Pair inner = ScmRights.socketPair();
      List<Fd> fds = List.of(nothing, errors.second(), errors.second(), inner.second());
      ChildProcess process = ChildProcess.start(command(outer, bubblewrap, program, asRoot), fds);
      inner.second().close();
      errors.second().close();
      HelperProcess helper = new HelperProcess(program, "mount-helper");
      Namespaces space = new Namespaces(process, inner.first(), helper, !outer.isEmpty());
      if (!space.enter()) {
        throw new UnavailableException(OsText.decode(errors.first().readUpTo(2000)));
      }
      return space;
    } catch (IOException e) {
      throw new BermException("start " + bubblewrap + " with " + program, e, "install them again");
    }
  }

  /** Has the mount helper join them. If bubblewrap has failed, closes them and returns false. */
  public boolean enter() throws IOException, UnavailableException {
    Optional<ControlChannel.Message> greeting = init.receive();
    if (greeting.isEmpty()) {
      close();
      return false;
    }
    try {
      askMountHelper(greeting.get().fds(), "enter");
      return true;
    } finally {
      greeting.get().fds().forEach(Fd::close);
    }
  }

  /**
   * Nothing here comes from a policy, a command or the project: the mount helper makes those mounts
   * by descriptor. So bubblewrap's following of links before 0.12 (CVE-2026-87766) finds no link,
   * and no argument can be mistaken for an option. There is no --die-with-parent, which follows the
   * starting thread; init exits when its channel closes. The launcher's prefork.c has a copy.
   */
  public static List<String> command(
      List<String> outer, FilePath bubblewrap, FilePath program, boolean asRoot) {
    String options =
        (asRoot ? "--uid 0 --gid 0 " : "")
            + (outer.isEmpty() ? "--unshare-user" : "--userns 4")
            + " --unshare-pid --unshare-ipc --unshare-uts --unshare-net --as-pid-1"
            + " --cap-drop ALL --new-session --proc /proc --dev /dev --chdir / --ro-bind";
    List<String> command = new ArrayList<>(outer);
    command.add(bubblewrap.toString());
    command.addAll(OsText.split(options, ' '));
    command.addAll(List.of(program.toString(), "/.berm/berm-init", "/.berm/berm-init", "init"));
    return command;
  }

  /** Gives the mount helper the host's mounts as they are now, to bind from. */
  public void copyHostMounts() throws UnavailableException {
    askMountHelper(List.of(), "copy-mounts");
  }

  private void askMountHelper(List<Fd> fds, String request) throws UnavailableException {
    try {
      mountHelper.ask(fds, request);
    } catch (IOException e) {
      close();
      throw new UnavailableException(BermException.reason(e));
    }
  }

  /** Both processes only answer requests, so a readable socket means that one has exited. */
  public boolean areWaiting() {
    try {
      return !Poll.one(init.frames().socket(), Poll.READ, 0)
          && !Poll.one(mountHelper.frames().socket(), Poll.READ, 0);
    } catch (IOException e) {
      return false;
    }
  }

  /** Redirects the network namespace's traffic to the gateway, on the first call. */
  public NftRedirect.Result redirect() {
    if (redirect == null) {
      redirect = NftRedirect.install(this::socket);
    }
    return redirect;
  }

  public ControlChannel init() {
    return init;
  }

  public ControlChannel mountHelper() {
    return mountHelper;
  }

  public int mountHelperPid() {
    return mountHelperProcess.pid();
  }

  /** That of bubblewrap, whose only child is init. */
  public int bubblewrapPid() {
    return bubblewrap.pid();
  }

  public Cgroups cgroups() {
    return cgroups;
  }

  public ResourceLimiter limiter() {
    return limiter;
  }

  /**
   * Builds the view, and returns notes on anything that was done another way than planned.
   *
   * @param shared paths to show again under {@link #SHARED}
   * @param devices the host's devices that the sandbox may use
   */
  public List<String> mount(
      Plan plan, List<Overlay> overlays, List<FilePath> shared, List<FilePath> devices) {
    this.mounts = plan.mounts();
    this.liveMounts = new LiveMounts(mountHelper, shared);
    return new Mounter(mountHelper, List.of()).build(plan, overlays, shared, devices);
  }

  public LiveMounts liveMounts() {
    return liveMounts;
  }

  /** A socket in the new network namespace, for the supervisor to use. */
  public Fd socket(int family, int type, int protocol) throws IOException {
    synchronized (mountHelper) {
      return mountHelper.ask(List.of(), "socket", family, type, protocol).getFirst();
    }
  }

  /**
   * Has init drop its privileges, apply Landlock and the seccomp filter, and watch the limits.
   *
   * @param streams those that the command will be given
   * @param savedVersions the folder into which the write gate links the files that it saves
   * @param later what Landlock must allow besides the mounts
   */
  public void confine(
      Landlock landlock, List<Fd> streams, Optional<Fd> savedVersions, List<Mount> later) {
    List<Mount> allowed = new ArrayList<>(mounts);
    allowed.addAll(later);
    try {
      landlock.addRules(init, allowed, streams);
      landlock.allowLinksInto(init, savedVersions);
      SeccompFilter.apply(init, SeccompFilter.Machine.current(), limiter.usesAffinity(), List.of());
      limiter.watch(mounts);
    } catch (IOException e) {
      throw new BermException(
          "confine the sandbox", e, "Berm needs a kernel with Landlock and seccomp filters");
    }
  }

  /** Kills what the mount helper has launched, and waits for it. */
  public void endLaunched() {
    try {
      synchronized (mountHelper) {
        mountHelper.ask(List.of(), "end-launched");
      }
    } catch (IOException _) {
      // The mount helper has exited, and the kernel has then killed its child.
    }
  }

  public void awaitEmpty() {
    bubblewrap.await();
  }

  @Override
  public void close() {
    init.close();
    bubblewrap.await();
    cgroups.close();
    mountHelperProcess.close();
  }
}
