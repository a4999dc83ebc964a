package dev.berm.audit;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.core.os.FilePath;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class LogFileTest {
  /** Lines of all lengths around the size of a block, and a torn one at the end. */
  @Test
  void bothDirectionsGiveEveryWholeLineOnceHoweverOftenTheyStop(@TempDir Path folder)
      throws IOException {
    Random random = new Random(1);
    Map<Long, String> lines = new TreeMap<>();
    StringBuilder text = new StringBuilder();
    for (int i = 0; i < 400; i++) {
      int length =
          switch (random.nextInt(10)) {
            case 0 -> 0;
            case 1 -> (1 << 16) - 2 + random.nextInt(4);
            case 2 -> random.nextInt(300_000);
            default -> random.nextInt(3000);
          };
      String line = Character.toString('a' + i % 26).repeat(length);
      lines.put((long) text.length(), line);
      text.append(line).append('\n');
    }
    Path file = Files.writeString(folder.resolve("log"), text + "torn".repeat(20_000));

    try (LogFile log = new LogFile(new RunLog("run", FilePath.of(file.toString())))) {
      assertThat(log.end()).isEqualTo(text.length());
      List<Long> offsets = new ArrayList<>();
      LogFile.Reader reader =
          (offset, line) -> {
            assertThat(line.equals(lines.get(offset))).as("the line at %d", offset).isTrue();
            offsets.add(offset);
            return random.nextInt(20) > 0;
          };
      for (long at = 0; at < log.end(); ) {
        at = log.forward(at, log.end(), reader);
      }
      assertThat(offsets).isEqualTo(List.copyOf(lines.keySet()));
      offsets.clear();
      for (long at = log.end(); at > 0; ) {
        at = log.backward(0, at, reader);
      }
      assertThat(offsets.reversed()).isEqualTo(List.copyOf(lines.keySet()));
    }
  }
}
