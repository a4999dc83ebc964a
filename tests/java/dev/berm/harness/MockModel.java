package dev.berm.harness;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.Headers;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpHandler;
import dev.berm.state.Json;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.UUID;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;

/** A model that makes the shell tool calls that a test has queued, one a turn, and then stops. */
public abstract class MockModel implements HttpHandler {
  public static final String LAST_WORDS = "The mock model has finished.";

  /** A request for a turn. */
  public record Turn(Headers headers, Map<String, Object> body) {}

  private final Queue<String> commands = new ConcurrentLinkedQueue<>();
  private final List<Turn> turns = new CopyOnWriteArrayList<>();

  /** How the path of a request for a turn ends. */
  public abstract String route();

  /** The events of an answer that calls the shell tool. */
  abstract List<Map<String, Object>> call(String id, String command);

  /** The events of an answer that ends the turn. */
  abstract List<Map<String, Object>> say(String id, String text);

  /** What the tools answered in a request's conversation, oldest first. */
  abstract List<String> toolResults(Map<String, Object> body);

  /** For an API that puts the request into an envelope. */
  Map<String, Object> unwrap(Map<String, Object> body) {
    return body;
  }

  public void willRun(String... scripts) {
    commands.addAll(List.of(scripts));
  }

  public List<Turn> turns() {
    return List.copyOf(turns);
  }

  public Turn lastTurn() {
    return turns.getLast();
  }

  public List<String> toolResults() {
    return toolResults(lastTurn().body());
  }

  @Override
  public void handle(HttpExchange exchange) throws IOException {
    byte[] request = exchange.getRequestBody().readAllBytes();
    if (!exchange.getRequestMethod().equals("POST")
        || !exchange.getRequestURI().getPath().endsWith(route())) {
      exchange.sendResponseHeaders(404, -1);
      return;
    }
    Map<String, Object> body = unwrap(Json.readObject(request));
    String command = null;
    // A request with no tools is an aside, such as for a title.
    if (!Json.list(body, "tools").isEmpty()) {
      turns.add(new Turn(exchange.getRequestHeaders(), body));
      command = commands.poll();
    }
    String id = UUID.randomUUID().toString().replace("-", "");
    exchange.getResponseHeaders().set("Content-Type", "text/event-stream");
    exchange.sendResponseHeaders(200, 0);
    for (Map<String, Object> event : command == null ? say(id, LAST_WORDS) : call(id, command)) {
      String text =
          (event.containsKey("type") ? "event: " + event.get("type") + "\n" : "")
              + "data: "
              + Json.write(event)
              + "\n\n";
      exchange.getResponseBody().write(text.getBytes(UTF_8));
      exchange.getResponseBody().flush();
    }
  }

  /** The objects in the list under a key. */
  public static Stream<Map<?, ?>> objects(Map<?, ?> parent, String key) {
    return Json.list(parent, key).stream().map(item -> (Map<?, ?>) item);
  }
}
