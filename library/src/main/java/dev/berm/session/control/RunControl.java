package dev.berm.session.control;

import dev.berm.BermException;
import dev.berm.audit.RunLog;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.UnixSockets;
import dev.berm.core.rules.Endpoint;
import dev.berm.core.rules.HostName;
import dev.berm.network.ApprovalAnswer;
import dev.berm.network.ApprovalRequest;
import dev.berm.network.LiveRuleEditor;
import dev.berm.state.Json;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;

/**
 * Steers a live run from another process. Each call is one short conversation, so any thread may
 * make one. A run that refuses, is suspended or has ended gives a {@link BermException}.
 */
public final class RunControl {
  private static final int GREETING_MILLIS = 4_000;
  private static final int REPLY_MILLIS = 20_000;

  /** A run opens its socket once its sandbox is built, and removes it before it tidies up. */
  private static final long SOCKET_NANOS = 5_000_000_000L;

  /**
   * An answer that the run has taken.
   *
   * @param file where an answer of "always" is kept
   */
  public record Answered(Endpoint to, Optional<String> file) {}

  private interface Reader<T> {
    T read(Map<String, Object> reply) throws IOException;
  }

  private final RunLog run;

  public RunControl(RunLog run) {
    this.run = run;
  }

  public String id() {
    return run.id();
  }

  public boolean isLive() {
    return run.isRunning();
  }

  /** The questions that are waiting, the oldest first. */
  public List<ApprovalRequest> questions() {
    return call(
        Json.object("request", "questions"),
        reply -> {
          List<ApprovalRequest> questions = new ArrayList<>();
          for (Object item : Json.list(reply, "questions")) {
            Map<?, ?> fields = (Map<?, ?>) item;
            questions.add(
                new ApprovalRequest(
                    ControlConnection.number(fields, "question"),
                    new Endpoint(
                        HostName.parse(ControlConnection.text(fields, "host")),
                        ControlConnection.number(fields, "port")),
                    ControlConnection.number(fields, "connections"),
                    ControlConnection.number(fields, "seconds_left")));
          }
          return questions;
        });
  }

  public Answered answer(int question, ApprovalAnswer answer) {
    return call(
        Json.object("request", "answer", "question", question, "answer", answer),
        reply ->
            new Answered(
                Endpoint.parse(ControlConnection.text(reply, "to")),
                Optional.ofNullable(reply.get("file")).map(String::valueOf)));
  }

  /** The pattern is written as in a policy. */
  public LiveRuleEditor.Effect allow(String pattern) {
    return change("allow", pattern);
  }

  /** Returns once the connections to those hosts are closed. */
  public LiveRuleEditor.Effect deny(String pattern) {
    return change("deny", pattern);
  }

  /** Returns at once. The command gets TERM, and is killed if it has not ended soon after. */
  public void stop() {
    call(Json.object("request", "stop"), reply -> reply);
  }

  private LiveRuleEditor.Effect change(String request, String pattern) {
    return call(
        Json.object("request", request, "pattern", pattern),
        reply ->
            new LiveRuleEditor.Effect(
                ControlConnection.number(reply, "settled"),
                ControlConnection.number(reply, "closed")));
  }

  private <T> T call(Map<String, Object> request, Reader<T> reader) {
    boolean sent = false;
    try (ControlConnection connection = new ControlConnection(connect())) {
      accepted(connection.receive(GREETING_MILLIS));
      connection.send(request);
      sent = true;
      return reader.read(accepted(connection.receive(REPLY_MILLIS)));
    } catch (IOException e) {
      throw failure(e, sent);
    }
  }

  private static Map<String, Object> accepted(Map<String, Object> message) {
    if (message.get("error") instanceof String error) {
      throw new BermException(error);
    }
    return message;
  }

  private Fd connect() throws IOException {
    long start = System.nanoTime();
    while (true) {
      try {
        return UnixSockets.connectAtOnce(ControlConnection.socketOf(run));
      } catch (Errno e) {
        if (e.number() == Errno.EAGAIN || !isLive() || System.nanoTime() - start > SOCKET_NANOS) {
          throw e;
        }
        LockSupport.parkNanos(20_000_000);
      }
    }
  }

  private BermException failure(IOException cause, boolean sent) {
    if (!isLive()) {
      return new BermException(
          "run " + id() + " has ended; see what it did with: berm log " + id());
    }
    if (sent) {
      return new BermException(
          "hear back from run " + id(), cause, "see whether it acted with: berm log " + id());
    }
    if (cause instanceof Errno errno
        && (errno.number() == Errno.ETIMEDOUT || errno.number() == Errno.EAGAIN)) {
      return new BermException(
          "run "
              + id()
              + " does not respond, and nothing was changed; if it is suspended, resume it with fg, and use a second terminal");
    }
    return new BermException(
        "reach run " + id(), cause, "it may be starting or ending, so try again");
  }
}
