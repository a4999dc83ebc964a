package dev.berm.git.transport;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.ProtocolException;
import java.util.Optional;
import java.util.regex.Pattern;

/** What a client sends to git-upload-pack before it waits, in version 0 or 2 of the protocol. */
public final class FetchRequest {
  /** Enough to want 300,000 refs. */
  static final int MAX_SIZE = 16 << 20;

  private static final String ID = "(?:[0-9a-f]{40}|[0-9a-f]{64})";

  /** It has no server-option, whose meaning is the server's own. */
  private static final Pattern LINE =
      Pattern.compile(
          String.join(
              "|",
              "command=(?:ls-refs|fetch|bundle-uri)",
              "(?:agent|object-format|session-id|promisor-remote)=[!-~]+",
              "peel|symrefs|unborn|thin-pack|no-progress|include-tag|ofs-delta|sideband-all",
              "deepen-relative|wait-for-done|done",
              "want " + ID + "(?: [ -~]*)?", // version 0 has the capabilities here
              "(?:have|shallow) " + ID,
              "deepen(?:-since)? \\d{1,19}",
              "(?:ref-prefix|want-ref|deepen-not|filter|packfile-uris) \\P{Cntrl}*"));

  private FetchRequest() {}

  /** The whole request, once all of it has been checked. Empty if the client has finished. */
  public static Optional<byte[]> read(InputStream in) throws IOException {
    Optional<PktLine> first = PktLine.read(in);
    if (first.isEmpty()) {
      return Optional.empty();
    }
    boolean version2 = first.get().text().startsWith("command=");
    ByteArrayOutputStream request = new ByteArrayOutputStream();
    for (PktLine line = first.get(); ; line = PktLine.next(in)) {
      String text = line.text();
      if (!line.isFlush() && !(version2 && line.isDelimiter()) && !LINE.matcher(text).matches()) {
        throw new ProtocolException("a line is not part of a fetch");
      }
      request.writeBytes(line.encoded());
      if (request.size() > MAX_SIZE) {
        throw new ProtocolException("the request is larger than 16 MiB");
      }
      if (line.isFlush() || (!version2 && text.equals("done"))) {
        return Optional.of(request.toByteArray());
      }
    }
  }
}
