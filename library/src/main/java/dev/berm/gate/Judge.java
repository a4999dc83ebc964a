package dev.berm.gate;

import dev.berm.backend.GateTable;
import dev.berm.gate.Request.Operation;
import dev.berm.hidden.HiddenFiles;
import dev.berm.policy.Decision;
import dev.berm.policy.FileRules;
import dev.berm.provenance.Provenance;
import dev.berm.settings.Rule;
import dev.berm.sys.Errno;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import java.io.IOException;
import java.util.Optional;
import java.util.stream.Stream;

/** Decides each call that the gate asks about. One thread uses it. */
record Judge(
    FileRules rules,
    Roles roles,
    Repositories repositories,
    HiddenFiles hidden,
    HostRunFiles hostRun,
    GitConfigs configs,
    RedactedWrites redactedWrites,
    InsideViews views,
    GeneratedFolders generated,
    NewGitFolders newGitFolders,
    FolderMoves folderMoves,
    IndexCheck index,
    Landing landing,
    Provenance provenance,
    Notices notices) {

  Verdict judge(Request request) throws IOException {
    FilePath path = request.path();
    Optional<FilePath> from = request.from();
    if (generated.holds(path) && from.map(generated::holds).orElse(true)) {
      return request.locked() ? Verdict.PASS : Verdict.LOCK; // or the mount could go meanwhile
    }
    if (request.onlyReads()) {
      return Verdict.PASS;
    }
    if (request.operation() == Operation.MKDIR
        && rules.isGenerated(path)
        && roles.refusal(path).isEmpty()) {
      return generated.make(path);
    }
    if (request.needsFreeName() && request.exists()) {
      return Verdict.fail(Errno.EEXIST);
    }
    boolean makesHead =
        request.creates() && path.name().equals("HEAD") && !request.is(Stat.Kind.FILE);
    if (!request.locked() && (request.byHead() || makesHead)) {
      return Verdict.LOCK; // or another run could show the gate one HEAD and the judge another
    }
    repositories.refresh(path);
    Optional<Verdict> refusal = refusal(path, request);
    if (refusal.isEmpty() && from.isPresent()) {
      refusal = refusal(from.get(), request);
    }
    if (refusal.isEmpty()) {
      refusal = redactedWrites.judge(request);
    }
    if (refusal.isPresent()) {
      return refusal.get();
    }
    configs.noteCall(request);
    if (request.creates() && !request.exists() && GitPath.isNamedGit(path)) {
      hostRun.noteNewRepository(path.parent());
    }
    if (request.operation() == Operation.RENAME
        && (request.sourceIs(Stat.Kind.FOLDER)
            || (request.exchanges() && request.is(Stat.Kind.FOLDER)))) {
      return request.locked() ? moveFolder(request, from.orElseThrow()) : Verdict.LOCK;
    }
    if (request.is(Stat.Kind.FOLDER) || request.operation() == Operation.MKDIR) {
      return changeFolder(request);
    }
    if (request.creates() && newGitFolders.wouldAppear(path)) {
      if (!request.locked()) {
        return Verdict.LOCK;
      }
      Optional<FilePath> unsafe = newGitFolders.admit(path.parent());
      if (unsafe.isPresent()) {
        return landing.refuseRepository(path, unsafe.get());
      }
    }
    Role role = roles.of(path, request.concernsLink(), GitPath::hasHead);
    if (role == Role.HOST_RUN) {
      hostRun.noteCall(request);
    }
    return switch (request.operation()) {
      case RENAME, LINK -> move(request, role);
      case UNLINK -> remove(path, role, request.exists());
      case RMDIR -> Verdict.PASS;
      default -> role.isStaged() ? stage(request, role) : pass(request, role);
    };
  }

  private Optional<Verdict> refusal(FilePath path, Request request) {
    boolean target = path.equals(request.path());
    if (target ? !request.exists() && !request.creates() : request.sourceType().isEmpty()) {
      return Optional.empty(); // the call finds nothing there
    }
    Optional<Rule> rule = roles.refusal(path);
    if (rule.isPresent()) {
      Decision decision = rules.mayWrite(path);
      return Optional.of(
          notices.refused(
              path,
              roles.isHidden(path) ? Errno.EACCES : Errno.EROFS,
              decision.allowed() ? Decision.deny(rule.get()) : decision));
    }
    boolean isDraft =
        path.name().startsWith(GateTable.DRAFT) && request.operation() != Operation.UNLINK;
    boolean isSaved = path.toString().contains("/" + GateTable.SAVED);
    return isDraft || isSaved || isForeign(path, request)
        ? Optional.of(Verdict.fail(Errno.EACCES))
        : Optional.empty();
  }

  /** Git's gc expires the reflogs of every work tree, for which it takes their locks. */
  private boolean isForeign(FilePath path, Request request) {
    Optional<FilePath> folder = roles.git(path).flatMap(GitPath::linkedFolder);
    if (folder.isEmpty() || !repositories.isForeign(folder.get())) {
      return false;
    }
    boolean log =
        path.within(folder.get().child("logs")) || path.within(folder.get().child("reftable"));
    boolean removes =
        request.operation() == Operation.UNLINK || request.operation() == Operation.RMDIR;
    return !path.name().endsWith(".lock") && (!log || removes);
  }

  private Verdict changeFolder(Request request) throws IOException {
    FilePath path = request.path();
    Optional<GitPath> git = roles.git(path);
    switch (request.operation()) {
      case MKDIR -> {
        if (git.flatMap(GitPath::linkedFolder).equals(Optional.of(path))
            || hostRun.deletedAt(path.child("config")).isPresent()) {
          repositories.made(path);
        }
      }
      case RMDIR -> {
        if (rules.isGenerated(path)) {
          generated.removeWithin(path);
        }
      }
      case MODE, ATTRIBUTE -> {
        // Closing a folder would switch off its hooks, or make git pass the repository over.
        boolean closes =
            request.operation() == Operation.ATTRIBUTE || (request.mode() & 0500) != 0500;
        if (closes && (git.isPresent() || roles.of(path, false).isStaged())) {
          return Verdict.fail(
              request.operation() == Operation.MODE ? Errno.EPERM : Errno.EOPNOTSUPP);
        }
      }
      default -> {}
    }
    return Verdict.PASS;
  }

  private Verdict moveFolder(Request request, FilePath from) throws IOException {
    FilePath to = request.path();
    boolean bothFolders = request.sourceIs(Stat.Kind.FOLDER) && request.is(Stat.Kind.FOLDER);
    if (request.exchanges()) {
      boolean plain =
          Stream.of(from, to)
                  .allMatch(path ->
                      roles.of(path, false) == Role.ORDINARY
                          && !rules.leadsToDenial(path)
                          && !repositories.isOnTheWay(path)
                          && !path.name().equals("HEAD"))
              && (bothFolders
                  ? rules.treatsAlike(from, to)
                  : folderMoves.objection(from, to) == 0 && folderMoves.objection(to, from) == 0)
              && hidden.masked().stream().noneMatch(path -> path.within(from) || path.within(to));
      return plain ? Verdict.PASS : Verdict.fail(Errno.EINVAL); // as on a file system without it
    }
    if (to.within(from)
        || (request.exists() && !(bothFolders && ExactFiles.listIfPossible(to).isEmpty()))) {
      return to.within(from) || !bothFolders ? Verdict.PASS : Verdict.fail(Errno.ENOTEMPTY);
    }
    int objection = folderMoves.objection(from, to);
    if (objection != 0) {
      return Verdict.fail(objection);
    }
    views.removeWithin(from);
    generated.removeWithin(from);
    hidden.moved(from, to);
    redactedWrites.redacted().moved(from, to);
    hostRun.moved(from, to);
    repositories.moved(from, to);
    return Verdict.PASS;
  }

  /** For a file that the gate changes itself. */
  private Verdict pass(Request request, Role role) throws IOException {
    FilePath path = request.path();
    Operation operation = request.operation();
    if (role == Role.LOOSE_OBJECT && request.creates() && !request.exists()) {
      provenance.noteObject(path.parent().parent(), Roles.objectId(path));
    }
    if (role == Role.GIT_DATA) {
      if (GcLock.isTaken(request)) {
        return Verdict.fail(Errno.EEXIST);
      }
      GcLock.claim(request);
    }
    if (request.creates() || operation == Operation.OPEN || operation == Operation.TRUNCATE) {
      hidden.noteOwnWrite(path);
    }
    return operation == Operation.OPEN && role == Role.GIT_DATA && index.concerns(path)
        ? Verdict.WATCH
        : Verdict.PASS;
  }

  /** What the sandbox last wrote to a file, or else what the host has. */
  private Optional<Content> latest(FilePath path) throws Errno {
    Optional<Content> own = views.at(path).isPresent() ? views.at(path) : hostRun.heldAt(path);
    return own.isPresent() ? own : Content.read(path);
  }

  private Verdict stage(Request request, Role role) throws IOException {
    FilePath path = request.path();
    Operation operation = request.operation();
    if (operation == Operation.MKNOD) {
      return Verdict.fail(Errno.EPERM);
    }
    if (request.needsFreeName()) {
      return Verdict.stage(Optional.empty());
    }
    if (request.exists() && !request.is(Stat.Kind.FILE)) {
      return Verdict.PASS; // a link that is not followed, or a pipe of the user's
    }
    boolean held = hostRun.heldAt(path).isPresent();
    if (!request.exists() && !held) {
      return request.creates() ? Verdict.stage(Optional.empty()) : Verdict.fail(Errno.ENOENT);
    }
    return switch (operation) {
      case TIMES, OWNER -> request.exists() ? Verdict.PASS : Verdict.DONE;
      case ATTRIBUTE -> Verdict.fail(Errno.EOPNOTSUPP); // an ACL can change the mode
      case MODE ->
          !held && (role == Role.PACK_INDEX || keepsMeaning(path, role, request.mode()))
              ? Verdict.PASS
              : Verdict.stage(latest(path));
      default ->
          Verdict.stage(latest(path).map(old -> request.truncates() ? old.with(new byte[0]) : old));
    };
  }

  /**
   * Whether its owner can still read a file, and run it as before, and no stranger write it. Git
   * learns whether modes work by making a new config executable for a moment.
   */
  private static boolean keepsMeaning(FilePath path, Role role, int mode) {
    int old = Stat.of(path).map(Stat::mode).orElse(0);
    boolean runsAsBefore = role == Role.CONFIG || ((old ^ mode) & 0100) == 0;
    return runsAsBefore && (mode & 0400) != 0 && (mode & ~old & 06002) == 0;
  }

  private Verdict remove(FilePath path, Role role, boolean exists) throws IOException {
    boolean held = hostRun.heldAt(path).isPresent();
    if (!role.isStaged() && !held) {
      return Verdict.PASS;
    }
    views.remove(path);
    configs.forget(path);
    notices.forget(path.toString());
    if (role == Role.HOST_RUN
        || role == Role.POINTER
        || (role == Role.CONFIG && !repositories.isNew(path.parent()))) {
      hostRun.delete(path);
    } else if (held) {
      hostRun.replaced(path);
    }
    return !exists && held ? Verdict.DONE : Verdict.PASS;
  }

  /** A file never takes its inode to a staged role, nor keeps it on the way out by a hard link. */
  private Verdict move(Request request, Role role) throws IOException {
    FilePath to = request.path();
    Optional<FilePath> from = request.from();
    boolean renames = request.operation() == Operation.RENAME;
    Role before =
        from.map(path -> roles.of(path, request.concernsLink(), GitPath::hasHead))
            .orElse(Role.ORDINARY);
    if (request.exchanges() && (role != Role.ORDINARY || before != Role.ORDINARY)) {
      return Verdict.fail(Errno.EINVAL);
    }
    if (request.sourceIs(Stat.Kind.FOLDER) || (request.exists() && from.equals(Optional.of(to)))) {
      return Verdict.PASS; // which the kernel refuses, or which does nothing
    }
    Optional<Content> own = from.isEmpty() ? Optional.empty() : views.at(from.get());
    if (from.isPresent() && request.sourceType().isEmpty()) {
      own = hostRun.heldAt(from.get());
      if (own.isEmpty() || from.get().equals(to)) {
        return own.isEmpty() ? Verdict.fail(Errno.ENOENT) : Verdict.DONE;
      }
    }
    if (role == Role.PACK_INDEX
        && own.isEmpty()
        && from.isPresent()
        && Trees.isSealed(from.get())) {
      if (request.locked()) { // an index may be too large to stage
        provenance.notePackIndex(to.parent().parent(), from.get());
      }
      return request.locked() ? Verdict.PASS : Verdict.LOCK;
    }
    if (role.isStaged() || own.isPresent() || (before.isStaged() && !renames)) {
      return Verdict.stage(own);
    }
    if (renames && from.isPresent()) {
      remove(from.get(), before, true);
    }
    return pass(request, role);
  }

  /** The gate shows what the sandbox has written to a staged file. */
  Verdict finished(FilePath path, Content content, Landing.Occasion occasion, boolean locked)
      throws IOException {
    Role role = roles.of(path, content.isLink());
    if (role == Role.REFUSED) {
      return Verdict.fail(Errno.EACCES);
    }
    if (!Stat.is(path.parent(), Stat.Kind.FOLDER) && role != Role.HOST_RUN) {
      return Verdict.DONE; // the sandbox has removed the folder since it opened the file
    }
    if (!locked && (!role.isStaged() || role == Role.POINTER)) {
      return Verdict.LOCK; // or a repository could appear around content that nobody has judged
    }
    hidden.noteOwnWrite(path);
    Verdict verdict = landing.land(path, role, content, occasion);
    repositories.refresh(path);
    return verdict;
  }

  /** The sandbox is closing a file that the gate was told to watch. */
  Verdict closed(FilePath path) {
    return index.check(path);
  }
}
