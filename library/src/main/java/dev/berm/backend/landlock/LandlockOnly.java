package dev.berm.backend.landlock;

import dev.berm.backend.Backend;
import dev.berm.backend.EnforcementReport;
import dev.berm.backend.Feature;
import dev.berm.backend.SandboxHandle;
import dev.berm.backend.SandboxSpec;
import dev.berm.core.linux.Landlock;
import dev.berm.core.os.FilePath;
import dev.berm.core.plan.Capabilities;
import dev.berm.core.plan.WriteControl;
import dev.berm.state.HostEnvironment;
import java.util.List;
import java.util.Map;

/** Landlock, seccomp and limits with no namespaces, for locked-down hosts and for containers. */
public final class LandlockOnly implements Backend {
  @Override
  public String name() {
    return "landlock";
  }

  @Override
  public Capabilities capabilities(HostEnvironment host, FilePath project) {
    return new Capabilities(WriteControl.GATE, List.of(), false, false, true);
  }

  @Override
  public Map<Feature, String> refusals() {
    return Map.of(
        Feature.REVIEW,
        "holding changes back needs mounts",
        Feature.CONTAINERS,
        "a container engine needs namespaces and mounts");
  }

  @Override
  public boolean hasMounts() {
    return false;
  }

  @Override
  public SandboxHandle build(SandboxSpec spec) {
    Landlock landlock = Landlock.probe();
    landlock.require();

    LandlockSandbox sandbox = new LandlockSandbox(spec, landlock);
    report(landlock, spec.enforcement());
    return sandbox;
  }

  private static void report(Landlock landlock, EnforcementReport enforcement) {
    enforcement.describe(
        "Landlock ABI " + landlock.abi() + ", seccomp filter, no capabilities, no namespaces",
        landlock.abi());
    enforcement.gap(
        Feature.HIDE,
        "hidden files in the project and in writable grants can be read, though not changed");
    enforcement.gap(
        Feature.PROCESSES,
        "/proc shows the host's processes and their command lines, though they cannot be signalled or traced");
    enforcement.gap(
        Feature.TRANSPARENCY,
        "a client that ignores the proxy variables must look names up through glibc; there is no UDP");
    enforcement.note(
        "the names, sizes and times of other files can be learned, but not their contents");
    enforcement.note("every server inside can be reached on the host's loopback, published or not");
  }
}
