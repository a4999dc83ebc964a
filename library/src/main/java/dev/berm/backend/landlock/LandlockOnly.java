package dev.berm.backend.landlock;

import dev.berm.backend.Backend;
import dev.berm.backend.Blueprint;
import dev.berm.backend.Boundary;
import dev.berm.backend.Enforcement;
import dev.berm.backend.Landlock;
import dev.berm.backend.Protection;
import dev.berm.host.Host;
import dev.berm.policy.WriteControl;
import dev.berm.text.FilePath;
import java.util.List;
import java.util.Map;

/** Landlock, seccomp and limits with no namespaces, for locked-down hosts and for containers. */
public final class LandlockOnly implements Backend {
  @Override
  public String name() {
    return "landlock";
  }

  @Override
  public List<FilePath> programs(Host host, FilePath project) {
    return List.of();
  }

  @Override
  public Map<Protection, String> refusals() {
    return Map.of(Protection.REVIEW, "holding changes back needs mounts");
  }

  @Override
  public boolean hasMounts() {
    return false;
  }

  @Override
  public WriteControl writeControl(Host host) {
    return WriteControl.GATE;
  }

  @Override
  public Boundary build(Blueprint blueprint) {
    Landlock landlock = Landlock.probe();
    landlock.require();

    Enclosure enclosure = new Enclosure(blueprint, landlock);
    report(landlock, blueprint.enforcement());
    return enclosure;
  }

  private static void report(Landlock landlock, Enforcement found) {
    found.describe(
        "Landlock ABI " + landlock.abi() + ", seccomp filter, no capabilities, no namespaces",
        landlock.abi());
    found.gap(
        Protection.HIDE,
        "hidden files in the project and in writable grants can be read, though not changed");
    found.gap(
        Protection.PROCESSES,
        "/proc shows the host's processes and their command lines, though they cannot be signalled or traced");
    found.gap(
        Protection.TRANSPARENCY,
        "a client that ignores the proxy variables must look names up through glibc; there is no UDP");
    found.note("the names, sizes and times of other files can be learned, but not their contents");
    found.note("every server inside can be reached on the host's loopback, published or not");
    if (landlock.abi() < 2) {
      found.note("with Landlock ABI 1, renaming or linking a file into another folder fails");
    }
  }
}
