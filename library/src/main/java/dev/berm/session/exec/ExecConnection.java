package dev.berm.session.exec;

import dev.berm.config.MergedSettings;
import dev.berm.config.PolicyKey;
import dev.berm.config.Setting;
import dev.berm.core.linux.MessageFraming;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Poll;
import dev.berm.core.os.Quantity;
import dev.berm.network.NetworkAudit;
import dev.berm.session.control.ControlConnection;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Runs one command for {@code berm exec}. exec.c is the other end. */
final class ExecConnection {
  private static final int START_MILLIS = 60_000;

  /** How long the client may read its terminal before further output is discarded. */
  private static final int DRAIN_MILLIS = 1000;

  private final LiveSandbox sandbox;
  private final String name;
  private final ControlConnection client;
  private @Nullable Fd master;

  ExecConnection(LiveSandbox sandbox, String name, ControlConnection client) {
    this.name = name;
    this.sandbox = sandbox;
    this.client = client;
  }

  /** The first request is "start", or "terminal" with "start" to follow. */
  void execute(MessageFraming.Frame first) throws IOException {
    MessageFraming.Frame start = first;
    try (Execution execution = sandbox.newExecution()) {
      if (first.words().getFirst().equals("terminal")) {
        Fd.Pair ends = execution.job().terminal();
        master = ends.first();
        try (Fd inner = ends.second()) {
          MergedSettings settings = sandbox.session().resolved().policy().settings();
          boolean clipboard = settings.switchedOn(PolicyKey.CLIPBOARD).isPresent();
          client.send(List.of(ends.first(), inner), "terminal", clipboard ? 1 : 0);
        }
        start = client.receive(START_MILLIS);
      }
      ExecRequest request = parse(start);
      NetworkAudit traffic = sandbox.session().traffic();
      List<NetworkAudit.Refusal> earlier = traffic.refusals();
      execution.start(request, start.fds(), start.words().get(2).equals("1"));
      start.fds().forEach(Fd::close);
      relay(execution);
      client.send("ended");
      ExecResult result = execution.finish();
      result.warnings().forEach(line -> client.say(line, true));
      result.refusals().forEach(line -> client.say(line, false));
      sandbox
          .session()
          .remedies()
          .afterExec(
              sandbox.session(),
              traffic.refusedSince(earlier),
              request.words(),
              arguments(request, start.words().get(3)),
              result.status() != 0)
          .forEach(line -> client.say(line, false));
      client.send("exit", result.status(), result.signal());
      if (master != null) {
        Poll.one(client.socket(), Poll.READ, DRAIN_MILLIS);
        execution.discard(List.of(master));
      }
    } finally {
      start.fds().forEach(Fd::close);
      if (master != null) {
        master.close();
      }
    }
  }

  /** The words after "berm" that would make the same request. The client adds TERM by itself. */
  private List<String> arguments(ExecRequest request, String timeout) {
    List<String> words = new ArrayList<>(List.of("exec", name));
    for (Map.Entry<String, String> variable : new TreeMap<>(request.variables()).entrySet()) {
      if (!variable.getKey().equals("TERM")) {
        words.addAll(List.of("--env", variable.getKey() + "=" + variable.getValue()));
      }
    }
    if (!timeout.isEmpty()) {
      words.addAll(List.of("--timeout", timeout));
    }
    words.add("--");
    words.addAll(request.words());
    return words;
  }

  /** start FOLDER FOREGROUND TIMEOUT NAME=VALUE... "" ARGUMENT... */
  private ExecRequest parse(MessageFraming.Frame start) throws IOException {
    List<String> words = start.words();
    int gap = words.size() < 6 ? -1 : words.subList(4, words.size()).indexOf("");
    if (!words.getFirst().equals("start") || gap < 0 || start.fds().size() != 3) {
      throw new IOException("the request is malformed, or Berm has too many files open");
    }
    Map<String, String> variables = new HashMap<>();
    for (String word : words.subList(4, 4 + gap)) {
      int equals = Math.max(word.indexOf('='), 0);
      variables.put(word.substring(0, equals), word.substring(equals + 1));
    }
    String timeout = words.get(3);
    return new ExecRequest(
        words.subList(5 + gap, words.size()),
        sandbox.session().files().resolved().startFolder(FilePath.of(words.get(1))).toString(),
        variables,
        timeout.isEmpty() ? 0 : Setting.flag(PolicyKey.TIMEOUT, timeout).as(Quantity::millis));
  }

  /** Passes signals in and stops out. If the client goes away, its command's tree is ended. */
  private void relay(Execution execution) throws IOException {
    List<Fd> fds = List.of(execution.socket(), client.socket());
    int[] events = {Poll.READ, Poll.READ};
    for (boolean going = true; going; ) {
      int[] ready = Poll.many(fds, events, execution.pollTimeout());
      try {
        if (ready[1] != 0) {
          ControlConnection.forward(client.receiveWords(0), execution.job());
        }
      } catch (IOException gone) {
        events[1] = 0;
        execution.terminate();
      }
      going = execution.step(ready[0] != 0, client::reportStop);
    }
  }
}
