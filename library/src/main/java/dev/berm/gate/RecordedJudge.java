package dev.berm.gate;

import dev.berm.journal.Recorder;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import java.io.IOException;
import java.util.Optional;

/** Tells the run's journal, if it has one, of the changes that only the judge knows. */
record RecordedJudge(Judge judge, Optional<Recorder> recorder) {
  Verdict judge(Request request) throws IOException {
    FilePath path = request.path();
    Request.Operation operation = request.operation();
    if (recorder.isEmpty()) {
      return judge.judge(request);
    }
    if (operation == Request.Operation.MKDIR && judge.rules().isGenerated(path)) {
      Verdict verdict = recorder.get().record(path, () -> judge.judge(request));
      if (judge.generated().holds(path.child("any"))) {
        recorder.get().notePrivate(path);
      }
      return verdict;
    }
    Verdict verdict = judge.judge(request);
    boolean replaces =
        operation == Request.Operation.UNLINK
            || (operation == Request.Operation.RENAME && request.sourceIs(Stat.Kind.FILE));
    if (replaces && verdict.equals(Verdict.PASS) && judge.roles().git(path).isPresent()) {
      recorder.get().noteGitChange(path, request.from());
    }
    return verdict;
  }

  Verdict finished(FilePath path, Content content, Landing.Occasion occasion, boolean locked)
      throws IOException {
    Recorder.Write<Verdict> landing = () -> judge.finished(path, content, occasion, locked);
    boolean inPlace = judge.redactedWrites().redacted().isCovered(path);
    return recorder.isEmpty() ? landing.make() : recorder.get().record(path, inPlace, landing);
  }

  Verdict closed(FilePath path) {
    return judge.closed(path);
  }
}
