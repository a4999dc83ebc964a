package dev.berm.server.e2b;

import dev.berm.server.HostedProcess;
import dev.berm.server.HostedSandbox;
import dev.berm.server.HttpError;
import dev.berm.server.JsonBody;
import dev.berm.session.exec.ExecResult;
import dev.berm.state.Json;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Commands and terminals. */
final class ProcessRoutes {
  private ProcessRoutes() {}

  static void serve(Exchange exchange, HostedSandbox sandbox, String method)
      throws IOException, InterruptedException {
    switch (method) {
      case "Start" -> follow(exchange, sandbox, sandbox.start(startRequest(exchange, sandbox)));
      case "Connect" -> follow(exchange, sandbox, find(sandbox, exchange.receiveOnly()).listen());
      case "List" ->
          exchange.reply(
              200,
              Json.object(
                  "processes", sandbox.processes().stream().map(ProcessRoutes::describe).toList()));
      case "StreamInput" -> streamInput(exchange, sandbox);
      case "SendInput", "SendSignal", "CloseStdin", "Update" -> {
        JsonBody request = exchange.json();
        control(find(sandbox, request), method, request);
        exchange.reply(200, Map.of());
      }
      default -> throw HttpError.unsupported(exchange.line());
    }
  }

  /** As at E2B, the stream's timeout is the command's, also once its client has disconnected. */
  private static HostedProcess.StartRequest startRequest(Exchange exchange, HostedSandbox sandbox)
      throws IOException {
    JsonBody request = exchange.receiveOnly();
    JsonBody config = request.object("process");
    List<String> words =
        Stream.concat(Stream.of(config.required("cmd")), config.texts("args").stream()).toList();
    String folder = config.text("cwd").orElse("");
    return new HostedProcess.StartRequest(
        sandbox.execRequest(words, folder, config.table("envs"), SandboxRoutes.timeout(exchange)),
        request.bool("stdin").orElse(true),
        request.has("pty") ? Optional.of(size(request)) : Optional.empty(),
        request.text("tag"),
        config);
  }

  private static HostedProcess.Size size(JsonBody request) {
    JsonBody size = request.object("pty").object("size");
    return new HostedProcess.Size(
        size.number("rows", 0, 65535).orElse(24L).intValue(),
        size.number("cols", 0, 65535).orElse(80L).intValue());
  }

  private static Map<String, Object> describe(HostedProcess process) {
    return Json.object(
        "pid", process.pid(),
        "tag", process.request().tag().orElse(null),
        "config", process.request().config().members());
  }

  private static HostedProcess find(HostedSandbox sandbox, JsonBody request) {
    JsonBody selector = request.object("process");
    long pid = selector.number("pid", 0, 1L << 32).orElse(0L);
    Optional<String> tag = selector.text("tag");
    return sandbox.processes().stream()
        .filter(
            process -> tag.isPresent() ? process.request().tag().equals(tag) : process.pid() == pid)
        .findFirst()
        .orElseThrow(() ->
            new HttpError(
                404, "no command of this sandbox runs as " + tag.orElse(Long.toString(pid))));
  }

  private static void control(HostedProcess process, String method, JsonBody request)
      throws IOException {
    switch (method) {
      case "SendInput" -> writeInput(process, request.object("input"));
      case "CloseStdin" -> process.endInput();
      case "Update" -> process.resize(size(request));
      default -> {
        switch (String.valueOf(request.members().get("signal"))) {
          case "SIGNAL_SIGKILL", "9" -> process.kill();
          case "SIGNAL_SIGTERM", "15" -> process.terminate();
          default ->
              throw new HttpError(400, "\"signal\" must be SIGNAL_SIGTERM or SIGNAL_SIGKILL");
        }
      }
    }
  }

  private static void writeInput(HostedProcess process, JsonBody input) {
    input.bytes("stdin").ifPresent(bytes -> process.writeInput(bytes, false));
    input.bytes("pty").ifPresent(bytes -> process.writeInput(bytes, true));
  }

  private static void streamInput(Exchange exchange, HostedSandbox sandbox) throws IOException {
    HostedProcess process =
        find(sandbox, exchange.receive().orElse(new JsonBody(Map.of())).object("start"));
    for (Optional<JsonBody> next = exchange.receive();
        next.isPresent();
        next = exchange.receive()) {
      writeInput(process, next.get().object("data").object("input"));
    }
    exchange.send(Map.of());
  }

  private static void follow(
      Exchange exchange, HostedSandbox sandbox, HostedProcess.Listener listener)
      throws IOException, InterruptedException {
    try (listener) {
      send(exchange, "start", Json.object("pid", listener.pid()));
      while (true) {
        switch (listener.next(SandboxRoutes.KEEPALIVE).orElse(null)) {
          case null -> send(exchange, "keepalive", Map.of());
          case HostedProcess.Output output ->
              send(exchange, "data", Map.of(output.stream(), output.base64()));
          case HostedProcess.End end -> {
            send(exchange, "end", endEvent(sandbox, end.result()));
            return;
          }
        }
      }
    }
  }

  private static void send(Exchange exchange, String kind, Map<String, ?> content)
      throws IOException {
    exchange.send(Map.of("event", Map.of(kind, content)));
  }

  /** A failure's text also says what the gateway has refused, and which limit was met. */
  private static Map<String, Object> endEvent(HostedSandbox sandbox, ExecResult result) {
    if (result.timedOut()) {
      throw new HttpError(504, "the command has reached its timeout, and was ended");
    }
    if (result.signal() != 0 && !sandbox.isOpen()) {
      throw new HttpError(
          502,
          Stream.concat(Stream.of(HttpError.gone().getMessage()), result.warnings().stream())
              .collect(Collectors.joining("; ")));
    }
    String status =
        switch (result.signal()) {
          case 0 -> "exit status " + result.status();
          case 9 -> "signal: killed";
          case 15 -> "signal: terminated";
          default -> "signal: " + result.signal();
        };
    String error =
        Stream.concat(Stream.of(status), result.notes().stream()).collect(Collectors.joining("\n"));
    return Json.object(
        "exitCode",
        result.signal() == 0 ? result.status() : -1,
        "exited",
        result.signal() == 0,
        "status",
        status,
        "error",
        result.status() == 0 ? null : error);
  }
}
