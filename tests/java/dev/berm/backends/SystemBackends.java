package dev.berm.backends;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.CommandResult;
import dev.berm.harness.GatewayFixture;
import dev.berm.harness.OneUser;
import dev.berm.harness.Processes;
import dev.berm.harness.RootFolders;
import dev.berm.harness.RunningCommand;
import dev.berm.harness.SystemEngines;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What the nspawn and lxc backends do beyond the conformance suite, for a user who has sudo. */
@OneUser(always = true)
class SystemBackends extends GatewayFixture {
  private static final String SHARED = RootFolders.SHARED.toString();

  @BeforeEach
  void useEngines() throws Exception {
    SystemEngines.use(this);
  }

  /** Starts Berm as "sudo -E" does. */
  private RunningCommand sudo(String... arguments) throws Exception {
    ProcessBuilder builder =
        new ProcessBuilder(
            Stream.of(wrapper, List.of(BERM), List.of(arguments)).flatMap(List::stream).toList());
    Map<String, String> variables = builder.environment();
    variables.clear();
    variables.putAll(env);
    variables.putAll(
        Map.of(
            "USER",
            "root",
            "SUDO_USER",
            "nobody",
            "SUDO_UID",
            "" + user.id,
            "SUDO_GID",
            "" + user.id));
    return closing(new RunningCommand(builder.directory(folder.toFile()).start()));
  }

  private CommandResult run(
      String backend, String flag, Object system, String script, String... options)
      throws Exception {
    return sudo(Stream.of(
                List.of("run", "--backend", backend, flag, system.toString()),
                List.of(options),
                List.of("--", "sh", "-c", script))
            .flatMap(List::stream)
            .toArray(String[]::new))
        .finish();
  }

  @ParameterizedTest
  @ValueSource(strings = {"nspawn", "lxc"})
  void underSudoEveryFileAndTheRunAreTheCallers(String backend) throws Exception {
    write("edited", "before\n");
    commitAll();
    confined("true", "--backend", backend, "--rootfs", SHARED)
        .isRefused("needs root", "sudo -E berm run --backend " + backend);

    // Without -E, sudo gives root's HOME.
    Path roots = Files.createDirectory(base.resolve("roots-home"));
    Path accounts =
        write(
            base + "/passwd",
            "root:x:0:0::/root:/bin/sh\nnobody:x:%1$d:%1$d::%2$s:/bin/sh\n"
                .formatted(user.id, home));
    asRoot("mount", "-n", "--bind", accounts.toString(), "/etc/passwd");
    closing(() -> asRoot("umount", "-nl", "/etc/passwd"));
    env.put("HOME", roots.toString());
    String script =
        """
        set -e; echo after >edited; mkdir sub; echo >sub/new; git add -A; git commit -qm second
        echo {} >.mcp.json; echo >~/private; id -u; id -G; echo $USER $HOME; grep ^Cap /proc/self/status | grep -cv '0\\{16\\}' || true
        """;
    CommandResult run = run(backend, "--rootfs", SHARED, script);
    assertThat(run.ok().lines()).containsExactly("" + user.id, "" + user.id, "nobody " + home, "0");
    assertThat(run.err()).contains(".mcp.json is held");
    assertThat(roots).isEmptyDirectory();

    env.put("HOME", home.toString());
    assertThat(unconfined("find ~ ! -uid %1$d -o ! -gid %1$d".formatted(user.id)).ok()).isEmpty();
    berm("undo").ok();
    assertThat(read("edited")).isEqualTo("before\n");
    assertThat(unconfined("git log --format=%s").ok()).isEqualTo("first");

    env.put("HOME", roots.toString());
    write("policy.toml", "[backend]\nname = \"" + backend + "\"\n");
    sudo("run", "--policy", "policy.toml", "--rootfs", SHARED, "touch", "roots")
        .finish()
        .isRefused("command line names the backend");
  }

  @ParameterizedTest
  @ValueSource(strings = {"nspawn", "lxc"})
  void underSudoLimitsAreExactAndNothingOutlivesBerm(String backend) throws Exception {
    sudo("doctor", "--backend", backend, "--rootfs", SHARED).finish().ok();
    sudo("up", "box", "--backend", backend, "--rootfs", SHARED).finish().ok();
    closing(() -> berm("down", "box"));
    assertThat(berm("exec", "box", "--", "id", "-u").ok()).isEqualTo("" + user.id);
    berm("down", "box").ok();

    run(backend, "--rootfs", SHARED, "python3 -c 'b\"x\" * (400 << 20)'", "--memory", "100M")
        .failsWith("reached its memory limit");
    assertThat(events("plan").getFirst().toString()).contains("cgroup v");

    RunningCommand run =
        sudo("run", "--backend", backend, "--rootfs", SHARED, "sh", "-c", "echo up; sleep 900")
            .awaitOutput("up");
    List<ProcessHandle> tree = run.handle().descendants().toList();
    String engines =
        "berm-" + unconfined("basename $(dirname $(find ~ -path '*/running/*/engine'))").ok();
    String limits = "berm-" + run.supervisor().pid() + "-*";
    List<String> find = List.of("find", "/sys/fs/cgroup", "-name", engines, "-o", "-name", limits);
    Callable<Long> cgroups =
        () -> new RunningCommand(new ProcessBuilder(find).start()).finish().out().lines().count();
    assertThat(cgroups.call()).as("the engine's and the limits'").isEqualTo(2);
    run.handle().destroyForcibly();
    Processes.awaitEnd(tree);
    assertThat(cgroups.call()).isZero();
  }

  @ParameterizedTest
  @ValueSource(strings = {"nspawn", "lxc"})
  void pathsStayDataAndTheFolderStaysUnchanged(String backend) throws Exception {
    String odd = " a:b,c\\040\t\"d' #\r\nlxc.net.0.type = none\n";
    Path root = Files.move(RootFolders.busybox(this), base.resolve("root" + odd));
    own(Files.createSymbolicLink(root.resolve("etc/resolv.conf"), Path.of("../run/absent")));
    own(Files.createSymbolicLink(root.resolve("etc/machine-id"), Path.of("/etc/passwd")));
    write(root + "/etc/shadow", "made up");
    write(root + "/etc/shown", "shown");
    env.put("HOME", makeFolder(base.resolve("home" + odd)).toString());
    folder = makeFolder(Path.of(env.get("HOME"), "project" + odd));
    write(folder + "/" + odd + ".pem", "made up");
    write(base + "/data" + odd + "/file", "granted");
    unconfined("mkfifo pipe.pem \"$(printf 'a b\\nc').pem\"").ok();
    String listing = "find " + base + "/root* -printf '%p %m %U %s %C@\\n'";
    String before = unconfined(listing).ok();

    String script =
        """
        cat /etc/shown /etc/shadow ./*.pem %1$s/data*/file; echo; cat /etc/resolv.conf; touch made
        for file in /new /etc/shown %1$s/data*/file; do touch "$file" && echo wrote; done; true
        """
            .formatted(base);
    CommandResult run =
        run(backend, "--rootfs", root, script, "--hide", "*.pem", "--read", base + "/data" + odd);
    assertThat(run.ok()).isEqualTo("showngranted\nnameserver 127.0.0.1");
    assertThat(run.err()).contains("/new: Read-only file system");
    assertThat(folder.resolve("made")).exists();
    assertThat(unconfined("find ~ -path '*/running/*'").ok()).isEmpty();
    assertThat(unconfined(listing).ok()).isEqualTo(before);
  }

  /** {@link LastingContainers} has some that the engines' own tools have started. */
  @ParameterizedTest
  @ValueSource(strings = {"nspawn", "lxc"})
  void aLastingContainerIsFoundByNameInRootsFolder(String backend) throws Exception {
    Path root = RootFolders.busybox(this);
    asRoot("mkdir", "-m700", SystemEngines.MACHINES.toString());
    Map<String, String> systems =
        Map.of("box", root.toString(), "host", "/", "mine", home.toString());
    for (String name : systems.keySet()) {
      Path entry = SystemEngines.MACHINES.resolve(name);
      if (backend.equals("nspawn")) {
        Files.createSymbolicLink(entry, Path.of(systems.get(name)));
      } else {
        Files.writeString(
            Files.createDirectory(entry).resolve("config"),
            "lxc.rootfs.path = dir:" + systems.get(name) + "\n");
      }
    }
    Files.createFile(SystemEngines.MACHINES.resolve("disk.raw"));
    Files.writeString(
        Files.createDirectory(
                SystemEngines.MACHINES.resolve(backend.equals("lxc") ? "disk" : "other"))
            .resolve("config"),
        "lxc.rootfs.path = lvm:/dev/lxc/disk\n");

    run(backend, "--target", "box", "installed").exits(127);
    write(root + "/usr/local/bin/installed", "#!/bin/sh\necho works\n");
    assertThat(run(backend, "--target", "box", "installed").ok()).isEqualTo("works");
    run(backend, "--target", "host", "true").isRefused("--target", "overlaps your own files");
    run(backend, "--target", "mine", "true").isRefused("--target", "overlaps your own files");
    run(backend, "--target", "disk", "true").isRefused("--target", "--rootfs");
    run(backend, "--target", "absent", "true").isRefused("--target", "see: ");
    run(backend, "--target", "../box", "true").isRefused("name of a container");
    run(backend, "--target", "box", "true", "--rootfs", SHARED).isRefused("leave one of them out");
    sudo("run", "--backend", backend, "true").finish().isRefused("--rootfs DIR or --target NAME");
  }

  @ParameterizedTest
  @ValueSource(strings = {"nspawn", "lxc"})
  void withoutAGateTheContainerStartsAgainWithGitsFolderReadOnly(String backend) throws Exception {
    commitAll();
    without("landlock");
    String script =
        "for file in .git/commondir work; do (echo >>$file) 2>/dev/null && echo $file; done";
    CommandResult run = run(backend, "--rootfs", SHARED, script);
    assertThat(run.ok()).isEqualTo("work");
    assertThat(run.err()).contains("no write gate");
    assertThat(unconfined(script).ok()).isEqualTo(".git/commondir\nwork");
  }

  @ParameterizedTest
  @ValueSource(strings = {"nspawn", "lxc"})
  void theFoldersOwnBundleGetsTheGatewaysAuthority(String backend) throws Exception {
    Path root = RootFolders.busybox(this);
    String bundle = "/etc/ssl/certs/ca-certificates.crt";
    write(root + bundle, "");
    policy(ALLOW, TOKEN);
    assertThat(
            run(backend, "--rootfs", root, "cmp $SSL_CERT_FILE " + bundle + " && cat " + bundle)
                .ok())
        .contains("BEGIN CERTIFICATE");
    assertThat(root.resolve(bundle.substring(1))).isEmptyFile();
  }
}
