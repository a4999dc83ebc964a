package dev.berm.core.gateway;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.core.os.Fd;
import dev.berm.core.os.Poll;
import dev.berm.core.os.Sockets;
import dev.berm.core.rules.Endpoint;
import dev.berm.core.rules.Remedy;
import dev.berm.core.rules.RuleDecision;
import java.io.IOException;

/** An HTTP answer of the gateway's own, in words that both people and agents can act on. */
public record ErrorResponse(int status, String text) {
  public static ErrorResponse refusal(int status, Object what, RuleDecision decision) {
    String remedy = decision.remedy().map(ErrorResponse::advice).orElse("");
    return new ErrorResponse(
        status, "berm: refused " + what + ": " + decision.rule() + "\n" + remedy);
  }

  private static String advice(Remedy remedy) {
    return remedy.flag().isPresent()
        ? "To allow it, pass " + remedy.flag().get() + "\n"
        : "To allow it, add this to the policy:\n\n" + remedy.line() + "\n";
  }

  public static ErrorResponse failure(Endpoint to, String reason) {
    return new ErrorResponse(502, "berm: cannot reach " + to + ": " + reason + "\n");
  }

  /** Sends this as the last thing on a connection. */
  public void sendTo(Fd client) throws IOException {
    byte[] body = text.getBytes(UTF_8);
    String head =
        "HTTP/1.1 "
            + status
            + " Refused by Berm\r\nConnection: close\r\nContent-Type: text/plain; charset=utf-8\r\nContent-Length: "
            + body.length;
    sendLast(client, head + "\r\n\r\n" + text);
  }

  public static void sendLast(Fd client, String answer) throws IOException {
    client.write(answer.getBytes(UTF_8));
    Sockets.endOutput(client);
    // close(2) with unread input sends RST, which could overtake the answer.
    byte[] ignored = new byte[1 << 14];
    int rounds = 64;
    while (rounds > 0
        && Poll.one(client, Poll.READ, 200)
        && client.read(ignored, 0, ignored.length) > 0) {
      rounds--;
    }
  }
}
