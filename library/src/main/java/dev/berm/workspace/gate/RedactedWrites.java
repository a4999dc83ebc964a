package dev.berm.workspace.gate;

import dev.berm.core.os.Errno;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Stat;
import dev.berm.policy.files.FilePolicy;
import dev.berm.workspace.gate.GateRequest.Operation;
import dev.berm.workspace.hidden.RedactedFiles;
import java.io.IOException;
import java.util.Optional;

/** Stops the sandbox from detaching the mount that hides the credentials in a git file. */
record RedactedWrites(
    FilePath project, RedactedFiles redacted, PathRoles roles, WriteReporter reporter) {
  private static final String REASON =
      "it holds a credential, so it stays where it is, and only git config can change it";

  /** Empty if the usual checks should decide the call. */
  Optional<GateVerdict> check(GateRequest request) throws IOException {
    FilePath path = request.path();
    Optional<FilePath> from = request.from();
    if (request.is(Operation.MODE) && redacted.isCovered(path)) {
      redacted.setMode(path, request.mode()); // or "git init" would conclude that modes do not work
      return Optional.of(GateVerdict.DONE);
    }
    boolean moves = request.is(Operation.RENAME) && !request.exchanges();
    if (from.isPresent()) {
      for (FilePath file : redacted.coveredWithin(from.get())) {
        if (!(moves && staysKnown(file, from.get(), path)) && !scrubIfLog(file, from.get())) {
          return Optional.of(reporter.refusedInGit(file, REASON));
        }
      }
    }
    boolean saves = moves && request.sourceIs(Stat.Kind.FILE);
    if (request.is(Stat.Kind.FOLDER) && !request.exchanges()) {
      return Optional.empty();
    }
    for (FilePath file : redacted.coveredWithin(path)) {
      if (!(saves && isMerged(file)) && !scrubIfLog(file, path)) {
        return Optional.of(reporter.refusedInGit(file, REASON));
      }
    }
    return Optional.empty();
  }

  /** A write in place would reach a file's other names too. */
  private boolean isMerged(FilePath file) {
    return roles.of(file, false) == PathRole.CONFIG
        && Stat.of(file).filter(stat -> stat.links() == 1).isPresent();
  }

  /** Whether a whole repository moves to a place where the next launch will find and redact it. */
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

  /** Git appends to a reflog in place, so its credentials are removed for good before a write. */
  private boolean scrubIfLog(FilePath file, FilePath written) throws IOException {
    if (!file.equals(written) || !redacted.isLog(file)) {
      return false;
    }
    redacted.scrub(file);
    StagedContent.read(file)
        .orElseThrow(() -> new Errno(Errno.ENOENT))
        .writeTo(file); // a new inode, so the mount is detached
    return true;
  }
}
