package dev.berm.backend.e2b;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.BermException;
import dev.berm.backend.guest.Transport;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.Sockets;
import dev.berm.os.Threads;
import dev.berm.state.Json;
import java.io.DataInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * A script behind envd's process API, in the Connect protocol's JSON. Its output is the stream that
 * answers Start. Its input is one SendInput after another, since proxies buffer a request's body.
 */
final class E2bProcess implements Transport.Channel {
  private static final String TAG = "berm";
  private static final int MAX_INPUT = 1 << 20;
  private static final int MAX_MESSAGE = 8 << 20;
  private static final int END_OF_STREAM = 2;

  private final E2bClient client;
  private final Map<String, Object> sandbox;
  private final Fd stdio;
  private final Fd stderr;
  private final CompletableFuture<Object> pid = new CompletableFuture<>();
  private final AtomicBoolean ended = new AtomicBoolean();
  private final Thread input;
  private final Thread output;

  E2bProcess(E2bClient client, Map<String, Object> sandbox, String script, Fd stdio, Fd stderr)
      throws IOException {
    this.client = client;
    this.sandbox = sandbox;
    this.stdio = stdio.duplicate();
    this.stderr = stderr.duplicate();
    Thread.Builder threads = Thread.ofPlatform().daemon().name("berm-e2b");
    this.input = threads.unstarted(this::sendInput);
    this.output = threads.unstarted(() -> receiveOutput(script));
    output.start();
  }

  private void receiveOutput(String script) {
    Map<String, Object> process = Json.object("cmd", "/bin/sh", "args", List.of("-c", script));
    byte[] json =
        Json.write(Json.object("process", process, "stdin", true, "tag", TAG)).getBytes(UTF_8);
    byte[] request =
        ByteBuffer.allocate(5 + json.length).put((byte) 0).putInt(json.length).put(json).array();
    try (DataInputStream stream =
        new DataInputStream(
            client.send(
                client.envd(sandbox, "Start"), "POST", "application/connect+json", request))) {
      while (!ended.get()) {
        int flags = stream.readUnsignedByte();
        int size = stream.readInt();
        if (size < 0 || size > MAX_MESSAGE) {
          throw new IOException("the service has sent a message that is too large");
        }
        Map<String, Object> message = Json.readObject(stream.readNBytes(size));
        if ((flags & END_OF_STREAM) != 0) {
          end(message.containsKey("error") ? client.message(Json.map(message, "error")) : "");
        } else {
          handle(Json.map(message, "event"));
        }
      }
    } catch (EOFException _) {
      end("the process API has ended its stream");
    } catch (IOException e) {
      end("the process API has failed: " + BermException.reason(e));
    } catch (IllegalArgumentException _) {
      end("the service has sent output that is not Base64");
    }
  }

  private void handle(Map<?, ?> event) throws Errno {
    if (Json.map(event, "start").get("pid") instanceof Number number && pid.complete(number)) {
      input.start();
    } else if (Json.map(event, "data").get("stdout") instanceof String text) {
      stdio.write(Base64.getDecoder().decode(text));
    } else if (Json.map(event, "data").get("stderr") instanceof String text) {
      stderr.write(Base64.getDecoder().decode(text));
    }
  }

  /** Each request costs a round trip, so it takes all that is waiting. */
  private void sendInput() {
    byte[] piece = new byte[MAX_INPUT];
    try {
      for (int size; (size = stdio.read(piece, 0, 1 << 16)) > 0 && !ended.get(); ) {
        for (int more; (more = Math.min(stdio.available(), MAX_INPUT - size)) > 0; ) {
          size += stdio.read(piece, size, more);
        }
        String text = Base64.getEncoder().encodeToString(Arrays.copyOf(piece, size));
        client.call(
            client.envd(sandbox, "SendInput"),
            "POST",
            Map.of("process", Map.of("pid", pid.join()), "input", Map.of("stdin", text)));
      }
    } catch (IOException e) {
      // A process that has exited takes no input, and its last output may still be on its way.
      if (!(e instanceof E2bClient.Refusal refusal && List.of(400, 404).contains(refusal.status))) {
        end("the process API has failed: " + BermException.reason(e));
      }
    }
  }

  /** The process outlives its stream. So this also ends one that a killed Berm has left. */
  static void terminate(E2bClient client, Map<String, Object> sandbox) {
    try {
      client.call(
          client.envd(sandbox, "SendSignal").timeout(Duration.ofSeconds(10)),
          "POST",
          Map.of("process", Map.of("tag", TAG), "signal", "SIGNAL_SIGTERM"));
    } catch (IOException _) {
      // It has exited, or it will once it misses the heartbeats.
    }
  }

  /** Ends the streams, as a dropped connection would. Any cause goes to standard error. */
  private void end(String cause) {
    if (!ended.getAndSet(true)) {
      try {
        stderr.write((cause.isEmpty() ? "" : cause + "\n").getBytes(UTF_8));
      } catch (Errno _) {
        // Its reader has gone.
      }
      Sockets.end(stdio);
    }
  }

  @Override
  public synchronized void close() {
    if (!stdio.isOpen()) {
      return;
    }
    end("");
    for (Thread thread : List.of(output, input)) {
      thread.interrupt();
      Threads.awaitEnd(thread);
    }
    terminate(client, sandbox);
    stdio.close();
    stderr.close();
  }
}
