package dev.berm.workspace.gate;

import dev.berm.BermException;
import dev.berm.backend.GateTable;
import dev.berm.backend.WriteGate;
import dev.berm.core.linux.MessageFraming;
import dev.berm.core.os.Errno;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Stat;
import dev.berm.os.Threads;
import dev.berm.policy.files.FilePolicy;
import dev.berm.workspace.gate.GateRequest.Operation;
import dev.berm.workspace.gate.StagedWrites.Trigger;
import dev.berm.workspace.journal.Recorder;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;

/**
 * Answers the gate's requests, one at a time, until it hangs up. native/gate/supervisor.h has the
 * format.
 */
final class GateChannel implements Runnable {
  private static final int MAX_REQUEST = 24 << 10;
  private static final int MAX_CONTENT = 64 << 20;

  private final WriteGate gate;
  private final MessageFraming framing;
  private final WriteFilter filter;
  private final Optional<Recorder> recorder;
  private final Thread thread;
  private int pathsSent;

  /** Whether the gate has ever been told to stage a file. */
  private volatile boolean staged;

  private volatile long flushedSize;

  private record Update(FilePolicy files, GateTable table, Predicate<FilePath> revoked) {}

  private volatile Optional<Update> update = Optional.empty();

  /** Starts to answer. */
  GateChannel(WriteGate gate, WriteFilter filter, Optional<Recorder> recorder) throws Errno {
    this.gate = gate;
    this.framing = new MessageFraming(gate.questions());
    this.filter = filter;
    this.recorder = recorder;
    this.thread = Thread.ofPlatform().daemon().name("write filter").start(this);
  }

  /** If this thread ends, every write that the gate asks about fails. */
  @Override
  public void run() {
    try {
      for (Optional<MessageFraming.Frame> next = framing.receive(MAX_REQUEST);
          next.isPresent();
          next = framing.receive(MAX_REQUEST)) {
        List<String> words = next.get().words();
        int size = Integer.parseInt(words.get(1));
        byte[] content = framing.socket().readUpTo(Math.clamp(size, 0, MAX_CONTENT));
        if (content.length < size) {
          return; // the content is cut short, or too large
        }
        send(answer(words.subList(2, words.size()), words.getFirst().equals("1"), content));
      }
    } catch (IOException _) {
      // The sandbox has ended in the middle of a request.
    } finally {
      framing.hangUp();
    }
  }

  private GateVerdict answer(List<String> words, boolean locked, byte[] content) {
    String operation = words.getFirst();
    FilePath path = FilePath.of(words.get(1));
    try {
      return switch (operation) {
        case "refused" -> {
          filter
              .reporter()
              .ungranted
              .outside(path, words.get(2).equals("open"), words.get(3).equals("found"));
          yield GateVerdict.DONE;
        }
        case "table" -> takeUpdate();
        case "close" -> filter.index().check(path);
        case "peek" -> writeBack(path, words, content, Trigger.PEEK, locked);
        case "land" -> writeBack(path, words, content, Trigger.FINISHED, locked);
        case "land-again" -> writeBack(path, words, content, Trigger.LAST_CLOSE, locked);
        default -> check(GateRequest.of(words, locked));
      };
    } catch (Errno e) {
      return GateVerdict.fail(e.number());
    } catch (IOException e) {
      return filter.reporter().failed(path, BermException.reason(e));
    } catch (BermException e) {
      return filter.reporter().failed(path, String.valueOf(e.getMessage()));
    }
  }

  /** Returns once the gate and the filter both go by the new rules. */
  void update(FilePolicy files, GateTable table, Predicate<FilePath> revoked) throws IOException {
    update = Optional.of(new Update(files, table, revoked));
    gate.reload();
  }

  /** The gate makes no call until it has the answer, which carries the table. */
  private GateVerdict takeUpdate() throws IOException {
    Update next = update.orElseThrow(() -> new Errno(Errno.EINVAL));
    if (recorder.isPresent()) {
      recorder.get().update(next.table.gatedRoots(), next.files);
    }
    // A later grant of the same path has none of these mounts, and the filter must know that.
    filter.generated().removeIf(next.revoked);
    filter.views().removeIf(next.revoked);
    filter.repositories().update(next.files);
    filter.repositories().rereadConfigs();
    gate.setTable(next.table);
    pathsSent = -1;
    return GateVerdict.DONE;
  }

  /** Also tells the run's journal of the changes that the gate does not record itself. */
  private GateVerdict check(GateRequest request) throws IOException {
    if (recorder.isEmpty()) {
      return filter.check(request);
    }
    FilePath path = request.path();
    if (request.is(Operation.MKDIR) && filter.roles().rules().patterns().isGenerated(path)) {
      GateVerdict verdict = recorder.get().record(path, () -> filter.check(request));
      if (filter.generated().isPrivate(path)) {
        recorder.get().notePrivate(path);
      }
      return verdict;
    }
    if (filter.sharedGit().createsFile(request)) {
      return recorder.get().record(path, () -> filter.check(request));
    }
    GateVerdict verdict = filter.check(request);
    boolean replaces =
        request.is(Operation.UNLINK)
            || (request.is(Operation.RENAME) && request.sourceIs(Stat.Kind.FILE));
    if (replaces && verdict.kind().equals("pass") && filter.roles().git(path).isPresent()) {
      recorder.get().noteGitChange(path, request.from());
    }
    return verdict;
  }

  /** The third and fourth words are the staged file's st_mode and mtime. */
  private GateVerdict writeBack(
      FilePath path, List<String> words, byte[] bytes, Trigger trigger, boolean locked)
      throws IOException {
    StagedContent content =
        StagedContent.of(
            Integer.parseInt(words.get(2)), Long.parseUnsignedLong(words.get(3)), bytes);
    Recorder.Write<GateVerdict> write = () -> filter.writeBack(path, content, trigger, locked);
    boolean inPlace = filter.redactedWrites().redacted().isCovered(path);
    return recorder.isEmpty() ? write.make() : recorder.get().record(path, inPlace, write);
  }

  private void send(GateVerdict verdict) throws Errno {
    Optional<byte[]> content = verdict.version().map(StagedContent::bytes);
    int length = content.isEmpty() ? -1 : content.get().length;
    List<Object> words =
        new ArrayList<>(List.of(verdict.kind(), verdict.value(), length, verdict.notice()));
    Set<FilePath> executed = filter.repositories().executed();
    Set<String> remotes = filter.repositories().remotes.newNames();
    if (executed.size() + remotes.size() != pathsSent) {
      pathsSent = executed.size() + remotes.size();
      words.addAll(gate.table().words(executed, remotes));
    }
    if (verdict.kind().equals("stage")) {
      staged = true;
    }
    framing.send(List.of(), words.toArray());
    if (content.isPresent()) {
      framing.socket().write(content.get());
    }
  }

  void flush() {
    long size = recorder.map(Recorder::size).orElse(0L);
    if (staged || size != flushedSize) {
      gate.flush();
      flushedSize = size;
    }
  }

  /** Returns once the pending request is answered. */
  void close() {
    framing.hangUp();
    Threads.awaitEnd(thread);
    framing.close();
  }
}
