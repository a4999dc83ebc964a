package dev.berm.backend;

import dev.berm.sys.Errno;
import dev.berm.sys.Fd;
import dev.berm.sys.Poll;
import java.io.IOException;
import java.util.List;
import java.util.Optional;

/** The supervisor's end of a control channel to berm-init. */
final class Channel implements AutoCloseable {
  private static final int MAX_REPLY = 256;

  /** An answer or an event. */
  record Message(String name, int value, String detail, List<Fd> fds) {}

  private final Frames frames;
  private final int patience;

  Channel(Fd socket) {
    this(socket, Poll.FOREVER);
  }

  /** An answer that takes longer than so many milliseconds is a failure. */
  Channel(Fd socket, int patience) {
    this.frames = new Frames(socket);
    this.patience = patience;
  }

  Frames frames() {
    return frames;
  }

  /** Sends a request, and returns the descriptors that come with its answer. */
  List<Fd> ask(List<Fd> fds, Object... words) throws IOException {
    send(fds, words);
    return answer();
  }

  void send(List<Fd> fds, Object... words) throws Errno {
    frames.send(fds, words);
  }

  List<Fd> answer() throws IOException {
    if (patience != Poll.FOREVER && !Poll.one(frames.socket(), Poll.READ, patience)) {
      throw new Errno(Errno.ETIMEDOUT);
    }
    Message reply = receive().orElseThrow(() -> new IOException("berm-init ended early"));
    if (!reply.name.equals("ok")) {
      throw new Errno(reply.value, reply.detail);
    }
    return reply.fds;
  }

  /** Empty once the other end is gone. */
  Optional<Message> receive() throws IOException {
    Optional<Frames.Frame> frame = frames.receive(MAX_REPLY);
    if (frame.isEmpty()) {
      return Optional.empty();
    }
    List<String> words = frame.get().words();
    if (words.size() != 3) {
      throw new IOException("berm-init does not match this Berm");
    }
    return Optional.of(
        new Message(words.get(0), Integer.parseInt(words.get(1)), words.get(2), frame.get().fds()));
  }

  /** Makes the other end exit. Any thread may call this. */
  void hangUp() {
    frames.hangUp();
  }

  @Override
  public void close() {
    frames.close();
  }
}
