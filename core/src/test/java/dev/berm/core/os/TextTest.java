package dev.berm.core.os;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.ByteArrayOutputStream;
import java.math.BigDecimal;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.tomlj.Toml;

class TextTest {
  private final Random random = new Random(2);

  /** A mix of whole characters, awkward ones and stray bytes. */
  private byte[] bytes() {
    List<String> awkward =
        List.of(
            "'",
            "\"",
            "\\",
            "$(x)",
            " ",
            "\n",
            "\u001b[2J",
            "\u202e",
            "\ufffd",
            "\u0085",
            "é",
            "💀");
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    for (int n = random.nextInt(8); n > 0; n--) {
      out.writeBytes(
          random.nextBoolean()
              ? new byte[] {(byte) (1 + random.nextInt(255))}
              : awkward.get(random.nextInt(awkward.size())).getBytes(UTF_8));
    }
    return out.toByteArray();
  }

  @Test
  void anyBytesSurviveDecoding() {
    for (int round = 0; round < 20_000; round++) {
      byte[] bytes = bytes();
      assertThat(OsText.encode(OsText.decode(bytes))).isEqualTo(bytes);
    }
  }

  @Test
  void escapedTextHoldsNothingThatSteersATerminal() {
    for (int round = 0; round < 5000; round++) {
      assertThat(TerminalEscaper.escape(OsText.decode(bytes())))
          .doesNotContainPattern("[\\p{Cc}\\p{Cf}\\p{Cs}\\p{Zl}\\p{Zp}]");
    }
    assertThat(TerminalEscaper.escape("é\u001b💀")).isEqualTo("é\\x1b💀");
  }

  @Test
  void aShellReadsAQuotedWordBack(@TempDir Path folder) throws Exception {
    List<String> words = Stream.generate(() -> OsText.decode(bytes())).limit(2000).toList();
    Path script =
        Files.write(
            folder.resolve("script"),
            OsText.encode("printf '%s\\0' " + TerminalEscaper.command(words)));
    Process shell = new ProcessBuilder("sh", script.toString()).directory(folder.toFile()).start();
    assertThat(OsText.words(shell.getInputStream().readAllBytes())).isEqualTo(words);
  }

  @Test
  void aSuggestedStringIsValidTomlOnceShown() {
    for (int round = 0; round < 1000; round++) {
      String text = new String(bytes(), UTF_8);
      assertThat(
              Toml.parse("a = " + TerminalEscaper.escape(TerminalEscaper.toml(text)))
                  .getString("a"))
          .isEqualTo(text);
    }
  }

  @Test
  void quantitiesReadBackAsWritten() {
    for (int round = 0; round < 5000; round++) {
      long size = (1L + random.nextInt(5000)) << random.nextInt(36);
      assertThat(Quantity.size(Quantity.formatSize(size))).isEqualTo(size);
      long millis = 1L + random.nextInt(9_000_000);
      assertThat(Quantity.millis(Quantity.formatMillis(millis))).isEqualTo(millis);
      assertThat(Quantity.millis(BigDecimal.valueOf(millis, 3) + "s")).isEqualTo(millis);
    }
    assertThat(Quantity.size("1.5 GiB")).isEqualTo(3L << 29);
    assertThat(Quantity.millis("1h30m")).isEqualTo(5_400_000);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"", "0", "-1", "1,5G", "1,5h", "1h30", "1e3", "G", "4X", "99999999999999999999"})
  void doubtfulQuantitiesAreRefused(String text) {
    assertThatThrownBy(() -> Quantity.size(text)).hasMessageContaining("is not a size");
    assertThatThrownBy(() -> Quantity.millis(text)).hasMessageContaining("is not a duration");
  }
}
