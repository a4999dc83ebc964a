package dev.berm.git.provenance;

import dev.berm.core.os.FilePath;
import dev.berm.git.format.Repository;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;

/** The open history of each repository. Use one only within {@link #query}. */
final class HistoryCache implements AutoCloseable {
  /** Each holds descriptors, and a sandbox can make any number of repositories. */
  private static final int MAX_OPEN = 16;

  private final HostGit git;
  private final ProvenanceStore store;
  private final Map<List<FilePath>, LocalHistory> open = new HashMap<>();

  HistoryCache(HostGit git, ProvenanceStore store) {
    this.git = git;
    this.store = store;
  }

  LocalHistory of(Repository repository) throws IOException {
    FilePath common = repository.commonFolder();
    if (store.isSuspended(common)) {
      throw new IOException("the origin of the objects in " + common + " is not known");
    }
    // The log is part of the key, since another repository can be moved to the same path.
    FilePath log = store.objectLog(common.child("objects"));
    return open.computeIfAbsent(
        List.of(common, log), _ -> new LocalHistory(common, git, store, new ObjectLog(log)));
  }

  /** Runs one query at a time. Histories are closed only between queries, when none is in use. */
  synchronized <T> T query(Supplier<T> query) {
    if (open.size() > MAX_OPEN) {
      close();
    }
    return query.get();
  }

  @Override
  public synchronized void close() {
    open.values().forEach(LocalHistory::close);
    open.clear();
  }
}
