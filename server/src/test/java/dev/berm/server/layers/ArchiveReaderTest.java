package dev.berm.server.layers;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

/** An archive may come from inside a sandbox, and its names become paths on the server. */
class ArchiveReaderTest {
  private static final int FOLDER = 040755;
  private static final int LINK = 0120777;
  private static final ArchiveEntry HOME = entry(0, FOLDER, "home");

  private static ArchiveEntry entry(int depth, int mode, String name) {
    return new ArchiveEntry(depth, mode, 0, 0, 0, 0, 0, 0, name, "", "");
  }

  private static DataInputStream input(ByteArrayOutputStream bytes) {
    return new DataInputStream(new ByteArrayInputStream(bytes.toByteArray()));
  }

  private static List<ArchiveEntry> readBack(List<ArchiveEntry> entries) throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    for (ArchiveEntry entry : entries) {
      entry.write(new DataOutputStream(bytes));
    }
    ArchiveReader reader = new ArchiveReader(input(bytes), OutputStream.nullOutputStream());
    List<ArchiveEntry> read = new ArrayList<>();
    while (read.size() < entries.size()) {
      read.add(reader.next());
    }
    return read;
  }

  @Test
  void aSortedTreeIsRead() throws IOException {
    List<ArchiveEntry> tree =
        List.of(
            HOME,
            entry(1, FOLDER, "a"),
            entry(2, LINK, "z"),
            entry(1, LINK, "\377"),
            entry(0, FOLDER, "tmp"),
            ArchiveEntry.END);
    assertThat(readBack(tree)).isEqualTo(tree);
  }

  @Test
  void anEntryThatCouldLeadOutOfItsRootIsRefused() {
    for (List<ArchiveEntry> archive :
        List.of(
            List.of(entry(0, FOLDER, "etc")),
            List.of(entry(0, LINK, "home")),
            List.of(entry(1, FOLDER, "a")),
            List.of(HOME, entry(-2, FOLDER, "a")),
            List.of(HOME, entry(1, FOLDER, "..")),
            List.of(HOME, entry(1, FOLDER, "")),
            List.of(HOME, entry(1, FOLDER, "a/b")),
            List.of(HOME, entry(1, FOLDER, "..\0")),
            List.of(HOME, entry(1, LINK, "a"), entry(2, FOLDER, "b")),
            List.of(HOME, entry(1, LINK, "a"), entry(1, FOLDER, "a")))) {
      assertThatIOException()
          .as("%s", archive)
          .isThrownBy(() -> readBack(archive))
          .withMessage("an entry is malformed");
    }
  }

  @Test
  void dataBeyondAFilesSizeIsRefused() throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    Extents tenBytesAtFive =
        sink -> {
          sink.accept(5, new byte[10]);
          return 42;
        };
    tenBytesAtFive.writeTo(new DataOutputStream(bytes));

    assertThat(Extents.in(input(bytes), 15).sendTo((_, _) -> {})).isEqualTo(42);
    assertThatIOException()
        .isThrownBy(() -> Extents.in(input(bytes), 14).sendTo((_, _) -> {}))
        .withMessage("a file's data is malformed");
  }
}
