package dev.berm.config;

import dev.berm.core.os.TerminalEscaper;
import dev.berm.core.rules.Remedy;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.StringJoiner;

/** Every policy key, with its flag, its type, and whether any use of it gives the sandbox more. */
public enum PolicyKey {
  PROFILES("profiles", "--profile", Type.TEXTS, true),
  READ("files.read", "--read", Type.TEXTS, true),
  WRITE("files.write", "--write", Type.TEXTS, true),
  CACHE("files.cache", "", Type.TEXTS, true),
  HIDE("files.hide", "--hide", Type.TEXTS, false),
  PROTECT("files.protect", "--protect", Type.TEXTS, false),
  REVIEW("files.review", "--review", Type.SWITCH, false),
  DIRECT("files.direct", "--direct", Type.TEXTS, true),
  PASS("env.pass", "--env", Type.TEXTS, true),
  SET("env.set", "--env", Type.VARIABLES, true),
  MODE("network.mode", "--network", Type.TEXT, false),
  ALLOW("network.allow", "--allow-host", Type.TEXTS, true),
  DENY("network.deny", "", Type.TEXTS, false),
  PRIVATE("network.private", "--allow-private", Type.TEXTS, true),
  HOST_PORTS("network.host_ports", "--host-port", Type.PORTS, true),
  PUBLISH("network.publish", "--publish", Type.PORTS, true),
  UNIX_SOCKETS("network.sockets", "--socket", Type.TEXTS, true),
  SSH_AGENT("network.ssh_agent", "--ssh-agent", Type.SWITCH, true),
  GPG_AGENT("network.gpg_agent", "--gpg-agent", Type.SWITCH, true),
  PUSH("network.push", "--push", Type.TEXTS, true),
  HTTP("network.http", "", Type.TABLES, false),
  SECRETS("secrets", "", Type.TABLES, true),
  COMMANDS("commands.deny", "", Type.TEXTS, false),
  MEMORY("limits.memory", "--memory", Type.SIZE, false),
  PIDS("limits.pids", "--pids", Type.NUMBER, false),
  CPUS("limits.cpus", "--cpus", Type.NUMBER, false),
  IO("limits.io", "", Type.SIZE, false),
  TIMEOUT("limits.timeout", "--timeout", Type.DURATION, false),
  GPU("devices.gpu", "--gpu", Type.SWITCH, true),
  CONTAINERS("containers.enabled", "--containers", Type.SWITCH, true),
  CLIPBOARD("terminal.clipboard", "--clipboard", Type.SWITCH, true),
  BACKEND("backend.name", "--backend", Type.TEXT, true),
  IMAGE("backend.image", "--image", Type.TEXT, true),
  RUNTIME("backend.runtime", "--runtime", Type.TEXT, true),
  ROOTFS("backend.rootfs", "--rootfs", Type.TEXT, true),
  TARGET("backend.target", "--target", Type.TEXT, true);

  /** What a key holds, in words for an error message. */
  enum Type {
    TEXTS("a list of strings, like [\"a\", \"b\"]"),
    PORTS("a list of port numbers, like [8080]"),
    VARIABLES("a table of strings, like { NAME = \"value\" }"),
    TABLES("a list of tables, each under a line in [[double brackets]]"),
    COMMAND("a list of words, like [\"gh\", \"auth\", \"token\"]"),
    SWITCH("true or false, without quotes"),
    TEXT("a string"),
    SIZE("a size in quotes, like \"4G\""),
    DURATION("a duration in quotes, like \"2h\""),
    NUMBER("a number without quotes");

    final String description;

    Type(String description) {
      this.description = description;
    }

    /** Values as TOML. A key that takes one value gets the last. */
    String written(List<String> values) {
      return switch (this) {
        case TEXTS, COMMAND -> {
          StringJoiner list = new StringJoiner(", ", "[", "]");
          for (String value : this == COMMAND ? values : new LinkedHashSet<>(values)) {
            list.add(TerminalEscaper.toml(value));
          }
          yield list.toString();
        }
        case PORTS -> "[" + String.join(", ", values) + "]";
        case VARIABLES -> "{ " + String.join(", ", values) + " }";
        case NUMBER, SWITCH, TABLES -> values.getLast();
        case TEXT, SIZE, DURATION -> TerminalEscaper.toml(values.getLast());
      };
    }
  }

  private final String path;
  private final String flag;
  private final Type type;
  private final boolean grants;

  PolicyKey(String path, String flag, Type type, boolean grants) {
    this.path = path;
    this.flag = flag;
    this.type = type;
    this.grants = grants;
  }

  public static Optional<PolicyKey> at(String path) {
    for (PolicyKey key : values()) {
      if (key.path.equals(path)) {
        return Optional.of(key);
      }
    }
    return Optional.empty();
  }

  /** The dotted name in a policy file. */
  public String path() {
    return path;
  }

  /** The name within its table. */
  public String word() {
    return path.substring(path.indexOf('.') + 1);
  }

  /** Empty if only a file can set this key. */
  public String flag() {
    return flag;
  }

  /** Whether its flag takes no value. */
  public boolean isSwitch() {
    return type == Type.SWITCH;
  }

  Type type() {
    return type;
  }

  boolean grants() {
    return grants;
  }

  /** The policy line that gives this key a value. */
  public String line(String value) {
    return type == Type.TABLES
        ? "[[" + path + "]]\n" + value
        : path + " = " + type.written(List.of(value));
  }

  /** The advice to give this key a value. */
  public Remedy remedy(String value) {
    Optional<String> option =
        flag.isEmpty()
            ? Optional.empty()
            : Optional.of(flag + " " + TerminalEscaper.shellWord(value));
    return new Remedy(path, value, option, line(value));
  }

  /** The {@link Remedy.Writer} for the file and network rules. */
  public static Remedy remedyFor(Remedy.Kind kind, String value) {
    PolicyKey key =
        switch (kind) {
          case READ -> READ;
          case WRITE -> WRITE;
          case HOST -> ALLOW;
          case HOST_PORT -> HOST_PORTS;
          case PRIVATE_ADDRESS -> PRIVATE;
        };
    return key.remedy(value);
  }

  /**
   * The fields of one entry in a list of tables, such as [[secrets]]. The first names the entry.
   */
  Map<String, Type> fields() {
    Map<String, Type> types = new LinkedHashMap<>();
    if (this == HTTP) {
      types.put("host", Type.TEXT);
      types.put("methods", Type.TEXTS);
      types.put("paths", Type.TEXTS);
    } else {
      types.put("env", Type.TEXT);
      types.put("hosts", Type.TEXTS);
      types.put("header", Type.TEXT);
      types.put("query", Type.TEXT);
      types.put("prefix", Type.TEXT);
      types.put("file", Type.TEXT);
      types.put("command", Type.COMMAND);
      types.put("refresh", Type.DURATION);
      types.put("aws", Type.SWITCH);
      types.put("plain_http", Type.SWITCH);
      types.put("other_credentials", Type.SWITCH);
    }
    return types;
  }
}
