package dev.berm.cli;

import dev.berm.BermException;
import dev.berm.changes.Change;
import dev.berm.changes.ChangeSet;
import dev.berm.changes.Comparison;
import dev.berm.changes.Held;
import dev.berm.changes.HeldHome;
import dev.berm.changes.HeldNames;
import dev.berm.changes.Selection;
import dev.berm.host.Host;
import dev.berm.text.Quantity;
import java.io.IOException;
import java.util.List;

/** {@code berm discard}. */
final class DiscardCommand implements Command {
  @Override
  public List<String> options() {
    return List.of(Arguments.PROJECT, Arguments.CHOOSE);
  }

  @Override
  public int execute(Host host, Arguments arguments, Console console) {
    HeldChoice choice = HeldChoice.of(host, arguments);
    try (Held held = choice.open()) {
      if (choice.paths().isEmpty() && !arguments.has(Arguments.CHOOSE)) {
        held.discardAll(); // without comparing, which a full disk could prevent
        console.say("discarded what run " + HeldNames.runOf(held.name()) + " held");
        return 0;
      }
      Comparison comparison = held.compare();
      ChangeSet set = comparison.changeSet();
      List<Change> chosen = choice.among(set.changes());
      if (arguments.has(Arguments.CHOOSE)) {
        chosen = Picker.choose("Discard", set, chosen, choice, host, console);
      }
      chosen = Selection.withDependants(set.changes(), chosen);
      comparison.discard(chosen);
      if (!chosen.isEmpty() && chosen.size() == set.changes().size()) {
        HeldHome.drop(held);
      }
      console.say(
          "discarded "
              + Quantity.count(chosen.size(), "change")
              + " of run "
              + HeldNames.runOf(held.name())
              + ", and holds "
              + (set.changes().size() - chosen.size())
              + " more");
      return 0;
    } catch (IOException e) {
      throw new BermException(
          "discard the changes", e, "check the permissions in " + choice.project().state());
    }
  }
}
