package dev.berm.api;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.core.os.TerminalEscaper;
import dev.berm.state.Json;
import dev.berm.tools.ToolDefinition;
import dev.berm.tools.Toolbox;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Tools to give a model: {@code run_bash}, {@code read_file}, {@code write_file}, {@code
 * edit_file}, {@code list_files}, {@code search} and {@code webfetch}. Each does its work inside
 * the sandbox, caps its output, and logs its verdict. Any thread may call them.
 */
public final class Tools {
  private final Toolbox toolbox;

  Tools(Toolbox toolbox) {
    this.toolbox = toolbox;
  }

  /** {@return what to tell the model about each tool} Later releases may add tools. */
  public static List<Tool> list() {
    return ToolDefinition.all().stream().map(Tool::new).toList();
  }

  /** Calls a tool with the JSON object that the model wrote as its arguments. */
  public Reply call(String tool, String json) throws InterruptedException {
    try {
      return call(tool, Json.readObject((json.isBlank() ? "{}" : json).getBytes(UTF_8)));
    } catch (IOException e) {
      return new Reply(
          toolbox.fail(tool, "the arguments are not one JSON object; write them again"));
    }
  }

  /** Calls a tool with arguments that are strings, numbers or booleans. */
  public Reply call(String tool, Map<String, ? extends @Nullable Object> arguments)
      throws InterruptedException {
    return call(tool, arguments, _ -> {});
  }

  /**
   * Calls a tool. A refusal, a bad argument or a failure is a {@linkplain Reply#isError reply}.
   *
   * @param progress takes a line now and then, on this thread, and should return at once
   * @throws InterruptedException once the work and all that it started have been ended
   */
  public Reply call(
      String tool, Map<String, ? extends @Nullable Object> arguments, Consumer<String> progress)
      throws InterruptedException {
    return new Reply(toolbox.call(tool, arguments, progress));
  }

  /** The description of one tool. */
  public static final class Tool {
    private final ToolDefinition definition;

    private Tool(ToolDefinition definition) {
      this.definition = definition;
    }

    /** {@return the name to call it by} */
    public String name() {
      return definition.name();
    }

    /** {@return what it does, for the model} */
    public String description() {
      return definition.description();
    }

    /** {@return the JSON Schema of its arguments, as JSON} */
    public String schema() {
      return Json.write(definition.schema());
    }

    /** {@return whether it changes nothing} */
    public boolean isReadOnly() {
      return !definition.effects().contains("writes");
    }

    /** {@return whether a second call with the same arguments changes nothing more} */
    public boolean isIdempotent() {
      return isReadOnly() || definition.effects().contains("idempotent");
    }

    /** {@return whether it can reach other hosts} */
    public boolean usesNetwork() {
      return definition.effects().contains("network");
    }
  }

  /** What to give back to the model. */
  public static final class Reply {
    private final Toolbox.Answer answer;

    private Reply(Toolbox.Answer answer) {
      this.answer = answer;
    }

    /** {@return the output, or the reason for a refusal or a failure} */
    public String text() {
      return answer.text();
    }

    /** {@return whether the call was refused or failed, or its command's status was not 0} */
    public boolean isError() {
      return answer.failed();
    }

    @Override
    public String toString() {
      return TerminalEscaper.escape(text());
    }
  }
}
