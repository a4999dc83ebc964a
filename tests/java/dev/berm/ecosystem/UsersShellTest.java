package dev.berm.ecosystem;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.KernelFixture;
import dev.berm.harness.OneUser;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** What the user's shell takes for granted is there inside: paths, terminal, locale and editor. */
@OneUser
class UsersShellTest extends KernelFixture {
  @Test
  void aProjectWorksByTheLinksThatLeadToIt() throws Exception {
    folder = makeFolder(base.resolve("disk/app"));
    write(base + "/disk/other/file", "made-up");
    unconfined(
            "ln -s ../disk ~/code && ln -s disk ../../deep && python3 -m venv --without-pip ~/code/app/.venv")
        .ok();
    write(folder + "/.venv/bin/tool", "#!" + home + "/code/app/.venv/bin/python\nprint('ran')\n");
    String use = ".venv/bin/tool && cat ~/code/other/file";
    assertThat(unconfined(use).ok()).isEqualTo("ran\nmade-up");
    assertThat(confined(use).failsWith("No such file").out()).isEqualTo("ran\n");
    env.put("PWD", base + "/deep/app");
    confined("touch " + base + "/deep/app/made").ok();
    assertThat(folder.resolve("made")).exists();
  }

  @Test
  void aNixProfileWorksThroughItsChainOfLinks() throws Exception {
    write(base + "/store/a-tool-1.2/bin/tool", "#!/bin/sh\ncat ${0%/*}/../share/data\n");
    write(base + "/store/b-profile/share/data", "ran");
    unconfined(
            """
            cd ../../store/b-profile && mkdir bin lib && ln -s ../../a-tool-1.2/bin/tool bin &&
            mkdir -p ~/.local/state/nix && ln -s $PWD ~/.local/state/nix/profile-1-link &&
            ln -s profile-1-link ~/.local/state/nix/profile && ln -s ~/.local/state/nix/profile ~/.nix-profile
            """)
        .ok();
    env.put("PATH", home + "/.nix-profile/bin:" + env.get("PATH"));
    assertThat(confined("tool").ok()).isEqualTo("ran");
  }

  @Test
  void theTerminalLocaleTimeZoneAndPagerAreTheUsers() throws Exception {
    write(base + "/entry", "xterm-own|own,\n\tcolors#77,\n");
    write(base + "/apps/pager", "#!/bin/sh\necho paged $LESS\n");
    unconfined(
            """
            cd ../.. && mkdir -p apps/terminfo apps/locale apps/zones && tic -o apps/terminfo entry &&
            cp -rL /usr/lib/locale/C.utf8 apps/locale/own.utf8 && cp /usr/share/zoneinfo/Asia/Tokyo apps/zones/Own
            """)
        .ok();
    write("~/.inputrc", "set editing-mode vi\n");
    env.putAll(
        Map.of(
            "TERM", "xterm-own",
            "TERMINFO_DIRS", "/absent:" + base + "/apps/terminfo:",
            "LANG", "own.utf8",
            "LOCPATH", base + "/apps/locale",
            "TZ", "Own",
            "TZDIR", base + "/apps/zones",
            "PAGER", base + "/apps/pager -s",
            "LESS", "-R",
            "VISUAL", "/opt/bin/code --wait",
            "EDITOR", "vi"));
    String use =
        "tput colors; locale charmap; date +%Z; $PAGER; bash -c 'bind -v' 2>&- | grep editing-mode; echo ${VISUAL:-$EDITOR}";
    String expected = "77\nUTF-8\nJST\npaged -R\nset editing-mode vi\n";
    assertThat(unconfined(use).ok()).isEqualTo(expected + "/opt/bin/code --wait");
    assertThat(confined(use).ok()).isEqualTo(expected + "vi");
    confined("cat ~/.inputrc", "--hide", "~/.inputrc").failsWith("No such file");
  }

  @Test
  void settingsThatASandboxCouldRedirectBringNothingIn() throws Exception {
    write("~/diary", "made-up");
    write("~/.ssh/id", "made-up");
    write("hgrc", "%include ~/diary\n");
    write("~/team/app/file", "");
    unconfined(
            "ln -s ~/diary nanorc && ln -s $PWD/nanorc ~/.nanorc && ln -s $PWD/hgrc ~/.hgrc && ln -s .ssh/id ~/.inputrc && ln -s ../diary ~/team/.nvmrc")
        .ok();
    String peek = "cat ~/diary ~/.nanorc ~/.inputrc ~/team/.nvmrc 2>&-; true";
    assertThat(unconfined(peek).ok()).isEqualTo("made-up".repeat(4));
    assertThat(confined("echo more >>hgrc; " + peek).ok()).isEmpty();
    assertThat(read("hgrc")).doesNotContain("more");
    folder = path("~/team/app");
    assertThat(confined("cat ../.nvmrc; true").ok()).isEmpty();
  }
}
