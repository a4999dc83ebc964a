package dev.berm.backends;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.CommandResult;
import dev.berm.harness.GatewayFixture;
import dev.berm.harness.OneUser;
import dev.berm.harness.RootFolders;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;

/** --rootfs. {@link RootFolderConformance} has the protections that it shares with every run. */
class RootFolderTest {
  @Nested
  class AsEachUser extends GatewayFixture {
    @Test
    void theSystemIsTheFoldersAndWorkGoesOnAsEver() throws Exception {
      Path root = RootFolders.linked(this);
      write(root + "/etc/os-release", "the folder's\n");
      write(root + "/etc/shadow", "made up\n");
      write(root + "/opt/app/file", "in opt\n");
      write(root + "/usr/share/bundle.pem", "");
      makeFolder(root.resolve("etc/ssl/certs"));
      Path bundle = root.resolve("etc/ssl/certs/ca-certificates.crt");
      Files.createSymbolicLink(bundle, Path.of("/usr/share/bundle.pem"));
      Path store = makeFolder(root.resolve("usr/lib/jvm/any/lib/security")).resolve("cacerts");
      Files.copy(Path.of(System.getProperty("java.home"), "lib/security/cacerts"), store);
      unconfined("grep -c berm " + store).exits(1);
      write(base + "/data/file", "granted\n");
      write("~/bin/mine", "#!/bin/sh\n");
      env.put("PATH", path("~/bin") + ":" + env.get("PATH"));
      env.put("CC", "only-outside");
      commitAll();
      write(".env", "secret\n");
      https(this::echo);
      policy(ALLOW, TOKEN);
      String listing = "find " + root + " -printf '%p %m %T@\\n' | cksum";
      String before = unconfined(listing).ok();
      String script =
          """
          cat /etc/os-release /opt/app/file .env %s/data/file
          echo "$PATH ${CC-unset} $SHELL"
          for path in /etc/shadow /usr/bin/bwrap ~/bin/mine; do test -e $path && echo $path; done
          for path in /new /etc/new /usr/new /opt/app/file; do touch $path 2>/dev/null && echo $path; done
          grep -q berm /usr/lib/jvm/any/lib/security/cacerts && echo java
          env -i curl -sS https://allowed.test/plain; echo
          curl -sS -H "Authorization: Bearer $TOKEN" https://allowed.test/secret; echo
          echo work >work; echo {} >.mcp.json; echo own >~/own; git add work; git commit -qm work
          """
              .formatted(base);
      unconfined("test -e /etc/shadow -a -e /usr/bin/bwrap -a -e ~/bin/mine").ok();

      CommandResult run = confined(script, "--rootfs", root.toString(), "--read", base + "/data");
      assertThat(run.ok().lines())
          .containsExactly(
              "the folder's",
              "in opt",
              "granted",
              "/.berm/path:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin unset /bin/bash",
              "java",
              "GET /plain",
              "GET /secret");
      assertThat(received.getLast().getFirst("Authorization")).isEqualTo("Bearer " + SECRET);
      assertThat(run.err()).contains(".mcp.json is held");
      assertThat(path("~/own")).doesNotExist();
      assertThat(unconfined("git log -1 --format=%s").ok()).isEqualTo("work");
      assertThat(unconfined(listing).ok()).isEqualTo(before);
      berm("undo").ok();
      assertThat(path("work")).doesNotExist();
    }

    @Test
    void socketsPipesDevicesAndSetuidFilesGiveNothing() throws Exception {
      Path root = RootFolders.linked(this);
      Path app = makeFolder(root.resolve("opt/app"));
      closing(ServerSocketChannel.open(StandardProtocolFamily.UNIX))
          .bind(UnixDomainSocketAddress.of(app.resolve("socket")));
      own(app.resolve("socket"));
      asRoot("mknod", "-m", "666", app + "/zero", "c", "1", "5");
      asRoot("mkfifo", "-m", "666", app + "/pipe");
      asRoot("install", "-m", "4755", "-o", "12345", "/usr/bin/id", app + "/id");
      start(List.of("/bin/sh", "-c", "exec 3<>" + app + "/pipe; echo ab >&3; echo up; exec cat"))
          .awaitOutput("up");
      String script =
          """
          python3 -c 'import socket; socket.socket(socket.AF_UNIX).connect("socket")' && echo socket
          dd if=pipe iflag=nonblock bs=1 count=1 | grep -q . && echo pipe
          head -c1 zero >/dev/null && echo device
          test "$(./id -u)" = "$(id -u)" || echo setuid
          ls
          """;
      String names = "id\npipe\nsocket\nzero";
      assertThat(unconfined("cd " + app + "; " + script).ok())
          .isEqualTo("socket\npipe\ndevice\nsetuid\n" + names);
      assertThat(confined("cd /opt/app; " + script, "--rootfs", root.toString()).ok())
          .isEqualTo(names);
    }
  }

  @Nested
  @OneUser
  class AsOneUser extends GatewayFixture {
    /** The folder has no C library either. */
    @Test
    void linksResolveInsideAndNeverMoveAMount() throws Exception {
      Path root = RootFolders.busybox(this);
      Path outside = write(base + "/outside/file", "outside\n").getParent();
      write("kept", "the project's\n");
      write(root + "/usr/etc/motd", "inside\n");
      write(root + "/usr/lib/os-release", "release\n");
      write(root.toString() + project + "/kept", "");
      unconfined(
              """
              set -e; cd %1$s; rmdir etc; ln -s /usr/etc etc; mkdir usr/etc/ssl
              ln -s ../lib/os-release usr/etc/os-release
              ln -s %2$s/file usr/etc/resolv.conf; ln -s %2$s/new usr/etc/passwd
              ln -s %3$s/kept usr/etc/ssl/cert.pem
              ln -s %2$s absolute; ln -s ../outside relative; ln -s loop loop
              for name in tmp home proc dev .berm sys; do ln -s %2$s $name; done
              cat absolute/file relative/file usr/etc/resolv.conf
              """
                  .formatted(root, outside, project))
          .ok();
      policy(ALLOW, TOKEN);
      String script =
          """
          cat /etc/motd /etc/os-release /etc/resolv.conf kept
          cat /absolute/file /relative/file /tmp/file /sys/file /.berm/file 2>/dev/null
          touch /tmp/new && echo $SHELL; berm request --help >/dev/null
          """;
      assertThat(confined(script, "--rootfs", root.toString()).ok().lines())
          .containsExactly("inside", "release", "nameserver 127.0.0.1", "the project's", "/bin/sh");

      unconfined("cd " + root + " && rm -r var && ln -s " + outside + " var").ok();
      assertThat(confined("ls /var", "--rootfs", root.toString()).ok()).isEqualTo("tmp");
      assertThat(outside.toFile().list()).containsExactly("file");
      assertThat(berm("run", "--rootfs", root.toString(), "git").exits(127).err())
          .contains("command not found in " + root)
          .doesNotContain("--read");
    }

    @Test
    void aLiveSandboxTakesGrantsBesideTheFoldersFiles() throws Exception {
      Path root = RootFolders.busybox(this);
      write(root + "/usr/share/file", "");
      write(base + "/data/file", "granted");
      closing(() -> berm("down", "box"));
      berm("up", "box", "--rootfs", root.toString()).ok();
      berm("allow", "--read", base + "/data").ok();
      berm("allow", "--read", "/usr/share").isRefused("the sandbox has the /usr of " + root);
      berm("allow", "--write", root.toString()).isRefused("could change its own system");
      assertThat(berm("exec", "box", "--", "sh", "-c", "ls /usr; cat " + base + "/data/file").ok())
          .isEqualTo("share\ngranted");
    }

    @Test
    void gvisorTakesAFolderTooAndThePlanShowsIt() throws Exception {
      Path root = RootFolders.busybox(this);
      write(root + "/etc/a\u001b[2J", "the folder's");
      String script = "cat /etc/a*; touch /etc/new; touch made";
      assertThat(confined(script, "--backend", "gvisor", "--rootfs", root.toString()).ok())
          .isEqualTo("the folder's");
      assertThat(path("made")).exists();
      assertThat(root.resolve("etc/new")).doesNotExist();
      assertThat(berm("plan", "--rootfs", root.toString()).ok())
          .containsPattern("supplied +/bin +--rootfs " + root)
          .doesNotContain(" /usr ", "\u001b");
    }

    @Test
    void aFolderIsRefusedIfItShowsWhatIsHiddenOrTheSandboxCouldChangeIt() throws Exception {
      Path root = makeFolder(base.resolve("root/bin")).getParent();
      makeFolder(path("root/bin"));
      makeFolder(path("~/.ssh/bin"));
      makeFolder(path("~/.config/bin"));
      Files.createSymbolicLink(path("link"), root);
      Map<String, String> refusals =
          Map.ofEntries(
              Map.entry("/", "would show your own machine"),
              Map.entry("~", "would show your own machine"),
              Map.entry("~/.ssh", "credentials are hidden"),
              Map.entry("~/.config", "which is hidden"),
              Map.entry(root + " --hide " + root + "/bin/later", "which is hidden"),
              Map.entry(root + " --read " + base, "hides there by name"),
              Map.entry("root", "could change its own system"),
              Map.entry(root + " --write " + root + "/bin", "could change its own system"),
              Map.entry("link", "a link that a sandbox could have changed"),
              Map.entry(root + "/bin", "neither bin nor usr"),
              Map.entry("absent", "is not a folder"),
              Map.entry(root + " --backend landlock", "the landlock backend has no use"));
      for (Map.Entry<String, String> entry : refusals.entrySet()) {
        confined("true", ("--rootfs " + entry.getKey()).split(" "))
            .isRefused("--rootfs", entry.getValue());
      }

      // As schroot leaves one, with the user's home bound into it.
      asRoot("mount", "--bind", home.toString(), root + "/bin");
      closing(() -> asRoot("umount", "-l", root + "/bin"));
      confined("true", "--rootfs", root.toString()).isRefused("no mount inside it");
      confined("true", "--rootfs", root + "/bin").isRefused("would show your own machine");

      write("berm.toml", "[backend]\nrootfs = \"" + RootFolders.SHARED + "\"\n");
      confined("true").isRefused("berm.toml:2", "berm trust");
      berm("trust").ok();
      confined("! test -e /usr/bin/bwrap").ok();
      confined("true", "--backend", "podman").isRefused("berm.toml:2", "the podman backend");
    }
  }
}
