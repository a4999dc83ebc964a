package dev.berm.backend;

import dev.berm.sys.Errno;
import dev.berm.sys.Fd;
import dev.berm.sys.Poll;
import java.io.IOException;
import java.util.List;
import java.util.Optional;

/** The supervisor's end of a control channel to berm-init. */
public final class Channel implements AutoCloseable {
  private static final int MAX_REPLY = 256;

  /** An answer or an event. */
  public record Message(String name, int value, String detail, List<Fd> fds) {}

  private final Frames frames;
  private final int patience;

  public Channel(Fd socket) {
    this(socket, Poll.FOREVER);
  }

  /** An answer that takes longer than so many milliseconds is a failure. */
  public Channel(Fd socket, int patience) {
    this.frames = new Frames(socket);
    this.patience = patience;
  }

  public Frames frames() {
    return frames;
  }

  /** Sends a request, and returns the descriptors that come with its answer. */
  public List<Fd> ask(List<Fd> fds, Object... words) throws IOException {
    send(fds, words);
    return answer();
  }

  public void send(List<Fd> fds, Object... words) throws Errno {
    frames.send(fds, words);
  }

  public List<Fd> answer() throws IOException {
    return reply().fds;
  }

  /** The next answer, if it is a good one. */
  public Message reply() throws IOException {
    return replyIfAny().orElseThrow(() -> new IOException("berm-init ended early"));
  }

  /** Like {@link #reply}, but empty once the other end is gone. */
  Optional<Message> replyIfAny() throws IOException {
    if (patience != Poll.FOREVER && !Poll.one(frames.socket(), Poll.READ, patience)) {
      throw new Errno(Errno.ETIMEDOUT);
    }
    Optional<Message> reply = receive();
    if (reply.isPresent() && !reply.get().name.equals("ok")) {
      throw new Errno(reply.get().value, reply.get().detail);
    }
    return reply;
  }

  /** Empty once the other end is gone. */
  public Optional<Message> receive() throws IOException {
    Optional<Frames.Frame> frame = frames.receive(MAX_REPLY);
    if (frame.isEmpty()) {
      return Optional.empty();
    }
    List<String> words = frame.get().words();
    if (words.size() != 3) {
      throw new IOException("berm-init does not match this Berm");
    }
    try {
      return Optional.of(
          new Message(
              words.get(0), Integer.parseInt(words.get(1)), words.get(2), frame.get().fds()));
    } catch (NumberFormatException e) {
      throw new IOException("the first process has sent a malformed message", e);
    }
  }

  /** Makes the other end exit. Any thread may call this. */
  public void hangUp() {
    frames.hangUp();
  }

  @Override
  public void close() {
    frames.close();
  }
}
