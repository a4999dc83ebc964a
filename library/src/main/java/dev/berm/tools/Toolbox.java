package dev.berm.tools;

import dev.berm.BermException;
import dev.berm.live.LiveSandbox;
import dev.berm.text.Json;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Takes a model's calls of tools. Whatever goes wrong becomes a reply that it can act on. */
public final class Toolbox {
  private static final int MAX_LOGGED = 300;

  /** What the model is told. */
  public record Answer(String text, boolean failed) {}

  private final LiveSandbox sandbox;
  private final Checks checks;
  private final List<Spec> specs = Spec.all();
  private final FileTools files = new FileTools();

  public Toolbox(LiveSandbox sandbox) {
    this(sandbox, new PolicyChecks(sandbox.site()));
  }

  Toolbox(LiveSandbox sandbox, Checks checks) {
    this.sandbox = sandbox;
    this.checks = checks;
  }

  public Answer call(
      String tool, Map<String, ? extends @Nullable Object> arguments, Consumer<String> progress)
      throws InterruptedException {
    try {
      sandbox.requireOpen();
      return new Answer(perform(tool, arguments, progress), false);
    } catch (Fault e) {
      return e.isLogged ? new Answer(e.text, true) : fail(tool, e.text);
    } catch (BermException e) {
      return fail(tool, e.getMessage());
    }
  }

  /** Only the first line is logged, since the rest may be a file's or a page's content. */
  public Answer fail(String tool, String text) {
    String first = sandbox.site().vault().conceal(text.lines().findFirst().orElse(""));
    sandbox
        .site()
        .log()
        .record(
            "tool", Json.object("tool", brief(tool), "verdict", "failed", "error", brief(first)));
    return new Answer(text, true);
  }

  private static String brief(String text) {
    return text.length() > MAX_LOGGED ? text.substring(0, MAX_LOGGED) + "..." : text;
  }

  private String perform(
      String tool, Map<String, ? extends @Nullable Object> arguments, Consumer<String> progress)
      throws Fault, InterruptedException {
    List<String> names = specs.stream().map(Spec::name).toList();
    if (!names.contains(tool)) {
      throw new Fault(
          "there is no tool \"" + tool + "\"; the tools are " + String.join(", ", names));
    }
    Inputs inputs = new Inputs(specs.get(names.indexOf(tool)), arguments);
    Errand errand = new Errand(sandbox, checks, tool, inputs, progress);
    return switch (tool) {
      case "run_bash" -> Bash.run(errand);
      case "read_file" -> files.read(errand);
      case "write_file" -> files.write(errand);
      case "edit_file" -> files.edit(errand);
      case "list_files" -> Finder.list(errand);
      case "search" -> Finder.search(errand);
      case "webfetch" -> WebFetch.fetch(errand);
      default -> throw new IllegalStateException(tool);
    };
  }
}
