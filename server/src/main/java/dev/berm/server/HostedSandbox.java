package dev.berm.server;

import dev.berm.BermException;
import dev.berm.audit.RunLog;
import dev.berm.config.NetworkSettings;
import dev.berm.core.os.Darwin;
import dev.berm.core.os.Fd;
import dev.berm.core.rules.RuleSource;
import dev.berm.os.Diagnostics;
import dev.berm.server.layers.LayerStack;
import dev.berm.server.layers.LayerStore;
import dev.berm.server.layers.Restore;
import dev.berm.server.layers.SandboxFiles;
import dev.berm.session.ResolvedPolicy;
import dev.berm.session.RunRequest;
import dev.berm.session.exec.ExecRequest;
import dev.berm.session.exec.LiveSandbox;
import dev.berm.session.exec.PipedProcess;
import dev.berm.state.EphemeralHome;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Json;
import dev.berm.state.Project;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** One hosted sandbox, for the process that supervises it. */
public final class HostedSandbox implements SandboxRegistry.Location {
  private static final RuleSource OWNER_ACCESS =
      RuleSource.builtIn("its owner may reach a hosted sandbox's ports");

  private static final Duration TERM_GRACE = Duration.ofSeconds(2);

  private final LiveSandbox live;
  private final Map<String, String> variables;
  private final Semaphore commandPermits;
  private final Diagnostics diagnostics;
  private final Map<Integer, HostedProcess> processes = new ConcurrentHashMap<>();

  /** Above Linux's PID_MAX_LIMIT. For backends that report no pid. */
  private final AtomicInteger madeUpPid = new AtomicInteger(1 << 23);

  /**
   * Read to start a command, and written from {@link #freeze} to {@link #pause} or {@link #thaw}.
   */
  private final ReentrantReadWriteLock starts = new ReentrantReadWriteLock();

  private final PolledWatchers watchers = new PolledWatchers();
  private final CodeInterpreter interpreter = new CodeInterpreter(this);
  private final UsageSampler usage;
  private volatile SandboxPolicyInputs inputs;
  private volatile Optional<SandboxFiles> ownFiles = Optional.empty();
  private volatile boolean ending;
  private volatile boolean paused;

  private HostedSandbox(
      LiveSandbox live,
      SandboxPolicyInputs inputs,
      Map<String, String> variables,
      Semaphore permits,
      Diagnostics diagnostics) {
    this.live = live;
    this.inputs = inputs;
    this.usage =
        new UsageSampler(live, () -> ownFiles.map(SandboxFiles::savedHomeBytes).orElse(0L));
    this.variables = variables;
    this.commandPermits = permits;
    this.diagnostics = diagnostics;
  }

  public static Project project(HostEnvironment host, SandboxPolicyInputs inputs) {
    return new EphemeralHome(homeBytes(inputs), List.of()).project(host);
  }

  private static OptionalLong homeBytes(SandboxPolicyInputs inputs) {
    long bytes = inputs.quota().amount(Quota.DISK);
    return bytes == 0 ? OptionalLong.empty() : OptionalLong.of(bytes);
  }

  /** Opens one that can save its files in a store, and that may start from saved ones. */
  static HostedSandbox open(
      HostEnvironment host,
      SandboxPolicyInputs inputs,
      List<String> label,
      Semaphore permits,
      Diagnostics diagnostics,
      LayerStore store,
      Optional<LayerStack> from) {
    try (Restore restore = new Restore(store, from, homeBytes(inputs))) {
      ResolvedPolicy resolved =
          ResolvedPolicy.of(host, restore.home().project(host), inputs.settings());
      HostedSandbox sandbox = open(resolved, inputs, label, permits, diagnostics);
      try {
        sandbox.ownFiles = Optional.of(restore.finish(sandbox.live));
        resolved.backend().prefork(host, false); // for the next sandbox
        return sandbox;
      } catch (RuntimeException e) {
        sandbox.kill("its files could not be restored");
        throw e;
      }
    }
  }

  /**
   * The label's second word is the sandbox's id. Each command that runs takes one of the permits.
   */
  public static HostedSandbox open(
      ResolvedPolicy resolved,
      SandboxPolicyInputs inputs,
      List<String> label,
      Semaphore permits,
      Diagnostics diagnostics) {
    Map<String, String> variables =
        checked(List.of("true"), ".", inputs.variables(label.get(1)), 0).variables();
    LiveSandbox live =
        LiveSandbox.open(resolved.host(), RunRequest.of(resolved), label, diagnostics);
    HostedSandbox sandbox = new HostedSandbox(live, inputs, variables, permits, diagnostics);
    try {
      sandbox.requireDisk(inputs.quota());
      if (inputs.isForGuest()) {
        // From inside, a gateway that refuses everything cannot be told from one that does not.
        live.session().gateway().stopListening();
      }
      return sandbox;
    } catch (RuntimeException e) {
      sandbox.kill("it could not be set up");
      throw e;
    }
  }

  /** Measures the home from inside, since a container engine may silently ignore the size. */
  private void requireDisk(Quota quota) {
    long most = quota.amount(Quota.DISK);
    long found = files().measureHome();
    if (most > 0 && (found > most || found == 0)) {
      String backend = live.session().resolved().backend().name();
      String problem =
          "the " + backend + " backend does not hold a home to " + quota.written(Quota.DISK);
      if (quota.given().containsKey(Quota.DISK)) {
        throw new BermException(
            problem + "; choose another backend, or " + Quota.flag(Quota.DISK) + " none");
      }
      diagnostics.report(problem + ", so the default disk quota does not apply");
    }
  }

  public boolean isOpen() {
    return !ending && live.whyEnded().isEmpty();
  }

  public RunLog run() {
    return RunLog.of(live.session().resolved().host(), live.session().log().id());
  }

  public FileCalls files() {
    return new FileCalls(this, live.session().plan());
  }

  boolean canPause() {
    return !Darwin.HERE && SandboxFiles.isSupported(live);
  }

  /** See {@link SandboxFiles#save}. Freeze the sandbox first. */
  LayerStack save(long mostNewBytes, boolean forFork) {
    return ownFiles.orElseThrow().save(mostNewBytes, forFork);
  }

  public PolledWatchers watchers() {
    return watchers;
  }

  public CodeInterpreter interpreter() {
    return interpreter;
  }

  /** With the network as narrowed since the start. */
  public SandboxPolicyInputs inputs() {
    return inputs;
  }

  /** When this returns, the connections that the options deny have been reset. */
  public synchronized void narrow(NetworkRestriction wanted) {
    SandboxPolicyInputs narrowed = inputs.narrowed(wanted);
    live.session().gateway().narrow(NetworkSettings.rules(narrowed.settings()), wanted.describe());
    inputs = narrowed;
  }

  /** See {@link SandboxRegistry#metrics}. */
  public List<?> metrics(SandboxInfo info, long start, long end) {
    return usage.between(start, end, new JsonBody(info.sizes()));
  }

  /** A command of the client's, in a folder as {@link FileCalls#resolve} reads it. */
  public ExecRequest execRequest(
      List<String> words, String folder, Map<String, String> set, long timeout) {
    Map<String, String> all = new HashMap<>(variables);
    all.putAll(set);
    return checked(words, files().resolve(folder), all, timeout);
  }

  static ExecRequest checked(
      List<String> words, String folder, Map<String, String> set, long timeout) {
    try {
      return new ExecRequest(words, folder, set, timeout);
    } catch (BermException e) {
      throw new HttpError(400, e.getMessage());
    }
  }

  /** Starts a process, unless the key runs too many already. */
  PipedProcess launch(Function<LiveSandbox, PipedProcess> start) {
    ownFiles.ifPresent(SandboxFiles::refreshQuota);
    if (!commandPermits.tryAcquire()) {
      throw new HttpError(429, "this key runs too many commands at once; end some");
    }
    starts.readLock().lock();
    try {
      if (paused) {
        throw HttpError.gone();
      }
      PipedProcess process = start.apply(live);
      usage.noteWork();
      CompletableFuture<?> _ = process.onExit().thenRun(commandPermits::release);
      return process;
    } catch (RuntimeException e) {
      commandPermits.release();
      if (!isOpen()) {
        throw HttpError.gone();
      }
      throw e instanceof BermException ? new HttpError(400, String.valueOf(e.getMessage())) : e;
    } finally {
      starts.readLock().unlock();
    }
  }

  /** Starts a command, and returns a listener that gets all of its output. */
  public HostedProcess.Listener start(HostedProcess.StartRequest start) {
    PipedProcess process = launch(start::start);
    int pid = process.innerPid() > 0 ? process.innerPid() : madeUpPid.incrementAndGet();
    HostedProcess hosted = new HostedProcess(pid, start, process);
    processes.put(pid, hosted);
    HostedProcess.Listener first = hosted.listen();
    hosted.begin(() -> processes.remove(pid, hosted));
    return first;
  }

  public List<HostedProcess> processes() {
    return processes.values().stream().sorted(Comparator.comparingInt(HostedProcess::pid)).toList();
  }

  /** Connects to a port of the sandbox's localhost. */
  public Fd connect(int port) {
    if (!live.session().sandbox().listeners().hasOwnLocalhost()) {
      throw HttpError.unsupported(
          "reaching a port with the " + live.session().resolved().backend().name() + " backend");
    }
    usage.noteWork();
    try {
      return live.session().gateway().connectInside(port, OWNER_ACCESS);
    } catch (IOException e) {
      throw new HttpError(502, "the port is not open: " + BermException.reason(e));
    }
  }

  /**
   * Stops every process. Commands that other threads start wait, until this thread calls {@link
   * #thaw} or {@link #pause}.
   */
  public void freeze() {
    if (Darwin.HERE) {
      throw HttpError.unsupported("pausing, snapshots or forks on macOS");
    }
    starts.writeLock().lock();
    try {
      live.freeze();
    } catch (IOException e) {
      thaw();
      throw new HttpError(
          503, "cannot stop the sandbox's processes: " + BermException.reason(e) + "; try again");
    }
  }

  /**
   * Keeps a frozen sandbox so until any thread thaws it. It takes no commands, and has no timer.
   */
  public void pause() {
    paused = true;
    starts.writeLock().unlock();
    tell(live::hold);
  }

  public void thaw() {
    tell(live::thaw);
    paused = false;
    if (starts.isWriteLockedByCurrentThread()) {
      starts.writeLock().unlock();
    }
  }

  /** Has init end the sandbox when the lifetime in this info is over. */
  public void endAfter(SandboxInfo info) {
    Duration left = Duration.between(Instant.now(), info.latest());
    Duration grace = info.onTimeout().pause() ? SandboxInfo.PAUSE_GRACE : Duration.ZERO;
    if (!Darwin.HERE) { // its init has no such request, and nothing is paused there
      tell(() -> live.setTimeout(Math.max(1, left.plus(grace).toMillis() + 1)));
    }
  }

  /** Until the next {@link #endAfter}. */
  void stopTimer() {
    if (!Darwin.HERE) {
      tell(() -> live.setTimeout(0));
    }
  }

  private interface InitRequest {
    void send() throws IOException;
  }

  /** A sandbox whose init may have missed a request is in an unknown state, so it is ended. */
  private void tell(InitRequest request) {
    try {
      request.send();
    } catch (IOException e) {
      kill("it could not be frozen or thawed: " + BermException.reason(e));
    }
  }

  public void logChange(String action, @Nullable Object... keysAndValues) {
    Map<String, Object> fields = Json.object("action", action);
    fields.putAll(Json.object(keysAndValues));
    live.session().log().record("change", fields);
  }

  public void logNewEnd(Instant end) {
    logChange("timeout", "until", end);
  }

  /** Sends TERM to the client's commands, and gives them a moment to end. */
  void terminateCommands() {
    processes.values().forEach(HostedProcess::terminate);
    Instant end = Instant.now().plus(TERM_GRACE);
    while (!processes.isEmpty() && Instant.now().isBefore(end)) {
      LockSupport.parkNanos(10_000_000);
    }
  }

  /** Ends the sandbox at once, and completes its log. */
  public void kill(String cause) {
    ending = true;
    processes.values().forEach(HostedProcess::kill);
    stop(cause);
  }

  /** Like {@link #kill}, but commands get TERM and a moment. */
  public void stop(String cause) {
    ending = true;
    watchers.close();
    ownFiles.ifPresent(SandboxFiles::stopWatching);
    try {
      live.stop(cause);
      live.awaitResult();
    } catch (BermException e) {
      diagnostics.report(e.getMessage());
    } finally {
      ownFiles.ifPresent(SandboxFiles::release);
    }
  }
}
