package dev.berm.cli.learn;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import dev.berm.BermException;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Poll;
import dev.berm.os.ProcessSettings;
import dev.berm.os.Signal;
import dev.berm.os.Threads;
import dev.berm.os.Tty;
import dev.berm.state.Project;
import dev.berm.state.RunFolder;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The standard streams of the rounds. Each gets the same input, which is recorded in a file as it
 * is read. Output goes to standard error, so that standard output stays free for the policy.
 */
final class TrialStreams implements AutoCloseable {
  private final Fd source = duplicateInput();
  private final RunFolder folder;
  private long size;
  private boolean ended;
  private volatile @Nullable IOException failure;

  TrialStreams(Project project) {
    folder = new RunFolder(project);
  }

  private static Fd duplicateInput() {
    try {
      return Fd.standard(0).duplicate();
    } catch (Errno e) {
      throw new BermException("read standard input", e, "check that it is open");
    }
  }

  /** Runs one round. Input that is not a terminal is replayed from its start. */
  Trial during(Supplier<Trial> round) throws Errno {
    Runnable restoreLimit = ProcessSettings.saveDescriptorLimit();
    Optional<Thread> feeder = Optional.empty();
    try (Fd output = Fd.standard(1).duplicate()) {
      Fd.standard(1).redirect(Fd.standard(2));
      if (!Tty.isTerminal(source)) {
        Fd.Pair pipe = Fd.pipe();
        try (Fd end = pipe.first()) {
          Fd.standard(0).redirect(end);
        }
        feeder =
            Optional.of(
                Thread.ofPlatform().daemon().name("input").start(() -> feed(pipe.second())));
      }
      try {
        return round.get();
      } finally {
        restoreSignals();
        restoreLimit.run();
        Fd.standard(0).redirect(source);
        Fd.standard(1).redirect(output);
        feeder.ifPresent(Threads::awaitEnd);
      }
    }
  }

  /** The run's handlers would pass these to a sandbox that is gone. */
  private static void restoreSignals() {
    for (Signal signal : List.of(Signal.INT, Signal.TERM, Signal.HUP, Signal.TSTP)) {
      signal.handle(() -> signal.raiseDefault(false));
    }
    for (Signal signal : List.of(Signal.CONT, Signal.WINCH, Signal.USR1)) {
      signal.handle(() -> {});
    }
  }

  /** Takes over a pipe's end, and writes to it until the input ends or the pipe has no reader. */
  private void feed(Fd pipe) {
    FilePath file = folder.path().child("input");
    try (pipe;
        FileChannel kept = FileChannel.open(file.nio(), CREATE, READ, WRITE)) {
      byte[] piece = new byte[1 << 16];
      for (long at = 0; at < size || readMore(pipe, kept, piece); ) {
        int count = kept.read(ByteBuffer.wrap(piece), at);
        pipe.write(piece, 0, count);
        at += count;
      }
    } catch (IOException e) {
      failure = e instanceof Errno errno && errno.number() == Errno.EPIPE ? null : e;
    }
  }

  private boolean readMore(Fd pipe, FileChannel kept, byte[] piece) throws IOException {
    if (ended || Poll.readable(List.of(source, pipe), Poll.FOREVER)[1] != 0) {
      return false;
    }
    int count = source.isOpenForReading() ? source.read(piece, 0, piece.length) : 0;
    ByteBuffer more = ByteBuffer.wrap(piece, 0, count);
    ended = !more.hasRemaining();
    while (more.hasRemaining()) {
      size += kept.write(more, size);
    }
    return !ended;
  }

  /** A round whose input was cut short proves nothing. */
  void requireWhole() {
    IOException cause = failure;
    if (cause != null) {
      throw new BermException(
          "keep standard input for the next round", cause, "make room in " + folder.path());
    }
  }

  @Override
  public void close() {
    source.close();
    folder.close();
  }
}
