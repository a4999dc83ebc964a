package dev.berm.backend.gvisor;

import dev.berm.BermException;
import dev.berm.backend.Backend;
import dev.berm.backend.Blueprint;
import dev.berm.backend.Boundary;
import dev.berm.backend.Enforced;
import dev.berm.backend.Enforcement;
import dev.berm.backend.Landlock;
import dev.berm.backend.LiveMounts;
import dev.berm.backend.Program;
import dev.berm.backend.Protection;
import dev.berm.backend.SeccompFilter;
import dev.berm.backend.bubblewrap.HeadStart;
import dev.berm.backend.bubblewrap.Namespaces;
import dev.berm.backend.guest.Guest;
import dev.berm.host.Host;
import dev.berm.plan.Mount;
import dev.berm.plan.Plan;
import dev.berm.policy.WriteControl;
import dev.berm.settings.Key;
import dev.berm.settings.Limit;
import dev.berm.sys.Entries;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Fd;
import dev.berm.text.FilePath;
import dev.berm.text.Json;
import dev.berm.text.OsText;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;

/**
 * gVisor's own kernel, on the view that the default backend would build. So the host's kernel still
 * holds the file rules, and no image is needed.
 */
public final class Gvisor implements Backend {
  private static final FilePath STAT = FilePath.of("/.berm/libstat.so");

  private final HeadStart headStart = new HeadStart(false);

  @Override
  public String name() {
    return "gvisor";
  }

  @Override
  public List<FilePath> programs(Host host, FilePath project) {
    return Program.findAll(host, project, "bwrap", "runsc");
  }

  @Override
  public Map<Protection, String> refusals() {
    return Guest.REFUSALS;
  }

  @Override
  public void getReady(Host host) {
    headStart.begin(host);
  }

  /** Its file server holds a file open past the command's close, which a gate must see. */
  @Override
  public WriteControl writeControl(Host host) {
    return WriteControl.LAYER;
  }

  @Override
  public Boundary build(Blueprint blueprint) {
    FilePath runsc = Program.require(blueprint, "runsc", "runsc");
    FilePath bubblewrap = Program.require(blueprint, "bwrap", "bubblewrap");
    Guest guest = new Guest(blueprint);
    try {
      FilePath folder = guest.folder();
      Namespaces space = headStart.take(blueprint.host(), bubblewrap);
      guest.runBy(new Runsc(space));
      return start(blueprint, guest, space, runsc, folder);
    } catch (IOException e) {
      guest.close();
      throw new BermException("start " + runsc, e, "run: berm doctor");
    } catch (RuntimeException e) {
      guest.close();
      throw e;
    }
  }

  private static Guest start(
      Blueprint blueprint, Guest guest, Namespaces space, FilePath runsc, FilePath folder)
      throws IOException {
    Enforcement found = blueprint.enforcement();
    // The host's cgroups would count gVisor's own threads, and not the guest's.
    Map<Key, Enforced> byHost = new TreeMap<>();
    for (Limit limit : blueprint.policy().limits()) {
      if (limit.key() != Key.PIDS && limit.key() != Key.TIMEOUT) {
        space.cgroups().apply(limit).ifPresent(held -> byHost.put(limit.key(), held));
      }
    }

    FilePath library = blueprint.host().program().getFirst().child(STAT.name());
    Mount mend = Mount.own(Mount.Kind.SUPPLIED, STAT, library, "ls works under an old gVisor");
    Plan plan = blueprint.plan().get().plus(List.of(mend), Map.of());
    space.mount(plan, blueprint.overlays()).forEach(found::note);
    FilePath root = folder.child("root");
    Entries.makeFolder(root);
    try (Fd file = ExactFiles.create(folder.child("config.json"))) {
      file.write(OsText.encode(Json.write(Bundle.of(plan, root))));
    }
    launch(guest, space, runsc, folder, root);
    SeccompFilter.getReady();
    guest.greet("runsc", "check that it works with: runsc --rootless --network=none do true");
    guest.expectGvisor();
    found.apply(
        blueprint.policy().limits(),
        guest.limiter(limit -> Optional.ofNullable(byHost.get(limit.key())))::apply);
    found.describe("gVisor's kernel on bubblewrap's mounts, seccomp filter, no capabilities", 0);
    found.gap(
        Protection.REVIEW,
        "under review, renaming a folder that existed at launch fails with EXDEV; mv copies it");
    if (byHost.containsKey(Key.IO) && !blueprint.policy().files().layered().isEmpty()) {
      found.gap(Protection.IO, "a layer ignores fsync, so writes to the project may not be slowed");
    }
    if (!guest.ask("try-stat").name().equals("ok")) {
      found.note(
          "this gVisor is old: ls needs LD_PRELOAD, and ending one command of a live sandbox misses what has left its session");
      plan = plan.with(Map.of("LD_PRELOAD", STAT.toString()));
    }
    return guest.settle(plan, new Landlock(0), false);
  }

  private static void launch(
      Guest guest, Namespaces space, FilePath runsc, FilePath folder, FilePath root)
      throws IOException {
    List<Fd> fds = new ArrayList<>(guest.streams());
    fds.addAll(space.cgroups().entrances());
    space
        .keeper()
        .ask(
            fds,
            "launch",
            root,
            runsc,
            "--rootless",
            "--network=none",
            "--ignore-cgroups",
            "--root=" + folder.child("state"),
            "run",
            "--bundle",
            folder,
            folder.name());
  }

  /** The keeper kills it. */
  private record Runsc(Namespaces space) implements Guest.Engine {
    @Override
    public void stop(boolean tidy) {
      space.init().hangUp(); // it has only held the view, and can end meanwhile
      space.endLaunched();
    }

    @Override
    public Optional<LiveMounts> liveMounts() {
      return Optional.of(space.liveMounts());
    }

    @Override
    public Set<Key> reached() {
      return space.cgroups().reached();
    }

    @Override
    public void close() {
      space.close();
    }
  }
}
