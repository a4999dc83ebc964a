package dev.berm.workspace.gate;

import dev.berm.backend.GateTable;
import dev.berm.core.os.Errno;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import dev.berm.core.rules.RuleDecision;
import dev.berm.core.rules.RuleSource;
import dev.berm.git.filter.GitPath;
import dev.berm.git.provenance.Provenance;
import dev.berm.workspace.gate.GateRequest.Operation;
import dev.berm.workspace.hidden.HiddenFiles;
import java.io.IOException;
import java.util.Optional;

/** Decides each system call that the gate asks about. Only the gate's channel thread uses it. */
record WriteFilter(
    PathRoles roles,
    KnownRepositories repositories,
    HiddenFiles hidden,
    HostRunFiles hostRun,
    ConfigWrites configs,
    RedactedWrites redactedWrites,
    SharedGitWrites sharedGit,
    AugmentedGitFiles views,
    GeneratedFolders generated,
    NewGitFolders newGitFolders,
    FolderMoves folderMoves,
    IndexCheck index,
    StagedWrites staged,
    Provenance provenance,
    WriteReporter reporter) {

  GateVerdict check(GateRequest request) throws IOException {
    FilePath path = request.path();
    Optional<FilePath> from = request.from();
    if (generated.isPrivate(path.parent())
        && from.map(FilePath::parent).map(generated::isPrivate).orElse(true)) {
      // Without the lock on names, the mount could be removed before the call is made.
      return request.locked() ? GateVerdict.PASS : GateVerdict.LOCK;
    }
    if (request.onlyReads()) {
      return GateVerdict.PASS;
    }
    if (request.is(Operation.MKDIR)
        && roles.rules().patterns().isGenerated(path)
        && roles.refusal(path).isEmpty()) {
      return generated.make(path);
    }
    if (request.needsFreeName() && request.exists()) {
      return GateVerdict.fail(Errno.EEXIST);
    }
    boolean makesHead =
        request.creates() && path.name().equals("HEAD") && !request.is(Stat.Kind.FILE);
    if (!request.locked() && (request.byHead() || makesHead)) {
      return GateVerdict.LOCK; // or another run could change a HEAD between check and call
    }
    repositories.refresh(path);
    Optional<GateVerdict> refusal = refusal(path, request);
    if (refusal.isEmpty() && from.isPresent()) {
      refusal = refusal(from.get(), request);
    }
    if (refusal.isEmpty()) {
      refusal = sharedGit.check(request);
    }
    if (refusal.isEmpty()) {
      refusal = redactedWrites.check(request);
    }
    if (refusal.isPresent()) {
      return refusal.get();
    }
    configs.noteCall(request);
    if (request.creates() && !request.exists() && GitPath.isNamedGit(path)) {
      hostRun.noteNewRepository(path.parent());
    }
    if (request.is(Operation.RENAME)
        && (request.sourceIs(Stat.Kind.FOLDER)
            || (request.exchanges() && request.is(Stat.Kind.FOLDER)))) {
      return request.locked() ? moveFolder(request, from.orElseThrow()) : GateVerdict.LOCK;
    }
    if (request.is(Stat.Kind.FOLDER) || request.is(Operation.MKDIR)) {
      return changeFolder(request);
    }
    if (request.creates() && newGitFolders.wouldAppear(path)) {
      if (!request.locked()) {
        return GateVerdict.LOCK;
      }
      Optional<FilePath> unsafe = newGitFolders.admit(path.parent());
      if (unsafe.isPresent()) {
        return reporter.refusedRepository(path, unsafe.get());
      }
    }
    PathRole role = roles.of(path, request.concernsLink(), GitPath::hasHead);
    if (role == PathRole.HOST_RUN) {
      hostRun.noteCall(request);
    }
    return switch (request.operation()) {
      case RENAME, LINK -> move(request, role);
      case UNLINK -> remove(path, role, request.exists());
      case RMDIR -> GateVerdict.PASS;
      default -> role.isStaged() ? stage(request, role) : pass(request, role);
    };
  }

  private Optional<GateVerdict> refusal(FilePath path, GateRequest request) {
    boolean target = path.equals(request.path());
    if (target ? !request.exists() && !request.creates() : request.sourceType().isEmpty()) {
      return Optional.empty(); // the call finds nothing there
    }
    Optional<RuleSource> rule = roles.refusal(path);
    if (rule.isPresent()) {
      RuleDecision byRules = roles.rules().mayWrite(path);
      RuleDecision decision = byRules.allowed() ? RuleDecision.deny(rule.get()) : byRules;
      int errno = roles.isHidden(path) ? Errno.EACCES : Errno.EROFS;
      return Optional.of(reporter.refused(path, errno, decision));
    }
    boolean isDraft = path.name().startsWith(GateTable.DRAFT) && !request.is(Operation.UNLINK);
    boolean isSaved = path.toString().contains("/" + GateTable.SAVED);
    return isDraft || isSaved || isForeign(path, request)
        ? Optional.of(GateVerdict.fail(Errno.EACCES))
        : Optional.empty();
  }

  /**
   * Another work tree's files are refused, except that "git gc" may lock and expire its reflogs.
   */
  private boolean isForeign(FilePath path, GateRequest request) {
    Optional<FilePath> folder = roles.git(path).flatMap(GitPath::linkedFolder);
    if (folder.isEmpty() || !repositories.isForeign(folder.get())) {
      return false;
    }
    boolean log =
        path.within(folder.get().child("logs")) || path.within(folder.get().child("reftable"));
    boolean removes = request.is(Operation.UNLINK) || request.is(Operation.RMDIR);
    return !path.name().endsWith(".lock") && (!log || removes);
  }

  private GateVerdict changeFolder(GateRequest request) throws IOException {
    FilePath path = request.path();
    Optional<GitPath> git = roles.git(path);
    switch (request.operation()) {
      case MKDIR -> {
        if (git.flatMap(GitPath::linkedFolder).equals(Optional.of(path))
            || hostRun.deletedAt(path.child("config")).isPresent()) {
          repositories.noteCreated(path);
        }
      }
      case RMDIR -> {
        if (roles.rules().patterns().isGenerated(path)) {
          generated.removeWithin(path);
        }
      }
      case MODE, ATTRIBUTE -> {
        // An unreadable folder would disable its hooks, or make git skip the repository.
        boolean closes = request.is(Operation.ATTRIBUTE) || (request.mode() & 0500) != 0500;
        if (closes && (git.isPresent() || roles.of(path, false).isStaged())) {
          return GateVerdict.fail(request.is(Operation.MODE) ? Errno.EPERM : Errno.EOPNOTSUPP);
        }
      }
      default -> {}
    }
    return GateVerdict.PASS;
  }

  private GateVerdict moveFolder(GateRequest request, FilePath from) throws IOException {
    FilePath to = request.path();
    boolean bothFolders = request.sourceIs(Stat.Kind.FOLDER) && request.is(Stat.Kind.FOLDER);
    if (request.exchanges()) {
      // EINVAL is what a file system without RENAME_EXCHANGE gives.
      return mayExchange(from, to, bothFolders) ? GateVerdict.PASS : GateVerdict.fail(Errno.EINVAL);
    }
    if (to.within(from) || (request.exists() && !bothFolders)) {
      return GateVerdict.PASS; // which the kernel refuses, or which does nothing
    }
    if (bothFolders && !NoFollowFiles.listIfPossible(to).isEmpty()) {
      return GateVerdict.fail(Errno.ENOTEMPTY);
    }
    int errno = folderMoves.check(from, to);
    if (errno != 0) {
      return GateVerdict.fail(errno);
    }
    views.removeWithin(from);
    generated.removeWithin(from);
    hidden.moved(from, to);
    redactedWrites.redacted().moved(from, to);
    hostRun.moved(from, to);
    repositories.moved(from, to);
    return GateVerdict.PASS;
  }

  private boolean mayExchange(FilePath from, FilePath to, boolean bothFolders) throws IOException {
    return isPlain(from)
        && isPlain(to)
        && (bothFolders
            ? roles.rules().treatsAlike(from, to)
            : folderMoves.check(from, to) == 0 && folderMoves.check(to, from) == 0)
        && hidden.masked().stream().noneMatch(path -> path.within(from) || path.within(to));
  }

  private boolean isPlain(FilePath path) {
    return roles.of(path, false) == PathRole.ORDINARY
        && !roles.rules().leadsToDenial(path)
        && !repositories.wouldRedirect(path)
        && !path.name().equals("HEAD");
  }

  /** For a call that the gate makes on the real file, with no staging. */
  private GateVerdict pass(GateRequest request, PathRole role) throws IOException {
    FilePath path = request.path();
    if (role == PathRole.LOOSE_OBJECT && request.creates() && !request.exists()) {
      provenance.noteObject(path.parent().parent(), GitPath.objectId(path));
    }
    if (role == PathRole.GIT_DATA) {
      if (GcLock.isTaken(request)) {
        return GateVerdict.fail(Errno.EEXIST);
      }
      GcLock.claim(request);
    }
    if (request.creates() || request.is(Operation.OPEN) || request.is(Operation.TRUNCATE)) {
      hidden.noteOwnWrite(path);
    }
    return request.is(Operation.OPEN) && role == PathRole.GIT_DATA && index.concerns(path)
        ? GateVerdict.WATCH
        : GateVerdict.PASS;
  }

  /** What the sandbox last wrote to a file, or else what the host has. */
  private Optional<StagedContent> latest(FilePath path) throws Errno {
    Optional<StagedContent> view = views.at(path);
    Optional<StagedContent> own = view.isPresent() ? view : hostRun.heldAt(path);
    return own.isPresent() ? own : StagedContent.read(path);
  }

  private GateVerdict stage(GateRequest request, PathRole role) throws IOException {
    FilePath path = request.path();
    if (request.is(Operation.MKNOD)) {
      return GateVerdict.fail(Errno.EPERM);
    }
    if (request.needsFreeName()) {
      return GateVerdict.stage(Optional.empty());
    }
    if (request.exists() && !request.is(Stat.Kind.FILE)) {
      return GateVerdict.PASS; // a link that is not followed, or a pipe of the user's
    }
    boolean held = hostRun.heldAt(path).isPresent();
    if (!request.exists() && !held) {
      return request.creates()
          ? GateVerdict.stage(Optional.empty())
          : GateVerdict.fail(Errno.ENOENT);
    }
    return switch (request.operation()) {
      case TIMES, OWNER -> request.exists() ? GateVerdict.PASS : GateVerdict.DONE;
      case ATTRIBUTE -> GateVerdict.fail(Errno.EOPNOTSUPP); // an ACL can change the mode
      case MODE ->
          !held && (role == PathRole.PACK_INDEX || keepsMeaning(path, role, request.mode()))
              ? GateVerdict.PASS
              : GateVerdict.stage(latest(path));
      default ->
          GateVerdict.stage(
              latest(path).map(old -> request.truncates() ? old.with(new byte[0]) : old));
    };
  }

  /**
   * Whether a chmod keeps the file readable and as executable as before, and adds no setuid, setgid
   * or world write. A config is exempt from the second: "git init" probes with its execute bit.
   */
  private static boolean keepsMeaning(FilePath path, PathRole role, int mode) {
    int old = Stat.of(path).map(Stat::mode).orElse(0);
    boolean runsAsBefore = role == PathRole.CONFIG || ((old ^ mode) & 0100) == 0;
    return runsAsBefore && (mode & 0400) != 0 && (mode & ~old & 06002) == 0;
  }

  private GateVerdict remove(FilePath path, PathRole role, boolean exists) throws IOException {
    boolean held = hostRun.heldAt(path).isPresent();
    if (!role.isStaged() && !held) {
      return GateVerdict.PASS;
    }
    views.remove(path);
    configs.forget(path);
    reporter.forget(path.toString());
    if (role == PathRole.HOST_RUN
        || role == PathRole.POINTER
        || (role == PathRole.CONFIG && !repositories.isNew(path.parent()))) {
      hostRun.delete(path);
    } else if (held) {
      hostRun.replaced(path);
    }
    return !exists && held ? GateVerdict.DONE : GateVerdict.PASS;
  }

  /**
   * An inode never moves into a staged role, and no hard link leads out of one: content is copied.
   */
  private GateVerdict move(GateRequest request, PathRole role) throws IOException {
    FilePath to = request.path();
    Optional<FilePath> from = request.from();
    boolean renames = request.is(Operation.RENAME);
    PathRole before =
        from.map(path -> roles.of(path, request.concernsLink(), GitPath::hasHead))
            .orElse(PathRole.ORDINARY);
    if (request.exchanges() && (role != PathRole.ORDINARY || before != PathRole.ORDINARY)) {
      return GateVerdict.fail(Errno.EINVAL);
    }
    if (request.sourceIs(Stat.Kind.FOLDER) || (request.exists() && from.equals(Optional.of(to)))) {
      return GateVerdict.PASS; // which the kernel refuses, or which does nothing
    }
    Optional<StagedContent> own = from.isEmpty() ? Optional.empty() : views.at(from.get());
    if (from.isPresent() && request.sourceType().isEmpty()) {
      own = hostRun.heldAt(from.get());
      if (own.isEmpty() || from.get().equals(to)) {
        return own.isEmpty() ? GateVerdict.fail(Errno.ENOENT) : GateVerdict.DONE;
      }
    }
    if (role == PathRole.PACK_INDEX
        && own.isEmpty()
        && from.isPresent()
        && TreeInspection.hasNoOtherWriter(from.get())) {
      if (!request.locked()) {
        return GateVerdict.LOCK;
      }
      provenance.notePackIndex(to.parent().parent(), from.get()); // it may be too large to stage
      return GateVerdict.PASS;
    }
    if (role.isStaged() || own.isPresent() || (before.isStaged() && !renames)) {
      return GateVerdict.stage(own);
    }
    if (renames && from.isPresent()) {
      remove(from.get(), before, true);
    }
    return pass(request, role);
  }

  /** Handles the content that the sandbox has written to a staged file. */
  GateVerdict writeBack(
      FilePath path, StagedContent content, StagedWrites.Trigger trigger, boolean locked)
      throws IOException {
    PathRole role = roles.of(path, content.isLink());
    // The file may have been open since before its grant was taken back.
    if (role == PathRole.REFUSED || !roles.rules().isInWritableGrant(path)) {
      return GateVerdict.fail(Errno.EACCES);
    }
    Optional<GateVerdict> shared = sharedGit.writeBack(path, content);
    if (shared.isPresent()) {
      return shared.get();
    }
    if (!Stat.is(path.parent(), Stat.Kind.FOLDER) && role != PathRole.HOST_RUN) {
      return GateVerdict.DONE; // the sandbox has removed the folder since it opened the file
    }
    if (!locked && (!role.isStaged() || role == PathRole.POINTER)) {
      return GateVerdict.LOCK; // or a repository could appear around unchecked content
    }
    hidden.noteOwnWrite(path);
    GateVerdict verdict = staged.write(path, role, content, trigger);
    repositories.refresh(path);
    return verdict;
  }
}
