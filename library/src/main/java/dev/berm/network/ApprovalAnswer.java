package dev.berm.network;

import dev.berm.BermException;
import java.util.Locale;

/** The user's answer to an {@link ApprovalRequest}. */
public enum ApprovalAnswer {
  /** Yes to the connections that are waiting now. */
  ONCE,
  /** Yes until the run ends. */
  RUN,
  /** Yes in this run and in the project's later ones. */
  ALWAYS,
  /** No until the run ends. */
  NO;

  public static ApprovalAnswer parse(String text) {
    for (ApprovalAnswer answer : values()) {
      if (answer.toString().equals(text)) {
        return answer;
      }
    }
    throw new BermException('"' + text + "\" is not an answer; write once, run, always or no");
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
