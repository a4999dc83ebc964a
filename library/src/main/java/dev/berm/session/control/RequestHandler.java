package dev.berm.session.control;

import dev.berm.BermException;
import dev.berm.config.OptionWord;
import dev.berm.core.gateway.Connection;
import dev.berm.core.gateway.Gateway;
import dev.berm.core.gateway.Listener;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Quantity;
import dev.berm.core.os.TerminalEscaper;
import dev.berm.core.rules.Endpoint;
import dev.berm.network.LiveRuleEditor;
import dev.berm.policy.LiveGrant;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.stream.Stream;

/**
 * Serves one connection of {@code berm request}; native/request/request.c describes the bytes. It
 * can add a request and wait for it. Answers come only through the control socket.
 *
 * @param home the user's
 * @param homeInside where HOME points, which is elsewhere on a backend without mounts
 */
public record RequestHandler(GrantRequests requests, FilePath home, String homeInside)
    implements Listener.Handler {
  private static final int MAX_BYTES = 16 << 10;
  private static final int MAX_REASON = 500;
  private static final int USUAL_WAIT_SECONDS = 60;
  private static final int MAX_WAIT_SECONDS = 600;
  private static final int NO_ANSWER = 2;
  private static final String USAGE = "see: berm request --help";

  private record Words(RequestedGrant grant, String reason, int seconds) {}

  @Override
  public void serve(Gateway gateway, Connection connection, Endpoint to) throws IOException {
    Fd client = connection.client();
    byte[] bytes = client.readUpTo(MAX_BYTES + 1);
    String ask = "berm ask " + requests.run();
    try {
      Words words = parse(bytes);
      CompletableFuture<GrantRequests.Outcome> outcome = requests.submit(words.grant, words.reason);
      if (!outcome.isDone() && words.seconds > 0) {
        send(client, "-", "asked the user, who answers with: " + ask);
      }
      GrantRequests.Outcome answer = outcome.get(words.seconds, TimeUnit.SECONDS);
      send(client, answer.granted() ? 0 : 1, answer.text());
    } catch (BermException e) {
      send(client, e.status(), e.getMessage());
    } catch (TimeoutException | ExecutionException | InterruptedException _) {
      send(
          client,
          NO_ANSWER,
          "no answer yet; tell the user to run \"%s\" in another terminal. A later yes still takes effect, and repeating this command waits again"
              .formatted(ask));
    }
  }

  private static void send(Fd client, Object kind, String text) throws IOException {
    client.write(OsText.encode(kind + " " + TerminalEscaper.escape(text) + "\n"));
  }

  private Words parse(byte[] bytes) {
    if (bytes.length > MAX_BYTES) {
      throw new BermException("the request is too long; give a shorter reason");
    }
    if (bytes.length == 0 || bytes[0] != '/' || bytes[bytes.length - 1] != 0) {
      throw new BermException("the request is malformed; " + USAGE);
    }
    Iterator<String> words = OsText.words(bytes).iterator();
    FilePath folder = FilePath.of(words.next());
    List<RequestedGrant> grants = new ArrayList<>();
    String reason = "";
    int seconds = USUAL_WAIT_SECONDS;
    while (words.hasNext()) {
      OptionWord option = OptionWord.parse(words.next());
      String flag = option.flag();
      if (!flag.startsWith("--") || (option.value().isEmpty() && !words.hasNext())) {
        throw new BermException('"' + flag + "\" is not an option with a value; " + USAGE);
      }
      String value = option.value().orElseGet(words::next);
      switch (flag) {
        case "--reason" -> reason = value;
        case "--wait" -> seconds = seconds(value);
        default -> grants.add(grant(flag, value, folder));
      }
    }
    if (grants.size() != 1) {
      throw new BermException("a request names exactly one grant; " + USAGE);
    }
    return new Words(grants.getFirst(), oneLine(reason), seconds);
  }

  private static int seconds(String text) {
    try {
      return Quantity.whole(text, 0, MAX_WAIT_SECONDS, "a number of seconds");
    } catch (IllegalArgumentException e) {
      throw new BermException("--wait: " + e.getMessage());
    }
  }

  private RequestedGrant grant(String flag, String value, FilePath folder) {
    if (flag.equals(RequestedGrant.HOST)) {
      return new RequestedGrant(flag, LiveRuleEditor.parse(value).toString());
    }
    if (Stream.of(LiveGrant.Kind.values()).noneMatch(kind -> kind.flag().equals(flag))) {
      throw new BermException(flag + " cannot be requested; " + USAGE);
    }
    boolean inHome = homeInside.length() > 1 && (value + "/").startsWith(homeInside + "/");
    String meant = inHome ? "~" + value.substring(homeInside.length()) : value;
    return RequestedGrant.of(LiveGrant.parse(flag, meant, folder, home));
  }

  /** Runs of spaces could push a forged question to the start of a terminal's next row. */
  private static String oneLine(String reason) {
    String line = reason.replaceAll("[\\s\\p{Z}]+", " ").strip();
    if (line.isEmpty() || line.length() > MAX_REASON) {
      throw new BermException(
          "tell the user why with --reason TEXT, in at most " + MAX_REASON + " characters");
    }
    return line;
  }
}
