package dev.berm.harness;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * Gives a test podman, or the docker client on podman's service, with an image and no setting of
 * the host's.
 */
public final class Engines {
  public static final String IMAGE = "localhost/berm-test";

  private Engines() {}

  /** Podman's variables for a store, which is made if it is new. */
  static Map<String, String> settings(User user, Path store) throws Exception {
    if (!Files.exists(store)) {
      Files.createDirectories(store.resolve("run"));
      Files.writeString(
          store.resolve("containers.conf"),
          """
          [containers]
          default_ulimits = []
          [engine]
          runtime = "runc"
          cgroup_manager = "cgroupfs"
          events_logger = "none"
          lock_type = "file"
          tmp_dir = "%s/run/libpod/tmp"
          """
              .formatted(store));
      Files.writeString(
          store.resolve("storage.conf"),
          """
          [storage]
          driver = "overlay"
          graphroot = "%1$s/graph"
          rootless_storage_path = "%1$s/graph"
          runroot = "%1$s/run/containers"
          """
              .formatted(store));
      KernelFixture.asRoot("chown", "-R", user.id + ":" + user.id, store.toString());
    }
    return Map.of(
        "CONTAINERS_CONF", store + "/containers.conf",
        "CONTAINERS_STORAGE_CONF", store + "/storage.conf",
        "XDG_RUNTIME_DIR", store + "/run");
  }

  /** Each user's store lasts as long as the tools, since filling one takes a while. */
  private static Map<String, String> settings(User user) throws Exception {
    // Short, since podman's own clean-up silently fails with a runroot over 50 characters.
    Path store = KernelFixture.TOOLS.resolve("e" + user.id);
    boolean filled = Files.exists(store);
    Map<String, String> settings = settings(user, store);
    if (!filled) {
      podman(
              user,
              settings,
              "import",
              "-c",
              "ENV PATH=/usr/bin",
              "-c",
              "ENV FROM_IMAGE=yes",
              KernelFixture.TOOLS + "/image.tar",
              IMAGE)
          .finish()
          .ok();
    }
    return settings;
  }

  private static RunningCommand podman(User user, Map<String, String> settings, String... words)
      throws IOException {
    ProcessBuilder builder =
        new ProcessBuilder(
            Stream.of(user.prefix(), List.of("/usr/bin/podman"), List.of(words))
                .flatMap(List::stream)
                .toList());
    builder.environment().clear();
    builder.environment().putAll(settings);
    builder
        .environment()
        .putAll(Map.of("HOME", settings.get("XDG_RUNTIME_DIR"), "PATH", "/usr/bin:/usr/sbin"));
    return new RunningCommand(builder.directory(new File("/")).start());
  }

  /** It holds a rootless podman's namespaces. */
  static void endPauseProcess(Map<String, String> settings) throws IOException {
    Path pause = Path.of(settings.get("XDG_RUNTIME_DIR"), "libpod/tmp/pause.pid");
    if (Files.exists(pause)) {
      ProcessHandle.of(Long.parseLong(Files.readString(pause).strip()))
          .ifPresent(ProcessHandle::destroyForcibly);
      Files.delete(pause);
    }
  }

  private static Map<String, String> use(KernelFixture test, User user) throws Exception {
    Map<String, String> settings = settings(user);
    test.closing(() -> endPauseProcess(settings));
    return settings;
  }

  /**
   * When the test ends, the engine must remove every container by itself. What stays must not fail
   * the next test too.
   */
  private static void expectNone(KernelFixture test, User user, Map<String, String> settings) {
    test.closing(() -> podman(user, settings, "rm", "--all", "--force", "--ignore").finish());
    test.closing(() ->
        RunningCommand.until(
            "no container is left",
            () -> podman(user, settings, "ps", "-aq").finish().ok().isEmpty()));
  }

  public static void podman(KernelFixture test) throws Exception {
    Map<String, String> settings = use(test, test.user);
    expectNone(test, test.user, settings);
    test.env.putAll(settings);
  }

  /** The service stands in for Docker's engine, which runs as root unless it is rootless. */
  public static void docker(KernelFixture test, User owner) throws Exception {
    Map<String, String> settings = use(test, owner);
    Path socket = test.base.resolve("engine");
    RunningCommand service =
        podman(owner, settings, "system", "service", "--time=0", "unix://" + socket);
    test.closing(() -> {
      service.handle().descendants().forEach(ProcessHandle::destroy);
      service.close();
    });
    expectNone(test, owner, settings);
    RunningCommand.until("the service listens", () -> Files.exists(socket));
    test.own(socket);
    test.env.put("DOCKER_HOST", "unix://" + socket);
  }
}
