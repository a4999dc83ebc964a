package dev.berm.backend;

import dev.berm.settings.Key;
import dev.berm.settings.Limit;
import dev.berm.sys.Errno;
import dev.berm.sys.Fd;
import java.io.IOException;
import java.util.EnumSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.IntConsumer;

/**
 * One sandbox, behind any boundary. Use it in this order: {@link #confine}, start the {@link #job},
 * {@link #await}. For many commands, use {@link #confineForCalls} and a {@link #warden} for each.
 * Closing it ends every process inside.
 */
public final class Sandbox implements AutoCloseable {
  private static final int SIGKILL = 9;

  private final Boundary boundary;
  private final Channel init;
  private final Job job;

  public Sandbox(Boundary boundary) {
    this.boundary = boundary;
    this.init = boundary.init();
    this.job = jobUnder(init);
  }

  /** Call this before {@link #confine}. */
  public void intercept(Interceptor.Handler handler) {
    boundary.interceptor().add(handler);
  }

  /** Empty where the mounts cannot change once the sandbox runs. */
  public Optional<LiveMounts> liveMounts() {
    return boundary.liveMounts();
  }

  public Optional<WriteGate> gate() {
    return boundary.gate();
  }

  /** The one command whose end is the sandbox's. */
  public Job job() {
    return job;
  }

  private Job jobUnder(Channel parent) {
    return new Job(parent, boundary, this::kill);
  }

  /** The streams are those that the command will be given. */
  public void confine(List<Fd> streams) {
    boundary.confine(streams);
  }

  /**
   * Like {@link #confine}, for commands that cannot trace each other or reach each other's streams.
   */
  public void confineForCalls() {
    boundary.confine(List.of());
    boundary.separateCommands();
  }

  /** Any thread may call this. */
  public Warden warden() throws IOException {
    return new Warden(init, this::jobUnder);
  }

  /** Like {@link #kill}, but first lets a folder that is being renamed become whole again. */
  public void finish() {
    try {
      init.send(List.of(), "finish");
    } catch (Errno e) {
      kill();
    }
  }

  /** Whether a cgroup has killed a process or refused a fork so far. */
  public boolean hasReached(Key limit) {
    return boundary.reached().contains(limit);
  }

  /** Ends every process inside. Any thread may call this. */
  public void kill() {
    init.hangUp();
  }

  /**
   * Waits until the command has ended and nothing is left inside. Stops are passed on by signal.
   */
  public Ending await(IntConsumer onStop) {
    Set<Key> limits = EnumSet.noneOf(Key.class);
    int status = 128 + SIGKILL;
    int signal = SIGKILL;
    for (Optional<Channel.Message> next = nextEvent(); next.isPresent(); next = nextEvent()) {
      Channel.Message event = next.get();
      switch (event.name()) {
        case "stopped" -> onStop.accept(event.value());
        case "limit" ->
            Limit.KEYS.stream()
                .filter(key -> key.word().equals(event.detail()))
                .forEach(limits::add);
        default -> {
          signal = event.name().equals("killed") ? event.value() : 0;
          status = signal == 0 ? event.value() : 128 + signal;
        }
      }
    }
    boundary.awaitEmpty();
    limits.addAll(boundary.reached());
    return new Ending(limits.contains(Key.TIMEOUT) ? Ending.TIMED_OUT : status, signal, limits);
  }

  private Optional<Channel.Message> nextEvent() {
    try {
      return init.receive();
    } catch (IOException e) {
      kill();
      return Optional.empty();
    }
  }

  @Override
  public void close() {
    boundary.close();
  }
}
