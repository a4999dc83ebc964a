package dev.berm.workspace.gate;

import dev.berm.BermException;
import dev.berm.backend.GateTable;
import dev.berm.core.linux.MessageFraming;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Serves the gate's questions, one at a time, until it hangs up. gate_judge.h has the format. */
final class GateChannel implements Runnable {
  private static final int MAX_QUESTION = 24 << 10;
  private static final int MAX_CONTENT = 64 << 20;

  private final MessageFraming framing;
  private final GateTable table;
  private final KnownRepositories repositories;
  private final JournalingFilter judge;
  private final WriteReporter reporter;
  private int pathsSent;
  private volatile boolean staged;

  GateChannel(
      Fd socket,
      GateTable table,
      KnownRepositories repositories,
      JournalingFilter judge,
      WriteReporter reporter) {
    this.framing = new MessageFraming(socket);
    this.table = table;
    this.repositories = repositories;
    this.judge = judge;
    this.reporter = reporter;
  }

  /** Without this thread, every judged write fails. */
  @Override
  public void run() {
    try {
      for (Optional<MessageFraming.Frame> next = framing.receive(MAX_QUESTION);
          next.isPresent();
          next = framing.receive(MAX_QUESTION)) {
        List<String> words = next.get().words();
        byte[] content = receive(Integer.parseInt(words.get(1)));
        send(answer(words.subList(2, words.size()), words.getFirst().equals("1"), content));
      }
    } catch (IOException _) {
      // The sandbox has ended in the middle of a question.
    } finally {
      framing.hangUp();
    }
  }

  private byte[] receive(int size) throws IOException {
    byte[] content = framing.socket().readUpTo(Math.clamp(size, 0, MAX_CONTENT));
    if (content.length < size) {
      throw new IOException("the content is cut short");
    }
    return content;
  }

  private GateVerdict answer(List<String> words, boolean locked, byte[] content) {
    String operation = words.getFirst();
    FilePath path = FilePath.of(words.get(1));
    try {
      return switch (operation) {
        case "close" -> judge.closed(path);
        case "peek", "land", "land-again" ->
            judge.finished(
                path,
                StagedContent.of(
                    Integer.parseInt(words.get(2)), Long.parseUnsignedLong(words.get(3)), content),
                StagedWrites.Occasion.of(operation),
                locked);
        default -> judge.judge(GateRequest.of(words, locked));
      };
    } catch (Errno e) {
      return GateVerdict.fail(e.number());
    } catch (IOException e) {
      return reporter.failed(path, BermException.reason(e));
    } catch (BermException e) {
      return reporter.failed(path, String.valueOf(e.getMessage()));
    }
  }

  private void send(GateVerdict verdict) throws Errno {
    Optional<byte[]> content = verdict.version().map(StagedContent::bytes);
    List<Object> words =
        new ArrayList<>(
            List.of(
                verdict.kind(),
                verdict.value(),
                content.isEmpty() ? -1 : content.get().length,
                verdict.notice()));
    Set<String> remotes = repositories.remotes().newNames();
    if (repositories.obeyed().size() + remotes.size() != pathsSent) {
      pathsSent = repositories.obeyed().size() + remotes.size();
      words.addAll(table.words(repositories.obeyed(), remotes));
    }
    if (verdict.kind().equals("stage")) {
      staged = true;
    }
    framing.send(List.of(), words.toArray());
    if (content.isPresent()) {
      framing.socket().write(content.get());
    }
  }

  /** Whether the gate has ever been told to stage a file. */
  boolean hasStaged() {
    return staged;
  }

  /** Makes {@link #run} return, once it has answered what it was asked. */
  void hangUp() {
    framing.hangUp();
  }

  void close() {
    framing.close();
  }
}
