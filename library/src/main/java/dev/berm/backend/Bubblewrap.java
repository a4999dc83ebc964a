package dev.berm.backend;

import dev.berm.BermException;
import dev.berm.host.Host;
import dev.berm.host.Trail;
import dev.berm.policy.FileRules;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import dev.berm.text.OsText;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** The program that makes the sandbox's namespaces. */
public record Bubblewrap(FilePath program) {
  private static final List<FilePath> USUAL_FOLDERS =
      Stream.of("/usr/bin", "/bin", "/usr/local/bin", "/run/current-system/sw/bin")
          .map(FilePath::of)
          .toList();

  /** The system's copy, else the first one on PATH that lies outside the project. */
  public static Optional<Bubblewrap> find(Host host, Optional<FilePath> project) {
    return Stream.concat(USUAL_FOLDERS.stream(), host.searchPath().stream())
        .map(folder -> Trail.of(folder.child("bwrap")))
        .filter(trail -> project.isEmpty() || !touches(trail, project.get()))
        .map(Trail::real)
        .filter(path -> Stat.is(path, Stat.Kind.FILE) && Files.isExecutable(path.nio()))
        .findFirst()
        .map(Bubblewrap::new);
  }

  private static boolean touches(Trail trail, FilePath folder) {
    return trail.real().within(folder)
        || trail.links().stream().anyMatch(link -> link.path().within(folder));
  }

  public static BermException missing() {
    return new BermException(
        "bubblewrap (bwrap) is not installed, and Berm runs nothing without it; install the package \"bubblewrap\"");
  }

  /** Refuses a copy that an earlier sandbox with the same rules could have put there. */
  public void requireOutside(FileRules rules) {
    if (rules.mayWrite(program.parent()).allowed()) {
      throw new BermException(
          program
              + " is in a folder that the sandbox may write; install the system's package \"bubblewrap\", or grant less");
    }
  }

  /**
   * Nothing here comes from a policy, a command or the project: the keeper makes those mounts by
   * descriptor. So bubblewrap's following of links before 0.12 (CVE-2026-87766) finds no link, and
   * no argument can be mistaken for an option. There is no --die-with-parent, which follows the
   * starting thread; berm-init exits when its channel closes.
   */
  List<String> command(FilePath init) {
    String options =
        "--unshare-user --unshare-pid --unshare-ipc --unshare-uts --unshare-net --as-pid-1"
            + " --cap-drop ALL --new-session --proc /proc --dev /dev --chdir / --ro-bind";
    List<String> command = new ArrayList<>(List.of(program.toString()));
    command.addAll(OsText.split(options, ' '));
    command.addAll(List.of(init.toString(), "/.berm/berm-init", "/.berm/berm-init", "inside"));
    return command;
  }
}
