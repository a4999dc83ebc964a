package dev.berm.backend;

import dev.berm.core.linux.ControlChannel;
import dev.berm.core.os.Errno;
import dev.berm.core.rules.Limit;
import java.io.IOException;
import java.util.EnumSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.IntConsumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A confined sandbox. It runs one {@link #job}, or many commands with a {@link #newReaper reaper}
 * each.
 */
public final class RunningSandbox {
  private static final int SIGKILL = 9;
  private static final long USAGE_SECONDS = 10;

  private final SandboxHandle handle;
  private final ControlChannel init;
  private final SandboxJob job;
  private volatile @Nullable Freezer freezer;
  private volatile @Nullable CompletableFuture<String> awaitedUsage;

  RunningSandbox(SandboxHandle handle) {
    this.handle = handle;
    this.init = handle.init();
    this.job = jobUnder(init);
  }

  /** The one command whose end is the sandbox's. */
  public SandboxJob job() {
    return job;
  }

  private SandboxJob jobUnder(ControlChannel parent) {
    return new SandboxJob(parent, handle, this::kill);
  }

  /** Any thread may call this. */
  public Reaper newReaper() throws IOException {
    return new Reaper(init, this::jobUnder);
  }

  /** It works for one thread at a time, while another is in {@link #await}, and only on Linux. */
  public ResourceUsage usage() throws IOException {
    CompletableFuture<String> detail = new CompletableFuture<>();
    awaitedUsage = detail;
    init.send(List.of(), ResourceUsage.request(handle.plan()));
    return ResourceUsage.parse(
        detail.completeOnTimeout("", USAGE_SECONDS, TimeUnit.SECONDS).join());
  }

  private void reportUsage(String detail) {
    CompletableFuture<String> awaited = awaitedUsage;
    if (awaited != null) {
      awaited.complete(detail);
    }
  }

  /** Like {@link #kill}, but first lets a folder that is being renamed become whole again. */
  public void finish() {
    try {
      init.send(List.of(), "finish");
    } catch (Errno e) {
      kill();
    }
  }

  /** It works only while another thread is in {@link #await}. */
  public synchronized Freezer freezer() {
    Freezer made = freezer == null ? new Freezer(handle) : freezer;
    freezer = made;
    return made;
  }

  /** Replaces the policy's timeout with one that counts from now. Zero is none. */
  public void setTimeout(long millis) throws IOException {
    init.send(List.of(), "timeout", millis);
  }

  /** Whether a cgroup has killed a process or refused a fork so far. */
  public boolean hasReached(Limit.Kind limit) {
    return handle.reached().contains(limit);
  }

  /** Ends every process inside. Any thread may call this. */
  public void kill() {
    init.hangUp();
  }

  /** Waits until nothing is left inside. {@code onStop} gets each signal that stops the job. */
  public ExitStatus await(IntConsumer onStop) {
    Set<Limit.Kind> limits = EnumSet.noneOf(Limit.Kind.class);
    int status = 128 + SIGKILL;
    int signal = SIGKILL;
    for (Optional<ControlChannel.Message> next = nextEvent();
        next.isPresent();
        next = nextEvent()) {
      ControlChannel.Message event = next.get();
      switch (event.name()) {
        case "stopped" -> onStop.accept(event.value());
        case "frozen" -> freezer().report(event.detail(), event.value());
        case "usage" -> reportUsage(event.detail());
        case "limit" ->
            Stream.of(Limit.Kind.values())
                .filter(key -> key.word().equals(event.detail()))
                .forEach(limits::add);
        default -> {
          signal = event.name().equals("killed") ? event.value() : 0;
          status = signal == 0 ? event.value() : 128 + signal;
        }
      }
    }
    if (freezer != null) {
      freezer.reportEnd();
    }
    reportUsage("");
    handle.awaitEmpty();
    limits.addAll(handle.reached());
    return new ExitStatus(
        limits.contains(Limit.Kind.TIMEOUT) ? ExitStatus.TIMED_OUT : status, signal, limits);
  }

  private Optional<ControlChannel.Message> nextEvent() {
    try {
      return init.receive();
    } catch (IOException e) {
      kill();
      return Optional.empty();
    }
  }
}
