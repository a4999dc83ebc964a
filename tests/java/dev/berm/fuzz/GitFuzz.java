package dev.berm.fuzz;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.git.format.Commit;
import dev.berm.git.format.ConfigEditor;
import dev.berm.git.format.ConfigParser;
import dev.berm.git.format.IndexParser;
import dev.berm.git.format.IndexReader;
import dev.berm.git.format.ObjectFormat;
import dev.berm.git.format.Pack;
import dev.berm.git.format.PackedRefs;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;

/** The files of git's that a sandbox can write. See scripts/fuzz. */
public final class GitFuzz {
  private GitFuzz() {}

  /** The first byte chooses the parser. */
  public static void fuzzerTestOneInput(byte[] input) throws Exception {
    if (input.length == 0) {
      return;
    }
    byte[] bytes = Arrays.copyOfRange(input, 1, input.length);
    String text = OsText.decode(bytes);
    switch (input[0]) {
      case 'i' -> {
        try {
          IndexParser index =
              new IndexParser(
                  at -> new ByteArrayInputStream(bytes, (int) at, bytes.length),
                  bytes.length,
                  ObjectFormat.SHA1);
          while (index.position() < index.count()) {
            index.next(IndexReader.ALL, false);
          }
          index.finish();
        } catch (IOException _) {
          // It is refused.
        }
      }
      case 'c' -> Commit.parse("id", bytes);
      case 'r' -> PackedRefs.merge(new byte[0], bytes, bytes);
      case 'p' -> readPack(bytes);
      case 'v' -> { // whatever a value holds, it sets no other key
        if (!text.contains("\0")) {
          assertThat(
                  ConfigParser.values(
                      ConfigEditor.set("[core]\n\tbare = false\n", "user.name", List.of(text))))
              .isEqualTo(Map.of("core.bare", List.of("false"), "user.name", List.of(text)));
        }
      }
      default ->
          assertThat(ConfigParser.values(ConfigEditor.set(text, "user.name", List.of())))
              .doesNotContainKey("user.name");
    }
  }

  /** With an index whose one object, named by zeros, starts where the pack's first byte says. */
  private static void readPack(byte[] pack) throws IOException {
    Path index = Files.createTempFile("berm-fuzz", ".idx");
    Path data = Files.write(Path.of(index.toString().replaceFirst("idx$", "pack")), pack);
    Files.write(
        index,
        ByteBuffer.allocate(1100) // with room for the two hashes at its end
            .putLong(0xff744f63_00000002L)
            .putInt(1028, 1)
            .putInt(1056, pack.length == 0 ? 0 : pack[0] & 0xff)
            .array());
    try (Pack opened = Pack.open(FilePath.of(index), FilePath.of(data)).orElseThrow()) {
      opened.read(new byte[20], 1 << 16);
    } finally {
      Files.delete(index);
      Files.delete(data);
    }
  }
}
