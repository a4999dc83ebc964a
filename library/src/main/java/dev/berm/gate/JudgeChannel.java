package dev.berm.gate;

import dev.berm.BermException;
import dev.berm.backend.Frames;
import dev.berm.backend.GateTable;
import dev.berm.sys.Errno;
import dev.berm.sys.Fd;
import dev.berm.text.FilePath;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Serves the gate's questions, one at a time, until it hangs up. gate_judge.h has the format. */
final class JudgeChannel implements Runnable {
  private static final int MAX_QUESTION = 24 << 10;
  private static final int MAX_CONTENT = 64 << 20;

  private final Frames frames;
  private final GateTable table;
  private final Repositories repositories;
  private final RecordedJudge judge;
  private final Notices notices;
  private int pathsSent;
  private volatile boolean staged;

  JudgeChannel(
      Fd socket, GateTable table, Repositories repositories, RecordedJudge judge, Notices notices) {
    this.frames = new Frames(socket);
    this.table = table;
    this.repositories = repositories;
    this.judge = judge;
    this.notices = notices;
  }

  /** Without this thread, every judged write fails. */
  @Override
  public void run() {
    try {
      for (Optional<Frames.Frame> next = frames.receive(MAX_QUESTION);
          next.isPresent();
          next = frames.receive(MAX_QUESTION)) {
        List<String> words = next.get().words();
        byte[] content = receive(Integer.parseInt(words.get(1)));
        send(answer(words.subList(2, words.size()), words.getFirst().equals("1"), content));
      }
    } catch (IOException _) {
      // The sandbox has ended in the middle of a question.
    } finally {
      frames.hangUp();
    }
  }

  private byte[] receive(int size) throws IOException {
    byte[] content = frames.socket().readUpTo(Math.clamp(size, 0, MAX_CONTENT));
    if (content.length < size) {
      throw new IOException("the content is cut short");
    }
    return content;
  }

  private Verdict answer(List<String> words, boolean locked, byte[] content) {
    String operation = words.getFirst();
    FilePath path = FilePath.of(words.get(1));
    try {
      return switch (operation) {
        case "close" -> judge.closed(path);
        case "peek", "land", "land-again" ->
            judge.finished(
                path,
                Content.of(
                    Integer.parseInt(words.get(2)), Long.parseUnsignedLong(words.get(3)), content),
                Landing.Occasion.of(operation),
                locked);
        default -> judge.judge(Request.of(words, locked));
      };
    } catch (Errno e) {
      return Verdict.fail(e.number());
    } catch (IOException e) {
      return notices.failed(path, BermException.reason(e));
    } catch (BermException e) {
      return notices.failed(path, String.valueOf(e.getMessage()));
    }
  }

  private void send(Verdict verdict) throws Errno {
    Optional<byte[]> content = verdict.version().map(Content::bytes);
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
    frames.send(List.of(), words.toArray());
    if (content.isPresent()) {
      frames.socket().write(content.get());
    }
  }

  /** Whether the gate has ever been told to stage a file. */
  boolean hasStaged() {
    return staged;
  }

  /** Makes {@link #run} return, once it has answered what it was asked. */
  void hangUp() {
    frames.hangUp();
  }

  void close() {
    frames.close();
  }
}
