package dev.berm.network;

import dev.berm.core.gateway.ErrorResponse;
import dev.berm.core.rules.RuleDecision;

/** The HTTP answer to a refused request, with the setting that would allow it. */
public final class RefusalResponse {
  private RefusalResponse() {}

  public static ErrorResponse of(int status, Object what, RuleDecision decision) {
    String remedy =
        decision
            .remedy()
            .map(way ->
                way.flag()
                        .map(flag -> "To allow it, pass " + flag)
                        .orElse("To allow it, add this to the policy:\n\n" + way.line())
                    + "\n")
            .orElse("");
    return ErrorResponse.refusal(status, what, decision.rule(), remedy);
  }
}
