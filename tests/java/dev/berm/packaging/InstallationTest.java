package dev.berm.packaging;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.CommandResult;
import dev.berm.harness.KernelFixture;
import dev.berm.harness.MavenRepository;
import dev.berm.harness.OneUser;
import dev.berm.harness.User;
import dev.berm.harness.WebServer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.FileTime;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The launcher in the checkout and the installer, each on a read-only clone. */
// Root uses what this user builds, and every other test does the reverse.
@OneUser(value = User.UNPRIVILEGED, always = true)
class InstallationTest extends KernelFixture {
  private static final String HELP = "cli/src/main/resources/dev/berm/cli/command/help/berm.txt";

  private Path checkout;

  @BeforeEach
  void copyCheckout() throws Exception {
    checkout = Files.createDirectory(base.resolve("the checkout"));
    // A clone of what would be committed, so that the test also runs on changes that are not.
    Path origin = base.resolve("origin");
    asRoot(
        "sh",
        "-c",
        """
        git init -q "$0" && git --git-dir="$0/.git" --work-tree=. add -A &&
        git -C "$0" -c user.name=Test -c user.email=user@example.test commit -qm all && git clone -q "file://$0" "$1"
        """,
        origin.toString(),
        checkout.toString());
    asRoot("chmod", "-R", "a+rX", checkout.toString());
    // A mount, because permissions do not stop root.
    asRoot(
        "mount",
        "--bind",
        "-o",
        "ro",
        checkout.toString(),
        makeFolder(base.resolve("read only")).toString());
    closing(() -> asRoot("umount", base.resolve("read only").toString()));
    env.put("CHECKOUT", base.resolve("read only").toString());

    closing(new WebServer(WebServer.PUBLIC, 80, new MavenRepository()));
    write("~/.m2/settings.xml", MavenRepository.SETTINGS);
    env.put("MAVEN_OPTS", "-XX:TieredStopAtLevel=1 -Duser.home=" + home);

    // The user's own Java is an older one, whatever this machine has. Using it fails the build.
    write("~/jdk17/release", "JAVA_VERSION=\"17.0.15\"\n");
    for (String tool : List.of("java", "javac", "jlink")) {
      write("~/jdk17/bin/" + tool, "#!/bin/sh\necho this is Java 17 >&2\nexit 1\n");
    }
    env.put("JAVA_HOME", path("~/jdk17").toString());
    env.put("PATH", path("~/jdk17/bin") + ":" + env.get("PATH"));
  }

  /** A build is slow, so one serves for both the launcher and the installer that it calls. */
  @Test
  void whatTheLauncherBuildsServesAnotherUserWithTheCheckoutGone() throws Exception {
    Path cache = base.resolve("my tools");
    Path prefix = cache.resolve("berm/builds" + env.get("CHECKOUT"));
    unconfined("umask 022 && mkdir -p '" + prefix + "'").ok();
    env.put("XDG_CACHE_HOME", cache.toString());
    CommandResult first = unconfined("umask 077 && echo input | \"$CHECKOUT/berm\" run -- cat");
    assertThat(first.exits(0).out()).isEqualTo("input\n");
    assertThat(first.err()).contains("berm: building", "installed " + prefix);
    assertThat(unconfined("ln -s \"$CHECKOUT/berm\" ~/link && ~/link run -- echo again"))
        .isEqualTo(new CommandResult(0, "again\n", ""));

    Files.writeString(checkout.resolve("scripts/install"), "#!/bin/sh\n");
    for (String source : List.of("scripts/install", HELP, "native/init/main.c")) {
      // With an old date, as a file from an archive has.
      Files.setLastModifiedTime(checkout.resolve(source), FileTime.fromMillis(0));
      Thread.sleep(20); // a file's times have a coarse clock
      assertThat(unconfined("~/link --version").exits(0).err())
          .as(source)
          .contains("berm: building");
      assertThat(unconfined("~/link --version").exits(0).err()).isEmpty();
    }

    asRoot("find", checkout.toString(), "-mindepth", "1", "-delete");
    asRoot("rm", "-r", path("~/.m2").toString());
    env.remove("XDG_CACHE_HOME");
    // The JVM passes over a start-up cache that does not fit, unless it is told not to.
    Files.writeString(
        prefix.resolve("lib/berm/options"), "-Xshare:on\n", StandardOpenOption.APPEND);
    asRoot("chmod", "755", base.toString());
    user = user == User.ROOT ? User.UNPRIVILEGED : User.ROOT;
    home = makeFolder(base.resolve("second home"));
    folder = makeFolder(home.resolve("a project"));
    env.put("HOME", home.toString());
    env.put("PATH", makeFolder(home.resolve("bin")) + ":/usr/bin:/bin");
    Files.createSymbolicLink(home.resolve("bin/berm"), prefix.resolve("bin/berm"));
    for (String berm : List.of("berm", "'" + folder.relativize(prefix) + "/bin/berm'")) {
      assertThat(unconfined(berm + " run -- sh -c 'id -u; pwd'"))
          .isEqualTo(new CommandResult(0, user.id + "\n" + folder + "\n", ""));
    }
  }

  @Test
  void theInstallerRefusesAFolderThatItCannotUse() throws Exception {
    write("~/taken/lib/berm/notes.txt", "mine");
    String install = "\"$CHECKOUT/scripts/install\" ";
    unconfined(install).isRefused("usage");
    unconfined(install + "~/taken").isRefused("is not Berm's");
    unconfined(install + "~/a:b").isRefused("colon");
    unconfined(install + "\"$CHECKOUT\"").isRefused("cannot write to");
    assertThat(read("~/taken/lib/berm/notes.txt")).isEqualTo("mine");
  }
}
