package dev.berm.workspace.apply;

import dev.berm.BermException;
import dev.berm.core.os.Errno;
import dev.berm.core.os.FilePath;
import dev.berm.os.FileContents;
import dev.berm.os.OpenFolders;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** Copies files on several threads, or a few on the caller's. Closing waits for all copies. */
final class ParallelCopy implements AutoCloseable {
  private static final int BATCH = 128;
  private static final int THREADS = Math.min(Runtime.getRuntime().availableProcessors(), 4);

  /** A step's source is copied to a draft, which gets the attributes of {@code model}. */
  record Copy(ApplyStep step, FilePath draft, Optional<FilePath> model) {}

  private final Deque<CompletableFuture<Void>> started = new ArrayDeque<>();
  private Optional<ExecutorService> threads = Optional.empty();
  private List<Copy> batch = new ArrayList<>();

  void add(Copy copy) {
    batch.add(copy);
    if (batch.size() == BATCH) {
      List<Copy> full = batch;
      batch = new ArrayList<>();
      threads = Optional.of(threads.orElseGet(() -> Executors.newFixedThreadPool(THREADS)));
      started.add(CompletableFuture.runAsync(() -> copy(full), threads.get()));
      awaitAllBut(2 * THREADS);
    }
  }

  /** Returns once every copy is whole. */
  void finish() {
    copy(batch);
    awaitAllBut(0);
  }

  private void awaitAllBut(int batches) {
    try {
      while (started.size() > batches) {
        started.removeFirst().join();
      }
    } catch (CompletionException e) {
      throw e.getCause() instanceof BermException failure ? failure : e;
    }
  }

  private static void copy(List<Copy> copies) {
    try (OpenFolders folders = new OpenFolders()) {
      for (Copy copy : copies) {
        try {
          FileContents.copy(
              folders, copy.step.source(), copy.draft, copy.step.afterMode() & 0777, copy.model);
        } catch (Errno e) {
          throw Transaction.failure(copy.step.path(), e);
        }
      }
    }
  }

  @Override
  public void close() {
    threads.ifPresent(ExecutorService::close);
  }
}
