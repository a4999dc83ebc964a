package dev.berm.server.e2b;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.core.os.Quantity;
import dev.berm.server.HttpError;
import dev.berm.server.JsonBody;
import dev.berm.state.Json;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.Optional;
import org.eclipse.jetty.io.Content;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.util.Callback;

/** One request and its answer, as E2B's SDK reads them: plain JSON, or the Connect protocol. */
public final class Exchange {
  static final String STREAM_TYPE = "application/connect+json";

  private static final int MAX_JSON = 8 << 20;
  private static final int END_OF_STREAM = 2;

  final Request request;
  final Response response;
  private final Callback callback;
  private final InputStream body;
  private boolean streaming;
  private boolean over;
  private int status = 200;

  Exchange(Request request, Response response, Callback callback) {
    this.request = request;
    this.response = response;
    this.callback = callback;
    this.body = Content.Source.asInputStream(request);
  }

  /** As in "GET /health". */
  public String line() {
    return request.getMethod() + " " + request.getHttpURI().getPath();
  }

  public Optional<String> header(String name) {
    return Optional.ofNullable(request.getHeaders().get(name));
  }

  Optional<String> query(String name) {
    try {
      return Optional.ofNullable(Request.extractQueryParameters(request, UTF_8).getValues(name))
          .map(values -> String.join(",", values));
    } catch (RuntimeException e) {
      throw new HttpError(400, "the query is not well encoded");
    }
  }

  Optional<Long> numberInQuery(String name) {
    return number(name, query(name));
  }

  Optional<Long> numberInHeader(String name) {
    return number(name, header(name));
  }

  private static Optional<Long> number(String name, Optional<String> text) {
    if (text.filter(digits -> !digits.matches("\\d{1,18}")).isPresent()) {
      throw new HttpError(400, '"' + name + "\" must be a whole number");
    }
    return text.map(Long::valueOf);
  }

  InputStream body() {
    return body;
  }

  static HttpError tooLarge(long limit) {
    return new HttpError(
        413, "the body is larger than " + Quantity.formatSize(limit) + "; send less at once");
  }

  public JsonBody json() throws IOException {
    byte[] bytes = request.getLength() > MAX_JSON ? new byte[0] : body.readNBytes(MAX_JSON + 1);
    if (Math.max(request.getLength(), bytes.length) > MAX_JSON) {
      throw tooLarge(MAX_JSON);
    }
    return JsonBody.parse(bytes);
  }

  /** The next message of a Connect stream. Empty at its end. */
  Optional<JsonBody> receive() throws IOException {
    ByteBuffer head = ByteBuffer.wrap(body.readNBytes(5));
    if (!head.hasRemaining()) {
      return Optional.empty();
    }
    if (head.remaining() < 5 || head.get() != 0) {
      throw new HttpError(400, "this is no uncompressed Connect stream");
    }
    if (Integer.toUnsignedLong(head.getInt(1)) > MAX_JSON) {
      throw tooLarge(MAX_JSON);
    }
    return Optional.of(JsonBody.parse(body.readNBytes(head.getInt(1))));
  }

  /** The one message of a stream. */
  JsonBody receiveOnly() throws IOException {
    Optional<JsonBody> message = receive();
    if (message.isEmpty() || receive().isPresent()) {
      throw new HttpError(400, "this call takes one message");
    }
    return message.get();
  }

  void begin(int code, String type) {
    passStatus(code);
    response.getHeaders().put("Content-Type", type).put("X-Content-Type-Options", "nosniff");
  }

  void write(ByteBuffer bytes) throws IOException {
    Content.Sink.write(response, false, bytes);
  }

  public void reply(int code, Object json) throws IOException {
    reply(code, "application/json", Json.write(json).getBytes(UTF_8));
  }

  void reply(int code, String type, byte[] content) throws IOException {
    begin(code, type);
    Content.Sink.write(response, true, ByteBuffer.wrap(content));
  }

  void replyEmpty() {
    passStatus(204);
  }

  /** One message of a Connect stream. */
  void send(Object message) throws IOException {
    send(0, message);
  }

  private void send(int flags, Object message) throws IOException {
    if (!streaming) {
      begin(200, STREAM_TYPE);
      streaming = true;
    }
    byte[] json = Json.write(message).getBytes(UTF_8);
    ByteBuffer frame = ByteBuffer.allocate(5 + json.length);
    frame.put((byte) flags).putInt(json.length).put(json).flip();
    Content.Sink.write(response, flags == END_OF_STREAM, frame);
  }

  int status() {
    return status;
  }

  void passStatus(int code) {
    status = code;
    response.setStatus(code);
  }

  /**
   * Does the last write here. If it is left to the callback, Jetty's write races with the handler's
   * return on the other thread, and a later request on the connection may go unanswered.
   */
  void finish() throws IOException {
    if (!over) {
      if (streaming) {
        send(END_OF_STREAM, Map.of());
      } else if (!response.hasLastWrite()) {
        Content.Sink.write(response, true, ByteBuffer.allocate(0));
      }
      over = true;
      callback.succeeded();
    }
  }

  /** Sends an error. A response that has begun is aborted, so that it cannot pass for complete. */
  void refuse(HttpError refusal) {
    if (over) {
      return;
    }
    over = true;
    try {
      if (response.isCommitted() && !streaming) {
        throw new IOException(refusal.getMessage());
      }
      if (!streaming) {
        response.getHeaders().remove("Content-Length");
      }
      String message = refusal.getMessage();
      Map<String, Object> error =
          Json.object("code", connectCode(refusal.status()), "message", message);
      if (header("Content-Type").orElse("").startsWith(STREAM_TYPE)) {
        send(END_OF_STREAM, Json.object("error", error));
      } else if (line().matches("POST /(process|filesystem)\\..*")) {
        reply(refusal.status(), error);
      } else {
        reply(refusal.status(), Json.object("code", refusal.status(), "message", message));
      }
      callback.succeeded();
    } catch (IOException e) {
      callback.failed(e);
    }
    status = refusal.status();
  }

  private static String connectCode(int status) {
    return switch (status) {
      case 400 -> "invalid_argument";
      case 401 -> "unauthenticated";
      case 403 -> "permission_denied";
      case 404 -> "not_found";
      case 409 -> "already_exists";
      case 413, 429, 507 -> "resource_exhausted";
      case 415, 501 -> "unimplemented";
      case 502, 503 -> "unavailable";
      case 504 -> "deadline_exceeded";
      default -> "internal";
    };
  }
}
