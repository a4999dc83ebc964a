package dev.berm.server;

import dev.berm.BermException;
import dev.berm.audit.RunLog;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.os.Diagnostics;
import dev.berm.os.NoFollowDirs;
import dev.berm.session.Backends;
import dev.berm.session.ResolvedPolicy;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Json;
import dev.berm.state.StateFile;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.function.Predicate;

/** Sandboxes that this process supervises. They end with it, however it ends. Their logs stay. */
public final class LocalRegistry implements SandboxRegistry {
  /** Each command takes three threads. */
  private static final int COMMANDS_PER_KEY = 1024;

  private record LocalSandbox(SandboxInfo info, HostedSandbox sandbox) {
    boolean isRunning() {
      return !info.hasExpired() && sandbox.isOpen();
    }
  }

  private final HostEnvironment host;
  private final Diagnostics diagnostics;

  /** For each sandbox that has a log, a file that names its owner and its run. */
  private final FilePath index;

  private final Map<String, LocalSandbox> sandboxes = new ConcurrentHashMap<>();
  private final Map<String, Integer> counts = new HashMap<>();
  private final Map<String, Semaphore> commands = new ConcurrentHashMap<>();
  private final ExecutorService closers =
      Executors.newCachedThreadPool(Thread.ofPlatform().daemon().factory());

  /** No sandbox can change the folder of templates, whatever they grant. */
  public LocalRegistry(HostEnvironment host, FilePath templates, Diagnostics diagnostics) {
    List<FilePath> readOnly = new ArrayList<>(host.program());
    readOnly.add(templates);
    this.host = HostEnvironment.of(host.variables(), host.folder(), List.copyOf(readOnly));
    this.diagnostics = diagnostics;
    this.index = ResolvedPath.real(host.stateFolder()).resolve("hosted/v1");
    closers.execute(this::forgetPruned);
  }

  private void forgetPruned() {
    for (FilePath file : NoFollowDirs.children(index)) {
      try {
        if (file.name().matches(SandboxInfo.ID)
            && !Stat.exists(runOf(StateFile.read(file)).file())) {
          NoFollowDirs.remove(file);
        }
      } catch (IOException | BermException e) {
        diagnostics.report("cannot tidy up " + file + "; delete it");
      }
    }
  }

  private RunLog runOf(Map<String, Object> record) {
    return RunLog.of(host, String.valueOf(record.get("run")));
  }

  @Override
  public void check(SandboxPolicyInputs inputs) {
    Backends.requireSupport(resolve(inputs), false);
  }

  private ResolvedPolicy resolve(SandboxPolicyInputs inputs) {
    return ResolvedPolicy.of(host, HostedSandbox.project(host, inputs), inputs.settings());
  }

  @Override
  public SandboxInfo create(SandboxInfo wanted, SandboxPolicyInputs inputs, String keyName) {
    reserve(wanted.owner(), inputs.quota());
    HostedSandbox sandbox = null;
    try {
      Semaphore permits =
          commands.computeIfAbsent(wanted.owner(), _ -> new Semaphore(COMMANDS_PER_KEY));
      ResolvedPolicy resolved = resolve(inputs);
      List<String> label = List.of("serve", wanted.id(), inputs.template(), keyName);
      sandbox = HostedSandbox.open(resolved, inputs, label, permits, diagnostics);
      resolved.backend().prefork(host, false); // for the next sandbox
      StateFile.write(
          index.child(wanted.id()),
          Json.object("owner", wanted.owner(), "run", sandbox.run().id()));
      SandboxInfo info = wanted.endingAfter(inputs.request());
      sandboxes.put(info.id(), new LocalSandbox(info, sandbox));
      return info;
    } catch (RuntimeException e) {
      release(wanted.owner());
      if (sandbox != null) {
        sandbox.kill("it could not be recorded");
      }
      throw e;
    }
  }

  private synchronized void reserve(String owner, Quota quota) {
    if (counts.getOrDefault(owner, 0) >= quota.amount(Quota.SANDBOXES)) {
      throw quota.exhausted();
    }
    counts.merge(owner, 1, Integer::sum);
  }

  private synchronized void release(String owner) {
    counts.merge(owner, -1, Integer::sum);
  }

  @Override
  public Optional<Entry> find(String id) {
    return Optional.ofNullable(sandboxes.get(id))
        .filter(LocalSandbox::isRunning)
        .map(found -> new Entry(found.info, found.sandbox));
  }

  @Override
  public List<SandboxInfo> ownedBy(String owner) {
    return all().stream().map(Entry::info).filter(info -> info.owner().equals(owner)).toList();
  }

  @Override
  public List<Entry> all() {
    return sandboxes.keySet().stream().flatMap(id -> find(id).stream()).toList();
  }

  @Override
  public void renew(SandboxInfo info) {
    LocalSandbox renewed =
        sandboxes.computeIfPresent(info.id(), (_, old) -> new LocalSandbox(info, old.sandbox));
    if (renewed != null) {
      renewed.sandbox.logNewEnd(info.end());
    }
  }

  @Override
  public void narrow(SandboxInfo info) {
    sandboxOf(info).narrow(info.network());
    sandboxes.computeIfPresent(info.id(), (_, old) -> new LocalSandbox(info, old.sandbox));
  }

  @Override
  public List<?> metrics(SandboxInfo info, long start, long end) {
    return sandboxOf(info).metrics(info, start, end);
  }

  private HostedSandbox sandboxOf(SandboxInfo info) {
    return Optional.ofNullable(sandboxes.get(info.id()))
        .orElseThrow(() -> SandboxLifecycle.absent(info.id()))
        .sandbox;
  }

  @Override
  public void end(String id, String cause) {
    remove(id).ifPresent(sandbox -> sandbox.kill(cause));
  }

  private Optional<HostedSandbox> remove(String id) {
    Optional<LocalSandbox> removed = Optional.ofNullable(sandboxes.remove(id));
    removed.ifPresent(local -> release(local.info.owner()));
    return removed.map(LocalSandbox::sandbox);
  }

  @Override
  public Optional<Map<?, ?>> logs(String id, String owner, JsonBody query) {
    Map<String, Object> record = StateFile.read(index.child(id));
    return owner.equals(record.get("owner")) && Stat.exists(runOf(record).file())
        ? Optional.of(OwnerLog.page(runOf(record), query))
        : Optional.empty();
  }

  @Override
  public void sweep(Predicate<String> revoked) {
    sandboxes.forEach((id, local) -> {
      boolean running = local.isRunning();
      if (!running || revoked.test(local.info.owner())) {
        String cause = running ? "its key was revoked" : "its timeout has passed";
        remove(id).ifPresent(sandbox -> closers.execute(() -> sandbox.kill(cause)));
      }
    });
  }

  @Override
  public void close() {
    for (String id : sandboxes.keySet()) {
      remove(id)
          .ifPresent(sandbox -> closers.execute(() -> sandbox.stop("the server is shutting down")));
    }
    closers.close();
  }
}
