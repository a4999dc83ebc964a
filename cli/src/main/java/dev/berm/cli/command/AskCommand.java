package dev.berm.cli.command;

import dev.berm.BermException;
import dev.berm.api.Question;
import dev.berm.api.Question.Answer;
import dev.berm.api.Run;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.Quantity;
import dev.berm.os.Tty;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Json;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;

/** {@code berm ask}. */
record AskCommand(HostEnvironment host, Arguments arguments, Console console)
    implements Subcommand {
  private static final Option QUESTION = Option.valued("--question");
  private static final Option ANSWER = Option.valued("--answer");
  private static final long POLL_NANOS = 200_000_000;
  static final List<Option> OPTIONS = List.of(Option.PROJECT, Option.JSON, QUESTION, ANSWER);

  @Override
  public int run() {
    List<String> words = arguments.words(0, 1, "ask [RUN] [--json]");
    Optional<Integer> number =
        arguments.value(
            QUESTION, text -> Quantity.whole(text, 1, 999_999_999, "a question's number"));
    Optional<Answer> answer = arguments.value(ANSWER).map(Answer::of);
    if (number.isPresent() != answer.isPresent()) {
      throw new BermException(
          "--question and --answer go together; write: berm ask --question NUMBER --answer once|run|always|no");
    }
    Run run = new RunSelector(host, arguments).live(words.stream().findFirst());
    if (answer.isPresent()) {
      console.say(run.answer(number.orElseThrow(), answer.get()));
    } else if (arguments.has(Option.JSON)) {
      console.printJson(
          Json.object(
              "version", 1,
              "run", run.id(),
              "questions", run.questions().stream().map(Question::fields).toList()));
    } else if (Console.isInteractive()) {
      askInteractively(run);
    } else {
      List<Question> questions = run.questions();
      questions.forEach(question -> console.print(describe(question)));
      console.say(
          questions.isEmpty()
              ? "no question is waiting"
              : "answer with: berm ask --question NUMBER --answer once|run|always|no");
    }
    return 0;
  }

  /** Puts each question to the user, until they quit or the run ends. */
  private void askInteractively(Run run) {
    boolean idle = false;
    while (run.isLive()) {
      List<Question> questions = waiting(run);
      if (questions.isEmpty()) {
        if (!idle) {
          console.say("waiting for questions from run " + run.id() + "; Ctrl-C leaves");
        }
        idle = true;
        LockSupport.parkNanos(POLL_NANOS);
        continue;
      }
      idle = false;
      dropTypedAhead();
      questions.forEach(question -> console.sayMore(describe(question)));
      Question first = questions.getFirst();
      char letter =
          console.choose(
              "Allow " + first + "? [o]nce, this [r]un, [a]lways, [n]o, [q]uit", "oranq");
      if (letter == 'q') {
        return;
      }
      try {
        Answer answer =
            List.of(Answer.ONCE, Answer.RUN, Answer.ALWAYS, Answer.NO).get("oran".indexOf(letter));
        console.say(run.answer(first.number(), answer));
      } catch (BermException late) {
        console.say(late.getMessage());
      }
    }
    console.say("run " + run.id() + " has ended");
  }

  private static List<Question> waiting(Run run) {
    try {
      return run.questions();
    } catch (BermException e) {
      if (run.isLive()) {
        throw e;
      }
      return List.of();
    }
  }

  /** Discards type-ahead, which cannot be an answer to a question that was not shown yet. */
  private static void dropTypedAhead() {
    try {
      new Tty(Fd.standard(0)).discardInput();
    } catch (Errno e) {
      throw new BermException("read the terminal", e, "answer with --question and --answer");
    }
  }

  private static String describe(Question question) {
    return "question %d: %s, %s waiting, %d s left"
        .formatted(
            question.number(),
            question,
            Quantity.count(question.connections(), "connection"),
            question.timeLeft().toSeconds());
  }
}
