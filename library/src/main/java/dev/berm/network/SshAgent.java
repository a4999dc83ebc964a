package dev.berm.network;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.berm.BermException;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Poll;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.core.rules.RuleSource;
import dev.berm.os.UnixSockets;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Optional;

/**
 * Lets the sandbox list the keys in the user's ssh-agent and sign with them. The agent's socket is
 * not mounted, because its protocol can also remove keys and load a library into the agent
 * (CVE-2023-38408).
 */
public final class SshAgent {
  private static final int MAX_MESSAGE = 256 << 10;
  private static final byte LIST = 11;
  private static final byte SIGN = 13;
  private static final byte EXTENSION = 27;
  private static final byte[] FAILURE = {0, 0, 0, 1, 5};

  /** Tells the agent which server a login is for, which keys bound to destinations need. */
  private static final String SESSION_BIND = "\0\0\0\030session-bind@openssh.com";

  /** What the user's own agent can do. */
  public enum State {
    ABSENT,
    EMPTY,
    HAS_KEYS
  }

  private SshAgent() {}

  public static State state(HostEnvironment host) {
    Optional<FilePath> socket = socket(host);
    if (socket.isEmpty()) {
      return State.ABSENT;
    }
    try (Fd agent = UnixSockets.connectAtOnce(socket.get())) {
      agent.write(new byte[] {0, 0, 0, 1, LIST});
      // An agent that does not answer may be waiting to be unlocked.
      byte[] answer = Poll.one(agent, Poll.READ, 1000) ? message(agent) : new byte[0];
      return answer.length == 9 ? State.EMPTY : State.HAS_KEYS; // a length, a type and a count
    } catch (IOException e) {
      return State.ABSENT;
    }
  }

  private static Optional<FilePath> socket(HostEnvironment host) {
    return host.variable("SSH_AUTH_SOCK")
        .map(path -> ResolvedPath.of(host.folder(), path).real())
        .filter(path -> Stat.is(path, Stat.Kind.SOCKET));
  }

  public static KeyAgent open(HostEnvironment host, Project project, RuleSource grant) {
    FilePath agent =
        socket(host)
            .orElseThrow(() ->
                new BermException(
                    grant
                        + ": SSH_AUTH_SOCK names no socket; start ssh-agent, or remove the grant"));
    return KeyAgent.listen(project, "ssh-agent", "SSH_AUTH_SOCK", agent, grant, SshAgent::serve);
  }

  private static void serve(Fd client, Fd agent, KeyAgent.RequestLog log) throws IOException {
    for (byte[] request = message(client); request.length > 0; request = message(client)) {
      byte type = request[4];
      if (type == SIGN) {
        log.signed();
      } else if (type != LIST && !isSessionBind(request)) {
        if (type != EXTENSION) { // ssh probes for extensions, and does without them
          log.refused(Byte.toString(type), "ssh-agent only lists keys and signs");
        }
        client.write(FAILURE);
        continue;
      }
      agent.write(request);
      client.write(message(agent));
    }
  }

  private static boolean isSessionBind(byte[] request) {
    return request[4] == EXTENSION && new String(request, ISO_8859_1).startsWith(SESSION_BIND, 5);
  }

  /** A whole message with its length, or nothing at the end. */
  private static byte[] message(Fd from) throws IOException {
    byte[] header = from.readUpTo(4);
    if (header.length == 0) {
      return header;
    }
    int length = header.length == 4 ? ByteBuffer.wrap(header).getInt() : 0;
    byte[] body = length > 0 && length <= MAX_MESSAGE ? from.readUpTo(length) : new byte[0];
    if (body.length == 0 || body.length != length) {
      throw new IOException("not a message of ssh-agent");
    }
    return ByteBuffer.allocate(4 + length).put(header).put(body).array();
  }
}
