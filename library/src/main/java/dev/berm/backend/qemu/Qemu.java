package dev.berm.backend.qemu;

import dev.berm.BermException;
import dev.berm.backend.Backend;
import dev.berm.backend.Blueprint;
import dev.berm.backend.Boundary;
import dev.berm.backend.Enforcement;
import dev.berm.backend.Landlock;
import dev.berm.backend.LiveMounts;
import dev.berm.backend.Program;
import dev.berm.backend.Protection;
import dev.berm.backend.Sandbox;
import dev.berm.backend.WriteGate;
import dev.berm.backend.bubblewrap.Enclosure;
import dev.berm.backend.bubblewrap.HeadStart;
import dev.berm.backend.bubblewrap.Namespaces;
import dev.berm.backend.guest.Guest;
import dev.berm.backend.guest.ImageView;
import dev.berm.host.Host;
import dev.berm.plan.GitFiles;
import dev.berm.plan.Mount;
import dev.berm.plan.Plan;
import dev.berm.policy.Variables;
import dev.berm.policy.WriteControl;
import dev.berm.settings.Key;
import dev.berm.settings.Limit;
import dev.berm.settings.Rule;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;

/**
 * A throwaway machine whose commands are root. QEMU itself is the command of a default sandbox,
 * which holds the file rules on all that it shares, and has no network.
 */
public final class Qemu implements Backend {
  private static final String PROGRAM = "qemu-system-x86_64";
  private static final FilePath SCRATCH = FilePath.of("/.berm/scratch");
  private static final String IN_GUEST = "/.berm/host";
  private static final String SYSTEM_PATH =
      "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

  /**
   * A staged file lands under another inode, and the guest's kernel keeps the first one's number
   * while the file is open. Git would record that, and stop a rebase at the next pick.
   */
  private static final String IGNORE_INODES = "[core]\n\tcheckStat = minimal\n";

  /** Root could stop the guest's own timer, so the host's follows this much later. */
  private static final long GRACE_MILLIS = 10_000;

  /** As user 0, QEMU shows the guest the user's files as root's own. */
  private final HeadStart headStart = new HeadStart(true);

  @Override
  public String name() {
    return "qemu";
  }

  @Override
  public List<FilePath> programs(Host host, FilePath project) {
    return Program.findAll(host, project, "bwrap", PROGRAM);
  }

  @Override
  public Map<Protection, String> refusals() {
    return Guest.REFUSALS;
  }

  @Override
  public void getReady(Host host) {
    headStart.begin(host);
  }

  @Override
  public WriteControl writeControl(Host host) {
    return WriteGate.isPossible(host) ? WriteControl.GATE : WriteControl.LAYER;
  }

  @Override
  public Boundary build(Blueprint blueprint) {
    GuestFiles.requireMachine();
    FilePath qemu = Program.require(blueprint, PROGRAM, "qemu-system-x86");
    FilePath bubblewrap = Program.require(blueprint, "bwrap", "bubblewrap");
    GuestFiles.require(blueprint.host());
    Landlock.probe().require();
    Machine machine = new Machine(qemu, blueprint.policy().limits());
    Guest guest = new Guest(blueprint);
    try {
      Namespaces space = headStart.take(blueprint.host(), bubblewrap);
      Outer outer = new Outer(space, guest);
      guest.runBy(outer);
      return start(blueprint, guest, outer, machine);
    } catch (IOException e) {
      guest.close();
      throw new BermException(
          "start the machine with " + qemu, e, "make the guest again with: berm prepare");
    } catch (RuntimeException e) {
      guest.close();
      throw e;
    }
  }

  private static Guest start(Blueprint blueprint, Guest guest, Outer outer, Machine machine)
      throws IOException {
    Host host = blueprint.host();
    Enforcement found = blueprint.enforcement();
    List<Limit> limits = blueprint.policy().limits();
    Plan planned = blueprint.plan().get();
    Plan inner = ImageView.of(host, planned, true, Set.of("passwd", "group", "nsswitch.conf"));
    List<FilePath> shared = shared(inner);

    List<Mount> added = new ArrayList<>();
    for (String name : GuestFiles.NAMES) {
      added.add(
          Mount.own(
              Mount.Kind.SUPPLIED,
              Machine.FILES.child(name),
              GuestFiles.folder(host).child(name),
              "the guest"));
    }
    FilePath init = host.init();
    added.add(Mount.own(Mount.Kind.SUPPLIED, FilePath.of(Guest.INIT), init, "the guest"));
    added.add(
        Mount.own(
            Mount.Kind.PRIVATE, SCRATCH, guest.folder(), "what the guest writes to its disk"));
    Plan around = planned.plus(added, Map.of());
    List<FilePath> devices = machine.hasKvm() ? List.of(Machine.KVM) : List.of();
    outer.space.mount(around, blueprint.overlays(), shared, devices).forEach(found::note);
    if (outer.gate().isPresent()) {
      outer.gate().get().expectFileServer(Namespaces.SHARED);
      found.gap(
          Protection.STEPS,
          "the write gate sees only the machine's file server, so a run is one step");
    }
    if (outer.gate().isPresent() && GitFiles.has(around, GitFiles.CONFIG)) {
      outer.space.liveMounts().append(GitFiles.CONFIG, IGNORE_INODES);
    }
    // The command's variables could steer QEMU, so it gets none of them.
    Plan bare =
        new Plan(
            around.project(), around.policy(), FilePath.ROOT, List.of(), Map.of(), new TreeMap<>());
    outer.start(bare.with(Map.of("TMPDIR", SCRATCH.toString())), machine.command());

    guest.greet("QEMU", "make the guest again with: berm prepare");
    for (FilePath path : shared) {
      guest.init().ask(List.of(), "graft", IN_GUEST + path, path);
    }
    // That is where ssh and Java look for root's home.
    if (!host.home().within(FilePath.of("/root")) && !blueprint.project().isHosted()) {
      guest.init().ask(List.of(), "graft", IN_GUEST + host.home(), "/root");
    }
    found.apply(limits, guest.limiter(limit -> machine.hold(limit, guest.init()))::apply);
    for (Limit limit : limits) {
      if (limit.key() == Key.TIMEOUT) {
        outer.space.init().send(List.of(), "watch", limit.amount() + GRACE_MILLIS, 0, 0);
      }
    }
    found.describe(
        "a QEMU machine ("
            + (machine.hasKvm() ? "KVM" : "emulated")
            + ") inside the default sandbox",
        Landlock.probe().abi());
    found.gap(
        Protection.PRIVILEGES, "commands are root in the machine, and can lift its process limit");
    found.note("the system is the guest's, and what is installed in it ends with the run");
    if (!machine.canHaveSeveralCpus()) {
      found.note("the machine has one CPU, since a QEMU before 8.1 can hang when it emulates more");
    }
    String path =
        planned
            .variables()
            .getOrDefault("PATH", new Variables.Variable("", Rule.builtIn("")))
            .value();
    Map<String, String> set =
        Map.of("USER", "root", "LOGNAME", "root", "PATH", path + ":" + SYSTEM_PATH);
    return guest.settle(
        inner.plus(List.of(), set).with(Map.of("SHELL", "/bin/bash")), new Landlock(0), true);
  }

  /** The outermost of the guest's mounts. Its temporary folders are its own. */
  private static List<FilePath> shared(Plan inner) {
    List<FilePath> paths = new ArrayList<>(List.of(FilePath.of(Guest.INIT)));
    for (Mount mount : inner.mounts()) {
      if (mount.kind() != Mount.Kind.TEMPORARY
          && (!mount.kind().showsHost() || Stat.exists(mount.path()))) {
        paths.add(mount.path());
      }
    }
    return List.copyOf(FilePath.outermost(paths));
  }

  /** The sandbox around QEMU. */
  private static final class Outer implements Guest.Engine {
    private final Namespaces space;
    private final Guest guest;
    private Optional<Sandbox> sandbox = Optional.empty();
    private volatile Set<Key> reached = Set.of();

    Outer(Namespaces space, Guest guest) {
      this.space = space;
      this.guest = guest;
    }

    void start(Plan plan, List<String> command) throws IOException {
      Sandbox around = new Sandbox(new Enclosure(space, Landlock.probe(), plan, guest.entrances()));
      around.confine(List.of());
      around.job().start(plan, command, guest.streams(), false);
      sandbox = Optional.of(around);
    }

    @Override
    public void stop(boolean tidy) {
      sandbox.ifPresent(around -> {
        around.finish();
        reached = around.await(_ -> {}).limits();
      });
      sandbox = Optional.empty();
    }

    @Override
    public Optional<LiveMounts> liveMounts() {
      return Optional.of(space.liveMounts());
    }

    @Override
    public Optional<WriteGate> gate() {
      return space.interceptor().gate();
    }

    @Override
    public Set<Key> reached() {
      return reached;
    }

    @Override
    public void close() {
      space.close();
    }
  }
}
