package dev.berm.core.linux;

import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.Poll;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Optional;
import java.util.Queue;

/** The supervisor's end of a control channel to berm-init. */
public final class ControlChannel implements AutoCloseable {
  private static final int MAX_REPLY = 256;

  /** An answer or an event. */
  public record Message(String name, int value, String detail, List<Fd> fds) {}

  private final MessageFraming framing;
  private final int timeoutMillis;

  /** Init reports a limit at any time, also while an answer is due. */
  private final Queue<Message> earlyEvents = new ArrayDeque<>(1);

  public ControlChannel(Fd socket) {
    this(socket, Poll.FOREVER);
  }

  /** An answer that takes longer than so many milliseconds is a failure. */
  public ControlChannel(Fd socket, int timeoutMillis) {
    this.framing = new MessageFraming(socket);
    this.timeoutMillis = timeoutMillis;
  }

  public MessageFraming frames() {
    return framing;
  }

  /** Sends a request, and returns the descriptors that come with its answer. */
  public List<Fd> ask(List<Fd> fds, Object... words) throws IOException {
    send(fds, words);
    return answer();
  }

  public void send(List<Fd> fds, Object... words) throws Errno {
    framing.send(fds, words);
  }

  public List<Fd> answer() throws IOException {
    return reply().fds;
  }

  /** The next answer, if it is a good one. */
  public Message reply() throws IOException {
    return replyIfAny().orElseThrow(() -> new IOException("berm-init ended early"));
  }

  /** Like {@link #reply}, but empty once the other end is gone. */
  public Optional<Message> replyIfAny() throws IOException {
    if (timeoutMillis != Poll.FOREVER && !Poll.one(framing.socket(), Poll.READ, timeoutMillis)) {
      throw new Errno(Errno.ETIMEDOUT);
    }
    Optional<Message> reply = read();
    if (reply.isPresent() && reply.get().name.equals("limit") && earlyEvents.isEmpty()) {
      earlyEvents.add(reply.get());
      return replyIfAny();
    }
    if (reply.isPresent() && !reply.get().name.equals("ok")) {
      throw new Errno(reply.get().value, reply.get().detail);
    }
    return reply;
  }

  /** Empty once the other end is gone. */
  public Optional<Message> receive() throws IOException {
    return earlyEvents.isEmpty() ? read() : Optional.of(earlyEvents.remove());
  }

  private Optional<Message> read() throws IOException {
    Optional<MessageFraming.Frame> frame = framing.receive(MAX_REPLY);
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
    framing.hangUp();
  }

  @Override
  public void close() {
    framing.close();
  }
}
