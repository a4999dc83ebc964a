package dev.berm.fuzz;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.lang.reflect.InvocationTargetException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Replays the fuzzers' seeds, and each input that once showed a fault. */
class FuzzRegressionTest {
  static List<Path> inputs() throws IOException {
    try (Stream<Path> files = Files.walk(Path.of("tests/fuzz/inputs"))) {
      return files.filter(Files::isRegularFile).sorted().toList();
    }
  }

  /** The folder is named for the target. */
  @ParameterizedTest
  @MethodSource("inputs")
  void theTargetsChecksHold(Path input) throws Throwable {
    String target = input.getParent().getFileName().toString();
    if (target.equals("helper")) {
      Process replay =
          new ProcessBuilder(System.getProperty("berm.tools") + "/fuzz-helper", input.toString())
              .redirectErrorStream(true)
              .start();
      String output = new String(replay.getInputStream().readAllBytes(), UTF_8);
      assertThat(replay.waitFor()).as(output).isZero();
      return;
    }
    String name =
        "dev.berm.fuzz." + Character.toUpperCase(target.charAt(0)) + target.substring(1) + "Fuzz";
    try {
      Class.forName(name)
          .getMethod("fuzzerTestOneInput", byte[].class)
          .invoke(null, Files.readAllBytes(input));
    } catch (InvocationTargetException e) {
      throw e.getCause();
    }
  }
}
