package dev.berm.backend.container;

import dev.berm.BermException;
import dev.berm.backend.SandboxSpec;
import dev.berm.backend.bind.BindMounts;
import dev.berm.backend.guest.Guest;
import dev.berm.backend.guest.GuestEngine;
import dev.berm.core.os.ChildProcess;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.rules.FileRules;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;

/** One call of an engine's command-line client, which stays attached to its container. */
final class EngineProcess implements GuestEngine {
  /** The user's own variables that tell a client where its engine and its settings are. */
  private static final String PASSED =
      "HOME|USER|XDG_\\w+|DOCKER_\\w+|CONTAINERS?_\\w+|DBUS_SESSION_BUS_ADDRESS";

  private static final String COMMON =
      "run --rm --interactive --pull=never --network=none --cap-drop=ALL --ipc=private"
          + " --security-opt=no-new-privileges --security-opt=label=disable --init=false"
          + " --no-healthcheck --log-driver=none --sig-proxy=false --workdir=/"
          + " --sysctl=net.ipv4.ip_unprivileged_port_start=0 --entrypoint="
          + Guest.INIT;

  /** Without --detach-keys=, podman would detach on two bytes of the multiplexed stream. */
  private static final String PODMAN =
      "--detach-keys= --http-proxy=false --env-host=false --systemd=false";

  private final ChildProcess process;
  private final BindMounts binds;

  EngineProcess(
      SandboxSpec spec,
      FilePath program,
      boolean podman,
      List<String> options,
      BindMounts binds,
      List<Fd> streams)
      throws Errno {
    List<String> command = new ArrayList<>(List.of(program.toString()));
    command.addAll(OsText.split(COMMON + (podman ? " " + PODMAN : ""), ' '));
    command.addAll(options);
    this.process = ChildProcess.start(command, variables(spec, program), streams);
    this.binds = binds;
  }

  private static List<String> variables(SandboxSpec spec, FilePath program) {
    List<String> variables =
        new ArrayList<>(
            List.of("PATH=/usr/bin:/usr/sbin:/bin:/sbin:/usr/local/bin:" + program.parent()));
    Pattern passed = Pattern.compile(PASSED);
    spec.host()
        .variables()
        .forEach((name, value) -> {
          if (passed.matcher(name).matches()) {
            boolean configuresEngine =
                value.startsWith("/")
                    && (name.contains("CON") || name.equals("XDG_RUNTIME_DIR"))
                    && !name.startsWith("XDG_CONFIG");
            if (configuresEngine && isChangeable(spec, value)) {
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
  public void stop(boolean clean) {
    if (!clean) {
      process.await();
    }
  }

  @Override
  public void close() {
    Thread.ofPlatform().daemon().start(process::await);
    binds.close();
  }

  /** Whether the sandbox could change what an absolute path leads to. */
  static boolean isChangeable(SandboxSpec spec, String path) {
    FileRules rules = spec.files().rules();
    ResolvedPath trail = ResolvedPath.of(FilePath.of(path));
    return rules.mayRedirect(trail) || rules.mayWrite(trail.real()).allowed();
  }
}
