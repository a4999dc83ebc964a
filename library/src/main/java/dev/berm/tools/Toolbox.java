package dev.berm.tools;

import dev.berm.BermException;
import dev.berm.audit.AuditLog;
import dev.berm.os.Ellipsis;
import dev.berm.session.exec.LiveSandbox;
import dev.berm.state.Json;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Runs a model's tool calls. Every failure becomes a reply that the model can act on. */
public final class Toolbox {
  private static final int MAX_LOGGED = 300;

  /** What the model is told. */
  public record Answer(String text, boolean failed) {}

  private final LiveSandbox sandbox;
  private final Preflight preflight;
  private final List<ToolDefinition> definitions = ToolDefinition.all();
  private final FileTools files = new FileTools();

  public Toolbox(LiveSandbox sandbox) {
    this(sandbox, new PolicyChecks(sandbox.session()));
  }

  public Toolbox(LiveSandbox sandbox, Preflight preflight) {
    this.sandbox = sandbox;
    this.preflight = preflight;
  }

  public Answer call(
      String tool, Map<String, ? extends @Nullable Object> arguments, Consumer<String> progress)
      throws InterruptedException {
    try {
      sandbox.requireOpen();
      return new Answer(perform(tool, arguments, progress), false);
    } catch (ToolException e) {
      return e.isLogged ? new Answer(e.text, true) : fail(tool, e.text);
    } catch (BermException e) {
      return fail(tool, e.getMessage());
    }
  }

  /** Only the first line is logged, since the rest may be a file's or a page's content. */
  public Answer fail(String tool, String text) {
    String first =
        sandbox.session().secrets().replaceWithPlaceholders(text.lines().findFirst().orElse(""));
    String name = Ellipsis.truncate(tool, MAX_LOGGED);
    String error = Ellipsis.truncate(first, MAX_LOGGED);
    AuditLog log = sandbox.session().log();
    log.record("tool", Json.object("tool", name, "verdict", "failed", "error", error));
    return new Answer(text, true);
  }

  private String perform(
      String tool, Map<String, ? extends @Nullable Object> arguments, Consumer<String> progress)
      throws ToolException, InterruptedException {
    List<String> names = definitions.stream().map(ToolDefinition::name).toList();
    if (!names.contains(tool)) {
      throw new ToolException(
          "there is no tool \"" + tool + "\"; the tools are " + String.join(", ", names));
    }
    ToolArguments inputs = new ToolArguments(definitions.get(names.indexOf(tool)), arguments);
    ToolCall call = new ToolCall(sandbox, preflight, tool, inputs, progress);
    return switch (tool) {
      case "run_bash" -> Bash.run(call);
      case "read_file" -> files.read(call);
      case "write_file" -> files.write(call);
      case "edit_file" -> files.edit(call);
      case "list_files" -> SearchTools.list(call);
      case "search" -> SearchTools.search(call);
      case "webfetch" -> WebFetch.fetch(call);
      default -> throw new IllegalStateException(tool);
    };
  }
}
