package dev.berm.server;

import dev.berm.BermException;
import dev.berm.os.Diagnostics;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * The changes of a sandbox's state, with E2B's statuses. A server makes one change to a sandbox at
 * a time. Between servers the registry decides, and the one that loses gets status 409.
 */
public final class SandboxLifecycle {
  private static final Duration PAUSE_RETRY = Duration.ofSeconds(5);
  private static final int MAX_FORKS = 20;
  private static final long MIN_REFRESH_SECONDS = 15;

  /** What a connect returns. */
  public record Connection(SandboxInfo info, boolean resumed) {}

  private final SandboxRegistry registry;
  private final Templates templates;
  private final Diagnostics diagnostics;
  private final SandboxLocks locks = new SandboxLocks();
  private final Set<String> timingOut = ConcurrentHashMap.newKeySet();

  public SandboxLifecycle(SandboxRegistry registry, Templates templates, Diagnostics diagnostics) {
    this.registry = registry;
    this.templates = templates;
    this.diagnostics = diagnostics;
  }

  public static HttpError absent(String id) {
    return new HttpError(404, "sandbox " + id + " was not found");
  }

  public Optional<SandboxInfo> running(ApiKey key, String id) {
    return registry
        .find(id)
        .map(SandboxRegistry.Entry::info)
        .filter(info -> info.owner().equals(key.id()));
  }

  public Optional<PausedSandbox> paused(ApiKey key, String id) {
    return registry.findPaused(id, Optional.of(key.id()));
  }

  /** The lock's name has the owner in it, so that no other key can delay or observe a change. */
  public <T> T locked(String owner, String id, Supplier<T> change) {
    return locks.holding(owner + id, change);
  }

  /** Waits for a change that is under way, and returns whether there was one. */
  public boolean awaitChange(SandboxInfo info) {
    return locks.awaitRelease(info.owner() + info.id());
  }

  /** A paused sandbox gets the given status, which in E2B depends on the call. */
  public <T> T whileRunning(ApiKey key, String id, int ifPaused, Function<SandboxInfo, T> call) {
    return locked(key.id(), id, () -> call.apply(requireRunning(key, id, ifPaused)));
  }

  /** Looks for a running one twice, since another server may resume it in between. */
  private <T> T byState(
      ApiKey key,
      String id,
      Function<SandboxInfo, T> ifRunning,
      Function<PausedSandbox, T> ifPaused) {
    return running(key, id)
        .map(ifRunning)
        .or(() -> paused(key, id).map(ifPaused))
        .or(() -> running(key, id).map(ifRunning))
        .orElseThrow(() -> absent(id));
  }

  private SandboxInfo requireRunning(ApiKey key, String id, int ifPaused) {
    return byState(
        key,
        id,
        info -> info,
        paused -> {
          if (paused.kind() != PausedSandbox.Kind.SHUTDOWN) {
            throw new HttpError(ifPaused, "sandbox " + id + " is paused; connect to it first");
          }
          return resume(key, paused, timeoutOnTraffic(paused));
        });
  }

  public void setTimeout(ApiKey key, String id, JsonBody body) {
    whileRunning(
        key,
        id,
        404,
        info -> {
          registry.renew(info.endingAfter(body));
          return info;
        });
  }

  /** As at E2B, this never shortens the timeout. */
  public void refresh(ApiKey key, String id, JsonBody body) {
    long seconds =
        Math.max(body.number("duration", 0, Integer.MAX_VALUE).orElse(0L), MIN_REFRESH_SECONDS);
    whileRunning(key, id, 404, info -> prolong(info, new JsonBody(Map.of("timeout", seconds))));
  }

  private SandboxInfo prolong(SandboxInfo info, JsonBody body) {
    SandboxInfo longer = info.endingAfter(body);
    if (!longer.end().isAfter(info.end())) {
      return info;
    }
    registry.renew(longer);
    return longer;
  }

  public void narrow(ApiKey key, String id, JsonBody body) {
    NetworkRestriction wanted = NetworkRestriction.ofUpdate(body);
    whileRunning(
        key,
        id,
        409,
        info -> {
          registry.narrow(info.with(wanted));
          return info;
        });
  }

  public void pause(ApiKey key, String id, JsonBody body) {
    body.requireOnly("memory");
    boolean keepProcesses = body.bool("memory").orElse(true);
    whileRunning(
        key,
        id,
        409,
        info -> {
          registry.pause(info, keepProcesses);
          return info;
        });
  }

  /** Resumes a paused sandbox. A running one's timeout can only get longer. */
  public Connection connect(ApiKey key, String id, JsonBody body) {
    return locked(
        key.id(),
        id,
        () ->
            byState(
                key,
                id,
                info -> new Connection(prolong(info, body), false),
                paused -> new Connection(resume(key, paused, body), true)));
  }

  public SandboxInfo resume(ApiKey key, String id, JsonBody body) {
    Function<SandboxInfo, SandboxInfo> refuse =
        _ -> {
          throw new HttpError(409, "sandbox " + id + " is running already");
        };
    return locked(
        key.id(), id, () -> byState(key, id, refuse, paused -> resume(key, paused, body)));
  }

  /** For a request to a paused sandbox, once that request is authorised. */
  public void resumeOnTraffic(ApiKey key, String id) {
    locked(
        key.id(),
        id,
        () ->
            running(key, id)
                .or(() ->
                    paused(key, id)
                        .filter(PausedSandbox::resumesOnTraffic)
                        .map(paused -> resume(key, paused, timeoutOnTraffic(paused)))));
  }

  /**
   * What a shutdown left of the timeout; otherwise the last one given, but at least the default.
   */
  private static JsonBody timeoutOnTraffic(PausedSandbox paused) {
    long left = Duration.between(Instant.now(), paused.info().end()).toSeconds() + 1;
    long given = paused.request().number("timeout", 0, Integer.MAX_VALUE).orElse(0L);
    long seconds =
        paused.kind() == PausedSandbox.Kind.SHUTDOWN && left > 1
            ? left
            : Math.max(given, SandboxInfo.DEFAULT_TIMEOUT_SECONDS);
    return new JsonBody(Map.of("timeout", seconds));
  }

  private SandboxInfo resume(ApiKey key, PausedSandbox paused, JsonBody body) {
    boolean autoPause = body.bool("autoPause").orElse(paused.info().onTimeout().pause());
    JsonBody request = withTimeout(paused.request(), body).with("autoPause", autoPause);
    SandboxPolicyInputs inputs = templates.inputsAgain(request, key.quota());
    return registry.resume(
        paused.info().resumed(key, inputs), inputs, key.name(), body.bool("memory").orElse(true));
  }

  private static JsonBody withTimeout(JsonBody request, JsonBody body) {
    return request.with("timeout", body.number("timeout", 0, Integer.MAX_VALUE).orElse(null));
  }

  public void kill(ApiKey key, String id) {
    locked(
        key.id(),
        id,
        () -> {
          if (running(key, id).isEmpty() && !registry.hasPaused(id, key.id())) {
            throw absent(id);
          }
          registry.end(id, "its owner has killed it");
          return id;
        });
  }

  public Snapshot snapshot(ApiKey key, String id, JsonBody body) {
    body.requireOnly("name", "memory");
    Optional<String> name = body.text("name").filter(text -> !text.isEmpty());
    return whileRunning(key, id, 404, info -> new Snapshots(registry, templates).take(info, name));
  }

  /** One fork, or why it has not started. */
  public sealed interface Fork {}

  public record Started(SandboxInfo info) implements Fork {}

  public record Failed(HttpError error) implements Fork {}

  private record Source(Snapshot files, SandboxPolicyInputs inputs, List<SandboxInfo> forks) {}

  /** All forks start from one snapshot. The function describes a new sandbox. */
  public List<Fork> fork(
      ApiKey key, String id, JsonBody body, Function<SandboxPolicyInputs, SandboxInfo> describe) {
    body.requireOnly("count", "timeout");
    long count = body.number("count", 1, MAX_FORKS).orElse(1L);
    Source source =
        whileRunning(
            key,
            id,
            409,
            info -> {
              SandboxPolicyInputs inputs =
                  templates.inputsAgain(withTimeout(registry.request(id), body), key.quota());
              List<SandboxInfo> forks =
                  Stream.generate(() -> describe.apply(inputs)).limit(count).toList();
              Snapshot files = Snapshot.of(info, "", Instant.now(), true);
              registry.snapshot(files);
              return new Source(files, inputs, forks);
            });
    try (ExecutorService threads = Executors.newCachedThreadPool()) {
      List<CompletableFuture<Fork>> forks =
          source.forks.stream()
              .map(info -> CompletableFuture.supplyAsync(() -> start(source, info, key), threads))
              .toList();
      return forks.stream().map(CompletableFuture::join).toList();
    } finally {
      registry.delete(source.files);
    }
  }

  private Fork start(Source source, SandboxInfo info, ApiKey key) {
    try {
      return new Started(registry.createFrom(source.files, info, source.inputs, key.name()));
    } catch (HttpError e) {
      return new Failed(e);
    } catch (BermException e) {
      diagnostics.report(e.getMessage());
      return new Failed(new HttpError(500, e.getMessage()));
    }
  }

  /** Starts to pause each sandbox that asked for that at its timeout. */
  public void pauseTimedOut() {
    for (SandboxRegistry.Entry entry : registry.all()) {
      if (entry.info().isDueToPause() && timingOut.add(entry.info().id())) {
        Thread.ofPlatform().daemon().start(() -> pauseTimedOut(entry.info()));
      }
    }
  }

  /** After a failure the sandbox runs on, within its lifetime, and a later sweep tries again. */
  private void pauseTimedOut(SandboxInfo due) {
    try {
      locked(
          due.owner(),
          due.id(),
          () -> {
            registry
                .find(due.id())
                .map(SandboxRegistry.Entry::info)
                .filter(SandboxInfo::isDueToPause)
                .ifPresent(info -> registry.pause(info, info.onTimeout().keepProcesses()));
            return due;
          });
    } catch (HttpError | BermException e) {
      diagnostics.report("cannot pause sandbox " + due.id() + " at its timeout: " + e.getMessage());
      LockSupport.parkNanos(PAUSE_RETRY.toNanos());
    } finally {
      timingOut.remove(due.id());
    }
  }
}
