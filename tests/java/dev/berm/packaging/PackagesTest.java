package dev.berm.packaging;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.CommandResult;
import dev.berm.harness.KernelFixture;
import dev.berm.harness.OneUser;
import dev.berm.harness.TmuxSession;
import dev.berm.harness.User;
import dev.berm.harness.WebServer;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The .deb, and what comes with it. Every other test runs what the tarball holds. */
// Only root can install.
@OneUser(value = User.ROOT, always = true)
class PackagesTest extends KernelFixture {

  /**
   * In a mount namespace, over layers that take every write. There, no JDK and no checkout is left.
   */
  @Test
  void theDebInstallsRunsTheMainJobAndLeavesNothing() throws Exception {
    closing(new WebServer(WebServer.PUBLIC, 80));
    write("~/.ssh/id_rsa", "made up");
    asRoot("chown", "-R", User.UNPRIVILEGED.id + ":" + User.UNPRIVILEGED.id, base.toString());
    write(
        base + "/install",
        """
        mount -t tmpfs none %1$s
        mkdir -p %1$s/etc/upper && cp /etc/hosts /etc/nsswitch.conf /etc/resolv.conf %1$s/etc/upper
            for top in usr etc var/lib var/log var/cache; do
          mkdir -p %1$s/$top/upper %1$s/$top/work
          mount -t overlay -o lowerdir=/$top,upperdir=%1$s/$top/upper,workdir=%1$s/$top/work none /$top
        done
        mkdir -p /etc/apparmor.d/abi /usr/local/bin && touch /etc/apparmor.d/abi/4.0
        printf '#!/bin/sh\\nexit 1\\n' >/usr/local/bin/aa-enabled && chmod +x /usr/local/bin/aa-enabled
        PATH=$PATH:/usr/sbin:/sbin
        dpkg --no-triggers -i %2$s/packages/*.deb >&2
        for gone in /usr/lib/jvm "$JDK" "$CHECKOUT"; do [ ! -d "$gone" ] || mount -t tmpfs none "$gone"; done
        ! java -version 2>/dev/null
        dpkg --verify berm | grep -v share/doc || true
        echo -Xshare:on >>/usr/lib/berm/options
        berm --version
        grep ^profile /etc/apparmor.d/berm
        %3$s berm run --allow-host allowed.test -- sh -c 'curl -sS allowed.test | tee made; cat ~/.ssh/id_rsa || echo'
        man -w berm
        dpkg --no-triggers -r berm >&2
        ls -d /usr/lib/berm /usr/bin/berm /etc/apparmor.d/berm 2>/dev/null || true
        """
            .formatted(
                makeFolder(base.resolve("layers")),
                TOOLS,
                String.join(" ", User.UNPRIVILEGED.prefix())));
    env.putAll(
        Map.of(
            "JDK",
            System.getProperty("java.home"),
            "CHECKOUT",
            Path.of("").toAbsolutePath().toString()));
    assertThat(unconfined("unshare --mount sh -e " + base + "/install").ok().lines())
        .containsExactly(
            berm("--version").ok(),
            "profile berm \"/usr/bin/berm\" flags=(unconfined) {",
            "hello",
            "/usr/share/man/man1/berm.1.gz");
    assertThat(read("made")).isEqualTo("hello");
  }

  @Test
  void theTarballsStartUpCacheFitsWhereItIsUnpacked() throws Exception {
    unconfined("cd " + TOOLS + "/packages && sha256sum -c *.sha256").ok();
    unconfined(
            "mkdir ~/moved && tar -C ~/moved --strip-components=1 -xf %s/packages/*.tar.gz"
                    .formatted(TOOLS)
                + " && echo -Xlog:class+load:stderr >>~/moved/lib/berm/options")
        .ok();
    assertThat(unconfined("~/moved/bin/berm run -- true").exits(0).err())
        .contains("dev.berm.session.PlanReport source: shared objects file\n")
        .doesNotContain("source: file:", "org.tomlj");
    write("berm.toml", "[limits]\npids = 99\n");
    assertThat(unconfined("~/moved/bin/berm run -- true").exits(0).err()).contains("org.tomlj");
    assertThat(unconfined("~/moved/bin/berm run -- true").exits(0).err())
        .doesNotContain("org.tomlj");
    assertThat(unconfined("~/moved/bin/berm runs").exits(0).err())
        .contains("RunsCommand source: shared objects file (top)\n");
  }

  /** ELF's e_machine names the processor: 62 is x86-64, and 183 is ARM64. */
  @Test
  void theGuestProgramIsThereForBothProcessors() throws Exception {
    String script =
        "for guest in "
            + TOOLS
            + "/lib/berm/berm-guest*; do echo $(od -An -tu2 -j18 -N2 $guest); done";
    assertThat(unconfined(script).ok().lines()).containsExactlyInAnyOrder("62", "183");
  }

  /** The aim is 100. This holds what has been reached. */
  @Test
  void anInstallationTakesAtMost110Megabytes() throws Exception {
    String total =
        unconfined("cd " + TOOLS + " && du -cs -B1 bin lib share").ok().lines().toList().getLast();
    assertThat(Long.parseLong(total.split("\t", 2)[0])).isLessThanOrEqualTo(110_000_000);
  }

  /** The installer leaves out most of the JDK's modules, and much of each large library. */
  @Test
  void everyClassThatBermsCodeNamesIsInstalled() throws Exception {
    env.putAll(Map.of("JDK", System.getProperty("java.home"), "LIB", TOOLS + "/lib/berm"));
    unconfined(
            "for jar in $LIB/berm*.jar $LIB/server/berm*.jar; do $JDK/bin/jar xf $jar dev || exit; done")
        .ok();
    List<String> modules =
        unconfined("$LIB/runtime/bin/java --list-modules | cut -d@ -f1").ok().lines().toList();
    List<String> sources =
        unconfined(
                "$JDK/bin/jdeps --multi-release base -summary -cp \"$LIB/*:$LIB/server/*\" dev | sed -n 's/^dev -> //p'")
            .ok()
            .lines()
            .toList();
    assertThat(sources)
        .contains("java.base")
        .allMatch(source -> modules.contains(source) || source.endsWith(".jar"));
  }

  @Test
  void theManPageHasEveryCommandAndNoFault() throws Exception {
    CommandResult page =
        unconfined("MANWIDTH=120 man --warnings -l " + TOOLS + "/share/man/man1/berm.1");
    assertThat(page.err()).isEmpty();
    assertThat(page.ok()).contains("--allow-host HOST[:PORT]");
    List<String> commands =
        Pattern.compile("(?m)^  (?!berm)([a-z]+) ")
            .matcher(berm("--help").ok())
            .results()
            .map(match -> "Usage: berm " + match.group(1))
            .toList();
    assertThat(commands).hasSizeGreaterThan(20).allMatch(page.out()::contains);
  }

  @ParameterizedTest
  @ValueSource(strings = {"bash", "zsh", "fish"})
  void tabCompletesCommandsOptionsAndProfiles(String shell) throws Exception {
    Path share = TOOLS.resolve("share");
    write("~/.bashrc", "PS1='ready> '; . " + share + "/bash-completion/completions/berm\n");
    write(
        "~/.zshrc",
        "PS1='ready> '; fpath=("
            + share
            + "/zsh/site-functions $fpath); autoload compinit; compinit -u -D\n");
    write(
        "~/.config/fish/config.fish",
        "function fish_prompt; echo 'ready> '; end; set fish_autosuggestion_enabled 0; source "
            + share
            + "/fish/vendor_completions.d/berm.fish\n");
    makeFolder(
        path(
            "~/.local/share/fish/generated_completions")); // or fish would make them from every man
    // page
    TmuxSession session = closing(new TmuxSession(this));
    session.enter("PATH=" + TOOLS + "/bin:$PATH exec " + shell).awaitLine("ready>");
    session
        .enter("berm wh\tho\t--prof\tolla\t--backend bubb\t--js\tlocalhost:11434")
        .awaitLine(".*\"allowed\".*");
  }
}
