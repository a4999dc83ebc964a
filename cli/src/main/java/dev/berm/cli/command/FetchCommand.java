package dev.berm.cli.command;

import dev.berm.BermException;
import dev.berm.backend.Backend;
import dev.berm.backend.Remote;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Quantity;
import dev.berm.session.Backends;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import dev.berm.workspace.overlay.ChangeStore;
import dev.berm.workspace.overlay.ChangeStoreLookup;
import dev.berm.workspace.overlay.HeldHome;
import dev.berm.workspace.remote.UnfetchedRun;
import java.util.ArrayList;
import java.util.List;

/** {@code berm fetch}. */
record FetchCommand(HostEnvironment host, Arguments arguments, Console console)
    implements Subcommand {
  private static final Option WITHOUT = new Option("--without", Option.Arity.LIST, false);
  static final List<Option> OPTIONS = List.of(Option.PROJECT, WITHOUT);

  @Override
  public int run() {
    arguments.words(0, 1, "fetch [RUN] [--without PATH]");
    ChangeSelector selector = ChangeSelector.ofHeld(host, arguments, console);
    Project project = selector.project();
    String name =
        selector
            .named()
            .map(start -> ChangeStoreLookup.find(project, start))
            .or(() -> UnfetchedRun.ended(host, project).stream().findFirst())
            .orElseThrow(() ->
                new BermException(
                    "no run of this project has left work on another machine; see: berm runs"));
    try (ChangeStore store = ChangeStore.open(project, name)) {
      store.requireIntact();
      UnfetchedRun.of(project, name).ifPresent(unfetched -> fetch(unfetched, store));
      int changes = store.compare().changeSet().changes().size();
      console.say(
          changes == 0
              ? HeldHome.note(store).orElse("run " + name + " holds no changes")
              : "holding changes to %s; see berm diff %s, then berm apply %2$s or berm discard %2$s"
                  .formatted(Quantity.count(changes, "path"), name));
      return 0;
    }
  }

  private void fetch(UnfetchedRun unfetched, ChangeStore store) {
    List<FilePath> without = new ArrayList<>();
    for (String word : OsText.split(arguments.value(WITHOUT).orElse(""), ',')) {
      if (!word.isEmpty()) { // an empty path would be the current folder
        without.add(host.folder().resolve(word));
      }
    }
    Backend backend =
        Backends.named(unfetched.backend())
            .orElseThrow(() ->
                new BermException(
                    "there is no backend \"" + unfetched.backend() + "\"; upgrade Berm"));
    Remote remote = backend.reconnect(host, store.project(), unfetched.address());
    try {
      unfetched.fetch(remote, store, without, console::say);
    } finally {
      remote.close(store.isUnfetched());
    }
  }
}
