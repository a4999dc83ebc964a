package dev.berm.cli.command;

import dev.berm.BermException;
import dev.berm.backend.engine.SavedStore;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Quantity;
import dev.berm.core.os.TerminalEscaper;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import java.io.IOException;
import java.time.Instant;
import java.util.Optional;
import java.util.OptionalLong;

/** {@code berm prune --containers}. */
record EngineStorePruner(HostEnvironment host, Arguments arguments, Console console) {
  /** Returns the exit status. */
  int run(Instant usedBefore) {
    Optional<FilePath> root =
        arguments.has(Option.ALL)
            ? Optional.empty()
            : Optional.of(Project.find(host, arguments.project()).root());
    long freed = 0;
    int status = 0;
    for (SavedStore store : SavedStore.all(host)) {
      if (!root.map(store::isOf).orElse(true) || !store.lastUse().isBefore(usedBefore)) {
        continue;
      }
      String what =
          "the images and volumes of "
              + store.project().map(host::abbreviate).orElse("an unknown project");
      try {
        OptionalLong bytes = store.free();
        freed += bytes.orElse(0);
        console.say(bytes.isPresent() ? "removed " + what : "kept " + what + ": a run uses them");
      } catch (IOException e) {
        status = BermException.REFUSED;
        console.say(
            "cannot remove %s: %s; run: sudo rm -rf %s"
                .formatted(
                    what,
                    BermException.reason(e),
                    TerminalEscaper.shellWord(store.folder().toString())));
      }
    }
    console.say("freed " + Quantity.roughSize(freed));
    return status;
  }
}
