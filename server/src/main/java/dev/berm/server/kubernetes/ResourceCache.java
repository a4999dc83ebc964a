package dev.berm.server.kubernetes;

import dev.berm.BermException;
import dev.berm.os.Diagnostics;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/** The pods that have some labels, kept current by a list and then a watch, over and over. */
final class ResourceCache implements AutoCloseable {
  /** Before each new list, so that a watch which fails at once does not flood the API server. */
  private static final Duration PAUSE = Duration.ofSeconds(1);

  private final KubernetesClient client;
  private final String labels;
  private final Diagnostics diagnostics;
  private final Thread watcher = Thread.ofPlatform().daemon().unstarted(this::follow);
  private volatile Snapshot snapshot;

  /** Each list makes a new map, which a late event of the last watch cannot change. */
  private record Snapshot(Map<String, Pod> pods, String version) {
    void apply(String type, Pod pod) {
      switch (type) {
        case "ADDED", "MODIFIED" -> pods.put(pod.name(), pod);
        case "DELETED" -> pods.remove(pod.name());
        default -> {} // an ERROR, such as for a version that is too old, ends the watch
      }
    }
  }

  private ResourceCache(KubernetesClient client, String labels, Diagnostics diagnostics) {
    this.client = client;
    this.labels = labels;
    this.diagnostics = diagnostics;
    this.snapshot = list();
  }

  /** Throws if the first list fails. */
  static ResourceCache start(KubernetesClient client, String labels, Diagnostics diagnostics) {
    ResourceCache cache = new ResourceCache(client, labels, diagnostics);
    cache.watcher.start();
    return cache;
  }

  private Snapshot list() {
    KubernetesClient.Listing listing = client.list(labels);
    Map<String, Pod> pods = new ConcurrentHashMap<>();
    listing.pods().forEach(pod -> pods.put(pod.name(), pod));
    return new Snapshot(pods, listing.version());
  }

  private void follow() {
    try {
      while (true) {
        try {
          client.watch(labels, snapshot.version(), snapshot::apply);
        } catch (IOException _) {
          // A broken connection. If the cause lasts, the list reports it.
        }
        listAgain();
      }
    } catch (InterruptedException _) {
      // Closed.
    }
  }

  private void listAgain() throws InterruptedException {
    for (boolean first = true; ; first = false) {
      Thread.sleep(PAUSE);
      try {
        snapshot = list();
        return;
      } catch (BermException e) {
        if (first && !watcher.isInterrupted()) {
          diagnostics.report(e.getMessage());
        }
      }
    }
  }

  Optional<Pod> get(String name) {
    return Optional.ofNullable(snapshot.pods().get(name));
  }

  List<Pod> all() {
    return List.copyOf(snapshot.pods().values());
  }

  @Override
  public void close() {
    watcher.interrupt();
  }
}
