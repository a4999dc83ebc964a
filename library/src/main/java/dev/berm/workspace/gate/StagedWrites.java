package dev.berm.workspace.gate;

import dev.berm.core.os.Errno;
import dev.berm.core.os.FilePath;
import dev.berm.git.filter.GitPath;
import dev.berm.git.filter.GitPathKind;
import dev.berm.git.filter.RebaseFiles;
import dev.berm.git.filter.RemotePaths;
import dev.berm.git.provenance.Provenance;
import dev.berm.os.NoFollowDirs;
import dev.berm.workspace.hidden.TempFiles;
import java.io.IOException;
import java.util.Optional;
import java.util.SequencedMap;

/**
 * Writes a staged file's content to the host, holds it or refuses it, by the file's role.
 *
 * @param lastDigests what was last handled at each path, in the order of insertion
 */
record StagedWrites(
    PathRoles roles,
    HostRunFiles hostRun,
    ConfigWrites configs,
    NewGitFolders newGitFolders,
    AugmentedGitFiles views,
    Provenance provenance,
    TempFiles temp,
    WriteReporter reporter,
    SequencedMap<FilePath, String> lastDigests) {
  private static final int MAX_DIGESTS = 256;

  /** Why the gate sends the content. */
  enum Trigger {
    /** The file may be unfinished, so it is written back if it is trusted, and never held. */
    PEEK,
    FINISHED,
    /** The last descriptor of a file that was sent before has closed. */
    LAST_CLOSE
  }

  /** For a peek, PASS means that the host has the content. */
  GateVerdict write(FilePath path, PathRole role, StagedContent content, Trigger trigger)
      throws IOException {
    String digest = content.digest();
    if ((role == PathRole.HOST_RUN && hostRun.isAsOpened(path, content))
        || (trigger == Trigger.LAST_CLOSE && digest.equals(lastDigests.remove(path)))) {
      return GateVerdict.DONE;
    }
    if (trigger == Trigger.PEEK
        && !(role == PathRole.HOST_RUN && hostRun.writeIfTrusted(path, content))) {
      return GateVerdict.DONE;
    }
    lastDigests.putLast(path, digest);
    if (lastDigests.size() > MAX_DIGESTS) {
      lastDigests.pollFirstEntry();
    }
    return trigger == Trigger.PEEK ? GateVerdict.PASS : write(path, role, content);
  }

  private GateVerdict write(FilePath path, PathRole role, StagedContent content)
      throws IOException {
    if (newGitFolders.wouldAppear(path)) {
      return GateVerdict.fail(Errno.EXDEV); // a write-back cannot take the lock on names
    }
    if (role == PathRole.CONFIG) {
      GateVerdict verdict = configs.write(path, content, hostRun.deletedAt(path));
      hostRun.replaced(path);
      return verdict;
    }
    if (role == PathRole.INSTRUCTIONS) {
      return writeInstructions(path, content);
    }
    if (role == PathRole.POINTER && !content.isLink()) {
      if (GitPath.isNamedGit(path) && roles.isPlainPointer(path, content.text())) {
        return writePointer(path, content);
      }
      if (!GitPath.isNamedGit(path) && !content.text().startsWith(RemotePaths.POINTER)) {
        return write(path, PathRole.ORDINARY, content);
      }
    }
    if (role == PathRole.HOST_RUN || role == PathRole.POINTER) {
      return hostRun.writeOrHold(path, content);
    }
    if (role == PathRole.LOOSE_OBJECT) {
      provenance.noteObject(path.parent().parent(), GitPath.objectId(path));
    } else if (role == PathRole.PACK_INDEX) {
      FilePath copy = temp.newPath();
      content.writeTo(copy);
      provenance.notePackIndex(path.parent().parent(), copy);
      NoFollowDirs.remove(copy);
    }
    content.writeTo(path);
    return GateVerdict.DONE;
  }

  private GateVerdict writePointer(FilePath path, StagedContent content) throws IOException {
    Optional<FilePath> unsafe = newGitFolders.admit(NewGitFolders.pointedTo(path, content.text()));
    if (unsafe.isPresent()) {
      return reporter.refusedRepository(path, unsafe.get());
    }
    content.writeTo(path);
    hostRun.replaced(path);
    return GateVerdict.DONE;
  }

  /** The host gets a rebase todo list without its exec lines. Other harmful content is held. */
  private GateVerdict writeInstructions(FilePath path, StagedContent content) throws IOException {
    GitPath git = roles.git(path).orElseThrow();
    if (git.isHarmless(content.bytes())) {
      views.remove(path);
      content.writeTo(path);
      reporter.forget(path.toString());
      return GateVerdict.DONE;
    }
    if (git.kind() != GitPathKind.TODO) {
      return hostRun.writeOrHold(path, content);
    }
    if (!views.isAvailable()) {
      return reporter.refusedInGit(
          path,
          "git outside the sandbox would run the commands in it; run them yourself between the steps");
    }
    byte[] defused = RebaseFiles.withoutExec(content.bytes());
    content.with(git.isHarmless(defused) ? defused : new byte[0]).writeTo(path);
    views.show(path, content);
    if (!path.name().endsWith(".backup")) {
      String state =
          path.name().contains("todo") ? " has its exec lines commented out" : " is empty";
      reporter.noteForUser(
          path.toString(),
          reporter.shown(path) + state + ", since git outside the sandbox would run what it says");
    }
    return GateVerdict.DONE;
  }
}
