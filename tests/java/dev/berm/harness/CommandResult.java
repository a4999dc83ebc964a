package dev.berm.harness;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.state.Json;
import java.io.IOException;
import java.util.Map;

/** How a command ended. Output is decoded as Berm decodes names, so no byte is lost. */
public record CommandResult(int status, String out, String err) {
  /** Asserts success, and returns the output without surrounding white space. */
  public String ok() {
    return exits(0).out.strip();
  }

  public CommandResult exits(int expected) {
    assertThat(status).as("the status of %s", this).isEqualTo(expected);
    return this;
  }

  /** Asserts that the command itself ran and failed, with these words on standard error. */
  public CommandResult failsWith(String... words) {
    assertThat(status).as("the status of %s", this).isNotIn(0, 125);
    assertThat(err).contains(words);
    return this;
  }

  /** Asserts that Berm refused, with these words and no stack trace. */
  public CommandResult isRefused(String... words) {
    assertThat(exits(125).err)
        .startsWith("berm: ")
        .contains(words)
        .doesNotContain("Exception", "internal error");
    return this;
  }

  /** Standard error, without the line that sums up what the run changed. */
  public String complaints() {
    return err.replaceFirst("(?m)^berm: the run (changed|made) .*: berm undo \\S+\n", "");
  }

  public Map<String, Object> json() throws IOException {
    return Json.readObject(out.getBytes(UTF_8));
  }
}
