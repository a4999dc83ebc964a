package dev.berm.cli.command;

import dev.berm.BermException;
import dev.berm.api.GrantRequest;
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
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** {@code berm ask}. */
record AskCommand(HostEnvironment host, Arguments arguments, Console console)
    implements Subcommand {
  private static final Option QUESTION = Option.valued("--question");
  private static final Option ANSWER = Option.valued("--answer");
  private static final Option GRANT = Option.valued("--grant");
  private static final Option REFUSE = Option.valued("--refuse");
  private static final long POLL_NANOS = 200_000_000;
  static final List<Option> OPTIONS =
      List.of(Option.PROJECT, Option.JSON, QUESTION, ANSWER, GRANT, REFUSE);

  @Override
  public int run() {
    List<String> words = arguments.words(0, 1, "ask [RUN] [--json]");
    Optional<Integer> question = number(QUESTION, "a question's number");
    Optional<Integer> granted = number(GRANT, "a request's number");
    Optional<Integer> refused = number(REFUSE, "a request's number");
    Optional<Answer> answer = arguments.value(ANSWER).map(Answer::of);
    if (question.isPresent() != answer.isPresent()) {
      throw new BermException(
          "--question and --answer go together; write: berm ask --question NUMBER --answer once|run|always|no");
    }
    if (Stream.of(question, granted, refused).filter(Optional::isPresent).count() > 1) {
      throw new BermException("--question, --grant and --refuse exclude each other; give one");
    }
    Run run = new RunSelector(host, arguments).live(words.stream().findFirst());
    if (answer.isPresent()) {
      console.say(run.answer(question.orElseThrow(), answer.get()));
    } else if (granted.isPresent()) {
      run.grant(granted.get()).forEach(console::say);
    } else if (refused.isPresent()) {
      run.refuse(refused.get()).forEach(console::say);
    } else if (arguments.has(Option.JSON)) {
      console.printJson(
          Json.object(
              "version", 1,
              "run", run.id(),
              "questions", run.questions().stream().map(Question::fields).toList(),
              "requests", run.requests().stream().map(GrantRequest::fields).toList()));
    } else if (Console.isInteractive()) {
      askInteractively(run);
    } else {
      list(run.questions(), run.requests());
    }
    return 0;
  }

  private Optional<Integer> number(Option option, String what) {
    return arguments.value(option, text -> Quantity.whole(text, 1, 999_999_999, what));
  }

  private void list(List<Question> questions, List<GrantRequest> requests) {
    questions.forEach(question -> console.print(describe(question)));
    requests.forEach(request -> describe(request).forEach(console::print));
    if (!questions.isEmpty()) {
      console.say("answer with: berm ask --question NUMBER --answer once|run|always|no");
    }
    if (!requests.isEmpty()) {
      console.say("answer with: berm ask --grant NUMBER, or --refuse NUMBER");
    } else if (questions.isEmpty()) {
      console.say("no question is waiting");
    }
  }

  /** Asks until the user quits or the run ends. Questions go first, since they expire. */
  private void askInteractively(Run run) {
    boolean idle = false;
    while (run.isLive()) {
      List<Question> questions = waiting(run, Run::questions);
      List<GrantRequest> requests = waiting(run, Run::requests);
      if (questions.isEmpty() && requests.isEmpty()) {
        if (!idle) {
          console.say("waiting for questions from run " + run.id() + "; Ctrl-C leaves");
        }
        idle = true;
        LockSupport.parkNanos(POLL_NANOS);
        continue;
      }
      idle = false;
      dropTypedAhead();
      Optional<Supplier<List<String>>> answer =
          questions.isEmpty() ? choose(run, requests.getFirst()) : choose(run, questions);
      if (answer.isEmpty()) {
        return;
      }
      try {
        answer.get().get().forEach(console::say);
      } catch (BermException late) {
        console.say(late.getMessage());
      }
    }
    console.say("run " + run.id() + " has ended");
  }

  /** Returns what gives the user's answer to the first question, or nothing if they quit. */
  private Optional<Supplier<List<String>>> choose(Run run, List<Question> questions) {
    questions.forEach(question -> console.sayMore(describe(question)));
    Question first = questions.getFirst();
    char letter =
        console.choose("Allow " + first + "? [o]nce, this [r]un, [a]lways, [n]o, [q]uit", "oranq");
    if (letter == 'q') {
      return Optional.empty();
    }
    Answer answer =
        List.of(Answer.ONCE, Answer.RUN, Answer.ALWAYS, Answer.NO).get("oran".indexOf(letter));
    return Optional.of(() -> List.of(run.answer(first.number(), answer)));
  }

  /** No letter that allows a connection grants a request. */
  private Optional<Supplier<List<String>>> choose(Run run, GrantRequest request) {
    describe(request).forEach(console::sayMore);
    return switch (console.choose(
        "Grant " + request + " for this run? [y]es, [n]o, [q]uit", "ynq")) {
      case 'y' -> Optional.of(() -> run.grant(request.number()));
      case 'n' -> Optional.of(() -> run.refuse(request.number()));
      default -> Optional.empty();
    };
  }

  private static <T> List<T> waiting(Run run, Function<Run, List<T>> kind) {
    try {
      return kind.apply(run);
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

  private static List<String> describe(GrantRequest request) {
    return List.of(
        "request " + request.number() + ": " + request, "  the sandbox says: " + request.reason());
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
