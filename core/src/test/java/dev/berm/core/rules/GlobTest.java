package dev.berm.core.rules;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.berm.core.os.FilePath;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.StringJoiner;
import java.util.TreeSet;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;

class GlobTest {
  private static final FilePath BASE = FilePath.of("/base");
  private static final Map<String, String> PIECES =
      Map.of(
          "a", "a", "b", "b", "*", "[^/]*", "?", "[^/]", "[ab]", "[ab]", "[!a]", "[^a/]", "[b-c]",
          "[b-c]", "😀", "😀");

  @Test
  void agreesWithARegularExpressionAndNeverPrunesAMatch() {
    Random random = new Random(1);
    List<String> pieces = List.copyOf(new TreeSet<>(PIECES.keySet()));
    int matches = 0;
    for (int round = 0; round < 20_000; round++) {
      StringJoiner pattern = new StringJoiner("/");
      StringBuilder regex = new StringBuilder();
      for (int parts = 1 + random.nextInt(3); parts > 0; parts--) {
        List<String> part =
            random.ints(1 + random.nextInt(3), 0, pieces.size()).mapToObj(pieces::get).toList();
        String text = random.nextInt(4) == 0 ? "**" : String.join("", part);
        pattern.add(text);
        regex.append(
            text.equals("**")
                ? "(/[^/]+)*"
                : "/" + part.stream().map(PIECES::get).collect(Collectors.joining()));
      }
      FilePath path = BASE;
      for (int depth = 1 + random.nextInt(3); depth > 0; depth--) {
        path =
            path.child(
                random
                    .ints(1 + random.nextInt(2), 0, 4)
                    .mapToObj(List.of("a", "b", "c", "😀")::get)
                    .collect(Collectors.joining()));
      }
      Glob glob = new Glob(BASE, pattern.toString());
      boolean expected = ("/" + path.relativeTo(BASE)).matches(regex.toString());
      assertThat(glob.matches(path)).as("%s on %s", pattern, path).isEqualTo(expected);
      for (FilePath above = path.parent(); expected && above.within(BASE); above = above.parent()) {
        assertThat(glob.mayMatchBeneath(above)).as("%s beneath %s", pattern, above).isTrue();
      }
      matches += expected ? 1 : 0;
    }
    assertThat(matches).isGreaterThan(1000);
  }

  @Test
  void staysWithinItsFolder() {
    assertThat(new Glob(BASE, "**/*.pem").matches(FilePath.of("/basement/a.pem"))).isFalse();
    assertThat(new Glob(BASE, "**/*.pem").matches(FilePath.of("/base/.a/.pem"))).isTrue();
    assertThatThrownBy(() -> new Glob(BASE, "*/../a")).hasMessageContaining("simplify it");
  }
}
