package dev.berm.ecosystem;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.CommandResult;
import dev.berm.harness.GatewayFixture;
import dev.berm.harness.OneUser;
import dev.berm.harness.User;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;

/**
 * The files and settings of other distributions, simulated in a mount namespace for each launch.
 */
@OneUser(value = User.ROOT, always = true)
class DistributionsTest extends GatewayFixture {
  private static final String NEW_ROOT =
      """
      set -e
      added=$0/added root=$0/root folder=$PWD
      mkdir -p $added $root && mount -t tmpfs none $root && mount --make-unbindable $root
      for name in $({ ls /; ls $added; } | sort -u); do
        if [ -L /$name ]; then cp -P /$name $root; continue; fi
        [ -d /$name ] || [ -d $added/$name ] || continue
        mkdir $root/$name
        if [ ! -d $added/$name ]; then mount --rbind /$name $root/$name
        elif [ ! -d /$name ]; then mount --bind $added/$name $root/$name
        else mount -t overlay -o lowerdir=$added/$name:/$name none $root/$name
        fi
      done
      mount --bind /etc/hosts $root/etc/hosts
      cd $root && mkdir old && PATH=/usr/sbin:/sbin pivot_root . old && umount -l /old && cd $folder
      """;

  private static final String RESTRICTED =
      """
      cp /proc/sys/kernel/hostname /proc/sys/kernel/overflow?id $0
      mount -t tmpfs none /proc/sys/kernel && cp $0/hostname $0/overflow?id /proc/sys/kernel
      echo 1 >/proc/sys/kernel/apparmor_restrict_unprivileged_userns
      """;

  /** From now on, Berm starts in a root that has the added files, after these commands. */
  private void simulate(String commands) {
    wrapper.clear();
    wrapper.addAll(
        List.of(
            "unshare",
            "--mount",
            "sh",
            "-c",
            NEW_ROOT + commands + "\nexec \"$@\"",
            base.toString()));
  }

  private void add(String path, String content) throws IOException {
    write(base + "/added" + path, content);
  }

  private void link(String path, String target) throws IOException {
    Path link = Path.of(base + "/added" + path);
    makeFolder(link.getParent());
    Files.createSymbolicLink(link, Path.of(target));
  }

  private static String lastLine(CommandResult result) {
    return result.err().lines().toList().getLast().strip();
  }

  @Test
  void onUbuntu2404TheFirstRunEndsWithOneCommand() throws Exception {
    simulate(RESTRICTED);
    without("user-namespace-capabilities");
    CommandResult inDocker = confined("true").isRefused("RTM_NEWADDR", "--backend landlock");
    assertThat(lastLine(inDocker)).contains("--security-opt apparmor=unconfined");

    add("/etc/apparmor.d/abi/4.0", "");
    String command = lastLine(confined("true").isRefused("AppArmor", "--backend landlock"));
    String file = command.substring(command.lastIndexOf(' ') + 1);
    assertThat(file).matches("/etc/apparmor.d/berm-\\w+");
    String sudo = "sudo() { echo \"$*\"; [ $1 != tee ] || cat; }; ";
    assertThat(unconfined(sudo + command).ok().lines())
        .containsExactly(
            "tee " + file,
            "abi <abi/4.0>,",
            "profile " + Path.of(file).getFileName() + " \"" + BERM + "\" flags=(unconfined) {",
            "  userns,",
            "}",
            "apparmor_parser -r " + file);
    assertThat(confined("echo works", "--backend", "landlock").ok()).isEqualTo("works");

    Path lib = TOOLS.resolve("lib/berm");
    String java = lib.resolve("runtime/bin/java").toRealPath().toString();
    String asLibrary =
        """
        jar=$0/dev/berm/core/os/linux-$(uname -m) && mkdir -p $jar
        cp %1$s/berm-* %1$s/*.so $jar
        exec %2$s -XX:TieredStopAtLevel=1 --enable-native-access=ALL-UNNAMED -cp $0:%1$s/berm.jar dev.berm.cli.Main run true
        """
            .formatted(lib, java);
    wrapper.addAll(List.of("sh", "-c", asLibrary, base + "/classes"));
    assertThat(berm().isRefused("this Java alone").err().lines())
        .singleElement()
        .asString()
        .contains('"' + java + "\" flags=(unconfined)")
        .doesNotContain(file);

    env.put("RUNNER_ENVIRONMENT", "github-hosted");
    assertThat(lastLine(berm().isRefused("AppArmor")))
        .endsWith("- run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0");
  }

  @Test
  void onFedoraTheRootsAreFoundAndWithoutAnyThatIsSaid() throws Exception {
    https(this::echo);
    policy(ALLOW, OPEN_RULE);
    env.remove("SSL_CERT_FILE");
    simulate("mount -t tmpfs none /etc/ssl");
    String fetch = "curl -sS https://allowed.test/open";
    CommandResult none = confined(fetch);
    assertThat(none.err()).contains("no root certificates", "ca-certificates");
    assertThat(none.out()).contains("no root certificates");

    String bundle = "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem";
    add(bundle, Files.readString(authority.certificate()));
    assertThat(confined(fetch + " --cacert " + bundle).ok()).isEqualTo("GET /open");
  }

  @Test
  void onNixOsTheLinksInEtcLeadToTheStore() throws Exception {
    https(this::echo);
    env.remove("SSL_CERT_FILE");
    add(
        "/nix/store/a-etc/ssl/certs/ca-certificates.crt",
        Files.readString(authority.certificate()));
    add("/etc/nixos/configuration.nix", "the owner's");
    link("/etc/static", "/nix/store/a-etc");
    link("/etc/ssl/certs/ca-certificates.crt", "/etc/static/ssl/certs/ca-certificates.crt");
    simulate("");
    String script = "curl -sS https://allowed.test/open && ! test -e /etc/nixos";
    policy(ALLOW);
    assertThat(confined(script).ok()).isEqualTo("GET /open");
    policy(ALLOW, OPEN_RULE);
    assertThat(confined("env -i " + script).ok()).isEqualTo("GET /open");
  }

  @Test
  void theProgramsOfSnapsRun() throws Exception {
    add("/usr/bin/snap", "#!/bin/sh\necho cannot reach snapd >&2; exit 1\n");
    add(
        "/snap/tool/7/meta/snap.yaml",
        """
        name: tool
        description: |
          apps: not these
        apps:
          tool:
            command: bin/show --first
            command-chain:
            - bin/chain
          fmt:
            command: $SNAP/bin/show
            environment:
              MODE: '${MODE}, own'
        environment:
          MODE: shared in $SNAP
        """);
    add("/snap/tool/7/bin/chain", "#!/bin/sh\nprintf 'chained '; exec \"$@\"\n");
    add("/snap/tool/7/bin/show", "#!/bin/sh\ntouch $SNAP_USER_DATA/own; echo \"$MODE: $# $*\"\n");
    link("/snap/tool/current", "7");
    link("/snap/bin/tool", "/usr/bin/snap");
    link("/snap/bin/tool.fmt", "/usr/bin/snap");
    link("/snap/bin/toolfmt", "tool.fmt");
    env.put("PATH", env.get("PATH") + ":/snap/bin");
    simulate("");
    CommandResult run = confined("tool 'a b'; toolfmt; snap run toolfmt c; snap install more");
    assertThat(run.failsWith("snapd is out of reach").out().lines())
        .containsExactly(
            "chained shared in /snap/tool/7: 2 --first a b",
            "shared in /snap/tool/7, own: 0 ",
            "shared in /snap/tool/7, own: 1 c");
    assertThat(confined("toolfmt d", "--backend", "landlock").ok()).endsWith("own: 1 d");
    assertThat(path("~/snap")).doesNotExist();
  }

  @Test
  void underWslWindowsFoldersOnPathAreLeftAlone() throws Exception {
    Path drive = makeFolder(base.resolve("c"));
    write("~/bin/own", "#!/bin/sh\necho own\n");
    simulate("mount -t tmpfs 'C:\\' $0/c && mkdir $0/c/Windows && touch $0/c/Windows/cmd.exe");
    env.put("PATH", env.get("PATH") + ":" + drive + "/Windows:" + path("~/bin"));
    String script = "own; ls " + drive + "/Windows";
    assertThat(confined(script).ok()).isEqualTo("own\ncmd.exe");
    env.put("WSL_DISTRO_NAME", "Ubuntu");
    assertThat(confined(script).failsWith("No such file").out()).isEqualTo("own\n");
  }
}
