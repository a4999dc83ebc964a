package dev.berm.tools;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.live.Capture;
import dev.berm.live.Clip;
import dev.berm.live.Finish;
import dev.berm.live.LiveSandbox;
import dev.berm.live.Order;
import dev.berm.plan.Mount;
import dev.berm.plan.Plan;
import dev.berm.policy.Decision;
import dev.berm.policy.FileRules;
import dev.berm.text.FilePath;
import dev.berm.text.Json;
import dev.berm.trace.Advice;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** One call of a tool: its verdicts go to the log, and its work is done inside the sandbox. */
final class Errand {
  /** The bytes of a file or a page that one reply may hold. */
  static final int MAX_REPLY = 50_000;

  private static final long HELPER_MILLIS = 120_000;

  /** What a helper program printed. With {@code cut}, it was stopped for printing more. */
  @SuppressWarnings("ArrayRecordComponent")
  record Output(Finish finish, byte[] out, boolean cut, String errors) {
    boolean failed() {
      return finish.status() != 0 && !cut;
    }

    String text() {
      return new String(out, UTF_8);
    }

    String complaint() {
      return Stream.concat(Stream.of(errors), finish.notes().stream())
          .filter(line -> !line.isEmpty())
          .collect(Collectors.joining("\n"));
    }
  }

  final LiveSandbox sandbox;
  final Checks checks;
  final Inputs inputs;
  final Consumer<String> progress;
  private final String tool;

  Errand(
      LiveSandbox sandbox, Checks checks, String tool, Inputs inputs, Consumer<String> progress) {
    this.sandbox = sandbox;
    this.checks = checks;
    this.tool = tool;
    this.inputs = inputs;
    this.progress = progress;
  }

  /** Logs a verdict, and throws if it is a refusal. */
  void pass(String field, Object value, String what, Optional<Decision> refusal) throws Fault {
    Map<String, Object> event = Json.object("tool", tool, field, value, "verdict", "allowed");
    refusal.ifPresent(decision -> event.putAll(decision.describe()));
    sandbox.site().log().record("tool", event);
    if (refusal.isPresent()) {
      throw new Fault(Advice.forAgent(what, refusal.get()), true);
    }
  }

  /** Returns the path in a form that no program takes for an option. */
  String admit(String given, boolean write) throws Fault {
    if (given.isEmpty() || given.indexOf(0) >= 0 || given.length() > 4096) {
      throw new Fault("the path is empty, too long, or holds a NUL character; name a file");
    }
    String path =
        given.equals("~") || given.startsWith("~/")
            ? sandbox.site().setup().host().namedHome() + given.substring(1)
            : given.startsWith("/") || given.startsWith("./") || given.equals(".")
                ? given
                : "./" + given;
    pass(
        "path",
        sandbox.site().plan().folder().resolve(path),
        (write ? "to write " : "to read ") + given,
        checks.againstPath(path, write));
    return path;
  }

  /** Says so if the path is one of the sandbox's own, which the model may take for the user's. */
  String remarkOn(String text, boolean write) {
    Plan plan = sandbox.site().plan();
    FilePath path = plan.folder().resolve(text);
    FileRules rules = plan.policy().files().rules();
    return plan.mountHolding(path)
        .filter(mount -> mount.kind() == Mount.Kind.PRIVATE || mount.kind() == Mount.Kind.TEMPORARY)
        .map(mount ->
            "\nThe sandbox has its own "
                + mount.path()
                + ", apart from the user's"
                + (write ? rules.mayWrite(path) : rules.mayRead(path))
                    .remedy()
                    .map(remedy -> "; the user can grant theirs with " + remedy.brief())
                    .orElse(""))
        .orElse("");
  }

  Output run(List<String> words, byte[] input, int limit) throws InterruptedException {
    Clip out = new Clip(limit, 0);
    Clip errors = new Clip(1 << 16, 0);
    Finish finish =
        Capture.run(
            sandbox,
            new Order(words, ".", Map.of(), HELPER_MILLIS),
            input,
            List.of(
                (bytes, count) -> {
                  out.take(bytes, count);
                  return out.omitted() == 0;
                },
                errors));
    return new Output(
        finish, out.head(), out.omitted() > 0, new String(errors.head(), UTF_8).strip());
  }
}
