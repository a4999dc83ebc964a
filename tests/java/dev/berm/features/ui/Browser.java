package dev.berm.features.ui;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.KernelFixture;
import dev.berm.state.Json;
import java.io.BufferedReader;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;

/**
 * Chromium with one page open, driven through tests/fixtures/js/browser.js. Steps wait for their
 * element.
 */
final class Browser implements AutoCloseable {
  private final Process node;
  private final BufferedReader replies;

  Browser(Path home) throws IOException {
    ProcessBuilder builder =
        new ProcessBuilder(
            "sh",
            "-c",
            "exec node tests/fixtures/js/browser.js \"$(command -v chromium || command -v chromium-browser)\"");
    builder.environment().keySet().retainAll(Set.of("PATH"));
    builder.environment().put("HOME", home.toString());
    builder.environment().put("NODE_PATH", KernelFixture.TOOLS.resolve("web").toString());
    node = builder.redirectErrorStream(true).start();
    replies = node.inputReader(UTF_8);
  }

  /** Takes a step of browser.js, and returns its value. */
  Object step(String... words) throws IOException {
    node.getOutputStream().write((Json.write(List.of(words)) + "\n").getBytes(UTF_8));
    node.getOutputStream().flush();
    String line = replies.readLine();
    assertThat(line).as("the reply to %s", List.of(words)).startsWith("{\"value\"");
    return requireNonNull(Json.readObject(line.getBytes(UTF_8)).get("value"));
  }

  Browser click(String selector) throws IOException {
    step("click", selector);
    return this;
  }

  /** Clicks the button of exactly that name. */
  Browser choose(String name) throws IOException {
    return click("role=button[name=\"" + name + "\"s]");
  }

  Browser tab(String name) throws IOException {
    return click("role=tab[name=\"" + name + "\"]");
  }

  /** Waits until an element of a kind shows a text. */
  Browser see(String selector, String text) throws IOException {
    step("see", selector + ":has-text(" + Json.write(text) + ")");
    return this;
  }

  Browser press(String... keys) throws IOException {
    for (String key : keys) {
      step("press", key);
    }
    return this;
  }

  /** Checks that nothing is cut off or broken at a desktop's, a tablet's and a phone's width. */
  Browser fits() throws IOException {
    for (String width : List.of("390", "900", "1280")) {
      step("resize", width);
      assertThat(step("misfits")).as("what does not fit in %s px", width).isEqualTo(List.of());
    }
    return this;
  }

  List<String> texts(String selector) throws IOException {
    return ((List<?>) step("texts", selector)).stream().map(String::valueOf).toList();
  }

  @Override
  public void close() throws IOException, InterruptedException {
    node.getOutputStream().close();
    if (!node.waitFor(30, TimeUnit.SECONDS)) {
      node.destroyForcibly();
    }
  }
}
