package dev.berm.git.format;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.core.os.OsText;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class RemoteNamesTest {
  @Test
  void addressesAreReadAsGitReadsThem() {
    assertThat(
            Stream.of(
                    "https://me:made-up@forge.test:8443/acme/app.git/",
                    "git@work:acme/app",
                    "ssh://git@[::1]:2222/~me/my%20app.git")
                .map(text -> RemoteUrl.parse(text).orElseThrow())
                .map(url -> url.host() + " " + url.portNumber() + " " + url.repository()))
        .containsExactly("forge.test 8443 acme/app", "work 22 acme/app", "[::1] 2222 ~me/my app");
    assertThat(List.of("../app", "./a:b", "file:///app", "git://h/app", "ext::sh", "-oX=y:app"))
        .allMatch(text -> RemoteUrl.parse(text).isEmpty());
  }

  @Test
  void aBranchHasOneMeaning() {
    assertThat(List.of("agent/fix-1.2", "agent/caf\u00e9", "a@b")).allMatch(BranchName::isPlain);
    assertThat(
            List.of(
                "",
                "agent/../main",
                "agent//a",
                "agent/a.lock",
                "agent/a:main",
                "agent/cafe\u0301",
                "ma\u200cin",
                OsText.decode(new byte[] {'a', (byte) 0xff}),
                "refs/heads/main",
                "head",
                "-f"))
        .noneMatch(BranchName::isPlain);
    assertThat(BranchName.folded("Stra\u00dfe/\u212a")).isEqualTo(BranchName.folded("strasse/k"));
  }
}
