package dev.berm.backend.guest;

import dev.berm.BermException;
import dev.berm.backend.Remote;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.ScmRights;
import dev.berm.state.HostEnvironment;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** A remote machine behind a transport, with one connection for the copy and for the sandbox. */
public final class RemoteMachine implements Remote {
  /** Someone may have to type a password, or the machine may have to boot. */
  private static final int LOGIN_SECONDS = 300;

  private final FilePath programs;
  private final Transport transport;
  private final RemoteConnection connection;

  /** Begins to connect, and does not wait. */
  public RemoteMachine(HostEnvironment host, Transport transport) {
    this.programs = host.program().getFirst();
    this.transport = transport;
    try {
      this.connection = new RemoteConnection(transport, LOGIN_SECONDS);
    } catch (IOException e) {
      throw new BermException("reach " + transport.name(), e, transport.remedy());
    }
  }

  @Override
  public String name() {
    return transport.name();
  }

  RemoteConnection.Login login() {
    try {
      return connection.login(programs);
    } catch (IOException _) {
      connection.close();
      throw new BermException(
          BermException.REFUSED,
          "cannot start berm-guest on %s: %s; %s"
              .formatted(name(), connection.loss().orElseThrow(), transport.remedy()),
          connection.errors());
    }
  }

  @Override
  public Map<String, String> address() {
    return transport.address();
  }

  @Override
  public Fd start(String... arguments) throws IOException {
    login();
    Optional<String> loss = connection.loss();
    if (loss.isPresent()) {
      throw new IOException(loss.get());
    }
    Fd.Pair ends = ScmRights.socketPair();
    connection.start(ends.second(), RemoteConnection.MAX_SILENCE, List.of(arguments));
    return ends.first();
  }

  /** Starts berm-guest on a socket, which it owns. */
  void start(Fd stdio, int maxSilence, List<String> arguments) {
    connection.start(stdio, maxSilence, arguments);
  }

  /** Waits for the latest berm-guest to exit, and returns why it has failed, if it has. */
  Optional<String> awaitExit() {
    return connection.awaitChild();
  }

  @Override
  public boolean lasts() {
    return transport.lasts();
  }

  @Override
  public void close(boolean keep) {
    connection.close();
    transport.close(keep);
  }
}
