package dev.berm.core.gateway;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.berm.core.os.Quantity;
import dev.berm.core.os.Splice;
import dev.berm.core.rules.Endpoint;
import java.io.ByteArrayOutputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/**
 * Checks the names in a connection that passes through untouched: the TLS server name, or the Host
 * of each plain HTTP request. Other protocols pass unread. A fault is an IllegalArgumentException.
 *
 * <p>It never waits for more of a request, since it cannot know that one is coming. It withholds
 * the piece in which a bad line ends, so the server never has that request whole.
 */
public final class SniHostFilter implements Splice.StreamFilter {
  private enum State {
    START,
    HELLO,
    REQUEST,
    HEADERS,
    CHUNK_SIZE,
    TRAILERS,
    UNREAD
  }

  private final Endpoint to;
  private final ByteArrayOutputStream pending = new ByteArrayOutputStream();
  private final List<String> framing = new ArrayList<>();
  private State state = State.START;
  private boolean mayLeaveHttp = true;
  private int headSize;
  private long body;

  public SniHostFilter(Endpoint to) {
    this.to = to;
  }

  public boolean isBetweenRequests() {
    return state == State.REQUEST && body == 0;
  }

  boolean isTls() {
    return state == State.HELLO;
  }

  @Override
  public long skippable() {
    return state == State.UNREAD ? Long.MAX_VALUE : body;
  }

  @Override
  public void skipped(long count) {
    body -= Math.min(body, count);
  }

  @Override
  public byte[] pass(byte[] bytes) {
    if (state == State.START && bytes.length > 0) {
      state = ClientHello.mayStart(bytes) ? State.HELLO : State.REQUEST;
    }
    if (state == State.HELLO) {
      return hello(bytes);
    }
    for (int at = 0; at < bytes.length && state != State.UNREAD; ) {
      if (body > 0) {
        int count = (int) Math.min(body, bytes.length - at);
        body -= count;
        at += count;
      } else {
        take(bytes[at++]);
      }
    }
    return bytes;
  }

  private byte[] hello(byte[] bytes) {
    pending.writeBytes(bytes);
    byte[] all = pending.toByteArray();
    if (ClientHello.mayStart(all) && DomainFrontingCheck.checkedHello(to, all).isEmpty()) {
      return new byte[0];
    }
    state = State.UNREAD;
    return all;
  }

  private void take(byte next) {
    if (state == State.REQUEST
        && pending.size() == 0
        && (next < ' ' || next == 0x7f)
        && "\t\r\n".indexOf(next) < 0) {
      leaveHttp();
    } else if (next == '\n') {
      String line = pending.toString(ISO_8859_1);
      pending.reset();
      line(line.endsWith("\r") ? line.substring(0, line.length() - 1) : line);
    } else if (++headSize <= DomainFrontingCheck.MAX_HEAD) {
      pending.write(next);
    } else if (state == State.REQUEST
        && !pending.toString(ISO_8859_1).matches("(?is)\\s*[a-z-]+\\s+(/|http).*")) {
      leaveHttp();
    } else {
      throw new IllegalArgumentException(
          "a request's headers may take at most "
              + Quantity.formatSize(DomainFrontingCheck.MAX_HEAD));
    }
  }

  /** Only the start of a connection, or a request to upgrade it, can begin another protocol. */
  private void leaveHttp() {
    require(mayLeaveHttp);
    state = State.UNREAD;
  }

  private void line(String line) {
    if (state == State.REQUEST) {
      requestLine(line.strip());
      return;
    }
    require(line.indexOf('\r') < 0);
    if (state == State.CHUNK_SIZE) {
      chunkSize(line);
    } else if (line.isEmpty()) {
      state = state == State.HEADERS && startBody() ? State.CHUNK_SIZE : State.REQUEST;
      headSize = 0;
    } else {
      header(line);
    }
  }

  private void requestLine(String line) {
    if (line.isEmpty()) {
      return;
    }
    String spaced =
        line.replace('\t', ' ').replace('\r', ' ').replace('\f', ' ').replace('\013', ' ');
    int target = spaced.indexOf(' ');
    int version = spaced.lastIndexOf(' ');
    if (target == version
        || !line.regionMatches(true, version + 1, "HTTP/", 0, 5)
        || line.equals("PRI * HTTP/2.0")) {
      leaveHttp();
      return;
    }
    DomainFrontingCheck.withoutHost(to, spaced.substring(target, version).strip());
    state = State.HEADERS;
    mayLeaveHttp = false;
    framing.clear();
  }

  private void header(String line) {
    int colon = line.indexOf(':');
    require(colon > 0 && line.charAt(0) > ' ' && line.charAt(colon - 1) > ' ');
    String value = line.substring(colon + 1).strip();
    switch (line.substring(0, colon).toLowerCase(Locale.ROOT)) {
      case "host" -> DomainFrontingCheck.require(to, "Host header", value);
      case "upgrade" -> mayLeaveHttp = true;
      case "content-length" -> framing.add("length " + value);
      case "transfer-encoding" -> framing.add("coding " + value.toLowerCase(Locale.ROOT));
      default -> {}
    }
  }

  /** Returns whether the body comes in chunks. */
  private boolean startBody() {
    if (framing.isEmpty() || framing.equals(List.of("coding chunked"))) {
      return !framing.isEmpty();
    }
    require(framing.size() == 1 && framing.getFirst().matches("length \\d{1,18}"));
    body = Long.parseLong(framing.getFirst().substring("length ".length()));
    return false;
  }

  private void chunkSize(String line) {
    if (!line.isEmpty()) { // an empty one ends the chunk before
      require(line.matches("\\p{XDigit}{1,15}[ \t]*(;.*)?"));
      body = Long.parseLong(line.split("[ \t;]", 2)[0], 16);
      state = body == 0 ? State.TRAILERS : State.CHUNK_SIZE;
      headSize = 0;
    }
  }

  private static void require(boolean condition) {
    if (!condition) {
      throw new IllegalArgumentException("the request's framing is ambiguous");
    }
  }
}
