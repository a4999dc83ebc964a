package dev.berm.backend.landlock;

import dev.berm.BermException;
import dev.berm.backend.Blueprint;
import dev.berm.backend.Boundary;
import dev.berm.backend.Cgroups;
import dev.berm.backend.Channel;
import dev.berm.backend.GateTable;
import dev.berm.backend.InPlace;
import dev.berm.backend.Interceptor;
import dev.berm.backend.Landlock;
import dev.berm.backend.Limiter;
import dev.berm.backend.SeccompFilter;
import dev.berm.backend.WriteGate;
import dev.berm.network.Entrances;
import dev.berm.plan.Plan;
import dev.berm.policy.Policy;
import dev.berm.settings.Key;
import dev.berm.sys.Fd;
import dev.berm.text.DataFile;
import dev.berm.text.FilePath;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** A first process among the host's own, with its guard and all that the two need. */
final class Enclosure implements Boundary {
  private final Landlock landlock;
  private final Interceptor interceptor = new Interceptor();
  private final Deque<Runnable> undo = new ArrayDeque<>();
  private final Guard guard;
  private final Cgroups cgroups;
  private final Limiter limiter;
  private final Entrances entrances;
  private final Grants grants;

  Enclosure(Blueprint blueprint, Landlock landlock) {
    this.landlock = landlock;
    Policy policy = blueprint.policy();
    FilePath helper = blueprint.host().init();
    try {
      Role keeper = new Role(helper, "keeper");
      undo.push(keeper::close);
      cgroups = new Cgroups(keeper.channel());
      undo.push(cgroups::close);
      entrances = Entrances.openOnHost(Optional.empty(), policy.network(), blueprint.agents());
      undo.push(entrances::close);
      guard = new Guard(helper, landlock, entrances.reception().orElseThrow());
      undo.push(guard::close);
      limiter = new Limiter(guard.init(), cgroups::apply, false);
      blueprint.enforcement().apply(policy.limits(), limiter::apply);
      InPlace files = new InPlace(blueprint);
      undo.addLast(files::close);
      grants = new Grants(files, blueprint.enforcement());
      guard.allow(grants);
      WriteGate gate =
          new WriteGate(blueprint.project(), new GateTable(grants.plan(), false), landlock);
      undo.addLast(gate::close);
      interceptor.use(gate);
    } catch (IOException e) {
      close();
      throw new BermException(
          "start the sandbox with " + helper,
          e,
          "in a container, mount its own /proc and allow process_vm_readv; otherwise install Berm again");
    } catch (RuntimeException e) {
      close();
      throw e;
    }
    interceptor.add(guard);
  }

  @Override
  public Channel init() {
    return guard.init();
  }

  @Override
  public Plan plan() {
    return grants.plan().with(Map.of("RES_OPTIONS", "use-vc")); // glibc then asks over TCP
  }

  @Override
  public Entrances entrances() {
    return entrances;
  }

  @Override
  public Interceptor interceptor() {
    return interceptor;
  }

  @Override
  public List<Fd> terminal() throws IOException {
    return guard.terminal();
  }

  @Override
  public void confine(List<Fd> streams) {
    try {
      landlock.describeAlone(
          init(), grants.listable(), grants.readable(), grants.writable(), streams);
      interceptor.addRules(init());
      SeccompFilter.apply(init(), limiter.usesAffinity(), deniedCalls());
      limiter.watch(List.of());
    } catch (IOException e) {
      throw new BermException(
          "confine the sandbox", e, "Berm needs a kernel with Landlock and seccomp filters");
    }
    try {
      interceptor.prepare(init());
    } catch (BermException e) {
      throw new BermException(
          "the landlock backend needs a seccomp listener, and the kernel allows only one; start Berm outside any container or sandbox that has its own");
    }
  }

  private List<DataFile.Row> deniedCalls() {
    List<DataFile.Row> rows = new ArrayList<>();
    for (DataFile.Row row : DataFile.rows(Enclosure.class, "filter.txt")) {
      if (row.word(0).equals("*") || landlock.abi() < Integer.parseInt(row.word(0))) {
        rows.add(new DataFile.Row(row.from(1), row.comment()));
      }
    }
    return rows;
  }

  @Override
  public void separateCommands() {
    landlock.describeSeparation(init());
  }

  @Override
  public List<Fd> cgroups() {
    return cgroups.entrances();
  }

  @Override
  public Set<Key> reached() {
    return cgroups.reached();
  }

  @Override
  public void awaitEmpty() {
    guard.awaitEnd();
  }

  @Override
  public void close() {
    while (!undo.isEmpty()) {
      undo.pop().run();
    }
  }

  @Override
  public boolean exposesParent() {
    return true;
  }
}
