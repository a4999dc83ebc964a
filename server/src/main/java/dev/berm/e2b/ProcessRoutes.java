package dev.berm.e2b;

import dev.berm.hosting.Fields;
import dev.berm.hosting.Refusal;
import dev.berm.hosting.Room;
import dev.berm.hosting.Task;
import dev.berm.live.Finish;
import dev.berm.text.Json;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Commands and terminals. */
final class ProcessRoutes {
  private ProcessRoutes() {}

  static void serve(Exchange exchange, Room room, String method)
      throws IOException, InterruptedException {
    switch (method) {
      case "Start" -> follow(exchange, room, room.start(wish(exchange, room)));
      case "Connect" -> follow(exchange, room, find(room, exchange.receiveOnly()).listen());
      case "List" ->
          exchange.reply(
              200,
              Json.object(
                  "processes", room.tasks().stream().map(ProcessRoutes::describe).toList()));
      case "StreamInput" -> streamInput(exchange, room);
      case "SendInput", "SendSignal", "CloseStdin", "Update" -> {
        Fields request = exchange.json();
        steer(find(room, request), method, request);
        exchange.reply(200, Map.of());
      }
      default -> throw Refusal.unsupported(exchange.line());
    }
  }

  /** As at E2B, the stream's timeout is the command's, also once its client has disconnected. */
  private static Task.Wish wish(Exchange exchange, Room room) throws IOException {
    Fields request = exchange.receiveOnly();
    Fields config = request.object("process");
    List<String> words =
        Stream.concat(Stream.of(config.required("cmd")), config.texts("args").stream()).toList();
    return new Task.Wish(
        room.order(
            words,
            config.text("cwd").orElse(""),
            config.table("envs"),
            SandboxRoutes.timeout(exchange)),
        request.truth("stdin").orElse(true),
        request.has("pty") ? Optional.of(size(request)) : Optional.empty(),
        request.text("tag"),
        config);
  }

  private static Task.Size size(Fields request) {
    Fields size = request.object("pty").object("size");
    return new Task.Size(
        size.number("rows", 0, 65535).orElse(24L).intValue(),
        size.number("cols", 0, 65535).orElse(80L).intValue());
  }

  private static Map<String, Object> describe(Task task) {
    return Json.object(
        "pid",
        task.pid(),
        "tag",
        task.wish().tag().orElse(null),
        "config",
        task.wish().config().members());
  }

  private static Task find(Room room, Fields request) {
    Fields selector = request.object("process");
    long pid = selector.number("pid", 0, 1L << 32).orElse(0L);
    Optional<String> tag = selector.text("tag");
    return room.tasks().stream()
        .filter(task -> tag.isPresent() ? task.wish().tag().equals(tag) : task.pid() == pid)
        .findFirst()
        .orElseThrow(() ->
            new Refusal(
                404, "no command of this sandbox runs as " + tag.orElse(Long.toString(pid))));
  }

  private static void steer(Task task, String method, Fields request) throws IOException {
    switch (method) {
      case "SendInput" -> type(task, request.object("input"));
      case "CloseStdin" -> task.endInput();
      case "Update" -> task.resize(size(request));
      default -> {
        switch (String.valueOf(request.members().get("signal"))) {
          case "SIGNAL_SIGKILL", "9" -> task.kill();
          case "SIGNAL_SIGTERM", "15" -> task.terminate();
          default -> throw new Refusal(400, "\"signal\" must be SIGNAL_SIGTERM or SIGNAL_SIGKILL");
        }
      }
    }
  }

  private static void type(Task task, Fields input) {
    input.bytes("stdin").ifPresent(bytes -> task.type(bytes, false));
    input.bytes("pty").ifPresent(bytes -> task.type(bytes, true));
  }

  private static void streamInput(Exchange exchange, Room room) throws IOException {
    Task task = find(room, exchange.receive().orElse(new Fields(Map.of())).object("start"));
    for (Optional<Fields> next = exchange.receive(); next.isPresent(); next = exchange.receive()) {
      type(task, next.get().object("data").object("input"));
    }
    exchange.send(Map.of());
  }

  private static void follow(Exchange exchange, Room room, Task.Listener listener)
      throws IOException, InterruptedException {
    try (listener) {
      send(exchange, "start", Json.object("pid", listener.pid()));
      while (true) {
        switch (listener.next(SandboxRoutes.KEEPALIVE).orElse(null)) {
          case null -> send(exchange, "keepalive", Map.of());
          case Task.Output output ->
              send(exchange, "data", Map.of(output.stream(), output.base64()));
          case Task.End end -> {
            send(exchange, "end", ending(room, end.finish()));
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
  private static Map<String, Object> ending(Room room, Finish finish) {
    if (finish.timedOut()) {
      throw new Refusal(504, "the command has reached its timeout, and was ended");
    }
    if (finish.signal() != 0 && !room.isOpen()) {
      throw new Refusal(
          502,
          Stream.concat(Stream.of(Refusal.gone().getMessage()), finish.warnings().stream())
              .collect(Collectors.joining("; ")));
    }
    String status =
        switch (finish.signal()) {
          case 0 -> "exit status " + finish.status();
          case 9 -> "signal: killed";
          case 15 -> "signal: terminated";
          default -> "signal: " + finish.signal();
        };
    String error =
        Stream.concat(Stream.of(status), finish.notes().stream()).collect(Collectors.joining("\n"));
    return Json.object(
        "exitCode",
        finish.signal() == 0 ? finish.status() : -1,
        "exited",
        finish.signal() == 0,
        "status",
        status,
        "error",
        finish.status() == 0 ? null : error);
  }
}
