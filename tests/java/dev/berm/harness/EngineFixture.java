package dev.berm.harness;

import java.net.ConnectException;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;

/**
 * What the tests of --containers share: a registry with the images of tests/sh/registry, and a bare
 * rootless podman for the controls.
 */
public abstract class EngineFixture extends GatewayFixture {
  public static final String REGISTRY = "registry.test";

  /** BusyBox. */
  public static final String TINY = REGISTRY + "/tiny";

  public static final String POSTGRES = REGISTRY + "/postgres";

  private static final Path BUILT = TOOLS.resolve("registry");

  /** Short, since podman refuses a runroot over 50 characters. */
  private final Path bareStore = Path.of("/var/tmp/berm-bare-" + ProcessHandle.current().pid());

  @Override
  public String[] serverNames() {
    return new String[] {REGISTRY, "other." + REGISTRY, "allowed.test", "other.test", "localhost"};
  }

  @BeforeEach
  public void startRegistry() throws Exception {
    Path settings =
        Files.writeString(
            base.resolve("registry.yml"),
            """
            version: 0.1
            log: {level: error}
            storage:
              filesystem: {rootdirectory: "%s"}
              maintenance: {readonly: {enabled: true}, uploadpurging: {enabled: false}}
            http:
              addr: "%s:443"
              tls: {certificate: "%s", key: "%s"}
            """
                .formatted(BUILT, REGISTRY, authority.serverCertificate(), authority.serverKey()));
    ProcessBuilder builder =
        new ProcessBuilder(BUILT + "/bin/docker-registry", "serve", settings.toString());
    builder.environment().clear();
    RunningCommand registry = new RunningCommand(builder.start());
    closing(() -> {
      registry.close();
      registry.finish(); // the next test needs the port
    });
    RunningCommand.until("the registry listens", () -> accepts(registry));
  }

  private static boolean accepts(RunningCommand registry) throws Exception {
    if (!registry.handle().isAlive()) {
      throw new AssertionError("the registry ended: " + registry.finish());
    }
    try (Socket _ = new Socket(InetAddress.getAllByName(REGISTRY)[0], 443)) {
      return true;
    } catch (ConnectException notYet) {
      return false;
    }
  }

  /** The options for an engine that may pull from the registry, and then these. */
  public static String[] withEngine(String... options) {
    return Stream.concat(Stream.of("--containers", "--allow-host", REGISTRY), Stream.of(options))
        .toArray(String[]::new);
  }

  /**
   * Runs a shell script without Berm, where "podman" is a bare rootless engine. That is the
   * unprivileged user's also in a test as root, so what it is to reach must be open to all.
   */
  public CommandResult bare(String script) throws Exception {
    boolean first = !Files.exists(bareStore);
    Map<String, String> settings = Engines.settings(User.UNPRIVILEGED, bareStore);
    if (first) {
      Files.setPosixFilePermissions(base, PosixFilePermissions.fromString("rwxr-xr-x"));
      closing(() -> {
        bare("podman rm --all --force --time 0");
        Engines.endPauseProcess(settings);
        asRoot("rm", "-rf", "--one-file-system", bareStore.toString());
      });
    }
    ProcessBuilder builder =
        new ProcessBuilder(
            Stream.concat(User.UNPRIVILEGED.prefix().stream(), Stream.of("/bin/sh", "-c", script))
                .toList());
    builder.environment().clear();
    builder.environment().putAll(settings);
    builder
        .environment()
        .putAll(
            Map.of(
                "HOME", bareStore.toString(),
                "PATH", "/usr/bin:/usr/sbin",
                "SSL_CERT_FILE", authority.certificate().toString()));
    return new RunningCommand(builder.directory(folder.toFile()).start()).finish();
  }
}
