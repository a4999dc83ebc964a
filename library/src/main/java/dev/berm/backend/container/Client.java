package dev.berm.backend.container;

import dev.berm.BermException;
import dev.berm.backend.Blueprint;
import dev.berm.backend.guest.Guest;
import dev.berm.host.Trail;
import dev.berm.policy.FileRules;
import dev.berm.sys.Child;
import dev.berm.sys.Errno;
import dev.berm.sys.Fd;
import dev.berm.text.FilePath;
import dev.berm.text.OsText;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;

/** One call of an engine's command-line client, which stays attached to its container. */
final class Client implements Guest.Engine {
  /** The user's own variables that tell a client where its engine and its settings are. */
  private static final String PASSED =
      "HOME|USER|XDG_\\w+|DOCKER_\\w+|CONTAINERS?_\\w+|DBUS_SESSION_BUS_ADDRESS";

  private static final String COMMON =
      "run --rm --interactive --pull=never --network=none --cap-drop=ALL --ipc=private"
          + " --security-opt=no-new-privileges --security-opt=label=disable --init=false"
          + " --no-healthcheck --log-driver=none --sig-proxy=false --workdir=/"
          + " --sysctl=net.ipv4.ip_unprivileged_port_start=0 --entrypoint="
          + Guest.INIT;

  /** Podman would otherwise take two bytes of the wire for the user's keys. */
  private static final String PODMAN =
      "--detach-keys= --http-proxy=false --env-host=false --systemd=false";

  private final Child process;
  private final Binds binds;

  Client(
      Blueprint blueprint,
      FilePath program,
      boolean podman,
      List<String> options,
      Binds binds,
      List<Fd> streams)
      throws Errno {
    List<String> command = new ArrayList<>(List.of(program.toString()));
    command.addAll(OsText.split(COMMON + (podman ? " " + PODMAN : ""), ' '));
    command.addAll(options);
    this.process = Child.start(command, variables(blueprint, program), streams);
    this.binds = binds;
  }

  private static List<String> variables(Blueprint blueprint, FilePath program) {
    List<String> variables =
        new ArrayList<>(
            List.of("PATH=/usr/bin:/usr/sbin:/bin:/sbin:/usr/local/bin:" + program.parent()));
    Pattern passed = Pattern.compile(PASSED);
    blueprint
        .host()
        .variables()
        .forEach((name, value) -> {
          if (passed.matcher(name).matches()) {
            boolean steers =
                value.startsWith("/")
                    && (name.contains("CON") || name.equals("XDG_RUNTIME_DIR"))
                    && !name.startsWith("XDG_CONFIG");
            if (steers && isChangeable(blueprint, value)) {
              throw new BermException(
                  name
                      + " names a place that the sandbox may write, and the engine obeys it; move that, or grant less");
            }
            variables.add(name + "=" + value);
          }
        });
    return variables;
  }

  /** An engine takes a while to remove an empty container, and nothing need wait for that. */
  @Override
  public void stop(boolean tidy) {
    if (!tidy) {
      process.await();
    }
  }

  @Override
  public void close() {
    Thread.ofPlatform().daemon().start(process::await);
    binds.close();
  }

  /** Whether the sandbox could change what an absolute path leads to. */
  static boolean isChangeable(Blueprint blueprint, String path) {
    FileRules rules = blueprint.policy().files().rules();
    Trail trail = Trail.of(FilePath.of(path));
    return rules.mayRedirect(trail) || rules.mayWrite(trail.real()).allowed();
  }
}
