package dev.berm.backend.e2b;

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
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** A new sandbox of an E2B service for each run, around a copy of the project. */
public final class E2b implements Backend {
  private final List<String> system;

  /** Takes the paths to show of the template's system. */
  public E2b(List<String> system) {
    this.system = system;
  }

  @Override
  public String name() {
    return "e2b";
  }

  @Override
  public Capabilities capabilities(HostEnvironment host, FilePath project) {
    return RemoteGuest.capabilities(List.of());
  }

  @Override
  public Map<Feature, String> refusals() {
    return RemoteGuest.refusals();
  }

  @Override
  public Set<BackendOption.Name> options() {
    return Set.of(BackendOption.Name.IMAGE);
  }

  @Override
  public boolean isRemote() {
    return true;
  }

  @Override
  public boolean isMetered() {
    return true;
  }

  /** Loading the JDK's TLS and HTTP classes takes longer than deriving the rules. */
  @Override
  public void prefork(HostEnvironment host, boolean containers) {
    Thread.ofPlatform()
        .daemon()
        .name("berm-e2b")
        .start(() -> {
          try {
            new E2bClient(host).close();
          } catch (BermException _) {
            // The build says what is wrong.
          }
        });
  }

  @Override
  public SandboxHandle build(SandboxSpec spec) {
    if (spec.project().isHosted()) {
      throw new BermException("the e2b backend hosts no sandboxes; use that service directly");
    }
    E2bClient client = new E2bClient(spec.host());
    spec.plan()
        .variables()
        .forEach((name, variable) -> {
          if (client.isKeyIn(variable.value())) {
            throw new BermException(
                "cannot pass %s in, by %s: with the service's key, the sandbox could control others; remove that"
                    .formatted(name, variable.rule()));
          }
        });
    spec.enforcement()
        .gap(
            Feature.CLEANUP,
            "if Berm is killed, commands run on for up to two minutes, and the service keeps the sandbox for 30, for berm fetch");
    String template =
        spec.option(BackendOption.Name.IMAGE).map(BackendOption::value).orElse("base");
    E2bSandbox sandbox = E2bSandbox.create(client, template);
    SandboxHandle handle = RemoteGuest.build(spec, new RemoteMachine(spec.host(), sandbox), system);
    sandbox.beforeItsEnd(() -> {
      spec.enforcement().inform("the service lets a sandbox live no longer, so the run ends now");
      handle.init().hangUp();
    });
    return handle;
  }

  @Override
  public Remote reconnect(HostEnvironment host, Project project, Map<String, String> address) {
    return new RemoteMachine(host, E2bSandbox.reopen(new E2bClient(host), address));
  }
}
