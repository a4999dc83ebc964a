package dev.berm.backend.guest;

import dev.berm.core.linux.MessageFraming;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Poll;
import dev.berm.core.os.Stat;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * Represents a guest's init, or one of its reapers, on a control channel of the host. It forwards
 * the messages, and turns their descriptors into streams. mux.c is the other end.
 */
final class ControlChannelProxy {
  /** A channel takes consecutive stream numbers: its own, its terminal's and three for stdio. */
  static final int NUMBERS = 5;

  private static final int TERMINAL_OFFSET = 1;
  private static final int STDIN_OFFSET = 2;
  private static final int MAX_REQUEST = 16 << 20;
  private static final int MAX_REPLY = 256;
  private static final int MAX_REPLIES = 1024;
  private static final String NO_STREAMS = "---";

  private final Demultiplexer demultiplexer;
  private final int number;
  private final MessageFraming supervisor;

  /** An empty reply marks the end. */
  private final BlockingQueue<List<String>> replies = new LinkedBlockingQueue<>();

  private final AtomicInteger workers = new AtomicInteger(2);
  private volatile boolean wantsTerminal;
  private volatile boolean abandoned;
  private volatile boolean finished;
  private volatile @Nullable RemoteTerminal terminal;

  ControlChannelProxy(Demultiplexer demultiplexer, int number, Fd socket) {
    this.demultiplexer = demultiplexer;
    this.number = number;
    this.supervisor = new MessageFraming(socket);
  }

  void start() {
    demultiplexer.spawn(this::passRequests);
    demultiplexer.spawn(this::passReplies);
  }

  void receive(MuxFraming.Packet packet) {
    if (packet.type() != MuxFraming.Type.MESSAGE) {
      finish();
    } else if (replies.size() < MAX_REPLIES && packet.content().length <= MAX_REPLY) {
      replies.add(OsText.words(packet.content()));
    }
  }

  synchronized void finish() {
    if (!finished) {
      finished = true;
      replies.add(List.of());
    }
  }

  private void passRequests() {
    try {
      for (Optional<MessageFraming.Frame> next = supervisor.receive(MAX_REQUEST);
          next.isPresent();
          next = supervisor.receive(MAX_REQUEST)) {
        try {
          pass(next.get().words(), next.get().fds());
        } finally {
          next.get().fds().forEach(Fd::close);
        }
      }
      // Shutting down only the writing side kills a reaper's tree; see reaper_table.h.
      boolean closed = Poll.one(supervisor.socket(), Poll.HANG_UP, 0);
      hangUp(closed ? MuxFraming.Type.CLOSE : MuxFraming.Type.END);
    } catch (IOException _) {
      hangUp(MuxFraming.Type.END);
    } finally {
      endWorker();
    }
  }

  private void hangUp(MuxFraming.Type how) {
    abandoned = true;
    if (number == 0) {
      demultiplexer.abandon();
    } else {
      demultiplexer.framing.send(number, how);
      if (how == MuxFraming.Type.CLOSE) {
        finish();
      }
    }
  }

  private void pass(List<String> words, List<Fd> fds) throws IOException {
    RemoteTerminal own = terminal;
    if (own != null) {
      own.passSize();
    }
    switch (words.getFirst()) {
      case "reaper" -> demultiplexer.openReaper(fds.getFirst().duplicate());
      case "discard" -> {
        for (Fd output : fds) {
          discard(output.duplicate());
        }
      }
      case "start" -> start(words, fds);
      default -> {
        wantsTerminal |= words.getFirst().equals("terminal");
        send(NO_STREAMS, words);
      }
    }
  }

  private void send(String streams, List<String> words) {
    byte[] message = OsText.encode(streams + String.join("\0", words) + '\0');
    demultiplexer.framing.send(number, MuxFraming.Type.MESSAGE, message);
  }

  private void start(List<String> words, List<Fd> streams) throws IOException {
    RemoteTerminal own = terminal;
    StringBuilder kinds = new StringBuilder();
    List<MuxStream> opened = new ArrayList<>();
    for (int i = 0; i < 3; i++) {
      Fd stream = streams.get(i);
      if (own != null && own.is(stream)) {
        kinds.append('t');
      } else if (i == 0
          && isSame(Stat.of(stream), Stat.of(FilePath.of("/dev/null")).orElseThrow())) {
        kinds.append('n');
      } else if (i == 2 && isSame(Stat.of(stream), Stat.of(streams.get(1)))) {
        kinds.append('s'); // two streams would lose the order
      } else {
        kinds.append('p');
        MuxStream.Kind kind = i == 0 ? MuxStream.Kind.INPUT : MuxStream.Kind.OUTPUT;
        opened.add(demultiplexer.open(number + STDIN_OFFSET + i, kind, stream.duplicate()));
      }
    }
    if (own != null) {
      own.start();
    }
    send(kinds.toString(), words);
    opened.forEach(MuxStream::start);
  }

  private static boolean isSame(Stat one, Stat other) {
    return one.kind() == other.kind()
        && one.inode() == other.inode()
        && one.changed() == other.changed();
  }

  private void discard(Fd output) {
    demultiplexer.spawn(() -> {
      byte[] ignored = new byte[1 << 14];
      try (output) {
        while (output.read(ignored, 0, ignored.length) > 0) {}
      } catch (Errno _) {
        // A terminal ends with EIO.
      }
    });
  }

  private void passReplies() {
    try {
      for (List<String> reply = replies.take(); !reply.isEmpty(); reply = replies.take()) {
        if (wantsTerminal && reply.getFirst().equals("ok")) {
          wantsTerminal = false;
          RemoteTerminal made = new RemoteTerminal(demultiplexer, number + TERMINAL_OFFSET);
          terminal = made;
          made.sendEnds(supervisor, reply);
        } else {
          if (!reply.getFirst().equals("ok")) {
            awaitOutputs();
          }
          supervisor.send(List.of(), reply.toArray());
        }
      }
      awaitOutputs();
    } catch (IOException | InterruptedException _) {
      // The supervisor has hung up, which passRequests tells the guest.
    } finally {
      demultiplexer.stream(number + STDIN_OFFSET)
          .ifPresent(input -> {
            input.finish(true);
            demultiplexer.framing.send(input.number(), MuxFraming.Type.END);
          });
      supervisor.hangUp();
      endWorker();
    }
  }

  /** A command's output must be delivered before its exit status. */
  private void awaitOutputs() {
    for (int i = TERMINAL_OFFSET; i < NUMBERS; i++) {
      demultiplexer.stream(number + i).ifPresent(stream -> stream.awaitDelivery(() -> abandoned));
    }
  }

  private void endWorker() {
    if (workers.decrementAndGet() == 0) {
      supervisor.close();
      Optional.ofNullable(terminal).ifPresent(RemoteTerminal::close);
      demultiplexer.forget(number);
    }
  }
}
