package dev.berm.audit;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.core.os.FilePath;
import java.io.RandomAccessFile;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class LogTailerTest {
  @Test
  void aDamagedLineTakesBoundedMemoryAndTheNextIsStillRead(@TempDir Path folder) throws Exception {
    Path log = folder.resolve("log");
    try (RandomAccessFile file = new RandomAccessFile(log.toFile(), "rw")) {
      file.seek(2L * LogFile.LONGEST_LINE);
      file.write("\nnext\n".getBytes(UTF_8));
    }
    try (LogTailer tailer = new LogTailer(FilePath.of(log.toString()))) {
      assertThat(tailer.next().orElseThrow().length).isEqualTo(LogFile.LONGEST_LINE);
      assertThat(tailer.next().orElseThrow()).asString(UTF_8).isEqualTo("next");
    }
  }
}
