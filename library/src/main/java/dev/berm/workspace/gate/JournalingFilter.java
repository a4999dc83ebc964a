package dev.berm.workspace.gate;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.Stat;
import dev.berm.workspace.journal.Recorder;
import java.io.IOException;
import java.util.Optional;

/** Tells the run's journal, if it has one, of the changes that only the judge knows. */
record JournalingFilter(WriteFilter judge, Optional<Recorder> recorder) {
  GateVerdict judge(GateRequest request) throws IOException {
    FilePath path = request.path();
    GateRequest.Operation operation = request.operation();
    if (recorder.isEmpty()) {
      return judge.judge(request);
    }
    if (operation == GateRequest.Operation.MKDIR && judge.rules().wildcards().isGenerated(path)) {
      GateVerdict verdict = recorder.get().record(path, () -> judge.judge(request));
      if (judge.generated().holds(path.child("any"))) {
        recorder.get().notePrivate(path);
      }
      return verdict;
    }
    GateVerdict verdict = judge.judge(request);
    boolean replaces =
        operation == GateRequest.Operation.UNLINK
            || (operation == GateRequest.Operation.RENAME && request.sourceIs(Stat.Kind.FILE));
    if (replaces && verdict.equals(GateVerdict.PASS) && judge.roles().git(path).isPresent()) {
      recorder.get().noteGitChange(path, request.from());
    }
    return verdict;
  }

  GateVerdict finished(
      FilePath path, StagedContent content, StagedWrites.Occasion occasion, boolean locked)
      throws IOException {
    Recorder.Write<GateVerdict> landing = () -> judge.finished(path, content, occasion, locked);
    boolean inPlace = judge.redactedWrites().redacted().isCovered(path);
    return recorder.isEmpty() ? landing.make() : recorder.get().record(path, inPlace, landing);
  }

  GateVerdict closed(FilePath path) {
    return judge.closed(path);
  }
}
