package dev.berm.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.api.Command;
import dev.berm.api.Policy;
import dev.berm.api.Sandbox;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;

/**
 * Makes many calls from 64 threads. It prints what is held before and after, and the wrong answers.
 */
public final class Soak {
  private static final int CALLERS = 64;

  /** Longer than a thread of a pool stays idle. */
  private static final long REST_MILLIS = 62_000;

  private Soak() {}

  public static void main(String[] args)
      throws IOException, InterruptedException, ExecutionException {
    try (Sandbox sandbox = Sandbox.open(Policy.builder().allowHost("allowed.test").build())) {
      int wrong = call(sandbox, 2, 1);
      sandbox.asRun().questions(); // its socket is opened late
      printHoldings();
      wrong += call(sandbox, Integer.parseInt(args[0]), CALLERS);
      Thread.sleep(REST_MILLIS);
      printHoldings();
      System.out.println(wrong);
    }
  }

  private static int call(Sandbox sandbox, int count, int callers)
      throws InterruptedException, ExecutionException {
    AtomicInteger next = new AtomicInteger();
    AtomicInteger wrong = new AtomicInteger();
    Callable<Integer> caller =
        () -> {
          for (int number = next.getAndIncrement();
              number < count;
              number = next.getAndIncrement()) {
            wrong.addAndGet(isRight(sandbox, number) ? 0 : 1);
          }
          return 0;
        };
    try (ExecutorService threads = Executors.newFixedThreadPool(callers)) {
      List<Future<Integer>> all = new ArrayList<>();
      for (int i = 0; i < callers; i++) {
        all.add(threads.submit(caller));
      }
      for (Future<Integer> one : all) {
        one.get();
      }
    }
    return wrong.get();
  }

  private static boolean isRight(Sandbox sandbox, int number)
      throws IOException, InterruptedException {
    Command command = Command.of("sh", "-c", "printf " + number + "; exit " + number % 100);
    String wanted = number + " " + number % 100;
    if (number % 2 == 0) {
      var result = sandbox.run(command);
      return wanted.equals(result.output() + " " + result.status());
    }
    Process process = sandbox.start(command);
    return wanted.equals(
        new String(process.getInputStream().readAllBytes(), UTF_8) + " " + process.waitFor());
  }

  private static void printHoldings() throws IOException {
    List<ProcessHandle> processes = ProcessHandle.current().descendants().toList();
    try (Stream<Path> descriptors = Files.list(Path.of("/proc/self/fd"))) {
      System.out.println(
          descriptors.count() + " " + Thread.getAllStackTraces().size() + " " + processes.size());
    }
  }
}
