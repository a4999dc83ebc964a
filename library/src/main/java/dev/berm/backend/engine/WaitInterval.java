package dev.berm.backend.engine;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Shortens the pause at the end of "podman run", on one connection. Once the container's output has
 * ended, the client asks for the exit code, for which the service polls every 250 ms unless the
 * request names an interval. No protection rests on this.
 */
final class WaitInterval {
  private static final Pattern REQUEST =
      Pattern.compile("POST /v[\\d.]+/libpod/containers/(\\p{XDigit}{64})/(?:(start)[ ?]|wait )");

  /** Only a wait for this container is changed, so that an upload or a standard input is not. */
  private String started = "";

  /** Takes one read from the client, and its beginning as text. */
  byte[] shorten(byte[] bytes, String beginning) {
    Matcher request = REQUEST.matcher(beginning);
    if (!request.lookingAt()) {
      return bytes;
    }
    if (request.group(2) != null) {
      started = request.group(1);
    } else if (request.group(1).equals(started)) {
      return new StringBuilder(new String(bytes, ISO_8859_1))
          .insert(request.end() - 1, "?interval=5ms")
          .toString()
          .getBytes(ISO_8859_1);
    }
    return bytes;
  }
}
