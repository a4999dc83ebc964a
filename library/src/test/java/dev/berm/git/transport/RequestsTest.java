package dev.berm.git.transport;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.berm.core.os.OsText;
import dev.berm.git.format.ObjectFormat;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.ProtocolException;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class RequestsTest {
  private static final String IDS = "a".repeat(40) + " " + "b".repeat(40) + " ";
  private static final String FIRST = packet(IDS + "refs/heads/a\0 report-status side-band-64k");

  private static String packet(String text) {
    return OsText.decode(PktLine.of(text).encoded());
  }

  private static InputStream stream(String text) {
    return new ByteArrayInputStream(OsText.encode(text));
  }

  @Test
  void aPushIsReadUpToItsPack() throws IOException {
    InputStream in = stream(FIRST + packet(IDS + "refs/tags/b\n") + "0000PACK");
    assertThat(PushRequest.read(in, ObjectFormat.SHA1).commands())
        .extracting(PushCommand::ref)
        .containsExactly("refs/heads/a", "refs/tags/b");
    assertThat(in).hasContent("PACK");
  }

  @Test
  void aMalformedOrOversizedPushIsRefused() {
    String many =
        IntStream.range(0, PushRequest.MAX_COMMANDS)
            .mapToObj(i -> packet(IDS + "refs/heads/" + i))
            .collect(Collectors.joining());
    for (String rest :
        List.of(
            "",
            "0003",
            "+005a0000",
            "ffff" + "a".repeat(70_000),
            "00010000",
            packet(IDS + "refs/heads/a") + "0000",
            packet(IDS + "refs/heads/b\nrefs/heads/main") + "0000",
            packet(IDS + "refs/heads/b\0atomic") + "0000",
            packet("A" + IDS.substring(1) + "refs/heads/b") + "0000",
            many + "0000")) {
      assertThatThrownBy(() -> PushRequest.read(stream(FIRST + rest), ObjectFormat.SHA1))
          .isInstanceOf(ProtocolException.class);
    }
    assertThatThrownBy(() -> PushRequest.read(stream(FIRST + "0000"), ObjectFormat.SHA256))
        .isInstanceOf(ProtocolException.class);
  }

  @Test
  void aFetchPassesWholeOrNotAtAll() throws IOException {
    String start = packet("command=ls-refs") + "0001";
    assertThat(FetchRequest.read(stream(start + "0000next")).map(OsText::decode))
        .contains(start + "0000");
    String large = packet("ref-prefix " + "a".repeat(60_000)).repeat(300);
    for (String request : List.of(start, start + large + "0000", FIRST + "0000")) {
      assertThatThrownBy(() -> FetchRequest.read(stream(request)))
          .isInstanceOf(ProtocolException.class);
    }
  }
}
