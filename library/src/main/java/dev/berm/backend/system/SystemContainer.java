package dev.berm.backend.system;

import static java.util.Objects.requireNonNull;

import dev.berm.backend.EnforcementReport;
import dev.berm.backend.RequiredProgram;
import dev.berm.backend.SandboxHandle;
import dev.berm.backend.SandboxSpec;
import dev.berm.backend.bind.BindEngine;
import dev.berm.backend.bind.BindMounts;
import dev.berm.backend.guest.Guest;
import dev.berm.backend.guest.GuestLaunch;
import dev.berm.core.linux.AppliedLimit;
import dev.berm.core.linux.Landlock;
import dev.berm.core.linux.Mounter;
import dev.berm.core.os.ChildProcess;
import dev.berm.core.os.CurrentProcess;
import dev.berm.core.os.DataFile;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Stat;
import dev.berm.core.plan.Plan;
import dev.berm.core.rules.Limit;
import dev.berm.os.RootThread;
import dev.berm.state.HostEnvironment;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Starts one container through start.sh, and holds it to the limits. */
final class SystemContainer implements BindEngine {
  private static final String ENGINE_PATH =
      "PATH=/usr/sbin:/usr/bin:/sbin:/bin:/run/current-system/sw/bin";
  private static final String COMMAND_PATH =
      "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

  private final SandboxSpec spec;
  private final SystemEngine engine;
  private final FilePath program;
  private final FilePath system;
  private @Nullable EngineScript script;

  SystemContainer(SandboxSpec spec, SystemEngine engine, FilePath program, FilePath system) {
    this.spec = spec;
    this.engine = engine;
    this.program = program;
    this.system = system;
  }

  @Override
  public String name() {
    return program.name();
  }

  @Override
  public Guest start(GuestLaunch launch, BindMounts binds) throws IOException {
    List<BindMounts.Entry> mounts = new ArrayList<>(binds.entries());
    for (String name : Mounter.KERNEL_REPORTS) {
      FilePath report = FilePath.of("/proc").child(name);
      if (CurrentProcess.uid() == 0 && Stat.exists(report)) { // reading it takes no capability
        mounts.add(BindMounts.Entry.bind(FilePath.of("/dev/null"), report, false));
      }
    }
    mounts.sort(Comparator.comparing(BindMounts.Entry::target));
    FilePath files = launch.folder().child("engine");
    RootLayers.make(files, system, mounts, spec.files().rules());

    String name = "berm-" + launch.folder().name();
    List<String> command = new ArrayList<>();
    command.addAll(
        List.of(RequiredProgram.require(spec, "unshare", "util-linux").toString(), "--mount"));
    command.addAll(
        List.of(
            "/bin/sh",
            "-c",
            DataFile.text(SystemContainer.class, "start.sh").orElseThrow(),
            "berm"));
    command.addAll(
        List.of(name, engine.runtimeFolder().toString(), files.toString(), system.toString()));
    command.add(program.toString());
    command.addAll(engine.options(name, mounts, files));
    command.addAll(List.of("--", Guest.INIT.toString(), "system", HostEnvironment.machineName()));
    command.addAll(identity());
    List<String> variables = new ArrayList<>(engine.variables());
    variables.add(ENGINE_PATH);
    ChildProcess process =
        RootThread.call(() -> ChildProcess.start(command, variables, launch.streams()));
    script = new EngineScript(process, binds);
    launch.setEngine(script);
    return launch.awaitInit(name(), "it needs Linux 5.12, overlayfs and cgroup v2");
  }

  /** This process's umask and ids, as system_container.h takes them. */
  private static List<String> identity() {
    List<String> words = new ArrayList<>(status("Umask:"));
    words.add(Integer.toUnsignedString(CurrentProcess.uid()));
    words.add(Integer.toUnsignedString(CurrentProcess.gid()));
    words.addAll(status("Groups:"));
    return words;
  }

  private static List<String> status(String label) {
    String text = OsText.ofFile(FilePath.of("/proc/self/status"));
    int start = text.indexOf("\n" + label + "\t") + label.length() + 2;
    return OsText.split(text.substring(start, text.indexOf('\n', start)), ' ');
  }

  @Override
  public SandboxHandle toSandbox(Guest guest, Plan plan, Landlock landlock) throws IOException {
    EnforcementReport report = spec.enforcement();
    report.describe(
        "a container of "
            + name()
            + " on "
            + system
            + " with no network, seccomp filter, no capabilities",
        landlock.abi());
    report.note(
        "the system and the tools are the container's, and your package caches are not shared");
    Map<Limit.Kind, AppliedLimit> exact =
        RootThread.call(() -> requireNonNull(script).limit(spec, guest));
    return guest.toSandbox(
        plan.with(Map.of("PATH", COMMAND_PATH)),
        landlock,
        limit -> Optional.ofNullable(exact.get(limit.kind())));
  }
}
