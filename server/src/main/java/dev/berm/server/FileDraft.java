package dev.berm.server;

import java.io.IOException;
import java.nio.ByteBuffer;

/** A file's new content, which replaces the old only on commit. See native/files/write.c. */
public final class FileDraft implements AutoCloseable {
  private final FileCalls.Call call;

  FileDraft(FileCalls.Call call) {
    this.call = call;
  }

  public void write(ByteBuffer bytes) throws IOException {
    if (bytes.hasRemaining()) {
      send(bytes);
    }
  }

  public void commit() throws IOException {
    send(ByteBuffer.allocate(0));
    call.finish();
  }

  private void send(ByteBuffer bytes) throws IOException {
    ByteBuffer piece = ByteBuffer.allocate(Integer.BYTES + bytes.remaining());
    call.write(piece.putInt(bytes.remaining()).put(bytes).array(), piece.capacity());
  }

  /** Ends the program's input, since after SIGKILL it could not remove a draft that has a name. */
  @Override
  public void close() {
    try (call) {
      call.finish();
    } catch (IOException | HttpError _) {
      // Without a commit, the program always fails.
    }
  }
}
