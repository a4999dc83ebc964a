package dev.berm.network;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.berm.BermException;
import dev.berm.audit.AuditLog;
import dev.berm.audit.Redactor;
import dev.berm.audit.RunLog;
import dev.berm.config.MergedSettings;
import dev.berm.config.PolicyKey;
import dev.berm.config.Setting;
import dev.berm.core.gateway.LiveRules;
import dev.berm.core.os.FilePath;
import dev.berm.core.plan.Capabilities;
import dev.berm.core.plan.WriteControl;
import dev.berm.core.rules.Endpoint;
import dev.berm.core.rules.RuleDecision;
import dev.berm.policy.EffectivePolicy;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The bounds on waiting, which a real run would take a minute or hundreds of processes to show. */
class ApprovalQueueTest {
  private final ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor();
  private HostEnvironment host;
  private AuditLog log;
  private LiveRules rules;

  @BeforeEach
  void startRun(@TempDir Path home) throws IOException {
    FilePath folder = FilePath.of(Files.createDirectory(home.resolve("project")).toString());
    host = HostEnvironment.of(Map.of("HOME", home.toString()), folder, List.of());
    Project project = Project.find(host, Optional.empty());
    MergedSettings settings =
        MergedSettings.read(host, project, List.of(), List.of(Setting.flag(PolicyKey.MODE, "ask")));
    rules =
        new LiveRules(
            EffectivePolicy.of(host, project, settings, Capabilities.of(WriteControl.GATE))
                .network());
    log = AuditLog.create(host, new Redactor(text -> text, Map.of()));
  }

  @AfterEach
  void endRun() {
    log.close();
    threads.shutdownNow();
  }

  private List<Future<Optional<RuleDecision>>> join(ApprovalQueue queue, String to, int count)
      throws InterruptedException {
    int expected = waiting(queue) + count;
    List<Future<Optional<RuleDecision>>> waiters =
        IntStream.range(0, count)
            .mapToObj(_ -> threads.submit(() -> queue.await(Endpoint.parse(to))))
            .toList();
    while (waiting(queue) < expected) {
      assertThat(waiters).noneMatch(Future::isDone);
      Thread.sleep(1);
    }
    return waiters;
  }

  private static int waiting(ApprovalQueue queue) {
    return queue.list().stream().mapToInt(ApprovalRequest::connections).sum();
  }

  private static void assertRefused(Optional<RuleDecision> verdict, String reason) {
    assertThat(verdict.orElseThrow().allowed()).isFalse();
    assertThat(verdict.orElseThrow().rule().text()).contains(reason);
  }

  @Test
  void noAnswerMeansNoAndALateOneChangesNothing() {
    ApprovalQueue queue = new ApprovalQueue(rules, new NetworkAudit(log), 0);
    Endpoint to = Endpoint.parse("a.test:443");
    assertRefused(queue.await(to), "no answer came");
    assertThatThrownBy(() -> queue.answer(1, ApprovalAnswer.RUN, _ -> {}))
        .hasMessageContaining("not waiting");
    assertThat(rules.current().mayConnect(to).allowed()).isFalse();
    assertThat(rules.current().mayAsk(to)).isTrue();
    List<String> answers = new ArrayList<>();
    RunLog.all(host)
        .getFirst()
        .read(
            event -> answers.add(event.get("kind") + " " + event.get("answer")),
            _ -> {},
            () -> false);
    assertThat(answers).containsSubsequence("question null", "answer timeout");
  }

  @Test
  void questionsAndWaitersAreBounded() throws Exception {
    ApprovalQueue queue = new ApprovalQueue(rules, new NetworkAudit(log), 600);
    List<Future<Optional<RuleDecision>>> first =
        join(queue, "a.test:1", ApprovalQueue.MAX_WAITING_EACH);
    assertRefused(queue.await(Endpoint.parse("a.test:1")), "too much");
    for (int port = 2; port <= ApprovalQueue.MAX_QUESTIONS; port++) {
      join(queue, "a.test:" + port, 1);
    }
    assertRefused(queue.await(Endpoint.parse("b.test:1")), "too much");
    for (int port = 2; waiting(queue) < ApprovalQueue.MAX_WAITING; port++) {
      join(queue, "a.test:" + port, Math.min(100, ApprovalQueue.MAX_WAITING - waiting(queue)));
    }
    assertRefused(queue.await(Endpoint.parse("a.test:" + ApprovalQueue.MAX_QUESTIONS)), "too much");
    queue.close();
    assertRefused(first.getLast().get(), "the run ended");
    assertThat(queue.list()).isEmpty();
  }

  @Test
  void anAnswerThatCannotBeKeptLeavesTheQuestionOpen() throws Exception {
    ApprovalQueue queue = new ApprovalQueue(rules, new NetworkAudit(log), 600);
    Future<Optional<RuleDecision>> waiter = join(queue, "a.test:443", 1).getFirst();
    Consumer<Endpoint> full =
        _ -> {
          throw new BermException("the disk is full");
        };
    assertThatThrownBy(() -> queue.answer(1, ApprovalAnswer.ALWAYS, full))
        .hasMessage("the disk is full");
    assertThat(rules.current().mayAsk(Endpoint.parse("a.test:443"))).isTrue();
    queue.answer(1, ApprovalAnswer.ONCE, full);
    assertThat(waiter.get().orElseThrow().allowed()).isTrue();
  }
}
