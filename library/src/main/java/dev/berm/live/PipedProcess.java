package dev.berm.live;

import dev.berm.BermException;
import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/** A call as the JDK's kind of process. It holds nothing once it has ended, read or not. */
public final class PipedProcess extends Process {
  private final Call call;
  private final PipeOutput input;
  private final List<PipeInput> outputs;
  private final OutputStream bufferedInput;
  private final List<InputStream> bufferedOutputs = new ArrayList<>();
  private final Optional<ProcessHandle> handle;
  private final CountDownLatch ended = new CountDownLatch(1);
  private final CompletableFuture<Process> exit = new CompletableFuture<>();
  private volatile int status = BermException.REFUSED;

  private PipedProcess(Call call, Pipes pipes) {
    this.call = call;
    this.input = new PipeOutput(pipes.input().orElseThrow());
    this.outputs = pipes.outputs().stream().map(PipeInput::new).toList();
    this.bufferedInput = new BufferedOutputStream(input);
    outputs.forEach(output -> bufferedOutputs.add(new BufferedInputStream(output)));
    bufferedOutputs.add(InputStream.nullInputStream());
    this.handle = ProcessHandle.of(call.job().pid());
  }

  public static Process start(LiveSandbox sandbox, Order order, boolean mergeErrors) {
    Pipes pipes = new Pipes(true, mergeErrors ? 1 : 2);
    Call call = null;
    try {
      call = sandbox.newCall();
      call.job().identify();
      pipes.start(call, order);
      PipedProcess process = new PipedProcess(call, pipes);
      sandbox.threads().execute(() -> process.reap(pipes, sandbox.site().warn()));
      return process;
    } catch (RuntimeException e) {
      pipes.close();
      if (call != null) {
        call.close();
      }
      throw e;
    }
  }

  private void reap(Pipes pipes, Consumer<String> warn) {
    try (call;
        pipes) {
      call.await();
      input.close();
      call.discard(outputs.stream().flatMap(output -> output.detach().stream()).toList());
      Finish finish = call.finish();
      status = finish.status();
      finish.warnings().forEach(warn);
    } catch (BermException e) {
      warn.accept(e.getMessage());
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
    return status;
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
    return status;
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
    call.terminate();
  }

  @Override
  public Process destroyForcibly() {
    call.kill();
    return this;
  }

  @Override
  public long pid() {
    return call.job().pid();
  }

  @Override
  public ProcessHandle toHandle() {
    return handle.orElseGet(() -> new EndedHandle(pid()));
  }
}
