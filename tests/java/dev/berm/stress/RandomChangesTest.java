package dev.berm.stress;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.OneUser;
import dev.berm.harness.ReviewFixture;
import java.util.List;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Random file operations give the same tree plainly as under review and apply. */
@OneUser
class RandomChangesTest extends ReviewFixture {
  private static String somePath(Random random) {
    return IntStream.rangeClosed(0, random.nextInt(3))
        .mapToObj(_ -> List.of("a", "b", "'c é'").get(random.nextInt(3)))
        .collect(Collectors.joining("/"));
  }

  /** Many of the operations fail, and must do so on both sides alike. Links lead nowhere. */
  static String script(Random random, int length) {
    StringBuilder script =
        new StringBuilder("exec 2>/dev/null; for top in 1 2 3 4; do mkdir -p $top; done\n");
    for (int i = 0; i < length; i++) {
      String top = 1 + random.nextInt(4) + "/";
      String path = top + somePath(random);
      script
          .append(
              switch (random.nextInt(14)) {
                case 0, 1 -> "mkdir -p " + path;
                case 2, 3 -> "echo " + i + " > " + path;
                case 4 -> "echo " + i + " >> " + path;
                case 5 -> "rm -rf " + path;
                case 6 -> "rm -rf " + path + "; mkdir " + path;
                case 7 -> "rm -rf " + path + "; echo " + i + " > " + path;
                case 8, 9 -> "mv -T " + path + " " + top + somePath(random);
                case 10 ->
                    "chmod "
                        + List.of("700", "755", "750", "711").get(random.nextInt(4))
                        + " "
                        + path;
                case 11 -> "ln -sfT /proc/none/" + i + " " + path;
                case 12 -> "touch -c " + path;
                default -> "truncate -cs " + random.nextInt(200_000) + " " + path;
              })
          .append('\n');
    }
    return script.toString();
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 3, 4})
  void applyGivesThePlainTreeAndUndoTheOriginal(int seed) throws Exception {
    Random random = new Random(2L * seed + Integer.signum(user.id));
    unconfined(script(random, 150) + "cp -a . ~/plain").ok();
    String original = tree(".");
    String first = script(random, 60) + "true";
    String second =
        script(random, 60)
            + "echo x > closed; chmod 0 closed; find 1 -type d -exec chmod 555 {} +; chmod 0 2";
    unconfined("cd ~/plain; " + first + "\n" + second).ok();
    reviewed(first);
    boolean between = seed % 2 == 0;
    if (between) {
      berm("apply").ok();
    }
    confined(second, "--continue").ok();
    if (!between) {
      assertThat(tree(".")).isEqualTo(original);
    }
    berm("apply").ok();
    assertThat(tree(".")).isEqualTo(tree("~/plain")).isNotEqualTo(original);
    berm("undo").ok();
    if (between) {
      berm("undo").ok();
    }
    assertThat(tree(".")).isEqualTo(original);
  }
}
