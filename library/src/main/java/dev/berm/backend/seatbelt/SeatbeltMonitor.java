package dev.berm.backend.seatbelt;

import dev.berm.BermException;
import dev.berm.backend.SandboxSpec;
import dev.berm.backend.unmounted.InPlaceLayout;
import dev.berm.core.linux.ControlChannel;
import dev.berm.core.os.ChildProcess;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ScmRights;
import dev.berm.core.os.Sockets;
import dev.berm.network.Listeners;
import dev.berm.state.HostEnvironment;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.security.SecureRandom;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;

/** Init under a profile, and its unconfined parent, which kills every process with that profile. */
record SeatbeltMonitor(ControlChannel init, ChildProcess process, Fd lifeline)
    implements AutoCloseable {
  static final FilePath SANDBOX_EXEC = FilePath.of("/usr/bin/sandbox-exec");

  /** Throws unless a trial access shows that the profile is enforced. */
  static SeatbeltMonitor start(SandboxSpec spec, InPlaceLayout place, Listeners listeners) {
    HostEnvironment host = spec.host();
    FilePath helper = host.init();
    String mark = "dev.berm.run." + HexFormat.of().toHexDigits(new SecureRandom().nextLong());
    List<String> command =
        new ArrayList<>(List.of(helper.toString(), "monitor", mark, SANDBOX_EXEC.toString()));
    command.addAll(new SbplProfile(spec, place, helper, mark, listeners).options());
    command.addAll(List.of("--", helper.toString(), "init"));
    try (Fd.Pair complaints = Fd.pipe()) {
      SeatbeltMonitor monitor = launch(command, complaints.second());
      try {
        if (monitor.init.receive().isEmpty()) {
          throw failure(OsText.decode(complaints.first().readUpTo(2000)).strip());
        }
        monitor.tryBoundary(place.folder().child("out-of-reach"));
        return monitor;
      } catch (IOException | RuntimeException e) {
        monitor.close();
        throw e;
      }
    } catch (IOException e) {
      throw new BermException(
          "start " + SANDBOX_EXEC + " with " + helper,
          e,
          e instanceof Errno errno && errno.number() == Errno.E2BIG
              ? "hide and protect whole folders in place of many files"
              : "install Berm again");
    }
  }

  private static SeatbeltMonitor launch(List<String> command, Fd errors) throws Errno {
    try (errors;
        Fd.Pair life = Fd.pipe();
        Fd.Pair ends = ScmRights.socketPair()) {
      ChildProcess child =
          ChildProcess.start(command, List.of(life.first(), errors, errors, ends.second()));
      return new SeatbeltMonitor(
          new ControlChannel(ends.first().duplicate()), child, life.second().duplicate());
    }
  }

  private static BermException failure(String cause) {
    return new BermException(
        "Seatbelt did not confine the sandbox"
            + (cause.isEmpty() ? "" : ": " + cause)
            + "; no profile applies inside another, so start Berm outside any sandbox, or else report this with the version of macOS");
  }

  private void tryBoundary(FilePath file) throws IOException {
    InetAddress loopback = InetAddress.ofLiteral("127.0.0.1");
    NoFollowFiles.create(file).close();
    try (Fd socket = Sockets.tcp(loopback)) {
      Sockets.listen(socket, new InetSocketAddress(loopback, 0));
      init.send(List.of(), "try", file, Sockets.localAddress(socket).getPort());
      ControlChannel.Message found = init.receive().orElseThrow(() -> failure(""));
      if (!found.name().equals("ok")) {
        throw failure("it could " + found.detail() + " outside");
      }
    }
  }

  /** Ends whatever is left inside, and waits for that. */
  void end() {
    lifeline.close();
    process.await();
  }

  @Override
  public void close() {
    init.close();
    end();
  }
}
