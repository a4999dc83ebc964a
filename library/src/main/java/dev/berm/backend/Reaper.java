package dev.berm.backend;

import dev.berm.core.linux.ControlChannel;
import dev.berm.core.os.Darwin;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.ScmRights;
import java.io.EOFException;
import java.io.IOException;
import java.util.List;
import java.util.function.Function;

/** The parent of one command of a live sandbox. reaper_table.h says how its channel ends a tree. */
public final class Reaper implements AutoCloseable {
  /** Bounds a start, because another command can send SIGSTOP to the forked child. */
  private static final int START_MILLIS = 30_000;

  /** What the reaper reports. */
  public enum EventKind {
    STOPPED,
    EXITED,
    KILLED,
    /** Nothing is left of the command's tree. */
    GONE
  }

  /** The number is a signal or an exit status. */
  public record Event(EventKind kind, int number) {}

  private final ControlChannel channel;
  private final SandboxJob job;

  Reaper(ControlChannel init, Function<ControlChannel, SandboxJob> jobs) throws IOException {
    Fd.Pair ends = ScmRights.socketPair();
    try (Fd theirs = ends.second()) {
      init.send(List.of(theirs), "reaper");
      if (Darwin.HERE) {
        // Wait until the reaper has the socket: macOS may garbage-collect one in flight.
        new ControlChannel(ends.first(), START_MILLIS).answer();
      }
    } catch (IOException e) {
      ends.close();
      throw e;
    }
    this.channel = new ControlChannel(ends.first(), START_MILLIS);
    this.job = jobs.apply(channel);
  }

  public SandboxJob job() {
    return job;
  }

  /** Readable when {@link #next} would not wait. */
  public Fd socket() {
    return channel.frames().socket();
  }

  public Event next() {
    try {
      ControlChannel.Message message = channel.receive().orElseThrow(EOFException::new);
      message.fds().forEach(Fd::close);
      EventKind kind =
          switch (message.name()) {
            case "exited" -> EventKind.EXITED;
            case "killed" -> EventKind.KILLED;
            case "" -> EventKind.GONE;
            default -> EventKind.STOPPED; // or the late answer to a start that was given up
          };
      return new Event(kind, message.value());
    } catch (IOException e) {
      return new Event(EventKind.GONE, 0);
    }
  }

  /** Kills the command and all that it started. Wait for {@link EventKind#GONE} before closing. */
  public void endTree() {
    channel.frames().endOutput();
  }

  /** Has the reaper read and drop what the command's descendants go on writing to these. */
  public void discard(List<Fd> outputs) {
    try {
      if (!outputs.isEmpty()) {
        channel.send(outputs, "discard");
      }
    } catch (Errno _) {
      // The reaper has exited, and so have the descendants.
    }
  }

  /** Whatever is left of the tree lives on. */
  @Override
  public void close() {
    channel.close();
  }
}
