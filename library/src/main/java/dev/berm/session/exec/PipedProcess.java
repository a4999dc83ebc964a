package dev.berm.session.exec;

import dev.berm.BermException;
import dev.berm.backend.SandboxJob;
import dev.berm.os.Diagnostics;
import dev.berm.os.Signal;
import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;

/** A call as a {@link Process}. Once it has ended, it holds no descriptor, even if it is unread. */
public final class PipedProcess extends Process {
  private final Execution execution;
  private final Optional<PipeOutput> input;
  private final List<PipeInput> outputs;
  private final OutputStream bufferedInput;
  private final List<InputStream> bufferedOutputs = new ArrayList<>();
  private final Optional<ProcessHandle> handle;
  private final CountDownLatch ended = new CountDownLatch(1);
  private final CompletableFuture<Process> exit = new CompletableFuture<>();
  private volatile ExecResult result =
      new ExecResult(BermException.REFUSED, 0, false, List.of(), List.of());

  private PipedProcess(Execution execution, Pipes pipes) {
    this.execution = execution;
    this.input = pipes.input().map(PipeOutput::new);
    this.outputs = pipes.outputs().stream().map(PipeInput::new).toList();
    this.bufferedInput =
        input.isPresent() ? new BufferedOutputStream(input.get()) : OutputStream.nullOutputStream();
    outputs.forEach(output -> bufferedOutputs.add(new BufferedInputStream(output)));
    bufferedOutputs.add(InputStream.nullInputStream());
    int pid = execution.job().pid();
    this.handle = pid == 0 ? Optional.empty() : ProcessHandle.of(pid);
  }

  public static Process start(LiveSandbox sandbox, ExecRequest request, boolean mergeErrors) {
    Diagnostics diagnostics = sandbox.session().diagnostics();
    return start(sandbox, request, _ -> new Pipes(true, mergeErrors ? 1 : 2), diagnostics);
  }

  /**
   * With two outputs. Without {@code input}, the command reads from /dev/null. Warnings are in
   * {@link #finish} alone.
   */
  public static PipedProcess onPipes(LiveSandbox sandbox, ExecRequest request, boolean input) {
    return start(sandbox, request, _ -> new Pipes(input, 2), _ -> {});
  }

  /** With one output, which ends with EIO as a terminal's master does. */
  public static PipedProcess inTerminal(
      LiveSandbox sandbox, ExecRequest request, int rows, int columns) {
    return start(sandbox, request, job -> new Pipes(job, rows, columns), _ -> {});
  }

  private static PipedProcess start(
      LiveSandbox sandbox,
      ExecRequest request,
      Function<SandboxJob, Pipes> streams,
      Diagnostics diagnostics) {
    Execution execution = sandbox.newExecution();
    Pipes pipes = null;
    try {
      pipes = streams.apply(execution.job());
      execution.job().identify();
      pipes.start(execution, request);
      PipedProcess process = new PipedProcess(execution, pipes);
      Pipes own = pipes;
      sandbox.threads().execute(() -> process.reap(own, diagnostics));
      return process;
    } catch (RuntimeException e) {
      if (pipes != null) {
        pipes.close();
      }
      execution.close();
      throw e;
    }
  }

  private void reap(Pipes pipes, Diagnostics diagnostics) {
    try (execution;
        pipes) {
      execution.await();
      input.ifPresent(PipeOutput::close);
      execution.discard(outputs.stream().flatMap(output -> output.detach().stream()).toList());
      result = execution.finish();
      result.warnings().forEach(diagnostics::report);
    } catch (BermException e) {
      diagnostics.report(e.getMessage());
    } finally {
      ended.countDown();
      exit.complete(this);
    }
  }

  @Override
  public OutputStream getOutputStream() {
    return bufferedInput;
  }

  @Override
  public InputStream getInputStream() {
    return bufferedOutputs.get(0);
  }

  @Override
  public InputStream getErrorStream() {
    return bufferedOutputs.get(1);
  }

  @Override
  public int waitFor() throws InterruptedException {
    ended.await();
    return result.status();
  }

  @Override
  public boolean waitFor(long timeout, TimeUnit unit) throws InterruptedException {
    return ended.await(timeout, unit);
  }

  @Override
  public boolean isAlive() {
    return ended.getCount() > 0;
  }

  @Override
  public int exitValue() {
    if (isAlive()) {
      throw new IllegalThreadStateException("the command has not ended");
    }
    return result.status();
  }

  /** Waits for the end. */
  public ExecResult finish() {
    exit.join();
    return result;
  }

  /** The id that the command has inside, or 0 if that is not known. */
  public int innerPid() {
    return execution.job().innerPid();
  }

  /** Signals the command's process group. */
  public void signal(Signal signal) {
    execution.signal(signal);
  }

  /** For a command in a terminal. */
  public void resize(int rows, int columns) throws IOException {
    input.orElseThrow().resize(rows, columns);
    signal(Signal.WINCH); // RemoteTerminal sends a guest the new size before any request
  }

  @Override
  public CompletableFuture<Process> onExit() {
    return exit.copy();
  }

  @Override
  public boolean supportsNormalTermination() {
    return true;
  }

  @Override
  public void destroy() {
    execution.terminate();
  }

  @Override
  public Process destroyForcibly() {
    execution.kill();
    return this;
  }

  @Override
  public long pid() {
    if (execution.job().pid() == 0) {
      throw new UnsupportedOperationException(
          "with this backend, a command has no process id on your machine");
    }
    return execution.job().pid();
  }

  @Override
  public ProcessHandle toHandle() {
    return handle.orElseGet(() -> new ExitedProcessHandle(pid()));
  }
}
