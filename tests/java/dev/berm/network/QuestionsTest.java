package dev.berm.network;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.berm.BermException;
import dev.berm.address.Endpoint;
import dev.berm.audit.AuditLog;
import dev.berm.audit.PastRun;
import dev.berm.audit.Redactor;
import dev.berm.host.Host;
import dev.berm.host.Project;
import dev.berm.policy.Decision;
import dev.berm.policy.Policy;
import dev.berm.policy.WriteControl;
import dev.berm.settings.Key;
import dev.berm.settings.Layers;
import dev.berm.settings.Setting;
import dev.berm.text.FilePath;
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
class QuestionsTest {
  private final ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor();
  private Host host;
  private AuditLog log;
  private LiveRules rules;

  @BeforeEach
  void startRun(@TempDir Path home) throws IOException {
    FilePath folder = FilePath.of(Files.createDirectory(home.resolve("project")).toString());
    host = Host.of(Map.of("HOME", home.toString()), folder, List.of());
    Project project = Project.find(host, Optional.empty());
    Layers layers = Layers.read(host, project, List.of(), List.of(Setting.flag(Key.MODE, "ask")));
    rules =
        new LiveRules(
            Policy.of(host, project, layers, List.of(), false, WriteControl.GATE).network());
    log = AuditLog.create(host, new Redactor(text -> text, Map.of()));
  }

  @AfterEach
  void endRun() {
    log.close();
    threads.shutdownNow();
  }

  private List<Future<Optional<Decision>>> join(Questions questions, String to, int count)
      throws InterruptedException {
    int expected = waiting(questions) + count;
    List<Future<Optional<Decision>>> waiters =
        IntStream.range(0, count)
            .mapToObj(_ -> threads.submit(() -> questions.await(Endpoint.parse(to))))
            .toList();
    while (waiting(questions) < expected) {
      assertThat(waiters).noneMatch(Future::isDone);
      Thread.sleep(1);
    }
    return waiters;
  }

  private static int waiting(Questions questions) {
    return questions.list().stream().mapToInt(Question::connections).sum();
  }

  private static void assertRefused(Optional<Decision> verdict, String reason) {
    assertThat(verdict.orElseThrow().allowed()).isFalse();
    assertThat(verdict.orElseThrow().rule().text()).contains(reason);
  }

  @Test
  void noAnswerMeansNoAndALateOneChangesNothing() {
    Questions questions = new Questions(rules, new Traffic(log), 0);
    Endpoint to = Endpoint.parse("a.test:443");
    assertRefused(questions.await(to), "no answer came");
    assertThatThrownBy(() -> questions.answer(1, Answer.RUN, _ -> {}))
        .hasMessageContaining("not waiting");
    assertThat(rules.current().mayConnect(to).allowed()).isFalse();
    assertThat(rules.current().mayAsk(to)).isTrue();
    List<String> answers = new ArrayList<>();
    PastRun.all(host)
        .getFirst()
        .read(
            event -> answers.add(event.get("kind") + " " + event.get("answer")),
            _ -> {},
            () -> false);
    assertThat(answers).containsSubsequence("question null", "answer timeout");
  }

  @Test
  void questionsAndWaitersAreBounded() throws Exception {
    Questions questions = new Questions(rules, new Traffic(log), 600);
    List<Future<Optional<Decision>>> first =
        join(questions, "a.test:1", Questions.MAX_WAITING_EACH);
    assertRefused(questions.await(Endpoint.parse("a.test:1")), "too much");
    for (int port = 2; port <= Questions.MAX_QUESTIONS; port++) {
      join(questions, "a.test:" + port, 1);
    }
    assertRefused(questions.await(Endpoint.parse("b.test:1")), "too much");
    for (int port = 2; waiting(questions) < Questions.MAX_WAITING; port++) {
      join(questions, "a.test:" + port, Math.min(100, Questions.MAX_WAITING - waiting(questions)));
    }
    assertRefused(questions.await(Endpoint.parse("a.test:" + Questions.MAX_QUESTIONS)), "too much");
    questions.close();
    assertRefused(first.getLast().get(), "the run ended");
    assertThat(questions.list()).isEmpty();
  }

  @Test
  void anAnswerThatCannotBeKeptLeavesTheQuestionOpen() throws Exception {
    Questions questions = new Questions(rules, new Traffic(log), 600);
    Future<Optional<Decision>> waiter = join(questions, "a.test:443", 1).getFirst();
    Consumer<Endpoint> full =
        _ -> {
          throw new BermException("the disk is full");
        };
    assertThatThrownBy(() -> questions.answer(1, Answer.ALWAYS, full))
        .hasMessage("the disk is full");
    assertThat(rules.current().mayAsk(Endpoint.parse("a.test:443"))).isTrue();
    questions.answer(1, Answer.ONCE, full);
    assertThat(waiter.get().orElseThrow().allowed()).isTrue();
  }
}
