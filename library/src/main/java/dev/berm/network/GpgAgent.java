package dev.berm.network;

import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.rules.RuleSource;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;

/**
 * Lets the sandbox sign with the user's OpenPGP signing keys. The agent's socket is not mounted,
 * because its protocol, Assuan, can also export, decrypt and delete, and says where to ask for a
 * passphrase.
 *
 * @param keygrips name the keys that may sign. The agent may also hold some for SSH
 */
public record GpgAgent(HostEnvironment host, Set<String> keygrips) {
  /** The variable that names the socket inside. */
  public static final String VARIABLE = "BERM_GPG_AGENT";

  private static final int MAX_LINE = 1002;

  /** GPG_ERR_FORBIDDEN, from the source "gpg-agent". */
  private static final String FORBIDDEN = "ERR 67109115 Forbidden <GPG Agent>\n";

  private static final Pattern HARMLESS =
      Pattern.compile(
          "RESET|NOP|BYE|GETINFO (version|restricted|s2k_count|cmd_has_option \\w+ \\w+)"
              + "|KEYINFO [0-9A-F]{40}|HAVEKEY( [0-9A-F]{40})+"
              + "|SETHASH (\\d+|--hash=\\w+) \\p{XDigit}+");
  private static final Pattern SIGN = Pattern.compile("PKSIGN( -- \\p{XDigit}+)?");

  /** Refused without a log entry, since gpg only probes for these. */
  private static final Pattern OPTIONAL =
      Pattern.compile(
          "(AGENT_ID|GETINFO|HAVEKEY|KEYINFO|SCD SERIALNO|SCD KEYINFO|SCD GETATTR)\\b.*");

  private static final String PROMPT =
      "SETKEYDESC A+command+in+Berm's+sandbox+asks+to+sign+with+your+key.";

  /** For a prompt on the user's desktop. The terminal is not used: the sandbox reads its input. */
  private static final List<String> DESKTOP =
      List.of(
          "DISPLAY",
          "XAUTHORITY",
          "WAYLAND_DISPLAY",
          "XDG_SESSION_TYPE",
          "DBUS_SESSION_BUS_ADDRESS");

  public KeyAgent open(Project project, FilePath agent, RuleSource grant) {
    return KeyAgent.listen(project, "gpg-agent", VARIABLE, agent, grant, this::serve);
  }

  private void serve(Fd client, Fd server, KeyAgent.RequestLog log) throws IOException {
    String greeting = reply(server);
    for (String name : DESKTOP) {
      Optional<String> value = host.variable(name).filter(text -> !text.contains("\n"));
      if (value.isPresent()) {
        ask(server, "OPTION putenv=" + name + "=" + value.get());
      }
    }
    client.write(OsText.encode(greeting));
    for (String line = line(client); !line.isEmpty(); line = line(client)) {
      client.write(OsText.encode(answer(line.strip(), server, log)));
    }
  }

  private String answer(String request, Fd server, KeyAgent.RequestLog log) throws IOException {
    if (request.startsWith("OPTION ") || request.startsWith("SETKEYDESC ")) {
      return "OK\n"; // where and in what words the user is asked is not the sandbox's choice
    }
    if (HARMLESS.matcher(request).matches()
        || (request.startsWith("SIGKEY ")
            && keygrips.contains(request.substring("SIGKEY ".length())))) {
      return ask(server, request);
    }
    if (SIGN.matcher(request).matches()) {
      log.signed();
      ask(server, PROMPT);
      return ask(server, request);
    }
    if (!OPTIONAL.matcher(request).matches()) {
      String command = request.split("\\W", 2)[0];
      log.refused(
          command.substring(0, Math.min(command.length(), 20)),
          "gpg-agent only signs, with signing keys");
    }
    return FORBIDDEN;
  }

  private static String ask(Fd server, String request) throws IOException {
    server.write(OsText.encode(request + "\n"));
    return reply(server);
  }

  /** The lines up to OK or ERR. An INQUIRE, as for a passphrase, is cancelled. */
  private static String reply(Fd server) throws IOException {
    StringBuilder lines = new StringBuilder();
    for (String line = line(server); !line.isEmpty(); line = line(server)) {
      if (line.startsWith("INQUIRE")) {
        server.write(OsText.encode("CAN\n"));
        continue;
      }
      lines.append(line);
      if (line.startsWith("OK") || line.startsWith("ERR")) {
        return lines.toString();
      }
    }
    throw new IOException("gpg-agent hung up");
  }

  /** A line with its end, or nothing at the end of the stream. */
  private static String line(Fd from) throws IOException {
    ByteArrayOutputStream line = new ByteArrayOutputStream();
    byte[] next = new byte[1];
    while (line.size() < MAX_LINE && from.read(next, 0, 1) == 1) {
      line.write(next[0]);
      if (next[0] == '\n') {
        return OsText.decode(line.toByteArray());
      }
    }
    return "";
  }
}
