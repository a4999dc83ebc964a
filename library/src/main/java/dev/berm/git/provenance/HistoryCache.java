package dev.berm.git.provenance;

import dev.berm.core.os.FilePath;
import dev.berm.git.format.Repository;
import dev.berm.state.HostEnvironment;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;

/** Keeps what a run has learnt of each repository. It serves one thread at a time. */
final class HistoryCache implements AutoCloseable {
  /** Each holds descriptors, and a sandbox can make any number of repositories. */
  private static final int MAX_OPEN = 16;

  private final HostEnvironment host;
  private final HostGit git;
  private final ProvenanceStore store;
  private final Predicate<FilePath> writable;
  private final Map<List<FilePath>, History> open = new HashMap<>();

  /** The two sources of trusted commits in one repository. */
  record History(LocalHistory local, Remotes remotes) {}

  HistoryCache(
      HostEnvironment host, HostGit git, ProvenanceStore store, Predicate<FilePath> writable) {
    this.host = host;
    this.git = git;
    this.store = store;
    this.writable = writable;
  }

  History of(Repository repository) throws IOException {
    FilePath common = repository.commonFolder();
    if (store.isSuspended(common)) {
      throw new IOException("the origin of the objects in " + common + " is not known");
    }
    // The log is part of the key, since another repository can be moved to the same path.
    FilePath log = store.objectLog(common.child("objects"));
    return open.computeIfAbsent(
        List.of(common, log),
        _ -> {
          LocalHistory local = new LocalHistory(common, git, new ObjectLog(log));
          return new History(local, new Remotes(host, git, store, local, writable));
        });
  }

  /** Call it between questions, when no history is in use. */
  void trim() {
    if (open.size() > MAX_OPEN) {
      close();
    }
  }

  @Override
  public void close() {
    for (History history : open.values()) {
      history.remotes.close();
      history.local.close();
    }
    open.clear();
  }
}
