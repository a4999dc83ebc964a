package dev.berm.git.format;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.core.os.OsText;
import java.util.List;
import java.util.NavigableMap;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class PackedRefsTest {
  private static final String ID = "a".repeat(40);

  private static Optional<NavigableMap<String, String>> parse(String text) {
    return PackedRefs.parseStrictly(OsText.encode(text.replace("ID", ID)), ObjectFormat.SHA1);
  }

  @Test
  void takesWhatGitWrites() {
    assertThat(parse("").orElseThrow()).isEmpty();
    assertThat(
            parse(
                    "# pack-refs with: sorted \nID refs/heads/a-b\nID refs/heads/a/b\nID refs/tags/é\n^ID\n")
                .orElseThrow())
        .containsOnlyKeys("refs/heads/a-b", "refs/heads/a/b", "refs/tags/é");
  }

  @Test
  void refusesWhatGitCouldReadDifferently() {
    assertThat(
            List.of(
                "ID refs/heads/b\nID refs/heads/a\n",
                "ID refs/heads/a\nID refs/heads/a\n",
                "ID refs/heads/a",
                "ID refs/heads/a\r\n",
                "ID refs/heads/a\0b\n",
                "ID refs/heads/a\n\n",
                "ID refs/heads/a\n# pack-refs with:\n",
                "ID refs/heads/a\n^ID\n^ID\n",
                "ID HEAD\n",
                "^ID\n",
                "ID" + "a".repeat(24) + " refs/heads/a\n"))
        .allMatch(text -> parse(text).isEmpty());
  }
}
