package dev.berm.workspace.journal;

import dev.berm.backend.WriteGate;
import dev.berm.core.linux.MessageFraming;
import dev.berm.core.os.Errno;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.TerminalEscaper;
import dev.berm.os.Threads;
import java.io.IOException;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.function.UnaryOperator;

/** Serves the gate's requests to a {@link Recorder}, on a thread of its own. See journal/log.h. */
final class RecorderChannel implements AutoCloseable {
  private static final int MAX_REQUEST = 24 << 10;

  private final Recorder recorder;
  private final MessageFraming framing;
  private final UnaryOperator<List<String>> redact;
  private final BiFunction<FilePath, String, String> onUnsaved;
  private final Set<List<String>> unsaved = new HashSet<>();
  private final Thread thread;

  /**
   * Hands the journal to a gate that has not started yet.
   *
   * @param redact takes secrets out of a command
   * @param onUnsaved hears once of each file whose old "content" or "attributes" are lost, and
   *     returns the notice
   */
  RecorderChannel(
      Recorder recorder,
      WriteGate gate,
      UnaryOperator<List<String>> redact,
      BiFunction<FilePath, String, String> onUnsaved)
      throws Errno {
    this.recorder = recorder;
    this.redact = redact;
    this.onUnsaved = onUnsaved;
    this.framing = new MessageFraming(gate.useJournal(recorder.log(), recorder.folder().store()));
    this.thread = Thread.ofPlatform().daemon().name("recorder").start(this::serve);
  }

  /** Without this thread, every change that needs it fails. */
  private void serve() {
    try {
      for (Optional<MessageFraming.Frame> next = framing.receive(MAX_REQUEST);
          next.isPresent();
          next = framing.receive(MAX_REQUEST)) {
        List<String> words = next.get().words();
        if (!takeNote(words)) {
          framing.send(List.of(), answer(words).toArray());
        }
      }
    } catch (IOException _) {
      // The sandbox has ended in the middle of a request.
    } finally {
      framing.hangUp();
    }
  }

  /** Returns whether the request is one that gets no answer. */
  private boolean takeNote(List<String> words) {
    try {
      if (words.getFirst().equals("step")) {
        String command = StepCommand.shown(redact.apply(words.subList(3, words.size())));
        String agent = words.get(2).equals("agent") ? "agent" : "";
        recorder.append(
            LogRecord.of(LogRecord.COMMAND, Long.parseLong(words.get(1)), command, agent));
      } else if (words.getFirst().equals("result")) {
        recorder.saveResult(FilePath.of(words.get(1)), Long.parseUnsignedLong(words.get(2)));
      } else {
        return false;
      }
    } catch (Errno _) {
      // An undo needs neither.
    }
    return true;
  }

  /** Returns an errno, the number of a saved version, and a notice. */
  private List<Object> answer(List<String> words) {
    String request = words.getFirst();
    FilePath path = FilePath.of(words.get(1));
    try {
      switch (request) {
        case "link", "copy" -> {
          return List.of(0, recorder.save(path, request.equals("link")), "");
        }
        case "unsaved" -> {
          String notice = unsaved.add(words) ? onUnsaved.apply(path, words.get(2)) : "";
          return List.of(0, 0, TerminalEscaper.escape(notice));
        }
        case "drop" -> recorder.drop(Long.parseLong(words.get(1)));
        case "move", "exchange" ->
            recorder.logMove(path, FilePath.of(words.get(2)), request.equals("exchange"));
        case "unmove" -> recorder.logFailedMove();
        default -> throw new Errno(Errno.EINVAL);
      }
      return List.of(0, 0, "");
    } catch (Errno e) {
      return List.of(e.number(), 0, "");
    }
  }

  /** Returns once the requests so far are served. Call this when the gate has ended. */
  @Override
  public void close() {
    framing.hangUp();
    Threads.awaitEnd(thread);
    framing.close();
  }
}
