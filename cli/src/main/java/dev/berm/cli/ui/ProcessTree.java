package dev.berm.cli.ui;

import dev.berm.audit.LogFile;
import dev.berm.core.os.TerminalEscaper;
import dev.berm.state.Json;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;

/** The tree of started programs. It keeps only each event's offset in the log. */
final class ProcessTree {
  /** As many as a log admits, allowed and denied, before it folds the flood. */
  private static final int MAX_NODES = 200_000;

  private static final int PAGE = 100;
  private static final int MAX_DENIED_SHOWN = 20;
  private static final long NOT_LOGGED = -1;

  /** A program, or a process that started none and is known only as a parent. */
  private static final class Node {
    final int id;
    final int pid;
    final long offset;
    int parentPid;
    List<Node> children = List.of();

    /** How many files it was denied, and the offsets of the first of those events. */
    int denied;

    List<Long> denials = List.of();

    Node(int id, int pid, long offset) {
      this.id = id;
      this.pid = pid;
      this.offset = offset;
    }
  }

  private final Node root = new Node(0, 1, NOT_LOGGED);
  private final List<Node> nodes = new ArrayList<>(List.of(root));
  private final Map<Integer, Node> byPid = new HashMap<>(Map.of(1, root));
  private long programs;
  private boolean cut;

  void add(Map<String, Object> event, long offset) {
    if (event.containsKey("repeated")
        || !(event.get("pid") instanceof Integer pid)
        || !(event.get("parent") instanceof Integer parent)) {
      return;
    }
    programs++;
    if (nodes.size() >= MAX_NODES) {
      cut = true;
      return;
    }
    Node same = byPid.get(pid);
    // A program that replaced another in its process goes beneath that one.
    Node above =
        same != null && (same.offset == NOT_LOGGED || same.parentPid == parent)
            ? same
            : byPid.computeIfAbsent(parent, _ -> attach(root, parent, NOT_LOGGED));
    Node node = attach(above, pid, offset);
    node.parentPid = parent;
    if (Objects.equals(event.get("verdict"), "allowed")) {
      byPid.put(pid, node);
    }
  }

  /** A denial goes to the program that its process ran at that point of the log. */
  void addFile(Map<String, Object> event, long offset) {
    if (Objects.equals(event.get("verdict"), "denied")
        && event.get("pid") instanceof Integer pid
        && nodes.size() < MAX_NODES) {
      Node node = byPid.computeIfAbsent(pid, _ -> attach(root, pid, NOT_LOGGED));
      if (++node.denied <= MAX_DENIED_SHOWN) {
        node.denials = Stream.concat(node.denials.stream(), Stream.of(offset)).toList();
      }
    }
  }

  private Node attach(Node above, int pid, long offset) {
    Node node = new Node(nodes.size(), pid, offset);
    nodes.add(node);
    if (above.children.isEmpty()) {
      above.children = new ArrayList<>(1);
    }
    above.children.add(node);
    return node;
  }

  long programs() {
    return programs;
  }

  Map<String, Object> children(long parent, long skip, LogFile log) {
    List<Node> all = parent < nodes.size() ? nodes.get((int) parent).children : List.of();
    return Json.object(
        "processes", all.stream().skip(skip).limit(PAGE).map(node -> describe(node, log)).toList(),
        "total", all.size(),
        "cut", cut);
  }

  private static Map<String, Object> describe(Node node, LogFile log) {
    Map<String, Object> event = node.offset == NOT_LOGGED ? Map.of() : log.eventAt(node.offset);
    return Json.object(
        "id", node.id,
        "pid", node.pid,
        "children", node.children.size(),
        "command", event.isEmpty() ? null : TerminalEscaper.command(Json.list(event, "command")),
        "folder", event.get("folder"),
        "time", event.get("time"),
        "rule", event.get("rule"),
        "denied",
            Json.object(
                "total",
                node.denied,
                "first",
                node.denials.stream()
                    .map(offset -> EventWording.of(log.eventAt(offset)))
                    .map(row -> Json.object("word", row.word(), "name", row.text()))
                    .toList()));
  }
}
