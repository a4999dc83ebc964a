package dev.berm.server.e2b;

import dev.berm.core.os.FilePath;
import dev.berm.server.FileCalls;
import dev.berm.server.FileDraft;
import dev.berm.server.HttpError;
import dev.berm.state.Json;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.zip.GZIPInputStream;
import org.eclipse.jetty.http.HttpFields;
import org.eclipse.jetty.http.MultiPart;
import org.eclipse.jetty.io.Content;
import org.jspecify.annotations.Nullable;

/** One request that streams files in: a form with any number of them, or the bytes of one. */
final class Upload extends MultiPart.AbstractPartsListener {
  private static final long MAX_BYTES = 4L << 30;
  private static final int MAX_FILES = 10_000;

  private final Exchange exchange;
  private final FileCalls files;
  private final List<Object> written = new ArrayList<>();
  private long total;
  private @Nullable FileDraft current;
  private boolean complete;

  /** The parser swallows what its listener throws. */
  private @Nullable HttpError failure;

  Upload(Exchange exchange, FileCalls files) {
    this.exchange = exchange;
    this.files = files;
  }

  void serve() throws IOException {
    if (exchange.request.getLength() > MAX_BYTES) {
      throw Exchange.tooLarge(MAX_BYTES);
    }
    InputStream body =
        exchange.header("Content-Encoding").orElse("").equals("gzip")
            ? new GZIPInputStream(exchange.body())
            : exchange.body();
    String type = exchange.header("Content-Type").orElse("");
    try {
      if (type.startsWith("multipart/form-data")) {
        readForm(body, Objects.requireNonNullElse(MultiPart.extractBoundary(type), "none"));
      } else {
        FileDraft draft = open("");
        byte[] piece = new byte[1 << 16];
        for (int count; (count = read(body, piece)) >= 0; ) {
          draft.write(ByteBuffer.wrap(piece, 0, count));
        }
        draft.commit();
      }
    } finally {
      if (current != null) {
        current.close();
      }
    }
    exchange.reply(200, written);
  }

  private int read(InputStream body, byte[] piece) throws IOException {
    int count = body.read(piece);
    total += count;
    if (total > MAX_BYTES) {
      throw Exchange.tooLarge(MAX_BYTES);
    }
    return count;
  }

  private FileDraft open(String named) {
    String path = exchange.query("path").orElse(named);
    if (path.isEmpty()) {
      throw new HttpError(400, "the file has no name; give \"path\" in the query");
    }
    FilePath full = FilePath.of(files.resolve(path));
    written.add(Json.object("name", full.name(), "type", "file", "path", full));
    current = files.write(path);
    return current;
  }

  private void readForm(InputStream body, String boundary) throws IOException {
    MultiPart.Parser parser = new MultiPart.Parser(boundary, this);
    parser.setMaxParts(MAX_FILES);
    parser.setPartHeadersMaxLength(16 << 10);
    for (int count = 0; count >= 0 && failure == null; ) {
      byte[] piece = new byte[1 << 16]; // the parser may keep the end of the last one
      count = read(body, piece);
      parser.parse(
          count < 0
              ? Content.Chunk.EOF
              : Content.Chunk.from(ByteBuffer.wrap(piece, 0, count), false));
    }
    if (failure != null || !complete) {
      throw Objects.requireNonNullElse(failure, new HttpError(400, "the form is incomplete"));
    }
  }

  private interface Step {
    void take() throws IOException;
  }

  private void attempt(Step step) {
    try {
      if (failure == null) {
        step.take();
      }
    } catch (IOException | RuntimeException e) {
      onFailure(e);
    }
  }

  @Override
  public void onPartHeaders() {
    // Browsers escape three characters in a file's name, and Python's httpx the backslash too.
    String name =
        Objects.requireNonNullElse(getFileName(), "")
            .replace("\\\\", "\\")
            .replace("%22", "\"")
            .replace("%0A", "\n")
            .replace("%0D", "\r");
    if ("file".equals(getName())) {
      attempt(() -> open(name));
    }
  }

  @Override
  public void onPartContent(Content.Chunk chunk) {
    FileDraft draft = current;
    if (draft != null) {
      attempt(() -> draft.write(chunk.getByteBuffer().slice()));
    }
  }

  @Override
  public void onPart(String name, String fileName, HttpFields headers) {
    if (current != null && failure == null) {
      attempt(current::commit);
      current = null;
    }
  }

  @Override
  public void onComplete() {
    complete = true;
  }

  @Override
  public void onFailure(Throwable cause) {
    if (failure == null) {
      failure =
          cause instanceof HttpError error
              ? error
              : new HttpError(400, "the form cannot be read: " + cause.getMessage());
    }
  }
}
