package dev.berm.features.server;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.KernelFixture;
import dev.berm.harness.RunningCommand;
import dev.berm.state.Json;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** A client of a berm serve: through E2B's SDK, and by plain requests for what that never sends. */
public final class HostingContract {
  static final String TEMPLATE = "[network]\nallow = [\"allowed.test\", \"*.wild.test\"]\n";

  /** Each sandbox's, on any backend. */
  static final String[] BASICS = {"create", "commands", "signals", "terminal", "files", "kill"};

  record Answer(int status, String text) {
    Map<String, Object> json() throws IOException {
      return Json.readObject(text.getBytes(UTF_8));
    }

    void refuses(int expected, String words) throws IOException {
      assertThat(status).as(text).isEqualTo(expected);
      assertThat(json()).containsEntry("code", expected);
      assertThat(json().get("message")).asString().contains(words);
    }
  }

  final String url;
  private final KernelFixture test;
  private final HttpClient client =
      HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

  HostingContract(KernelFixture test, String url) {
    this.test = test;
    this.url = url;
    test.env.putAll(Map.of("E2B_API_URL", url, "E2B_SANDBOX_URL", url));
  }

  /** Some steps of e2b.js, or all. */
  RunningCommand startSdk(String... steps) throws IOException {
    return startScript("e2b.js", steps);
  }

  /** Some steps of clients.js, which has @e2b/code-interpreter too. */
  void runClientSteps(String... steps) throws Exception {
    startScript("clients.js", steps).finish().ok();
  }

  /** Some steps of the requests that E2B's Python SDK makes with httpx. */
  void replayPython(String... steps) throws Exception {
    Path script =
        test.write(
            "~/e2b_requests.py", Files.readString(Path.of("tests/fixtures/py/e2b_requests.py")));
    test.start(
            Stream.concat(Stream.of("/usr/bin/python3", script.toString()), Stream.of(steps))
                .toList())
        .finish()
        .ok();
  }

  /** All of those that need no ipykernel inside. allowed.test must answer, and OTHER_KEY be set. */
  void checkClients() throws Exception {
    runClientSteps("variables", "metrics", "narrowing", "noKernel");
    replayPython("control", "commands", "files", "watchers", "concurrent");
  }

  RunningCommand startScript(String name, String... steps) throws IOException {
    Path script = test.write("~/" + name, Files.readString(Path.of("tests/fixtures/js", name)));
    return test.start(
        Stream.concat(
                Stream.of(
                    "node", script.toString(), KernelFixture.TOOLS.resolve("agents").toString()),
                Stream.of(steps))
            .toList());
  }

  /** Runs the body of an async function that has the SDK's Sandbox, and sh(sandbox, script). */
  public String sdk(String script) throws Exception {
    String program =
        """
        const { Sandbox } = require(require.resolve("e2b", { paths: [process.argv[1]] }));
        const sh = (box, script) => box.commands.run(script).catch((e) => e).then((r) => r.stdout ?? r.message);
        (async () => { %s })().then((result) => { console.log(result); process.exit(0); });
        """
            .formatted(script);
    return test.start(
            List.of("node", "-e", program, KernelFixture.TOOLS.resolve("agents").toString()))
        .finish()
        .ok();
  }

  /** With the key in E2B_API_KEY. The line is a method and a path. */
  Answer send(String line, String body, String... headers) throws Exception {
    String[] words = line.split(" ", 2);
    HttpRequest.Builder request =
        HttpRequest.newBuilder(URI.create(url + words[1]))
            .method(words[0], HttpRequest.BodyPublishers.ofString(body))
            .timeout(Duration.ofSeconds(RunningCommand.PATIENCE_SECONDS))
            .header("X-API-Key", test.env.get("E2B_API_KEY"));
    for (int i = 0; i < headers.length; i += 2) {
      request.setHeader(headers[i], headers[i + 1]);
    }
    HttpResponse<String> response =
        client.send(request.build(), HttpResponse.BodyHandlers.ofString());
    return new Answer(response.statusCode(), response.body());
  }

  /** Returns the new sandbox's id. */
  String create(String body) throws Exception {
    Answer answer = send("POST /v2/sandboxes", body);
    assertThat(answer.status).as(answer.text).isEqualTo(201);
    return answer.json().get("sandboxID").toString();
  }
}
