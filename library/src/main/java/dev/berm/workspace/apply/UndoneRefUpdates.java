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
import java.util.stream.IntStream;

/** Tells which of a run's updates to refs an undo has taken back, by the refs' present values. */
public final class UndoneRefUpdates {
  private UndoneRefUpdates() {}

  /** The updates not undone, in order. A ref that the user has moved since keeps them all. */
  public static List<RefUpdate> exclude(List<RefUpdate> updates) {
    Map<FilePath, Optional<RefStore>> stores = new HashMap<>();
    Map<FilePath, List<Integer>> byRef = new HashMap<>();
    for (int i = 0; i < updates.size(); i++) {
      RefUpdate update = updates.get(i);
      byRef
          .computeIfAbsent(update.gitFolder().resolve(update.name()), _ -> new ArrayList<>())
          .add(i);
    }
    BitSet undone = new BitSet();
    for (List<Integer> chain : byRef.values()) {
      RefUpdate last = updates.get(chain.getLast());
      Optional<String> now =
          stores
              .computeIfAbsent(last.gitFolder(), UndoneRefUpdates::read)
              .flatMap(store -> store.value(last.name()));
      for (int i = chain.size() - 1; i >= 0 && !now.equals(last.after()); i--) {
        if (updates.get(chain.get(i)).before().equals(now)) {
          chain.subList(i, chain.size()).forEach(undone::set);
          break;
        }
      }
    }
    return IntStream.range(0, updates.size())
        .filter(i -> !undone.get(i))
        .mapToObj(updates::get)
        .toList();
  }

  private static Optional<RefStore> read(FilePath git) {
    try {
      return Optional.of(new RefStore(RefView.of(git)));
    } catch (IOException e) {
      return Optional.empty();
    }
  }
}
