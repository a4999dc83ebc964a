package dev.berm.workspace.journal;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class LogRecordTest {
  @TempDir Path folder;

  private List<LogRecord> read(byte[] bytes) throws IOException {
    List<LogRecord> records = new ArrayList<>();
    try (Fd log =
        NoFollowFiles.open(
            FilePath.of(Files.write(folder.resolve("log"), bytes).toRealPath().toString()))) {
      LogRecord.read(log, Long.MAX_VALUE, records::add);
    }
    return records;
  }

  private static String someText(Random random) {
    return "/"
        + random
            .ints(random.nextInt(300), 0, 6)
            .mapToObj(List.of("a", " ", "\n", "é", "7", "\uDCFF")::get)
            .collect(Collectors.joining());
  }

  @Test
  void wholeRecordsAreReadPastThoseThatAFullDiskCutShort() throws IOException {
    Random random = new Random(1);
    List<LogRecord> whole = new ArrayList<>();
    ByteArrayOutputStream log = new ByteArrayOutputStream();
    for (int i = 0; i < 3000; i++) {
      LogRecord record =
          new LogRecord(
              LogRecord.MOVED,
              random.nextInt(5) - 1,
              0100644,
              i,
              random.nextLong(),
              1,
              someText(random),
              someText(random));
      byte[] bytes = record.encode();
      if (random.nextInt(5) == 0) {
        log.write(bytes, 0, random.nextInt(bytes.length));
      } else {
        log.writeBytes(bytes);
        whole.add(record);
      }
    }
    assertThat(read(log.toByteArray())).isEqualTo(whole);
  }
}
