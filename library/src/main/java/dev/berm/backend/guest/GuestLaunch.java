package dev.berm.backend.guest;

import dev.berm.BermException;
import dev.berm.backend.SandboxSpec;
import dev.berm.backend.StderrTail;
import dev.berm.backend.SyscallInterceptor;
import dev.berm.backend.WriteGate;
import dev.berm.core.linux.ControlChannel;
import dev.berm.core.linux.SeccompFilter;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.ScmRights;
import dev.berm.network.Listeners;
import dev.berm.state.RunFolder;
import java.io.IOException;
import java.util.List;
import java.util.Optional;

/**
 * The host's resources for one guest. A backend starts its engine on {@link #streams}, gets a
 * {@link Guest} from {@link #awaitInit}, and a sandbox from that. Closing this releases everything,
 * unless the sandbox has taken it over.
 */
public final class GuestLaunch implements AutoCloseable {
  /** An emulated machine on a busy host can take minutes. */
  private static final int START_MILLIS = 600_000;

  final SandboxSpec spec;
  final ControlChannel init;
  final Demultiplexer demultiplexer;
  final SyscallInterceptor interceptor = new SyscallInterceptor();

  /** Present for a guest that has no namespaces. */
  Optional<InPlaceView> inPlace = Optional.empty();

  private final Fd engineEnd;
  private final StderrTail tail;
  private final Listeners listeners;
  private Optional<GuestEngine> engine = Optional.empty();
  private Optional<RunFolder> folder = Optional.empty();
  private boolean takenOver;

  public GuestLaunch(SandboxSpec spec) {
    this.spec = spec;
    try {
      Fd.Pair channel = ScmRights.socketPair();
      Fd.Pair mux = ScmRights.socketPair();
      this.init = new ControlChannel(channel.first(), START_MILLIS);
      this.engineEnd = mux.second();
      this.demultiplexer = new Demultiplexer(mux.first(), channel.second());
      this.tail = new StderrTail();
    } catch (Errno e) {
      throw new BermException(
          "make the guest's channels", e, "close some files, or raise ulimit -n");
    }
    demultiplexer.start();
    demultiplexer.spawn(tail::collect);
    try {
      this.listeners =
          Listeners.openOnHost(Optional.of(demultiplexer.forwarder), spec.network(), List.of());
    } catch (BermException e) {
      streams().forEach(Fd::close);
      init.close();
      throw e;
    }
  }

  /** A folder on the host for the engine's files, which is removed with the guest. */
  public FilePath folder() {
    if (folder.isEmpty()) {
      folder = Optional.of(new RunFolder(spec.project()));
    }
    return folder.get().path();
  }

  public Listeners listeners() {
    return listeners;
  }

  /** The engine is stopped and closed with the guest. */
  public void setEngine(GuestEngine started) {
    engine = Optional.of(started);
  }

  /** The engine's standard input, output and error. */
  public List<Fd> streams() {
    return List.of(engineEnd, engineEnd, tail.sink());
  }

  /** Waits for berm-guest's first message. The name and the remedy are for error messages. */
  public Guest awaitInit(String engineName, String remedy) {
    streams().forEach(Fd::close);
    try {
      init.answer();
      return new Guest(this, engineName);
    } catch (IOException e) {
      throw new BermException(
          BermException.REFUSED,
          engineName + " could not start the sandbox; " + remedy,
          tail.lines());
    }
  }

  Optional<GuestEngine> engine() {
    return engine;
  }

  SeccompFilter.Machine cpu() {
    return engine.isPresent() ? engine.get().cpu() : SeccompFilter.Machine.current();
  }

  void takeOver() {
    takenOver = true;
  }

  void stop() {
    demultiplexer.abandon();
    engine.ifPresent(running -> running.stop(demultiplexer.hasEndedCleanly()));
    demultiplexer.close();
  }

  /** Leaves the listeners open, since {@code BuiltSandbox} closes those of a finished sandbox. */
  void release() {
    streams().forEach(Fd::close);
    init.close();
    stop();
    interceptor.gate().ifPresent(WriteGate::close);
    engine.ifPresent(GuestEngine::close);
    engine = Optional.empty();
    folder.ifPresent(RunFolder::close);
  }

  @Override
  public void close() {
    if (!takenOver) {
      release();
      listeners.close();
    }
  }
}
