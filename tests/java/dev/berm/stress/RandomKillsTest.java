package dev.berm.stress;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.CommandResult;
import dev.berm.harness.OneUser;
import dev.berm.harness.ReviewFixture;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Kills an apply or an undo at a random call, and then its recovery too. */
@OneUser
class RandomKillsTest extends ReviewFixture {
  private static final String CALLS =
      "copy_file_range,sendfile,chmod,mkdirat,mknodat,linkat,renameat,renameat2,unlinkat,fsync,syncfs";
  private static final String START =
      "mkdir -p gone/deep folder && mkdir -m 555 locked && ln -s old link && for f in edited mode file gone/deep/a gone/b folder/c; do echo $f > $f; done";
  private static final String WORK =
      """
      set -e; echo new > edited; chmod 755 mode; ln -sf new link; rm -r gone folder file
      mkdir -p new/deep file; for f in added new/deep/a file/b folder; do echo $f > $f; done
      chmod 755 locked; echo new > locked/c; chmod 500 locked new/deep
      """;
  private static final List<String> COMMANDS = List.of("apply", "undo");

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void theTreeIsAlwaysTheOldOrTheNew(boolean onTwoDisks) throws Exception {
    if (onTwoDisks) {
      mountSmallDisk(project, "8m");
    }
    unconfined(START + " && cp -a . ~/expected && cd ~/expected && " + WORK).ok();
    List<String> trees = List.of(tree("."), tree("~/expected"));
    reviewed(WORK);
    List<List<String>> calls = List.of(calls("apply"), calls("undo"));
    int state = 0;
    int kills = 0;
    for (int seed = 0; seed < Integer.getInteger("berm.seeds", 6); seed++) {
      Random random = new Random(seed * 7919L + (onTwoDisks ? 1 : 0));
      List<String> made = calls.get(state);
      int at = random.nextInt(made.size());
      int nth = Collections.frequency(made.subList(0, at + 1), made.get(at));
      kills += killed(COMMANDS.get(state), made.get(at), nth) ? 1 : 0;
      killed(
          "runs", List.of("renameat2", "unlinkat", "fsync").get(seed % 3), 1 + random.nextInt(6));
      berm("runs").ok();
      String where = "seed %d, %s %d of %s".formatted(seed, made.get(at), nth, COMMANDS.get(state));
      assertThat(tree(".")).as(where).isIn(trees);
      if (tree(".").equals(trees.get(state))) {
        berm(COMMANDS.get(state)).ok();
      }
      state = 1 - state;
      assertThat(tree(".")).as(where).isEqualTo(trees.get(state));
    }
    assertThat(kills).isPositive();
  }

  /** The calls by which a command changes the disk, in order. */
  private List<String> calls(String command) throws Exception {
    traced(command, "-o" + path("~/trace"), "-etrace=" + CALLS).ok();
    return Files.readAllLines(path("~/trace")).stream()
        .filter(line -> line.matches("\\d+ +\\w+\\(.*"))
        .map(line -> line.replaceFirst("\\d+ +(\\w+).*", "$1"))
        .toList();
  }

  private boolean killed(String command, String call, int nth) throws Exception {
    String rule = "-einject=" + call + ":signal=KILL:when=" + nth;
    CommandResult result = traced(command, "-o/dev/null", "-etrace=" + call, rule);
    assertThat(result.status()).as("%s", result).isIn(0, 128 + 9);
    return result.status() != 0;
  }

  private CommandResult traced(String command, String... options) throws Exception {
    List<String> line = new ArrayList<>(List.of("strace", "-fqq"));
    Collections.addAll(line, options);
    Collections.addAll(line, BERM, command);
    return start(line).finish();
  }
}
