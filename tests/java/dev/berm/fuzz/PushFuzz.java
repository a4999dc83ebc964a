package dev.berm.fuzz;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.core.os.OsText;
import dev.berm.git.format.BranchName;
import dev.berm.git.format.ObjectFormat;
import dev.berm.git.format.RemoteUrl;
import dev.berm.git.transport.FetchRequest;
import dev.berm.git.transport.PktLine;
import dev.berm.git.transport.PushCommand;
import dev.berm.git.transport.PushRequest;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.ProtocolException;
import java.util.Arrays;
import java.util.Map;

/** What git inside sends under --push, and the names in it. See scripts/fuzz. */
public final class PushFuzz {
  private PushFuzz() {}

  /** The first byte chooses the parser. */
  public static void fuzzerTestOneInput(byte[] input) throws IOException {
    if (input.length == 0) {
      return;
    }
    byte[] bytes = Arrays.copyOfRange(input, 1, input.length);
    ByteArrayInputStream in = new ByteArrayInputStream(bytes);
    try {
      switch (input[0]) {
        case 'f' -> { // exactly what was checked is passed on
          byte[] request = FetchRequest.read(in).orElse(new byte[0]);
          assertThat(OsText.decode(request))
              .isEqualToIgnoringCase(OsText.decode(bytes, 0, bytes.length - in.available()));
        }
        case 'u' ->
            RemoteUrl.parse(OsText.decode(bytes))
                .ifPresent(url -> assertThat(url.user() + url.host()).doesNotStartWith("-"));
        default -> checkPush(PushRequest.read(in, ObjectFormat.SHA1));
      }
    } catch (ProtocolException _) {
      // It is refused.
    }
  }

  /** No name adds a line to the report, or a second meaning to an argument or to packed-refs. */
  private static void checkPush(PushRequest request) throws IOException {
    InputStream report = new ByteArrayInputStream(request.report(Map.of()));
    assertThat(PktLine.read(report).orElseThrow().content()).asString().isEqualTo("unpack ok\n");
    for (PushCommand command : request.commands()) {
      assertThat(OsText.decode(PktLine.read(report).orElseThrow().content()))
          .isEqualTo("ok " + command.ref() + "\n")
          .containsOnlyOnce("\n");
      if (command.branch().filter(BranchName::isPlain).isPresent()) {
        assertThat(command.ref()).doesNotContain(":", "*", " ", "..", "//", "\0", "^");
      }
    }
    assertThat(PktLine.read(report).orElseThrow().isFlush()).isTrue();
  }
}
