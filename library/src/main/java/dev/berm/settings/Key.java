package dev.berm.settings;

import dev.berm.text.Printable;

/** Every policy key, with its flag, its type, and whether any use of it gives the sandbox more. */
public enum Key {
  PROFILES("profiles", "--profile", Type.TEXTS, true),
  READ("files.read", "--read", Type.TEXTS, true),
  WRITE("files.write", "--write", Type.TEXTS, true),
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
  SSH_AGENT("network.ssh_agent", "--ssh-agent", Type.SWITCH, true),
  HTTP("network.http", "", Type.TABLES, false),
  SECRETS("secrets", "", Type.TABLES, true),
  COMMANDS("commands.deny", "", Type.TEXTS, false),
  MEMORY("limits.memory", "--memory", Type.SIZE, false),
  PIDS("limits.pids", "--pids", Type.NUMBER, false),
  CPUS("limits.cpus", "--cpus", Type.NUMBER, false),
  IO("limits.io", "", Type.SIZE, false),
  TIMEOUT("limits.timeout", "--timeout", Type.DURATION, false);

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
  }

  private final String path;
  private final String flag;
  private final Type type;
  private final boolean grants;

  Key(String path, String flag, Type type, boolean grants) {
    this.path = path;
    this.flag = flag;
    this.type = type;
    this.grants = grants;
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

  Type type() {
    return type;
  }

  boolean grants() {
    return grants;
  }

  /** The policy line that gives this key a value. */
  public String line(String value) {
    return switch (type) {
      case TEXTS, COMMAND -> path + " = [" + Printable.toml(value) + "]";
      case PORTS -> path + " = [" + value + "]";
      case VARIABLES -> path + " = { " + value + " }";
      case NUMBER, SWITCH -> path + " = " + value;
      case TEXT, SIZE, DURATION -> path + " = " + Printable.toml(value);
      case TABLES -> "[[" + path + "]]\n" + value;
    };
  }
}
