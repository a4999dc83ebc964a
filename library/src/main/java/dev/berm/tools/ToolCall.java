package dev.berm.tools;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.audit.AuditLog;
import dev.berm.audit.RemedyText;
import dev.berm.core.os.FilePath;
import dev.berm.core.plan.Mount;
import dev.berm.core.plan.Plan;
import dev.berm.core.rules.FileRules;
import dev.berm.core.rules.RuleDecision;
import dev.berm.session.exec.ExecRequest;
import dev.berm.session.exec.ExecResult;
import dev.berm.session.exec.HeadTailBuffer;
import dev.berm.session.exec.LiveSandbox;
import dev.berm.session.exec.OutputCapture;
import dev.berm.state.Json;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * One call of a tool. Its verdicts are logged, and ordinary programs do its work inside the
 * sandbox, so no file access rests on a check in this process.
 */
record ToolCall(
    LiveSandbox sandbox,
    Preflight preflight,
    String tool,
    ToolArguments arguments,
    Consumer<String> progress) {
  /** The bytes of a file or a page that one reply may hold. */
  static final int MAX_REPLY = 50_000;

  private static final long HELPER_MILLIS = 120_000;

  /** What a helper program printed. With {@code cut}, it was stopped for printing more. */
  @SuppressWarnings("ArrayRecordComponent")
  record Output(ExecResult result, byte[] out, boolean cut, String errors) {
    boolean failed() {
      return result.status() != 0 && !cut;
    }

    String text() {
      return new String(out, UTF_8);
    }

    String errorText() {
      return Stream.concat(Stream.of(errors), result.notes().stream())
          .filter(line -> !line.isEmpty())
          .collect(Collectors.joining("\n"));
    }
  }

  /** Logs a verdict, and throws if it is a refusal. */
  void logVerdict(String field, Object value, String what, Optional<RuleDecision> refusal)
      throws ToolException {
    Map<String, Object> event = Json.object("tool", tool, field, value, "verdict", "allowed");
    refusal.ifPresent(decision -> event.putAll(AuditLog.describe(decision)));
    sandbox.session().log().record("tool", event);
    if (refusal.isPresent()) {
      throw new ToolException(RemedyText.forAgent(what, refusal.get()), true);
    }
  }

  /** Checks a path against the policy, and returns it in a form that cannot pass for an option. */
  String checkPath(String given, boolean write) throws ToolException {
    if (given.isEmpty() || given.indexOf(0) >= 0 || given.length() > 4096) {
      throw new ToolException("the path is empty, too long, or holds a NUL character; name a file");
    }
    String path =
        given.equals("~") || given.startsWith("~/")
            ? sandbox.session().resolved().host().namedHome() + given.substring(1)
            : given.startsWith("/") || given.startsWith("./") || given.equals(".")
                ? given
                : "./" + given;
    logVerdict(
        "path",
        sandbox.session().plan().folder().resolve(path),
        (write ? "to write " : "to read ") + given,
        preflight.pathDenial(path, write));
    return path;
  }

  /** A note if the path is in a private folder, which the model may mistake for the user's. */
  String privateFolderNote(String text, boolean write) {
    Plan plan = sandbox.session().files().plan();
    FilePath path = plan.folder().resolve(text);
    FileRules rules = sandbox.session().files().rules();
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

  Output run(List<String> words, int limit) throws InterruptedException {
    return run(words, new byte[0], limit);
  }

  Output run(List<String> words, byte[] input, int limit) throws InterruptedException {
    HeadTailBuffer out = new HeadTailBuffer(limit, 0);
    HeadTailBuffer errors = new HeadTailBuffer(1 << 16, 0);
    ExecResult result =
        OutputCapture.run(
            sandbox,
            new ExecRequest(words, ".", Map.of(), HELPER_MILLIS),
            input,
            List.of(
                (bytes, count) -> {
                  out.take(bytes, count);
                  return out.omitted() == 0;
                },
                errors));
    return new Output(
        result, out.head(), out.omitted() > 0, new String(errors.head(), UTF_8).strip());
  }
}
