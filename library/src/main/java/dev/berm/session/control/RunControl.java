package dev.berm.session.control;

import dev.berm.BermException;
import dev.berm.audit.RunLog;
import dev.berm.config.PolicyKey;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Stat;
import dev.berm.core.rules.Endpoint;
import dev.berm.core.rules.RuleDecision;
import dev.berm.core.rules.RuleSource;
import dev.berm.core.rules.SettingSource;
import dev.berm.network.ApprovalAnswer;
import dev.berm.network.ApprovalRequest;
import dev.berm.network.LiveRuleEditor;
import dev.berm.os.UnixSockets;
import dev.berm.policy.LiveGrant;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;

/**
 * Steers a live run from another process. Each call has a connection of its own, so any thread may
 * make one. A run that refuses, is suspended or has ended gives a {@link BermException}.
 */
public record RunControl(RunLog run) {
  private static final int GREETING_MILLIS = 4_000;
  private static final int REPLY_MILLIS = 20_000;

  /** A run opens its socket once its sandbox is built, and removes it before it tidies up. */
  private static final long SOCKET_NANOS = 5_000_000_000L;

  /** An image may have to be pulled first, or a machine booted. */
  private static final long SLOW_START_NANOS = 300_000_000_000L;

  private static final long RETRY_NANOS = 20_000_000;

  /**
   * An answer that the run has taken.
   *
   * @param file where an answer of "always" is kept
   */
  public record Answered(Endpoint to, Optional<String> file) {}

  public String id() {
    return run.id();
  }

  public boolean isLive() {
    return run.isRunning();
  }

  /** The questions that are waiting, the oldest first. */
  public List<ApprovalRequest> questions() {
    return call("questions").stream()
        .map(row ->
            new ApprovalRequest(
                number(row, 1), Endpoint.parse(row.get(2)), number(row, 3), number(row, 4)))
        .toList();
  }

  public Answered answer(int question, ApprovalAnswer answer) {
    List<String> row = call("answer", question, answer).getFirst();
    return new Answered(
        Endpoint.parse(row.get(1)), Optional.of(row.get(2)).filter(file -> !file.isEmpty()));
  }

  /** The requests that are waiting, the oldest first. */
  public List<PendingRequest> requests() {
    return call("requests").stream()
        .map(row ->
            new PendingRequest(
                number(row, 1), new RequestedGrant(row.get(2), row.get(3)), row.get(4)))
        .toList();
  }

  /** Grants or refuses a request. Returns lines that say what that did. */
  public List<String> reply(int request, boolean yes) {
    return call("reply", request, yes ? "yes" : "no").stream().map(List::getLast).toList();
  }

  /** The pattern is written as in a policy. */
  public LiveRuleEditor.Effect allow(String pattern) {
    return change("allow", pattern);
  }

  /** Returns once the connections to those hosts are closed. */
  public LiveRuleEditor.Effect deny(String pattern) {
    return change("deny", pattern);
  }

  /** Gives all the grants, or takes all back. Returns the run's notes on that. */
  public List<String> change(List<LiveGrant> grants, boolean allows) {
    List<String> request = new ArrayList<>(List.of(allows ? "grant" : "revoke"));
    grants.forEach(grant -> request.addAll(List.of(grant.kind().flag(), grant.value())));
    return call(request.toArray()).stream().map(List::getLast).toList();
  }

  /** The run's decision on a real path, if a grant at or above it has changed since the launch. */
  public Optional<RuleDecision> decide(FilePath path, boolean write) {
    PolicyKey key = write ? PolicyKey.WRITE : PolicyKey.READ;
    return call("why", key.flag(), path).stream()
        .findFirst()
        .map(row ->
            new RuleDecision(
                Boolean.parseBoolean(row.get(1)),
                new RuleSource(row.get(3), SettingSource.valueOf(row.get(4)), row.get(5)),
                Optional.of(key.remedy(path.toString()))
                    .filter(_ -> Boolean.parseBoolean(row.get(2)))));
  }

  /** Returns at once. The command gets TERM, and is killed if it has not ended soon after. */
  public void stop() {
    call("stop");
  }

  /** Like {@link #stop}, but returns once the log is complete. The run may have ended already. */
  public void stopAndWait() {
    long start = System.nanoTime();
    while (isLive()
        && !Stat.exists(ControlConnection.socketOf(run))
        && System.nanoTime() - start < SLOW_START_NANOS) {
      LockSupport.parkNanos(RETRY_NANOS);
    }
    try {
      stop();
    } catch (BermException e) {
      if (isLive()) {
        throw e;
      }
    }
    while (isLive()) {
      LockSupport.parkNanos(RETRY_NANOS);
    }
  }

  /** Asks for a detached run's terminal, and returns the connection that carries it. */
  public ControlConnection attach() {
    return open("attach");
  }

  private LiveRuleEditor.Effect change(String request, String pattern) {
    List<String> row = call(request, pattern).getFirst();
    return new LiveRuleEditor.Effect(number(row, 1), number(row, 2));
  }

  private static int number(List<String> row, int index) {
    return Integer.parseInt(row.get(index));
  }

  private List<List<String>> call(Object... request) {
    try (ControlConnection connection = open(request)) {
      return connection.receiveReply(REPLY_MILLIS, _ -> {});
    } catch (IOException e) {
      throw failure(e, true);
    }
  }

  /** Sends a request. The reply is still to be read. */
  private ControlConnection open(Object... request) {
    ControlConnection connection = null;
    try {
      connection = new ControlConnection(connect());
      // Without this wait, a request could lie in the socket of a suspended run, and take effect
      // long after its sender reported failure.
      List<String> greeting = connection.receiveWords(GREETING_MILLIS);
      if (!greeting.getFirst().equals("hello")) {
        connection.receiveReply(REPLY_MILLIS, _ -> {}); // throws the run's refusal
      } else if (!greeting.getLast().equals(ControlConnection.VERSION)) {
        throw new BermException(
            "the run and this command speak different versions of the control protocol; use the Berm that started the run");
      }
      connection.send(request);
      return connection;
    } catch (IOException | BermException e) {
      if (connection != null) {
        connection.close();
      }
      throw e instanceof IOException cause ? failure(cause, false) : (BermException) e;
    }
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
        LockSupport.parkNanos(RETRY_NANOS);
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
              + " does not respond, and nothing was changed; if its JVM is suspended, send that SIGCONT");
    }
    return new BermException(
        "reach run " + id(), cause, "it may be starting or ending, so try again");
  }
}
