package dev.berm.server;

import static java.util.Objects.requireNonNull;

import dev.berm.BermException;
import dev.berm.core.os.FilePath;
import dev.berm.os.Diagnostics;
import dev.berm.session.Backends;
import dev.berm.session.ResolvedPolicy;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Json;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * Sandboxes that this process supervises. Their processes end with it, however it ends. The record
 * of a sandbox's last pause stays until the sandbox is paused again or ended.
 */
public final class LocalRegistry implements SandboxRegistry {
  /** Each command takes three threads. */
  private static final int COMMANDS_PER_KEY = 1024;

  private static final String TIMED_OUT = "its timeout has passed";
  private static final String REVOKED = "its key was revoked";
  private static final String SHUTDOWN = "the server is shutting down";

  private final HostEnvironment host;
  private final Diagnostics diagnostics;
  private final RunIndex index;
  private final StoredData stored;

  /** An entry or a record changes only under the lock of its sandbox's id. */
  private final SandboxLocks locks = new SandboxLocks();

  private final Map<String, LocalSandbox> sandboxes = new ConcurrentHashMap<>();
  private final Map<String, StoredRecord> forkSources = new ConcurrentHashMap<>();

  /** For each key, the sandboxes that take memory: starting, running or frozen. */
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
    this.index = new RunIndex(this.host, diagnostics);
    this.stored = new StoredData(host, diagnostics);
    closers.execute(() -> {
      stored.owners().forEach(owner -> reporting(() -> tidy(owner)));
      index.forgetPruned();
    });
  }

  private void tidy(String owner) {
    stored.of(owner).tidy().forEach(id -> logEnd(id, owner, TIMED_OUT));
  }

  private void reporting(Runnable work) {
    try {
      work.run();
    } catch (HttpError | BermException e) {
      diagnostics.report(String.valueOf(e.getMessage()));
    }
  }

  @Override
  public void check(SandboxPolicyInputs inputs) {
    Backends.requireSupport(
        ResolvedPolicy.of(host, HostedSandbox.project(host, inputs), inputs.settings()), false);
  }

  @Override
  public SandboxInfo create(SandboxInfo wanted, SandboxPolicyInputs inputs, String keyName) {
    return start(wanted, inputs, keyName, Optional.empty(), 0);
  }

  @Override
  public SandboxInfo createFrom(
      Snapshot snapshot, SandboxInfo info, SandboxPolicyInputs inputs, String keyName) {
    if (snapshot.temporary()) {
      return start(
          info, inputs, keyName, Optional.of(requireNonNull(forkSources.get(snapshot.id()))), 0);
    }
    StoredRecord from =
        stored
            .of(info.owner())
            .retain(StoredRecord.snapshot(snapshot.id()))
            .orElseThrow(
                () -> new HttpError(404, "snapshot " + snapshot.reference() + " was not found"));
    try {
      return start(info, inputs, keyName, Optional.of(from), 0);
    } finally {
      from.folder().layers().release(from.files());
    }
  }

  /**
   * @param replacing how many of the key's sandboxes end as soon as this one has started
   */
  private SandboxInfo start(
      SandboxInfo wanted,
      SandboxPolicyInputs inputs,
      String keyName,
      Optional<StoredRecord> from,
      int replacing) {
    reserve(wanted.owner(), inputs.quota(), replacing);
    HostedSandbox sandbox = null;
    try {
      KeyStorage storage = stored.of(wanted.owner());
      StoreFolder folder = from.map(StoredRecord::folder).orElseGet(storage::folderForNew);
      sandbox =
          HostedSandbox.open(
              host,
              inputs,
              List.of("serve", wanted.id(), inputs.template(), keyName),
              commands.computeIfAbsent(wanted.owner(), _ -> new Semaphore(COMMANDS_PER_KEY)),
              diagnostics,
              folder.layers(),
              from.map(StoredRecord::files));
      SandboxInfo info = wanted.endingAfter(inputs.request());
      LocalSandbox local = new LocalSandbox(info, sandbox, storage, folder, Optional.empty());
      if (info.onTimeout().pause()) {
        if (!sandbox.canPause()) {
          throw HttpError.unsupported("pausing with this backend");
        }
        sandbox.endAfter(info);
      }
      recordStart(local, from);
      sandboxes.put(info.id(), local);
      return info;
    } catch (RuntimeException e) {
      release(wanted.owner());
      if (sandbox != null) {
        sandbox.kill("it could not be recorded");
      }
      throw e;
    }
  }

  private void recordStart(LocalSandbox local, Optional<StoredRecord> from) {
    SandboxInfo info = local.info();
    HostedSandbox sandbox = local.sandbox();
    Optional<Snapshot> snapshot = from.flatMap(StoredRecord::snapshot);
    if (from.isPresent() && snapshot.isEmpty()) {
      sandbox.logChange("resume", "until", info.end(), "reason", "with its files only");
      index.addLater(info.id(), info.owner(), sandbox.run().id());
      return;
    }
    snapshot.ifPresent(source ->
        sandbox.logChange(
            "restore",
            "snapshot",
            source.temporary() ? null : source.reference(),
            "sandbox",
            source.sandbox()));
    index.addFirst(info, sandbox.run().id());
  }

  /** Frozen sandboxes keep their memory, so the one that was paused first makes room. */
  private void reserve(String owner, Quota quota, int replacing) {
    long most = quota.amount(Quota.SANDBOXES) + replacing;
    while (!tryReserve(owner, most)) {
      boolean madeRoom =
          sandboxes.values().stream()
              .filter(local -> local.frozen().isPresent() && local.info().owner().equals(owner))
              .sorted(Comparator.comparing(local -> local.info().end()))
              .anyMatch(
                  local -> locks.runIfFree(local.info().id(), () -> evict(local.info().id())));
      if (!madeRoom && count(owner) >= most) {
        throw quota.exhausted();
      }
    }
  }

  private void evict(String id) {
    if (live(id).flatMap(LocalSandbox::frozen).isPresent()) {
      kill(id, "it is paused, and its key needs the memory for another sandbox");
    }
  }

  private synchronized int count(String owner) {
    return counts.getOrDefault(owner, 0);
  }

  private synchronized boolean tryReserve(String owner, long most) {
    boolean room = count(owner) < most;
    counts.merge(owner, room ? 1 : 0, Integer::sum);
    return room;
  }

  private synchronized void release(String owner) {
    counts.merge(owner, -1, Integer::sum);
  }

  private Optional<LocalSandbox> live(String id) {
    return Optional.ofNullable(sandboxes.get(id));
  }

  private LocalSandbox running(String id) {
    return live(id).filter(LocalSandbox::isRunning).orElseThrow(() -> SandboxLifecycle.absent(id));
  }

  private void change(String id, Consumer<LocalSandbox> change) {
    locks.run(id, () -> change.accept(running(id)));
  }

  @Override
  public Optional<Entry> find(String id) {
    return live(id)
        .filter(LocalSandbox::isRunning)
        .map(found -> new Entry(found.info(), found.sandbox()));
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
  public JsonBody request(String id) {
    return running(id).sandbox().inputs().request();
  }

  @Override
  public void renew(SandboxInfo info) {
    change(
        info.id(),
        old -> {
          LocalSandbox renewed = old.running(info);
          sandboxes.put(info.id(), renewed);
          renewed.sandbox().logNewEnd(info.end());
          if (renewed.lastPause().flatMap(StoredRecord::expires).isPresent()) {
            renewed.updateLastPause();
          }
        });
  }

  @Override
  public void narrow(SandboxInfo info) {
    change(
        info.id(),
        old -> {
          old.sandbox().narrow(info.network());
          sandboxes.put(info.id(), old.running(info));
          old.running(info).updateLastPause();
        });
  }

  @Override
  public List<?> metrics(SandboxInfo info, long start, long end) {
    return running(info.id()).sandbox().metrics(info, start, end);
  }

  @Override
  public void pause(SandboxInfo info, boolean keepProcesses) {
    change(
        info.id(),
        local -> {
          pause(
              local,
              PausedSandbox.Kind.of(keepProcesses),
              info.isDueToPause() ? TIMED_OUT : "its owner has paused it");
          if (!keepProcesses) {
            kill(info.id(), "it is paused with its files only");
          }
        });
  }

  /** The pause is complete by then, so a log that cannot be written costs only the processes. */
  private void pause(LocalSandbox local, PausedSandbox.Kind kind, String cause) {
    sandboxes.put(local.info().id(), local.pause(kind));
    reporting(() -> local.sandbox().logChange("pause", "reason", cause));
  }

  /** A sandbox whose processes were ended by a limit falls back to its last pause. */
  private boolean hidesRecord(String id) {
    return live(id).filter(local -> local.isRunning() || local.hasTimedOut()).isPresent();
  }

  @Override
  public Optional<PausedSandbox> findPaused(String id, Optional<String> owner) {
    Optional<PausedSandbox> frozen = live(id).flatMap(LocalSandbox::frozen);
    if (frozen.isPresent() || hidesRecord(id)) {
      return frozen.filter(
          paused -> owner.orElse(paused.info().owner()).equals(paused.info().owner()));
    }
    return owner
        .or(() -> stored.ownerOf(id))
        .flatMap(key -> stored.of(key).find(StoredRecord.sandbox(id)))
        .filter(record -> !record.hasExpired())
        .flatMap(record -> record.folder().read(record));
  }

  @Override
  public Optional<PausedSandbox> findPausedByToken(Predicate<String> token) {
    return stored.opened().values().stream()
        .flatMap(storage -> storage.tokens().entrySet().stream())
        .filter(entry -> token.test(entry.getValue()))
        .findFirst()
        .flatMap(entry -> findPaused(entry.getKey(), Optional.empty()));
  }

  @Override
  public boolean hasPaused(String id, String owner) {
    return !hidesRecord(id) && stored.of(owner).folderOf(StoredRecord.sandbox(id)).isPresent();
  }

  @Override
  public Stream<SandboxInfo> pausedOf(String owner) {
    return stored
        .of(owner)
        .all()
        .filter(record -> record.snapshot().isEmpty())
        .mapMulti((record, found) -> {
          try {
            findPaused(record.id(), Optional.of(owner)).map(PausedSandbox::info).ifPresent(found);
          } catch (HttpError _) {
            // It has been reported, and must not hide the others.
          }
        });
  }

  @Override
  public SandboxInfo resume(
      SandboxInfo info, SandboxPolicyInputs inputs, String keyName, boolean keepProcesses) {
    return locks.holding(
        info.id(),
        () -> {
          Optional<LocalSandbox> old = live(info.id());
          if (keepProcesses && old.isPresent() && canThaw(old.get(), inputs)) {
            return thaw(old.get(), info);
          }
          StoredRecord from =
              stored
                  .of(info.owner())
                  .find(StoredRecord.sandbox(info.id()))
                  .orElseThrow(() -> SandboxLifecycle.absent(info.id()));
          // The frozen one ends last, since it has the only good copy if the stored files are
          // damaged.
          SandboxInfo started =
              start(info, inputs, keyName, Optional.of(from), old.isPresent() ? 1 : 0);
          old.ifPresent(replaced -> {
            release(info.owner());
            replaced.sandbox().kill("it has resumed with its files only");
          });
          reporting(() ->
              from.folder()
                  .read(from)
                  .filter(paused -> paused.kind() == PausedSandbox.Kind.SHUTDOWN)
                  .flatMap(_ -> live(info.id()))
                  .ifPresent(LocalSandbox::updateLastPause));
          return started;
        });
  }

  private static boolean canThaw(LocalSandbox local, SandboxPolicyInputs now) {
    SandboxPolicyInputs then = local.sandbox().inputs();
    return local.frozen().isPresent()
        && local.sandbox().isOpen()
        && then.file().equals(now.file())
        && then.quota().equals(now.quota());
  }

  private SandboxInfo thaw(LocalSandbox frozen, SandboxInfo info) {
    HostedSandbox sandbox = frozen.sandbox();
    sandbox.logChange("resume", "until", info.end());
    sandbox.thaw();
    sandbox.endAfter(info);
    sandboxes.put(info.id(), frozen.running(info));
    return info;
  }

  @Override
  public void snapshot(Snapshot snapshot) {
    change(
        snapshot.sandbox(),
        local -> {
          if (snapshot.temporary()) {
            local.snapshotForFork(snapshot, source -> forkSources.put(snapshot.id(), source));
            reporting(() -> local.sandbox().logChange("fork"));
          } else {
            local.snapshot(snapshot);
            reporting(
                () -> local.sandbox().logChange("snapshot", "snapshot", snapshot.reference()));
          }
        });
  }

  @Override
  public List<Snapshot> snapshotsOf(String owner) {
    return stored.of(owner).all().flatMap(record -> record.snapshot().stream()).toList();
  }

  @Override
  public void delete(Snapshot snapshot) {
    StoredRecord source = forkSources.remove(snapshot.id());
    if (source != null) {
      source.folder().layers().release(source.files());
    } else if (stored.of(snapshot.owner()).remove(StoredRecord.snapshot(snapshot.id()))) {
      index.recordChange(
          snapshot.sandbox(),
          snapshot.owner(),
          Json.object("action", "delete", "snapshot", snapshot.reference()));
    }
  }

  @Override
  public void end(String id, String cause) {
    locks.run(
        id,
        () ->
            live(id)
                .map(local -> local.info().owner())
                .or(() -> stored.ownerHolding(id))
                .ifPresent(owner -> end(id, owner, cause)));
  }

  /** The record goes first, so that no restart brings back a sandbox that was seen to end. */
  private void end(String id, String owner, String cause) {
    boolean logs = live(id).filter(local -> local.sandbox().isOpen()).isPresent();
    boolean recorded;
    try {
      recorded = stored.of(owner).remove(StoredRecord.sandbox(id));
    } finally {
      kill(id, cause);
    }
    if (recorded && !logs) {
      logEnd(id, owner, cause);
    }
  }

  private void logEnd(String id, String owner, String cause) {
    index.recordChange(id, owner, Json.object("action", "end", "reason", cause));
  }

  /** Ends the processes, and leaves any record. */
  private void kill(String id, String cause) {
    remove(id).ifPresent(sandbox -> sandbox.kill(cause));
  }

  private Optional<HostedSandbox> remove(String id) {
    Optional<LocalSandbox> removed = Optional.ofNullable(sandboxes.remove(id));
    removed.ifPresent(local -> release(local.info().owner()));
    return removed.map(LocalSandbox::sandbox);
  }

  @Override
  public Optional<Map<?, ?>> logs(String id, String owner, JsonBody query) {
    return index.page(id, owner, query);
  }

  /** What is busy now is left for the next sweep. */
  private void later(String name, Runnable work) {
    closers.execute(() -> locks.runIfFree(name, () -> reporting(work)));
  }

  @Override
  public void sweep(Predicate<String> revoked) {
    sandboxes.forEach((id, local) -> {
      String owner = local.info().owner();
      if (revoked.test(owner)) {
        later(id, () -> end(id, owner, REVOKED));
      } else if (isOver(local)) {
        later(id, () -> live(id).filter(LocalRegistry::isOver).ifPresent(this::endOver));
      }
    });
    stored
        .opened()
        .forEach((owner, storage) ->
            storage
                .loaded()
                .filter(record -> record.hasExpired() && live(record.id()).isEmpty())
                .forEach(record -> later(record.id(), () -> endIfExpired(record, owner))));
    for (String owner : stored.owners()) {
      if (revoked.test(owner) && count(owner) == 0) {
        later(owner, () -> stored.purgeIfFree(owner, REVOKED));
      } else if (stored.of(owner).needsTidying()) {
        later(owner, () -> tidy(owner));
      }
    }
  }

  private static boolean isOver(LocalSandbox local) {
    return !local.sandbox().isOpen() || (local.frozen().isEmpty() && local.info().hasExpired());
  }

  private void endOver(LocalSandbox local) {
    if (local.hasTimedOut()) {
      end(local.info().id(), local.info().owner(), TIMED_OUT);
    } else {
      kill(local.info().id(), TIMED_OUT);
    }
  }

  private void endIfExpired(StoredRecord seen, String owner) {
    if (live(seen.id()).isEmpty()
        && seen.folder().find(seen.name()).filter(StoredRecord::hasExpired).isPresent()) {
      end(seen.id(), owner, TIMED_OUT);
    }
  }

  @Override
  public void close() {
    for (String id : sandboxes.keySet()) {
      closers.execute(() -> locks.run(id, () -> live(id).ifPresent(this::shutDown)));
    }
    closers.close();
    stored.close();
  }

  /** The files of {@code --backend e2b} are a copy, which is of no use without its client's run. */
  private void shutDown(LocalSandbox local) {
    String id = local.info().id();
    try {
      if (local.hasTimedOut()) {
        endOver(local);
      } else if (local.isRunning()
          && local.sandbox().canPause()
          && !local.sandbox().inputs().isForGuest()) {
        local.sandbox().terminateCommands();
        pause(local, PausedSandbox.Kind.SHUTDOWN, SHUTDOWN);
      }
    } catch (HttpError | BermException e) {
      diagnostics.report("cannot keep the files of sandbox " + id + ": " + e.getMessage());
    } finally {
      remove(id).ifPresent(sandbox -> sandbox.stop(SHUTDOWN));
    }
  }
}
