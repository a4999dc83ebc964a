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
 * Plays a guest's first process, or one of its wardens, on a channel of the host. It passes the
 * messages on, and turns their descriptors into lanes. bridge.c is the other end.
 */
final class ControlChannelProxy {
  /** It has so many lane numbers: its own, its terminal's, and those of three streams. */
  static final int LANES = 5;

  private static final int ITS_TERMINAL = 1;
  private static final int ITS_STREAMS = 2;
  private static final int MAX_REQUEST = 16 << 20;
  private static final int MAX_REPLY = 256;
  private static final int MAX_REPLIES = 1024;
  private static final String NO_STREAMS = "---";

  private final Demultiplexer demultiplexer;
  private final int number;
  private final MessageFraming user;

  /** An empty one is the last. */
  private final BlockingQueue<List<String>> replies = new LinkedBlockingQueue<>();

  private final AtomicInteger workers = new AtomicInteger(2);
  private volatile boolean wantsTerminal;
  private volatile boolean abandoned;
  private volatile boolean over;
  private volatile @Nullable RemoteTerminal terminal;

  ControlChannelProxy(Demultiplexer demultiplexer, int number, Fd socket) {
    this.demultiplexer = demultiplexer;
    this.number = number;
    this.user = new MessageFraming(socket);
  }

  void start() {
    demultiplexer.spawn(this::passRequests);
    demultiplexer.spawn(this::passReplies);
  }

  void take(MuxFraming.Packet packet) {
    if (packet.type() != MuxFraming.Type.MESSAGE) {
      finish();
    } else if (replies.size() < MAX_REPLIES && packet.content().length <= MAX_REPLY) {
      replies.add(OsText.words(packet.content()));
    }
  }

  synchronized void finish() {
    if (!over) {
      over = true;
      replies.add(List.of());
    }
  }

  private void passRequests() {
    try {
      for (Optional<MessageFraming.Frame> next = user.receive(MAX_REQUEST);
          next.isPresent();
          next = user.receive(MAX_REQUEST)) {
        try {
          pass(next.get().words(), next.get().fds());
        } finally {
          next.get().fds().forEach(Fd::close);
        }
      }
      // A channel that is only half closed ends a warden's tree; see wardens.h.
      hangUp(
          Poll.one(user.socket(), Poll.HANG_UP, 0) ? MuxFraming.Type.CLOSE : MuxFraming.Type.END);
    } catch (IOException _) {
      hangUp(MuxFraming.Type.END);
    } finally {
      leave();
    }
  }

  private void hangUp(MuxFraming.Type how) {
    abandoned = true;
    if (number == 0) {
      demultiplexer.abandon();
    } else {
      demultiplexer.wire().send(number, how);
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
      case "reaper" -> demultiplexer.openWarden(fds.getFirst().duplicate());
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
    demultiplexer
        .wire()
        .send(
            number,
            MuxFraming.Type.MESSAGE,
            OsText.encode(streams + String.join("\0", words) + '\0'));
  }

  private void start(List<String> words, List<Fd> streams) throws IOException {
    RemoteTerminal own = terminal;
    StringBuilder kinds = new StringBuilder();
    List<MuxStream> lanes = new ArrayList<>();
    for (int i = 0; i < 3; i++) {
      Fd stream = streams.get(i);
      if (own != null && own.is(stream)) {
        kinds.append('t');
      } else if (i == 0
          && isSame(Stat.of(stream), Stat.of(FilePath.of("/dev/null")).orElseThrow())) {
        kinds.append('n');
      } else if (i == 2 && isSame(Stat.of(stream), Stat.of(streams.get(1)))) {
        kinds.append('s'); // two lanes would lose the order
      } else {
        kinds.append('p');
        lanes.add(
            demultiplexer.open(
                number + ITS_STREAMS + i,
                i == 0 ? MuxStream.Kind.INPUT : MuxStream.Kind.OUTPUT,
                stream.duplicate()));
      }
    }
    if (own != null) {
      own.start();
    }
    send(kinds.toString(), words);
    lanes.forEach(MuxStream::start);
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
        // That is how a terminal ends.
      }
    });
  }

  private void passReplies() {
    try {
      for (List<String> reply = replies.take(); !reply.isEmpty(); reply = replies.take()) {
        if (wantsTerminal && reply.getFirst().equals("ok")) {
          wantsTerminal = false;
          RemoteTerminal made = new RemoteTerminal(demultiplexer, number + ITS_TERMINAL);
          terminal = made;
          made.handOver(user, reply);
        } else {
          if (!reply.getFirst().equals("ok")) {
            awaitOutputs();
          }
          user.send(List.of(), reply.toArray());
        }
      }
      awaitOutputs();
    } catch (IOException | InterruptedException _) {
      // The channel's user has gone, which the other thread passes on.
    } finally {
      demultiplexer
          .lane(number + ITS_STREAMS)
          .ifPresent(input -> {
            input.finish(true);
            demultiplexer.wire().send(input.number(), MuxFraming.Type.END);
          });
      user.hangUp();
      leave();
    }
  }

  /** Whoever hears that a command has ended expects its output to be there. */
  private void awaitOutputs() {
    for (int i = ITS_TERMINAL; i < LANES; i++) {
      demultiplexer.lane(number + i).ifPresent(lane -> lane.awaitDelivery(() -> abandoned));
    }
  }

  private void leave() {
    if (workers.decrementAndGet() == 0) {
      user.close();
      Optional.ofNullable(terminal).ifPresent(RemoteTerminal::close);
      demultiplexer.forget(number);
    }
  }
}
