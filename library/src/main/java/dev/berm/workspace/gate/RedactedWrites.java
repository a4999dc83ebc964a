package dev.berm.workspace.gate;

import dev.berm.core.os.Errno;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Stat;
import dev.berm.policy.FilePolicy;
import dev.berm.workspace.hidden.RedactedFiles;
import java.io.IOException;
import java.util.List;
import java.util.Optional;

/** Keeps the sandbox from uncovering a file of git's that it sees without its credentials. */
record RedactedWrites(
    FilePath project, RedactedFiles redacted, PathRoles roles, WriteReporter notices) {
  /** Empty if the call is to be judged as usual. */
  Optional<GateVerdict> judge(GateRequest request) throws IOException {
    FilePath path = request.path();
    Optional<FilePath> from = request.from();
    if (request.operation() == GateRequest.Operation.MODE && redacted.isCovered(path)) {
      redacted.setMode(path, request.mode()); // or "git init" would conclude that modes do not work
      return Optional.of(GateVerdict.DONE);
    }
    boolean renames = request.operation() == GateRequest.Operation.RENAME;
    if (from.isPresent()) {
      boolean mayMove = renames && !request.exchanges();
      for (FilePath file : redacted.coveredWithin(from.get())) {
        if (!(mayMove && staysKnown(file, from.get(), path)) && !release(file, from.get())) {
          return refuse(file);
        }
      }
    }
    boolean saves = renames && !request.exchanges() && request.sourceIs(Stat.Kind.FILE);
    for (FilePath file :
        request.is(Stat.Kind.FOLDER) && !request.exchanges()
            ? List.<FilePath>of()
            : redacted.coveredWithin(path)) {
      if (!(saves && isMerged(file)) && !release(file, path)) {
        return refuse(file);
      }
    }
    return Optional.empty();
  }

  /** A write in place would reach a file's other names too. */
  private boolean isMerged(FilePath file) {
    return roles.of(file, false) == PathRole.CONFIG
        && Stat.of(file).filter(stat -> stat.links() == 1).isPresent();
  }

  /** Whether a whole repository moves, to where the next launch finds its credentials again. */
  private boolean staysKnown(FilePath file, FilePath from, FilePath to) {
    for (FilePath folder = file.parent();
        folder.within(from) && !folder.equals(from);
        folder = folder.parent()) {
      if (folder.name().equals(".git")) {
        return FilePolicy.isSearched(folder.moved(from, to), project);
      }
    }
    return false;
  }

  /** Git appends to a log in place, so the one that it is about to write loses its credentials. */
  private boolean release(FilePath file, FilePath written) throws IOException {
    if (!file.equals(written) || !redacted.isLog(file)) {
      return false;
    }
    redacted.scrub(file);
    StagedContent.read(file)
        .orElseThrow(() -> new Errno(Errno.ENOENT))
        .writeTo(file); // the mount goes
    return true;
  }

  private Optional<GateVerdict> refuse(FilePath file) {
    return Optional.of(
        notices.refusedInGit(
            file,
            "it holds a credential, so it stays where it is, and only git config can change it"));
  }
}
