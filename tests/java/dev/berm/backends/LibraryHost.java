package dev.berm.backends;

import dev.berm.api.Policy;
import dev.berm.api.Sandbox;
import java.nio.file.Files;
import java.nio.file.Path;

/** Prints its own cgroup and that of a sandbox with a limit, for {@link UnderSystemd}. */
public final class LibraryHost {
  private LibraryHost() {}

  public static void main(String[] args) throws Exception {
    Policy policy =
        Policy.builder(Path.of("").toAbsolutePath()).toml("[limits]\ncpus = 0.5").build();
    try (Sandbox sandbox = Sandbox.open(policy)) {
      System.out.print("inside " + sandbox.run("cat", "/proc/self/cgroup").output());
      System.out.print("outside " + Files.readString(Path.of("/proc/self/cgroup")));
    }
  }
}
