package example;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.berm.api.Policy;
import dev.berm.api.Sandbox;
import dev.berm.api.Tools;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;

/**
 * A coding agent for a local Ollama. Its loop runs on the host, and each tool call in a sandbox
 * with no network. What it changes is held for {@code berm diff} and {@code berm apply}.
 */
public final class OllamaAgent {
  private static final int MAX_TURNS = 50;
  private static final ObjectMapper JSON = new ObjectMapper();

  private OllamaAgent() {}

  public static void main(String[] args) throws IOException, InterruptedException {
    if (args.length != 2) {
      System.err.println("usage: OllamaAgent MODEL TASK");
      System.exit(2);
    }
    ObjectNode chat = JSON.createObjectNode().put("model", args[0]).put("stream", false);
    ArrayNode offered = chat.putArray("tools");
    for (Tools.Tool tool : Tools.list()) {
      ObjectNode function = offered.addObject().put("type", "function").putObject("function");
      function.put("name", tool.name()).put("description", tool.description());
      function.set("parameters", JSON.readTree(tool.schema()));
    }
    ArrayNode messages = chat.putArray("messages");
    messages.addObject().put("role", "user").put("content", args[1]);

    try (HttpClient http = HttpClient.newHttpClient();
        Sandbox sandbox = Sandbox.open(Policy.builder().review().build())) {
      for (int turn = 0; turn < MAX_TURNS; turn++) {
        JsonNode message = ask(http, chat);
        messages.add(message);
        if (message.path("tool_calls").isEmpty()) {
          // The model has read the sandbox's text, so its own may hold a terminal's controls.
          System.out.println(message.path("content").asText().replaceAll("[\\p{C}&&[^\n\t]]", "?"));
          return;
        }
        for (JsonNode call : message.path("tool_calls")) {
          String name = call.at("/function/name").asText();
          Tools.Reply reply = sandbox.tools().call(name, call.at("/function/arguments").toString());
          messages
              .addObject()
              .put("role", "tool")
              .put("tool_name", name)
              .put("content", reply.text());
        }
      }
      throw new IOException("the model has not finished in " + MAX_TURNS + " turns");
    }
  }

  private static JsonNode ask(HttpClient http, JsonNode chat)
      throws IOException, InterruptedException {
    String host = System.getenv().getOrDefault("OLLAMA_HOST", "127.0.0.1:11434");
    URI route = URI.create((host.contains("://") ? "" : "http://") + host + "/api/chat");
    HttpRequest request =
        HttpRequest.newBuilder(route)
            .version(HttpClient.Version.HTTP_1_1)
            .header("Content-Type", "application/json")
            .POST(HttpRequest.BodyPublishers.ofString(chat.toString()))
            .build();
    HttpResponse<String> response = http.send(request, HttpResponse.BodyHandlers.ofString());
    if (response.statusCode() != 200) {
      throw new IOException("Ollama answered " + response.statusCode() + ": " + response.body());
    }
    return JSON.readTree(response.body()).path("message");
  }
}
