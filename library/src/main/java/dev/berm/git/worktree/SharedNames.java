package dev.berm.git.worktree;

import dev.berm.core.os.DataFile;
import java.util.List;

/** The table shared.txt. */
final class SharedNames {
  private static final List<DataFile.Row> ROWS = DataFile.rows(SharedNames.class, "shared.txt");

  private SharedNames() {}

  static boolean is(String kind, String name) {
    for (DataFile.Row row : ROWS) {
      if (row.word(0).equals(kind) && row.from(1).stream().anyMatch(name::startsWith)) {
        return true;
      }
    }
    return false;
  }
}
