package dev.berm.backend.qemu;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.core.os.FilePath;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class QemuVersionTest {
  @ParameterizedTest
  @CsvSource({
    "7.2.22 (Debian 1:7.2+dfsg-7), false",
    "8.0.5, false",
    "8.1.0, true",
    "9.0.0, true",
    "10.0.2 (Debian 1:10.0.2+ds-2), true",
    "unknown, false"
  })
  void severalCpusNeedTheFixedTranslator(String version, boolean several) {
    assertThat(QemuVersion.runsSeveralCpus("QEMU emulator version " + version)).isEqualTo(several);
  }

  @Test
  void theProgramIsAskedAndAMissingOneGetsOneCpu(@TempDir Path folder) throws Exception {
    Path file = folder.resolve("qemu");
    FilePath program = FilePath.of(file.toString());
    assertThat(QemuVersion.runsSeveralCpus(program)).isFalse();
    Files.writeString(
        file, "#!/bin/sh\n[ \"$1\" = --version ] && echo QEMU emulator version 8.2.2\n");
    Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("rwx------"));
    assertThat(QemuVersion.runsSeveralCpus(program)).isTrue();
  }
}
