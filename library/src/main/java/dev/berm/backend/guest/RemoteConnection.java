package dev.berm.backend.guest;

import dev.berm.BermException;
import dev.berm.backend.StderrTail;
import dev.berm.core.linux.SeccompFilter.Machine;
import dev.berm.core.os.Darwin;
import dev.berm.core.os.DataFile;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ScmRights;
import dev.berm.core.os.Sockets;
import dev.berm.os.Ellipsis;
import dev.berm.os.Sha256;
import dev.berm.os.StepTimer;
import dev.berm.os.Threads;
import java.io.EOFException;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * One login to a remote machine. bootstrap.sh starts berm-guest's relay there, which runs one child
 * at a time. relay.c is the other end, and the packets are those of {@link MuxFraming}:
 *
 * <ul>
 *   <li>MESSAGE starts a child with these words. Its number is the seconds of silence after which
 *       the relay exits. The relay's only MESSAGE is its greeting.
 *   <li>DATA and END are the child's standard input and output.
 *   <li>CLOSE says that the child has exited, with its wait status and its standard error.
 *   <li>CREDIT is a heartbeat.
 * </ul>
 */
final class RemoteConnection {
  /** After so many seconds without a packet, each side gives up. */
  static final int MAX_SILENCE = 120;

  private static final int HEARTBEATS_PER_SILENCE = 4;
  private static final int MAX_NOISE = 1 << 16;
  private static final String FIRST_LINE = "berm-remote ";

  /** The account there, with the real paths of Berm's folder and of its home. */
  record Login(Machine cpu, boolean root, FilePath folder, FilePath home, FilePath guest) {}

  /** {@code exit} gets the child's errors if it has failed, or why the connection was lost. */
  private record Child(Fd socket, CompletableFuture<Optional<String>> exit, Thread input) {}

  private final Fd socket;
  private final MuxFraming framing;
  private final StderrTail tail = new StderrTail();
  private final Transport.Channel channel;
  private final CompletableFuture<String> lost = new CompletableFuture<>();
  private final AtomicInteger quietSeconds = new AtomicInteger();
  private final Semaphore heartbeatDue = new Semaphore(0);
  private volatile int silence;
  private volatile @Nullable Child child;
  private @Nullable Login login;
  private @Nullable Thread receiver;

  /** Does not wait. The login, with its prompts, may take {@code patience} seconds. */
  RemoteConnection(Transport transport, int patience) throws IOException {
    silence = patience;
    Fd.Pair ends = ScmRights.socketPair();
    socket = ends.first();
    framing = new MuxFraming(socket);
    spawn(tail::collect);
    try (Fd stdio = ends.second();
        Fd stderr = tail.sink()) {
      channel = transport.run(script(), stdio, stderr);
    } catch (IOException | RuntimeException e) {
      socket.close();
      throw e;
    }
    spawn(this::watchSilence);
  }

  private static Thread spawn(Runnable work) {
    return Thread.ofPlatform().daemon().name("berm-remote").start(work);
  }

  private static String script() {
    List<String> lines =
        new ArrayList<>(
            OsText.split(
                DataFile.text(RemoteConnection.class, "bootstrap.sh").orElseThrow(), '\n'));
    lines.removeIf(line -> line.isEmpty() || line.startsWith("#"));
    return String.join("; ", lines);
  }

  /** Waits for the relay, the first time. {@code programs} is the folder that has berm-guest. */
  Login login(FilePath programs) throws IOException {
    if (login == null) {
      login = bootstrap(programs);
      StepTimer.done("start berm-guest there");
      receiver = spawn(this::receive);
      spawn(this::sendHeartbeats);
    }
    return login;
  }

  private Login bootstrap(FilePath programs) throws IOException {
    // Most machines have this one's processor, so its program is hashed during the login.
    byte[] own = Darwin.HERE ? new byte[0] : guestFor(Machine.current(), programs);
    String ownHash = Sha256.hex(own);
    Machine cpu = cpuOf(lineAfter(FIRST_LINE));
    StepTimer.done("log in");
    byte[] program = isOwn(cpu) ? own : guestFor(cpu, programs);
    String hash = isOwn(cpu) ? ownHash : Sha256.hex(program);
    socket.write(OsText.encode(hash + " " + program.length + "\n"));
    if (lineAfter("").equals("send")) {
      socket.write(program);
      lineAfter("ready");
    }
    MuxFraming.Packet greeting = framing.receive();
    List<String> paths = OsText.words(greeting.content());
    if (paths.size() != 2 || !paths.get(0).startsWith("/") || !paths.get(1).startsWith("/")) {
      throw new IOException("berm-guest has named no folder");
    }
    FilePath folder = FilePath.ROOT.resolve(paths.get(0));
    FilePath home = FilePath.ROOT.resolve(paths.get(1));
    return new Login(cpu, greeting.stream() == 0, folder, home, folder.child("guest-" + hash));
  }

  /** Skips what the shell's start-up files print. It reads byte by byte, since packets follow. */
  private String lineAfter(String prefix) throws IOException {
    StringBuilder line = new StringBuilder();
    byte[] next = new byte[1];
    for (int left = MAX_NOISE; left > 0 && socket.read(next, 0, 1) == 1; left--) {
      if (next[0] != '\n') {
        line.append((char) (next[0] & 0xff));
      } else if (line.toString().startsWith(prefix)) {
        quietSeconds.set(0);
        return line.substring(prefix.length());
      } else {
        line.setLength(0);
      }
    }
    throw new EOFException();
  }

  private static Machine cpuOf(String uname) {
    return switch (uname) {
      case "Linux x86_64" -> Machine.X86_64;
      case "Linux aarch64" -> Machine.ARM64;
      default ->
          throw new BermException(
              "the remote machine is \"%s\"; choose one with Linux on x86-64 or ARM64"
                  .formatted(Ellipsis.truncate(uname, 60)));
    };
  }

  private static boolean isOwn(Machine cpu) {
    return !Darwin.HERE && cpu == Machine.current();
  }

  private static byte[] guestFor(Machine cpu, FilePath programs) throws IOException {
    String name = cpu == Machine.ARM64 ? "aarch64" : "x86_64";
    return NoFollowFiles.read(
            programs.child(isOwn(cpu) ? "berm-guest" : "berm-guest-" + name), 64 << 20)
        .orElseThrow(() ->
            new BermException(
                "this Berm has no guest program for the remote machine's %s; use a released package, or install %s-linux-gnu-gcc with its static C library and build Berm again"
                    .formatted(name, name)));
  }

  /** Starts a child on a socket, which it owns, once the previous child has exited. */
  void start(Fd stdio, int maxSilence, List<String> arguments) {
    awaitChild();
    Child started =
        new Child(
            stdio,
            new CompletableFuture<>(),
            Thread.ofPlatform().daemon().name("berm-remote").unstarted(() -> sendInput(stdio)));
    child = started;
    quietSeconds.set(0);
    silence = maxSilence;
    byte[] words = OsText.encode("berm-guest\0" + String.join("\0", arguments) + '\0');
    framing.send(maxSilence, MuxFraming.Type.MESSAGE, words);
    started.input.start();
    if (lost.isDone()) {
      end(started, loss());
    }
  }

  /** Waits for the latest child, and returns why it has failed, if it has. */
  Optional<String> awaitChild() {
    Child latest = child;
    if (latest == null) {
      return Optional.empty();
    }
    Optional<String> failure = latest.exit.join();
    Threads.awaitEnd(latest.input); // or its END could reach the next child
    latest.socket.close();
    return failure;
  }

  private void sendInput(Fd stdio) {
    byte[] piece = new byte[MuxFraming.MAX_CONTENT];
    try {
      for (int count; (count = stdio.read(piece, 0, piece.length)) > 0; ) {
        framing.send(0, MuxFraming.Type.DATA, Arrays.copyOf(piece, count));
      }
    } catch (Errno _) {
      // ECONNRESET, if the other end has closed with unread output.
    }
    framing.send(0, MuxFraming.Type.END);
  }

  private void receive() {
    try {
      while (true) {
        MuxFraming.Packet packet = framing.receive();
        quietSeconds.set(0);
        Child current = child;
        if (current != null && packet.type() == MuxFraming.Type.DATA) {
          deliver(current.socket, packet.content());
        } else if (current != null && packet.type() == MuxFraming.Type.CLOSE) {
          String errors = OsText.decode(packet.content()).strip();
          String cause = errors.isEmpty() ? "berm-guest has ended early" : errors;
          end(current, packet.stream() == 0 ? Optional.empty() : Optional.of(cause));
        }
      }
    } catch (IOException _) {
      lose("the connection has closed");
    }
  }

  private static void deliver(Fd stdio, byte[] output) {
    try {
      stdio.write(output);
    } catch (Errno _) {
      // Its reader has closed, and the child exits on the END that follows.
    }
  }

  private static void end(Child ended, Optional<String> failure) {
    synchronized (ended.socket) { // against its close
      Sockets.end(ended.socket);
    }
    ended.exit.complete(failure);
  }

  private void lose(String cause) {
    lost.complete(cause);
    framing.hangUp();
    heartbeatDue.release();
    Child current = child;
    if (current != null) {
      end(current, loss());
    }
  }

  /** Why the connection was lost, if it was. */
  Optional<String> loss() {
    return lost.isDone() ? Optional.of(lost.join()) : Optional.empty();
  }

  /** Counts seconds, and sends nothing itself, since a write to a silent connection can block. */
  private void watchSilence() {
    for (int second = 1; !lost.isDone(); second++) {
      LockSupport.parkNanos(1_000_000_000L);
      if (quietSeconds.incrementAndGet() > silence) {
        lose("it has not answered for " + silence + " seconds");
      } else if (second % Math.max(Math.min(silence, MAX_SILENCE) / HEARTBEATS_PER_SILENCE, 1)
          == 0) {
        heartbeatDue.release();
      }
    }
  }

  private void sendHeartbeats() {
    for (heartbeatDue.acquireUninterruptibly();
        !lost.isDone();
        heartbeatDue.acquireUninterruptibly()) {
      framing.send(0, MuxFraming.Type.CREDIT);
    }
  }

  /** What the transport and the remote shell have printed. Call it after {@link #close}. */
  List<String> errors() {
    return tail.lines();
  }

  void close() {
    lose("the connection has closed");
    channel.close();
    awaitChild();
    if (receiver != null) {
      Threads.awaitEnd(receiver);
    }
    framing.close();
  }
}
