package dev.berm.hosting;

import dev.berm.BermException;
import dev.berm.audit.PastRun;
import dev.berm.host.Host;
import dev.berm.host.StateFile;
import dev.berm.host.Trail;
import dev.berm.run.Backends;
import dev.berm.run.Setup;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import dev.berm.text.Json;
import java.io.IOException;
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

/** Sandboxes that this process supervises. They end with it, however it ends. Their logs stay. */
public final class LocalFleet implements Fleet {
  /** Each takes three threads. */
  private static final int COMMANDS_PER_KEY = 1024;

  private record Tenancy(Lease lease, Room room) {
    boolean isRunning() {
      return !lease.hasExpired() && room.isOpen();
    }
  }

  private final Host host;
  private final Consumer<String> warn;

  /** For each sandbox that has a log, a file that names its owner and its run. */
  private final FilePath index;

  private final Map<String, Tenancy> tenancies = new ConcurrentHashMap<>();
  private final Map<String, Integer> counts = new HashMap<>();
  private final Map<String, Semaphore> commands = new ConcurrentHashMap<>();
  private final ExecutorService closers =
      Executors.newCachedThreadPool(Thread.ofPlatform().daemon().factory());

  /** No sandbox can change the folder of templates, whatever they grant. */
  public LocalFleet(Host host, FilePath templates, Consumer<String> warn) {
    this.host =
        Host.of(
            host.variables(),
            host.folder(),
            Stream.concat(host.program().stream(), Stream.of(templates)).toList());
    this.warn = warn;
    this.index = Trail.real(host.stateFolder()).resolve("hosted/v1");
    closers.execute(this::forgetPruned);
  }

  private void forgetPruned() {
    for (ExactFiles.Entry entry : ExactFiles.listIfPossible(index)) {
      FilePath file = index.child(entry.name());
      try {
        if (entry.name().matches(Lease.ID) && !Stat.exists(runOf(StateFile.read(file)).file())) {
          ExactFiles.remove(file);
        }
      } catch (IOException | BermException e) {
        warn.accept("cannot tidy up " + file + "; delete it");
      }
    }
  }

  private PastRun runOf(Map<String, Object> record) {
    return PastRun.of(host, String.valueOf(record.get("run")));
  }

  @Override
  public void check(Terms terms) {
    Setup setup = setup(terms);
    Backends.requireMeans(setup.backend(), setup.policy(), false);
  }

  private Setup setup(Terms terms) {
    return Setup.of(host, Room.project(host, terms), terms.layers());
  }

  @Override
  public Lease create(Lease wanted, Terms terms, String keyName) {
    reserve(wanted.owner(), terms.quota());
    Room room = null;
    try {
      Semaphore share =
          commands.computeIfAbsent(wanted.owner(), _ -> new Semaphore(COMMANDS_PER_KEY));
      Setup setup = setup(terms);
      room =
          Room.open(
              setup, terms, List.of("serve", wanted.id(), terms.template(), keyName), share, warn);
      setup.backend().getReady(host); // for the next
      StateFile.write(
          index.child(wanted.id()), Json.object("owner", wanted.owner(), "run", room.run().id()));
      Lease lease = wanted.endingAfter(terms.request());
      tenancies.put(lease.id(), new Tenancy(lease, room));
      return lease;
    } catch (RuntimeException e) {
      release(wanted.owner());
      if (room != null) {
        room.kill("it could not be recorded");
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
    return Optional.ofNullable(tenancies.get(id))
        .filter(Tenancy::isRunning)
        .map(found -> new Entry(found.lease, found.room));
  }

  @Override
  public List<Lease> ownedBy(String owner) {
    return all().stream().map(Entry::lease).filter(lease -> lease.owner().equals(owner)).toList();
  }

  @Override
  public List<Entry> all() {
    return tenancies.keySet().stream().flatMap(id -> find(id).stream()).toList();
  }

  @Override
  public void renew(Lease lease) {
    Tenancy renewed =
        tenancies.computeIfPresent(lease.id(), (_, old) -> new Tenancy(lease, old.room));
    if (renewed != null) {
      renewed.room.noteEnd(lease.end());
    }
  }

  @Override
  public void end(String id, String cause) {
    remove(id).ifPresent(room -> room.kill(cause));
  }

  private Optional<Room> remove(String id) {
    Optional<Tenancy> removed = Optional.ofNullable(tenancies.remove(id));
    removed.ifPresent(tenancy -> release(tenancy.lease.owner()));
    return removed.map(Tenancy::room);
  }

  @Override
  public Optional<Map<?, ?>> logs(String id, String owner, Fields query) {
    Map<String, Object> record = StateFile.read(index.child(id));
    return owner.equals(record.get("owner")) && Stat.exists(runOf(record).file())
        ? Optional.of(Logs.page(runOf(record), query))
        : Optional.empty();
  }

  @Override
  public void sweep(Predicate<String> revoked) {
    tenancies.forEach((id, tenancy) -> {
      boolean running = tenancy.isRunning();
      if (!running || revoked.test(tenancy.lease.owner())) {
        remove(id)
            .ifPresent(room ->
                closers.execute(
                    () -> room.kill(running ? "its key was revoked" : "its timeout has passed")));
      }
    });
  }

  @Override
  public void close() {
    for (String id : tenancies.keySet()) {
      remove(id).ifPresent(room -> closers.execute(() -> room.stop("the server is shutting down")));
    }
    closers.close();
  }
}
