package dev.berm.workspace.apply;

import dev.berm.core.os.FilePath;
import dev.berm.git.format.RefStore;
import dev.berm.git.format.RefUpdate;
import dev.berm.git.format.RefView;
import java.io.IOException;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Tells which of a run's updates to refs an undo has taken back, by the refs' present values. */
public final class UndoneRefUpdates {
  private UndoneRefUpdates() {}

  /** The updates not undone, in order. A ref that the user has moved since keeps them all. */
  public static List<RefUpdate> exclude(List<RefUpdate> updates) {
    Map<FilePath, Optional<RefStore>> stores = new HashMap<>();
    Map<FilePath, List<Integer>> byRef = new HashMap<>();
    for (int i = 0; i < updates.size(); i++) {
      FilePath ref = updates.get(i).gitFolder().resolve(updates.get(i).name());
      byRef.computeIfAbsent(ref, _ -> new ArrayList<>()).add(i);
    }
    BitSet inForce = new BitSet();
    inForce.set(0, updates.size());
    for (List<Integer> chain : byRef.values()) {
      RefUpdate last = updates.get(chain.getLast());
      Optional<RefStore> store = stores.computeIfAbsent(last.gitFolder(), UndoneRefUpdates::read);
      Optional<String> now = store.flatMap(refs -> refs.value(last.name()));
      for (int i = chain.size() - 1; i >= 0 && !now.equals(last.after()); i--) {
        if (updates.get(chain.get(i)).before().equals(now)) {
          chain.subList(i, chain.size()).forEach(inForce::clear);
          break;
        }
      }
    }
    return inForce.stream().mapToObj(updates::get).toList();
  }

  private static Optional<RefStore> read(FilePath git) {
    try {
      return Optional.of(new RefStore(RefView.of(git)));
    } catch (IOException e) {
      return Optional.empty();
    }
  }
}
