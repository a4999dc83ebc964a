package dev.berm.server.kubernetes;

import dev.berm.BermException;
import dev.berm.os.Diagnostics;
import dev.berm.state.Json;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/** The objects that have some labels, kept current by a list and then a watch, over and over. */
final class ResourceCache<T extends Resource> implements AutoCloseable {
  /** Before each new list, so that a watch which fails at once does not flood the API server. */
  private static final Duration PAUSE = Duration.ofSeconds(1);

  private final KubernetesClient client;
  private final Resource.Kind<T> kind;
  private final String labels;
  private final Diagnostics diagnostics;
  private final Thread watcher = Thread.ofPlatform().daemon().unstarted(this::follow);
  private volatile Contents<T> contents;

  /**
   * Each list makes new maps, which a late event of the last watch cannot change.
   *
   * @param names by the id of their sandbox
   */
  private record Contents<T extends Resource>(
      Map<String, T> objects, Map<String, String> names, String version) {
    void apply(String type, T object) {
      switch (type) {
        case "ADDED", "MODIFIED" -> {
          Json.map(object.json(), "metadata").keySet().removeIf("managedFields"::equals);
          objects.put(object.name(), object);
          object.label(Resource.SANDBOX).ifPresent(id -> names.put(id, object.name()));
        }
        case "DELETED" -> {
          objects.remove(object.name());
          object.label(Resource.SANDBOX).ifPresent(names::remove);
        }
        default -> {} // an ERROR, such as for a version that is too old, ends the watch
      }
    }
  }

  private ResourceCache(
      KubernetesClient client, Resource.Kind<T> kind, String labels, Diagnostics diagnostics) {
    this.client = client;
    this.kind = kind;
    this.labels = labels;
    this.diagnostics = diagnostics;
    this.contents = list();
  }

  /** Throws if the first list fails. */
  static <T extends Resource> ResourceCache<T> start(
      KubernetesClient client, Resource.Kind<T> kind, String labels, Diagnostics diagnostics) {
    ResourceCache<T> cache = new ResourceCache<>(client, kind, labels, diagnostics);
    cache.watcher.start();
    return cache;
  }

  private Contents<T> list() {
    KubernetesClient.Listing<T> listing = client.list(kind, labels);
    Contents<T> listed =
        new Contents<>(new ConcurrentHashMap<>(), new ConcurrentHashMap<>(), listing.version());
    listing.items().forEach(object -> listed.apply("ADDED", object));
    return listed;
  }

  private void follow() {
    try {
      while (true) {
        try {
          client.watch(kind, labels, contents.version(), contents::apply);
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
        contents = list();
        return;
      } catch (BermException e) {
        if (first && !watcher.isInterrupted()) {
          diagnostics.report(e.getMessage());
        }
      }
    }
  }

  Optional<T> get(String name) {
    return Optional.ofNullable(contents.objects().get(name));
  }

  Optional<String> nameOf(String sandboxId) {
    return Optional.ofNullable(contents.names().get(sandboxId));
  }

  List<T> all() {
    return List.copyOf(contents.objects().values());
  }

  @Override
  public void close() {
    watcher.interrupt();
  }
}
