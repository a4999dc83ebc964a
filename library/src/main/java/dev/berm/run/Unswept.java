package dev.berm.run;

import dev.berm.BermException;
import dev.berm.audit.PastRun;
import dev.berm.host.StateFile;
import dev.berm.policy.FileRule;
import dev.berm.policy.FileView;
import dev.berm.sys.Entries;
import dev.berm.sys.Errno;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Fd;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import dev.berm.text.Json;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Consumer;

/**
 * A killed run cannot look for new protected files. So each run notes those that it started with,
 * and the next one names any others before it takes them for the user's own.
 */
final class Unswept {
  private static final String DRAFT = ".draft-";

  private final FilePath note;

  Unswept(Setup setup, String run, Consumer<String> tell) {
    FilePath folder = setup.project().state().child("unswept");
    this.note = folder.child(run);
    Set<String> present = present(setup.policy().files());
    for (ExactFiles.Entry entry : ExactFiles.listIfPossible(folder)) {
      if (entry.name().startsWith(DRAFT)
          && !PastRun.of(setup.host(), entry.name().substring(DRAFT.length())).isRunning()) {
        forget(folder.child(entry.name()));
      } else if (!entry.name().startsWith(".")
          && !PastRun.of(setup.host(), entry.name()).isRunning()) {
        Map<String, Object> earlier = StateFile.read(folder.child(entry.name()));
        Set<?> known = new HashSet<>(Json.list(earlier, "paths"));
        present.stream()
            .filter(path -> !earlier.isEmpty() && !known.contains(path))
            .filter(path ->
                Stat.of(FilePath.of(path)).map(Stat::changed).orElse(0L) / 1_000_000
                    >= PastRun.started(entry.name()).toEpochMilli())
            .forEach(path ->
                tell.accept(
                    path
                        + " appeared during or after run "
                        + entry.name()
                        + ", which was killed, and the host may run what it says; read it first"));
        forget(folder.child(entry.name()));
      }
    }
    FilePath draft = folder.child(DRAFT + run);
    try {
      ExactFiles.makeFolders(folder);
      try (Fd file = ExactFiles.create(draft)) {
        file.write(StateFile.encode(Json.object("paths", present)));
      }
      Entries.replace(draft, note);
    } catch (Errno e) {
      throw new BermException("write " + note, e, "make room there, or set XDG_STATE_HOME");
    }
  }

  private static Set<String> present(FileView files) {
    Set<String> paths = new TreeSet<>();
    files.git().folders().forEach(folder -> paths.add(folder.toString()));
    for (FilePath path : files.rules().pathsInGrants()) {
      if (files.rules().ruling(path).effect() == FileRule.Effect.PROTECT
          && !files.git().folders().contains(path.parent())
          && Stat.exists(path)) {
        paths.add(path.toString());
      }
    }
    return paths;
  }

  /** The run has looked for itself. */
  void swept() {
    forget(note);
  }

  private static void forget(FilePath note) {
    try {
      ExactFiles.remove(note);
    } catch (Errno e) {
      throw new BermException("remove " + note, e, "check its permissions");
    }
  }
}
