package dev.berm.backend;

import dev.berm.BermException;
import dev.berm.core.linux.ControlChannel;
import dev.berm.core.linux.SeccompFilter;
import dev.berm.core.os.Bpf;
import dev.berm.core.os.DataFile;
import dev.berm.core.os.Errno;
import dev.berm.os.SeccompListener;
import dev.berm.os.SeccompNotification;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * Passes intercepted system calls to their handlers. The kernel allows a process one listener, so
 * all handlers share this. With no handler the write gate has the listener, and there is no thread
 * here. Otherwise the gate gets the calls that no handler takes.
 */
public final class SyscallInterceptor {
  /** Sees some system calls of the command and its descendants before they run. */
  public interface Handler {
    /** Names from intercepted.txt. */
    Set<String> calls();

    /**
     * Returns false to leave the call to the next handler, and at last to the gate or the kernel.
     * With true, the handler answers, now or later. It must not wait here: until a call is
     * received, any signal can make it fail with EINTR.
     */
    boolean takes(String name, SeccompNotification call);
  }

  private final Map<String, List<Handler>> handlers = new HashMap<>();
  private Map<Integer, String> names = Map.of();

  private final Map<Integer, List<DataFile.Row>> gated = new HashMap<>();
  private Optional<WriteGate> gate = Optional.empty();

  /** The gate starts in {@link #prepare}. */
  public void use(WriteGate writeGate) {
    gate = Optional.of(writeGate);
  }

  public Optional<WriteGate> gate() {
    return gate;
  }

  /** The handler that was added last is asked first. */
  public void add(Handler handler) {
    for (String name : handler.calls()) {
      handlers.computeIfAbsent(name, _ -> new ArrayList<>()).addFirst(handler);
    }
  }

  /** Asks for calls whose handler only a run will add, so that a plan is refused alike. */
  public void expect(String... calls) {
    for (String name : calls) {
      handlers.putIfAbsent(name, new ArrayList<>());
    }
  }

  /** Starts any gate, and gives the first process the filter for the command. */
  public void prepare(ControlChannel init) {
    if (handlers.isEmpty() && gate.isEmpty()) {
      return;
    }
    List<DataFile.Row> rows = gate.isEmpty() ? List.of() : start(gate.get(), init);
    SeccompFilter.Machine machine = SeccompFilter.Machine.current();
    names = SeccompFilter.numbers(machine, handlers.keySet());
    List<Object> request = new ArrayList<>(List.of("intercept"));
    for (Bpf step : SeccompFilter.intercepting(machine, rows, names.keySet())) {
      request.add(step.packed());
    }
    for (DataFile.Row row : handlers.isEmpty() ? List.<DataFile.Row>of() : rows) {
      if (!row.word(machine.column).equals("-")) {
        int number = Integer.parseInt(row.word(machine.column));
        gated.computeIfAbsent(number, _ -> new ArrayList<>()).add(row);
      }
    }
    try {
      init.ask(List.of(), request.toArray());
    } catch (IOException e) {
      throw new BermException(
          "intercept system calls, as --trace and commands.deny need",
          e,
          "the kernel allows one seccomp listener, so start Berm outside any container or sandbox that has its own, or run without --trace and commands.deny");
    }
  }

  private List<DataFile.Row> start(WriteGate writeGate, ControlChannel init) {
    try {
      writeGate.start(init, !handlers.isEmpty());
      return writeGate.rows();
    } catch (IOException e) {
      throw new BermException("start the write gate", e, "run: berm doctor");
    }
  }

  /**
   * Takes the listener, which comes ahead of the answer to "start", and serves it until the last
   * process has ended. Should the thread fail before that, {@code endSandbox} leaves none running.
   */
  void listen(ControlChannel init, Runnable endSandbox) throws IOException {
    if (!handlers.isEmpty()) {
      SeccompListener listener = new SeccompListener(init.answer().getFirst());
      Thread.ofPlatform().daemon().name("interceptor").start(() -> serve(listener, endSandbox));
    }
  }

  private void serve(SeccompListener listener, Runnable endSandbox) {
    try (listener) {
      for (Optional<SeccompNotification> call = listener.receive();
          call.isPresent();
          call = listener.receive()) {
        dispatch(call.get());
      }
    } catch (Errno e) {
      endSandbox.run();
      throw new UncheckedIOException(e);
    } catch (BermException _) {
      endSandbox.run(); // the log cannot be written, and says so when the run ends
    } catch (RuntimeException | Error e) {
      endSandbox.run();
      throw e;
    }
  }

  private void dispatch(SeccompNotification call) {
    String name = names.getOrDefault(call.number(), "");
    for (Handler handler : handlers.getOrDefault(name, List.of())) {
      if (handler.takes(name, call)) {
        return;
      }
    }
    pass(call);
  }

  /** Leaves a call to the write gate, or else to the kernel. Any thread may call this. */
  public void pass(SeccompNotification call) {
    for (DataFile.Row row : gated.getOrDefault(call.number(), List.of())) {
      if (holds(row, call)) {
        gate.orElseThrow().forward(call);
        return;
      }
    }
    call.proceed();
  }

  /** Whether a row's conditions hold for a call, as the filter would find. */
  private static boolean holds(DataFile.Row row, SeccompNotification call) {
    for (String condition : row.from(4)) {
      int argument = (int) call.argument(condition.charAt(0) - '0');
      int value = Long.decode(condition.substring(2)).intValue();
      boolean holds =
          switch (condition.charAt(1)) {
            case '=' -> argument == value;
            case '&' -> (argument & value) != 0;
            case '~' -> (argument & value) == 0;
            case '>' -> Integer.compareUnsigned(argument, value) >= 0;
            case '<' -> Integer.compareUnsigned(argument, value) <= 0;
            default -> throw new IllegalStateException(condition);
          };
      if (!holds) {
        return false;
      }
    }
    return true;
  }
}
