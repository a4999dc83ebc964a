package dev.berm.api;

import dev.berm.network.ApprovalAnswer;
import dev.berm.network.ApprovalRequest;
import java.time.Duration;
import java.util.Map;

/** Whether a sandbox in the mode {@code ask} may reach a host. Its connections wait meanwhile. */
public final class Question {
  /** What the user can say. */
  public enum Answer {
    /** Yes to the connections that are waiting now. */
    ONCE,
    /** Yes until the run ends. */
    RUN,
    /** Yes in this run and in the project's later ones. */
    ALWAYS,
    /** No until the run ends. */
    NO;

    /** Reads {@code once}, {@code run}, {@code always} or {@code no}. */
    public static Answer of(String word) {
      return valueOf(ApprovalAnswer.parse(word).name());
    }
  }

  private final ApprovalRequest request;

  Question(ApprovalRequest request) {
    this.request = request;
  }

  /** {@return its number, which no other question of the run has} */
  public int number() {
    return request.number();
  }

  /** {@return the name or address that is asked for} */
  public String host() {
    return request.to().host().toString();
  }

  /** {@return the port that is asked for} */
  public int port() {
    return request.to().port();
  }

  /** {@return how many connections wait} */
  public int connections() {
    return request.connections();
  }

  /** {@return the time until no answer counts as a no} */
  public Duration timeLeft() {
    return Duration.ofSeconds(request.secondsLeft());
  }

  /** {@return all of that, as {@code berm ask --json} names it} */
  public Map<String, Object> fields() {
    Map<String, Object> fields = request.describe();
    fields.put("host", host());
    return fields;
  }

  /** {@return the host and the port} */
  @Override
  public String toString() {
    return request.to().toString();
  }
}
