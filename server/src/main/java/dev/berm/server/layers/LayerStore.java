package dev.berm.server.layers;

import dev.berm.core.os.Errno;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.os.Diagnostics;
import dev.berm.os.NoFollowDirs;
import dev.berm.os.Tokens;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/**
 * A folder of layers, which one process owns. It counts the references to each in memory, and its
 * owner keeps the lasting records. So a layer that no record names after a crash is simply removed.
 */
public final class LayerStore implements AutoCloseable {
  private final FilePath folder;
  private final Diagnostics diagnostics;
  private final Map<String, Integer> references = new HashMap<>();
  private final Map<String, Long> sizes = new HashMap<>();
  private final ExecutorService remover =
      new ThreadPoolExecutor(
          0,
          1,
          1,
          TimeUnit.SECONDS,
          new LinkedBlockingQueue<>(),
          Thread.ofPlatform().daemon().factory());
  private boolean swept;
  private volatile boolean holdsTrees;

  /** The folder's path must pass no link. It is made at the first save. */
  public LayerStore(FilePath folder, Diagnostics diagnostics) {
    this.folder = folder;
    this.diagnostics = diagnostics;
  }

  public synchronized void retain(LayerStack stack) {
    for (LayerStack.Layer layer : stack.layers()) {
      references.merge(layer.name(), 1, Integer::sum);
      sizes.put(layer.name(), layer.bytes());
    }
  }

  /** The disk space of all layers that have been retained, and are not being removed. */
  public synchronized long bytes() {
    return sizes.values().stream().mapToLong(Long::longValue).sum();
  }

  /** Removes, in the background, the layers that then have no reference. */
  public synchronized void release(LayerStack stack) {
    for (LayerStack.Layer layer : stack.layers()) {
      int left = references.getOrDefault(layer.name(), 0) - 1;
      if (left < 0) {
        throw new IllegalStateException("a layer was released more often than retained");
      }
      references.put(layer.name(), left);
      if (references.remove(layer.name(), 0) && swept) {
        removeLater(layer.name());
      }
    }
  }

  /**
   * Removes the layers that have no reference. Call it once every record's stack is retained: until
   * then, no saved layer is ever removed.
   */
  public synchronized void sweep() {
    swept = true;
    for (FilePath layer : NoFollowDirs.children(folder)) {
      if (LayerStack.Layer.isName(layer.name()) && !references.containsKey(layer.name())) {
        removeLater(layer.name());
      }
    }
  }

  /** Waits for the removals that have been asked for so far. */
  public void awaitRemovals() {
    CompletableFuture<Void> last;
    synchronized (this) {
      if (remover.isShutdown()) {
        return;
      }
      last = CompletableFuture.runAsync(() -> {}, remover);
    }
    last.join();
  }

  private void removeLater(String name) {
    sizes.remove(name);
    if (!remover.isShutdown()) { // otherwise the next sweep finds it
      remover.execute(() -> remove(name));
    }
  }

  private void remove(String name) {
    try {
      NoFollowDirs.removeTree(folder.child(name));
    } catch (Errno e) {
      diagnostics.report(
          "cannot remove " + folder.child(name) + ": " + e.getMessage() + "; delete it");
    }
  }

  List<LayerFolder> folders(Optional<LayerStack> stack) {
    return stack.stream()
        .flatMap(it -> it.layers().stream())
        .map(layer -> new LayerFolder(folder.child(layer.name())))
        .toList();
  }

  /** Writes a layer. */
  interface Content {
    /** Returns the layer's size once it is on the disk, or nothing if it is not needed. */
    OptionalLong writeTo(LayerFolder layer) throws IOException;
  }

  /**
   * Returns a retained stack with a new layer on top of some others, unless that is not needed. A
   * failure leaves nothing.
   */
  Optional<LayerStack> add(LayerStack below, Content content) throws IOException {
    String name = Tokens.make(LayerStack.Layer.NAME_LENGTH);
    LayerFolder layer = new LayerFolder(folder.child(name));
    synchronized (this) {
      references.put(name, 1);
    }
    Optional<LayerStack> made = Optional.empty();
    try {
      NoFollowFiles.makeFolders(folder);
      // The chmod drops an inherited set-group-ID bit. A sandbox cannot copy up another group's
      // file.
      NoFollowDirs.makeFolder(layer.path(), 0700);
      NoFollowDirs.makeFolder(layer.tree());
      OptionalLong bytes = content.writeTo(layer);
      if (bytes.isPresent()) {
        retain(below);
        made = Optional.of(below.plus(new LayerStack.Layer(name, bytes.getAsLong())));
      }
      return made;
    } finally {
      if (made.isEmpty()) {
        remove(name);
        synchronized (this) {
          references.remove(name);
        }
      }
    }
  }

  /** Tries in a new layer, until it has once worked: a full disk fails the trial too. */
  boolean holdsTrees(LayerFolder empty) {
    if (!holdsTrees && TreeWriter.worksIn(empty.tree())) {
      holdsTrees = true;
    }
    return holdsTrees;
  }

  /** Waits for the removals. */
  @Override
  public void close() {
    synchronized (this) {
      remover.shutdown();
    }
    remover.close();
  }
}
