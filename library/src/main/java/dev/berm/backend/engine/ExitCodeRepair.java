package dev.berm.backend.engine;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.berm.core.os.Fd;
import dev.berm.core.os.Splice;
import java.io.IOException;
import java.util.concurrent.atomic.AtomicLong;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Relays one connection to the Docker API, and corrects one answer. Podman 4 answers 0 to a wait
 * for a container's removal, so "docker run --rm" and "compose run --rm" would pass a failing test.
 * The true code is in podman's events. No protection rests on this.
 */
public final class ExitCodeRepair {
  /** Opens another blocking connection to the engine. */
  public interface Connector {
    Fd connect() throws IOException;
  }

  /** Clients write a request's head at once, and podman a short chunk, so one read has each. */
  private static final Pattern WAIT =
      Pattern.compile("POST (?:/v[\\d.]+)?/containers/([\\w.-]+)/wait\\?condition=removed ");

  private static final Pattern ZERO_CHUNK =
      Pattern.compile("(?m)^\\p{XDigit}{1,4}\r\n\\{\"StatusCode\":0(,.*\n)\r\n");
  private static final Pattern EVENT_CODE = Pattern.compile("\"containerExitCode\":\"(\\d{1,3})\"");
  private static final int MAX_REQUEST_LINE = 256;
  private static final int MAX_EVENTS = 1 << 20;

  private final Connector engine;
  private final WaitInterval interval = new WaitInterval();

  /** The container for whose removal the client waits. */
  private @Nullable String awaited;

  public ExitCodeRepair(Connector engine) {
    this.engine = engine;
  }

  /** Takes non-blocking sockets. */
  public void relay(Fd client, Fd server) throws IOException {
    Splice.StreamFilter requests =
        new Splice.StreamFilter() {
          @Override
          public long skippable() {
            return 0;
          }

          @Override
          public byte[] pass(byte[] bytes) {
            String beginning =
                new String(bytes, 0, Math.min(bytes.length, MAX_REQUEST_LINE), ISO_8859_1);
            Matcher wait = WAIT.matcher(beginning);
            awaited = wait.lookingAt() ? wait.group(1) : null;
            return interval.shorten(bytes, beginning);
          }
        };
    Splice.StreamFilter replies =
        new Splice.StreamFilter() {
          @Override
          public long skippable() {
            return awaited == null ? Long.MAX_VALUE : 0;
          }

          @Override
          public byte[] pass(byte[] bytes) throws IOException {
            return awaited == null ? bytes : correct(bytes, awaited);
          }
        };
    Splice.between(
        client, server, new byte[0], requests, replies, new AtomicLong(), new AtomicLong());
  }

  private byte[] correct(byte[] reply, String container) throws IOException {
    Matcher zero = ZERO_CHUNK.matcher(new String(reply, ISO_8859_1));
    if (!zero.find()) {
      return reply;
    }
    String body = "{\"StatusCode\":" + lastExitCode(container) + zero.group(1);
    String chunk = Integer.toHexString(body.length()) + "\r\n" + body + "\r\n";
    return zero.replaceFirst(Matcher.quoteReplacement(chunk)).getBytes(ISO_8859_1);
  }

  /** A container that never started has no such event. */
  private String lastExitCode(String container) throws IOException {
    String filters = "{\"event\":[\"died\"],\"container\":[\"" + container + "\"]}";
    try (Fd socket = engine.connect()) {
      socket.write(
          ("GET /v4.0.0/libpod/events?stream=false&filters=" + filters + " HTTP/1.0\r\n\r\n")
              .getBytes(ISO_8859_1));
      Matcher event = EVENT_CODE.matcher(new String(socket.readUpTo(MAX_EVENTS), ISO_8859_1));
      String code = "0";
      while (event.find()) {
        code = event.group(1);
      }
      return code;
    }
  }
}
