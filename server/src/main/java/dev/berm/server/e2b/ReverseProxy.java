package dev.berm.server.e2b;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.core.os.Fd;
import dev.berm.server.HttpError;
import dev.berm.server.PodAuthentication;
import dev.berm.server.SandboxRegistry;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.eclipse.jetty.http.HttpException;
import org.eclipse.jetty.http.HttpField;
import org.eclipse.jetty.http.HttpFields;
import org.eclipse.jetty.http.HttpParser;
import org.eclipse.jetty.http.HttpVersion;

/** Passes one request on over a connection of its own, and its answer back, as they come. */
final class ReverseProxy implements HttpParser.ResponseHandler {

  private static final int IDLE_MILLIS = 600_000;
  private static final int MAX_HEAD = 32 << 10;
  private static final int SWITCHING = 101;

  private static final Set<String> HOP_BY_HOP =
      Set.of(
          "connection",
          "keep-alive",
          "proxy-connection",
          "te",
          "trailer",
          "transfer-encoding",
          "upgrade",
          "expect");

  /** The client's credentials and Berm's routing headers, which the sandbox must not see. */
  private static final List<String> OWN_HEADERS =
      List.of(
          AuthRouter.API_KEY,
          AuthRouter.ACCESS_TOKEN,
          AuthRouter.TRAFFIC_TOKEN,
          AuthRouter.SANDBOX,
          SandboxRoutes.PORT_HEADER,
          PodAuthentication.SharedSecret.HEADER);

  private final Exchange exchange;
  private final Upstream upstream;
  private final HttpFields.Mutable answered = HttpFields.build();
  private final boolean upgrade;
  private final byte[] received = new byte[1 << 16];
  private final ByteBuffer input = ByteBuffer.wrap(received).limit(0);
  private int status;
  private ByteBuffer content = ByteBuffer.allocate(0);
  private boolean headEnded;
  private boolean ended;
  private boolean broken;

  private ReverseProxy(Exchange exchange, Upstream upstream) {
    this.exchange = exchange;
    this.upstream = upstream;
    this.upgrade = exchange.header("Upgrade").orElse("").equalsIgnoreCase("websocket");
  }

  static void toPort(Exchange exchange, Fd connection) throws IOException {
    new ReverseProxy(exchange, new Upstream.ToPort(connection))
        .relay(
            Map.of("Connection", "close"),
            new HttpError(502, "the port is not open, or does not answer in HTTP"));
  }

  /**
   * Sends no "Connection: close", since Jetty would then end the body by closing, and a download
   * that broke off would pass for complete.
   */
  static void toPod(Exchange exchange, SandboxRegistry.Remote pod, int port) throws IOException {
    HttpError noAnswer = new HttpError(502, "the sandbox's pod does not answer");
    Map<String, String> added = new HashMap<>();
    added.put(SandboxRoutes.PORT_HEADER, Integer.toString(port));
    if (pod.authentication() instanceof PodAuthentication.SharedSecret(String secret)) {
      added.put(PodAuthentication.SharedSecret.HEADER, secret);
    }
    Upstream connection;
    try {
      connection = Upstream.ToPod.connect(pod);
    } catch (IOException e) {
      throw noAnswer;
    }
    new ReverseProxy(exchange, connection).relay(added, noAnswer);
  }

  /** A second thread sends the request, since the answer may come before its end. */
  private void relay(Map<String, String> added, HttpError noAnswer) throws IOException {
    byte[] head = head(added);
    CompletableFuture<Boolean> sent =
        CompletableFuture.supplyAsync(
            () -> send(head), work -> Thread.ofPlatform().daemon().start(work));
    try {
      receive(noAnswer);
      if (status == SWITCHING) {
        WebSocketTunnel.between(exchange, upstream, input);
      }
    } finally {
      upstream.shutdown();
      // A stalled client blocks the sending thread only until the response is complete.
      CompletableFuture<?> _ = sent.whenComplete((_, _) -> upstream.close());
    }
  }

  private byte[] head(Map<String, String> added) {
    HttpFields.Mutable fields = HttpFields.build(exchange.request.getHeaders());
    Stream.concat(HOP_BY_HOP.stream(), OWN_HEADERS.stream()).forEach(fields::remove);
    added.forEach(fields::put);
    if (upgrade) {
      fields.put("Connection", "upgrade").put("Upgrade", "websocket");
    }
    if (isChunked()) {
      fields.put("Transfer-Encoding", "chunked").remove("Content-Length");
    }
    StringBuilder lines = new StringBuilder();
    fields.forEach(field ->
        lines.append(field.getName()).append(": ").append(field.getValue()).append("\r\n"));
    String target =
        new String(exchange.request.getHttpURI().getPathQuery().getBytes(UTF_8), ISO_8859_1);
    return (exchange.request.getMethod() + " " + target + " HTTP/1.1\r\n" + lines + "\r\n")
        .getBytes(ISO_8859_1);
  }

  private boolean isChunked() {
    return exchange.header("Transfer-Encoding").isPresent();
  }

  private boolean send(byte[] head) {
    boolean chunked = isChunked();
    boolean empty = !chunked && exchange.request.getLength() <= 0;
    byte[] piece = new byte[empty ? 0 : 1 << 16];
    boolean reading = false;
    try {
      upstream.write(head);
      for (int count = empty ? -1 : 0; count >= 0; ) {
        reading = true;
        count = exchange.body().read(piece);
        reading = false;
        upstream.write(
            chunked
                ? (Integer.toHexString(Math.max(count, 0)) + "\r\n").getBytes(ISO_8859_1)
                : new byte[0]);
        upstream.write(piece, Math.max(count, 0));
        upstream.write(chunked ? new byte[] {'\r', '\n'} : new byte[0]);
      }
      return true;
    } catch (IOException | IllegalStateException e) {
      if (reading) {
        upstream.shutdown(); // otherwise the far end has stopped reading, and its answer says why
      }
      return false;
    }
  }

  /** Bytes after the end of the response stay in the input buffer. */
  private void receive(HttpError noAnswer) throws IOException {
    HttpParser parser = new HttpParser(this, MAX_HEAD);

    for (boolean open = true; !ended || (status < 200 && status != SWITCHING); ) {
      if (ended) { // an interim answer
        parser.reset();
        ended = false;
      }
      parser.setHeadResponse(exchange.request.getMethod().equals("HEAD"));
      if (parser.parseNext(input)) {
        deliver();
      } else if (broken || !open) {
        throw noAnswer;
      } else if (!input.hasRemaining() && !fill()) {
        open = false;
        parser.atEOF();
      }
    }
    if (status == SWITCHING && !upgrade) {
      throw noAnswer;
    }
  }

  private boolean fill() {
    try {
      int count = upstream.read(received, IDLE_MILLIS);
      input.clear().limit(count);
    } catch (IOException e) {
      broken = true;
    }
    return input.hasRemaining();
  }

  private void deliver() throws IOException {
    if (headEnded && (status >= 200 || (status == SWITCHING && upgrade))) {
      exchange.passStatus(status);
      answered.stream()
          .filter(field -> status == SWITCHING || !HOP_BY_HOP.contains(field.getLowerCaseName()))
          .forEach(exchange.response.getHeaders()::add);
    }
    headEnded = false;
    if (content.hasRemaining()) {
      exchange.write(content);
    }
  }

  @Override
  public void startResponse(HttpVersion version, int code, String reason) {
    status = code;
    answered.clear();
  }

  @Override
  public void parsedHeader(HttpField field) {
    answered.add(field);
  }

  @Override
  public boolean headerComplete() {
    headEnded = true;
    return true;
  }

  @Override
  public boolean content(ByteBuffer piece) {
    content = piece;
    return true;
  }

  @Override
  public boolean contentComplete() {
    return false;
  }

  @Override
  public boolean messageComplete() {
    ended = true;
    return true;
  }

  @Override
  public void earlyEOF() {
    broken = true;
  }

  @Override
  public void badMessage(HttpException failure) {
    broken = true;
  }
}
