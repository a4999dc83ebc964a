package dev.berm.backend.bubblewrap;

import dev.berm.backend.Boundary;
import dev.berm.backend.Channel;
import dev.berm.backend.Interceptor;
import dev.berm.backend.Landlock;
import dev.berm.backend.LiveMounts;
import dev.berm.network.Entrances;
import dev.berm.plan.Plan;
import dev.berm.settings.Key;
import dev.berm.sys.Fd;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Furnished namespaces, as a boundary. */
public record Enclosure(Namespaces space, Landlock landlock, Plan plan, Entrances entrances)
    implements Boundary {
  @Override
  public Channel init() {
    return space.init();
  }

  @Override
  public Interceptor interceptor() {
    return space.interceptor();
  }

  @Override
  public void confine(List<Fd> streams) {
    space.confine(landlock, streams);
  }

  @Override
  public void separateCommands() {
    landlock.describeSeparation(space.init());
  }

  @Override
  public Optional<LiveMounts> liveMounts() {
    return Optional.of(space.liveMounts());
  }

  @Override
  public List<Fd> cgroups() {
    return space.cgroups().entrances();
  }

  @Override
  public Set<Key> reached() {
    return space.cgroups().reached();
  }

  @Override
  public void awaitEmpty() {
    space.awaitEmpty();
  }

  @Override
  public void close() {
    space.close();
  }
}
