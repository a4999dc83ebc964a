package dev.berm.workspace.remote;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.os.NoFollowDirs;
import dev.berm.workspace.remote.CopyEntry.Stamp;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Streams that the real berm-guest would never send. */
class DownloadTest {
  private static final FilePath PROJECT = FilePath.of("/p");
  private static final int FILE = CopyEntry.FILE | 0644;
  private static final int FOLDER = CopyEntry.FOLDER | 0755;

  private final ByteArrayOutputStream bytes = new ByteArrayOutputStream();
  private final DataOutputStream out = new DataOutputStream(bytes);
  private CopyLayer layer;

  @BeforeEach
  void listProject(@TempDir Path folder) throws IOException {
    FilePath base = FilePath.of(folder.toRealPath());
    layer = new CopyLayer(PROJECT, base.child("lower"), base.resolve("layer/upper"), false);
    folder("/");
    folder("/p");
    list(".env", FILE, 0);
  }

  private void text(String text) throws IOException {
    out.writeShort(OsText.encode(text).length);
    out.write(OsText.encode(text));
  }

  private void folder(String path) throws IOException {
    out.writeBytes(bytes.size() == 0 ? "D" : "ZD");
    text(path);
    out.writeInt(FOLDER);
    out.write(new byte[17]);
  }

  private void list(String name, int mode, long size) throws IOException {
    out.write('E');
    text(name);
    out.writeInt(mode);
    for (long number : List.of(size, 0L, 1L, 1L)) {
      out.writeLong(number);
    }
  }

  private void answer(String... contents) throws IOException {
    out.writeBytes("ZZ");
    for (String content : contents) {
      out.write('C');
      out.writeLong(content.length());
      out.writeBytes(content);
    }
    out.write('Z');
  }

  private List<String> fetch(boolean ignoresCase) throws IOException {
    return fetch(new ByteArrayInputStream(bytes.toByteArray()), ignoresCase);
  }

  /** Returns the names in the layer. */
  private List<String> fetch(InputStream in, boolean ignoresCase) throws IOException {
    Stamp stamp = new Stamp(false, 1, 1);
    FilePath hidden = PROJECT.child(".env");
    CopyManifest sent =
        new CopyManifest(
            "run",
            Map.of(
                PROJECT,
                CopyFolder.of(
                    FOLDER,
                    Stamp.UNKNOWN,
                    Map.of(".env", new CopyEntry(FILE, 0, 0, stamp, stamp)))),
            new TreeSet<>(List.of(PROJECT, hidden)),
            Map.of(PROJECT, layer));
    CopyChannel channel =
        new CopyChannel(
            new DataInputStream(in), new DataOutputStream(OutputStream.nullOutputStream()));
    new Download(channel, sent, _ -> ignoresCase, PROJECT.child(".mcp.json")::equals, _ -> {})
        .run(1 << 20);
    return NoFollowDirs.children(layer.upper()).stream().map(FilePath::name).toList();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "/p/../x",
        "/p/..",
        "/p/./x",
        "/p//x",
        "/p/x/",
        "p/x",
        "",
        "/",
        "/p",
        "/p/x\0y",
        "/p/link",
        "/p/link/x",
        "/p/absent/x"
      })
  void aFolderThatNoListingCouldHaveIsRefused(String path) throws IOException {
    list("link", CopyEntry.LINK, 1);
    folder(path);
    list("file", FILE, 1);
    assertRefused();
  }

  @ParameterizedTest
  @ValueSource(strings = {"..", ".", "", "../x", "/x", "link/x", "x\0y", "link"})
  void aNameThatNoFolderCouldHaveIsRefused(String name) throws IOException {
    list("link", CopyEntry.LINK, 1);
    list(name, FILE, 1);
    assertRefused();
  }

  private void assertRefused() throws IOException {
    answer("/", "x");
    assertThatThrownBy(() -> fetch(false)).hasMessageContaining("has sent an invalid");
    assertThat(layer.upper().nio()).doesNotExist();
  }

  @Test
  void devicesLongNamesAndPathsOutsideAreLeftThere() throws IOException {
    list("whiteout", 0020000, 0);
    list("disk", 0060666, 0);
    list("plain", FILE, 1);
    folder("/p/" + "n".repeat(256));
    list("x", FILE, 1);
    folder("/outside");
    list("x", FILE, 1);
    answer("x");
    assertThat(fetch(false)).containsExactly("plain");
  }

  @Test
  void namesThatThisMachineWouldConfuseAreRenamed() throws IOException {
    List<String> names =
        List.of(".ENV", ".mcp.j\u017fon", "caf\u00e9", "cafe\u0301", "A", "a", "\udcff");
    for (String name : names) {
      list(name, FILE, 0);
    }
    answer("", "", "", "", "", "", "");
    assertThat(fetch(false)).containsExactlyInAnyOrderElementsOf(names);
    NoFollowDirs.removeTree(layer.upper());
    assertThat(fetch(true))
        .containsExactlyInAnyOrder(
            ".ENV.berm-conflict-1",
            ".mcp.j\u017fon.berm-conflict-2",
            "caf\u00e9",
            "cafe\u0301.berm-conflict-3",
            "A",
            "a.berm-conflict-4",
            ".berm-conflict-5");
  }

  @Test
  void moreThanFitsIsRefusedBeforeAnyOfItIsRead() throws IOException {
    list("small", FILE, 1);
    list("huge", FILE, Long.MAX_VALUE);
    answer();
    assertThatThrownBy(() -> fetch(false)).hasMessageContainingAll("free here", "/p/huge");
  }

  @Test
  void contentCannotOutgrowItsListing() throws IOException {
    list("file", FILE, 1);
    answer("longer");
    assertThatThrownBy(() -> fetch(false)).hasMessage("/p/file is still changing there");
  }

  @Test
  void aFileThatIsCutShortNeverReachesTheLayer() throws IOException {
    list("file", FILE, 5);
    answer("whole");
    InputStream cut = new ByteArrayInputStream(bytes.toByteArray(), 0, bytes.size() - 2);
    assertThatThrownBy(() -> fetch(cut, false)).hasMessage("the connection has ended");
    assertThat(layer.upper().nio()).isEmptyDirectory();
    assertThat(fetch(false)).containsExactly("file");
  }

  @Test
  void anEndlessListingEnds() {
    String name = "n".repeat(4000);
    InputStream endless =
        new InputStream() {
          private InputStream entry = InputStream.nullInputStream();
          private int count;

          @Override
          public int read() throws IOException {
            refill();
            return entry.read();
          }

          @Override
          public int read(byte[] into, int offset, int length) throws IOException {
            refill();
            return entry.read(into, offset, length);
          }

          private void refill() throws IOException {
            if (entry.available() == 0) {
              list(name + count++, FILE, 0);
              entry = new ByteArrayInputStream(bytes.toByteArray());
              bytes.reset();
            }
          }
        };
    assertThatThrownBy(() -> fetch(endless, false)).hasMessageContaining("too many new files");
  }
}
