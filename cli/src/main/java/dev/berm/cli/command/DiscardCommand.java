package dev.berm.cli.command;

import dev.berm.BermException;
import dev.berm.core.os.Quantity;
import dev.berm.state.HostEnvironment;
import dev.berm.workspace.overlay.ChangeSelection;
import dev.berm.workspace.overlay.ChangeSet;
import dev.berm.workspace.overlay.ChangeStore;
import dev.berm.workspace.overlay.ChangeStoreLookup;
import dev.berm.workspace.overlay.HeldHome;
import dev.berm.workspace.overlay.OverlayDiff;
import dev.berm.workspace.overlay.PathChange;
import java.io.IOException;
import java.util.List;

/** {@code berm discard}. */
record DiscardCommand(HostEnvironment host, Arguments arguments, Console console)
    implements Subcommand {
  static final List<Option> OPTIONS = List.of(Option.PROJECT, Option.CHOOSE);

  @Override
  public int run() {
    ChangeSelector selector = ChangeSelector.ofHeld(host, arguments, console);
    try (ChangeStore store = selector.open()) {
      String run = ChangeStoreLookup.runOf(store.name());
      if (selector.paths().isEmpty() && !arguments.has(Option.CHOOSE)) {
        store.discardAll(); // without comparing, which a full disk could prevent
        console.say("discarded what run " + run + " held");
        return 0;
      }
      OverlayDiff diff = store.compare();
      ChangeSet set = diff.changeSet();
      List<PathChange> chosen = selector.select(set.changes());
      if (arguments.has(Option.CHOOSE)) {
        chosen = InteractiveSelection.choose("Discard", set, chosen, selector, host, console);
      }
      chosen = ChangeSelection.withDependants(set.changes(), chosen);
      diff.discard(chosen);
      int left = set.changes().size() - chosen.size();
      if (!chosen.isEmpty() && left == 0) {
        HeldHome.drop(store);
      }
      console.say(
          "discarded %s of run %s, and holds %s more"
              .formatted(Quantity.count(chosen.size(), "change"), run, left));
      return 0;
    } catch (IOException e) {
      throw new BermException(
          "discard the changes", e, "check the permissions in " + selector.project().state());
    }
  }
}
