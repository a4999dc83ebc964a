package dev.berm.backend.ssh;

import dev.berm.BermException;
import dev.berm.backend.Backend;
import dev.berm.backend.BackendOption;
import dev.berm.backend.Feature;
import dev.berm.backend.Remote;
import dev.berm.backend.SandboxHandle;
import dev.berm.backend.SandboxSpec;
import dev.berm.backend.guest.RemoteGuest;
import dev.berm.backend.guest.RemoteMachine;
import dev.berm.core.os.FilePath;
import dev.berm.core.plan.Capabilities;
import dev.berm.core.rules.FileRules;
import dev.berm.git.format.Repository;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** A sandbox on any Linux machine that the user's own ssh reaches. */
public final class Ssh implements Backend {
  private final List<String> system;
  private final AtomicReference<@Nullable RemoteMachine> connected = new AtomicReference<>();

  /** Takes the paths that a sandbox may read of any system. */
  public Ssh(List<String> system) {
    this.system = system;
  }

  @Override
  public String name() {
    return "ssh";
  }

  @Override
  public Capabilities capabilities(HostEnvironment host, FilePath project) {
    return RemoteGuest.capabilities(SshTransport.find(host, project).stream().toList());
  }

  @Override
  public Map<Feature, String> refusals() {
    return RemoteGuest.refusals();
  }

  @Override
  public boolean isRemote() {
    return true;
  }

  @Override
  public Set<BackendOption.Name> options() {
    return Set.of(BackendOption.Name.TARGET);
  }

  @Override
  public void connect(HostEnvironment host, Project project, String target) {
    if (SshTransport.isDestination(target)) { // or else the build says what is wrong
      FilePath root = project.root();
      FilePath git = Repository.at(root).map(Repository::commonFolder).orElse(root);
      connected.set(
          new RemoteMachine(
              host, SshTransport.of(host, root, target, folder -> folder.within(git))));
    }
  }

  @Override
  public SandboxHandle build(SandboxSpec spec) {
    if (spec.project().isHosted()) {
      throw new BermException("the ssh backend hosts no sandboxes; run berm serve on that machine");
    }
    BackendOption target =
        spec.option(BackendOption.Name.TARGET)
            .orElseThrow(
                () -> new BermException("the ssh backend needs a machine; add --target HOST"));
    if (!SshTransport.isDestination(target.value())) {
      throw target.fault(
          "write HOST, USER@HOST or ssh://USER@HOST:PORT; options go in ~/.ssh/config");
    }
    RemoteMachine machine = connected.getAndSet(null);
    if (machine == null) {
      FileRules rules = spec.files().rules();
      Predicate<FilePath> writable = folder -> rules.mayWrite(folder).allowed();
      machine =
          new RemoteMachine(
              spec.host(),
              SshTransport.of(spec.host(), spec.project().root(), target.value(), writable));
    }
    return RemoteGuest.build(spec, machine, system);
  }

  @Override
  public Remote reconnect(HostEnvironment host, Project project, Map<String, String> address) {
    String target = address.getOrDefault(SshTransport.TARGET, "");
    return new RemoteMachine(host, SshTransport.of(host, project.root(), target, _ -> false));
  }
}
