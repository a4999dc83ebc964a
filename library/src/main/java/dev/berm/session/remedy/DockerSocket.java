package dev.berm.session.remedy;

import dev.berm.backend.Feature;
import dev.berm.backend.bubblewrap.Bubblewrap;
import dev.berm.config.PolicyKey;
import dev.berm.core.linux.LiveMounts;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.plan.Mount;
import dev.berm.core.plan.Plan;
import dev.berm.session.ResolvedPolicy;
import dev.berm.session.Session;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributeView;
import java.nio.file.attribute.BasicFileAttributes;
import java.nio.file.attribute.FileTime;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Learns that a command has tried Docker's socket, in a sandbox without an engine. Neither
 * connect(2) nor the stat(2) of Testcontainers is intercepted. So the socket's path is a dangling
 * link: both still fail with ENOENT, and the kernel updates the link's atime as it follows it.
 */
public final class DockerSocket {
  private static final FilePath RUN = FilePath.of("/run");
  private static final FilePath VAR_RUN = FilePath.of("/var/run");
  private static final FilePath SOCKET = RUN.child("docker.sock");

  /** The link that is watched. No atime changes on the read-only mount that holds the others. */
  private static final FilePath MARK = FilePath.of("/dev/shm/.berm-docker.sock");

  private static final String REASON = "Docker's socket is absent without --containers";
  private static final List<String> CLIENTS =
      List.of("docker", "docker-compose", "podman", "podman-compose");

  private DockerSocket() {}

  /** Adds nothing where a grant shows the user's own folder at one of the paths. */
  public static Plan addTo(Plan plan, ResolvedPolicy resolved) {
    if (!(resolved.backend() instanceof Bubblewrap)
        || !couldHaveEngine(resolved)
        || plan.mountHolding(SOCKET).isPresent()
        || plan.mountHolding(MARK).filter(it -> it.kind() == Mount.Kind.TEMPORARY).isEmpty()) {
      return plan;
    }
    List<Mount> links = new ArrayList<>();
    boolean hasVarRun = false;
    for (Mount mount : plan.mounts()) {
      hasVarRun |= mount.path().within(VAR_RUN) || VAR_RUN.within(mount.path());
    }
    if (!hasVarRun) {
      String target = NoFollowFiles.readLink(VAR_RUN).orElse(RUN.toString());
      links.add(Mount.own(Mount.Kind.LINK, VAR_RUN, target, REASON));
    }
    links.add(Mount.own(Mount.Kind.LINK, SOCKET, MARK, REASON));
    links.add(Mount.own(Mount.Kind.LINK, MARK, "/.berm/no-engine", REASON));
    return plan.plus(links, Map.of());
  }

  private static boolean couldHaveEngine(ResolvedPolicy resolved) {
    return !resolved.project().isHosted()
        && resolved.policy().files().rootFolder().isEmpty()
        && !resolved.backend().refusals().containsKey(Feature.CONTAINERS)
        && resolved.policy().settings().switchedOn(PolicyKey.CONTAINERS).isEmpty();
  }

  /**
   * Whether it was tried since the last call. Podman tries no socket, so a client's name counts.
   */
  static boolean wasTried(Session session, List<String> command, boolean failed) {
    return couldHaveEngine(session.resolved())
        && (takeMark(session)
            || (failed
                && !command.isEmpty()
                && CLIENTS.contains(FilePath.ROOT.resolve(command.getFirst()).name())));
  }

  private static boolean takeMark(Session session) {
    Optional<LiveMounts> mounts = session.sandbox().liveMounts();
    if (mounts.isEmpty() || !(session.resolved().backend() instanceof Bubblewrap)) {
      return false;
    }
    try (Fd folder = mounts.get().open(MARK.parent())) {
      BasicFileAttributeView link =
          Files.getFileAttributeView(
              Path.of("/proc/self/fd/" + folder.number(), MARK.name()),
              BasicFileAttributeView.class,
              LinkOption.NOFOLLOW_LINKS);
      BasicFileAttributes times = link.readAttributes();
      boolean followed =
          times.isSymbolicLink() && times.lastAccessTime().compareTo(times.lastModifiedTime()) > 0;
      if (followed) { // with relatime, an atime changes only while it is not after the mtime
        link.setTimes(null, FileTime.fromMillis(0), null);
      }
      return followed;
    } catch (IOException _) {
      return false; // the link was not made, or the sandbox has removed it
    }
  }
}
