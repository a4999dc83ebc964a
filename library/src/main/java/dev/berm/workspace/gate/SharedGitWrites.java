package dev.berm.workspace.gate;

import dev.berm.core.os.Errno;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Stat;
import dev.berm.git.format.ConfigParser;
import dev.berm.git.format.Repository;
import dev.berm.git.worktree.SharedGitFolder;
import dev.berm.git.worktree.SharedGitFolder.Kind;
import dev.berm.git.worktree.WorkTrees;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import dev.berm.state.WorkTreeFolder;
import dev.berm.workspace.gate.GateRequest.Operation;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Keeps runs in Berm's work trees and all other users of a repository from each other's refs, index
 * and HEAD. Those files change only as git changes them: by the rename of a lock file, or by
 * unlink.
 */
final class SharedGitWrites {
  private static final String FOREIGN =
      "it is shared with other work trees, and this run may change only its own branches, index and HEAD";

  private final HostEnvironment host;
  private final KnownRepositories repositories;
  private final WriteReporter reporter;
  private final OwnLockFiles locks = new OwnLockFiles();
  private final Optional<FilePath> pointer;

  /** The git folders that have any of Berm's work trees. */
  private final Map<FilePath, SharedGitFolder> shared = new HashMap<>();

  /** Where the others' would be. One can be added at any time. */
  private final Map<FilePath, WorkTreeFolder> places = new HashMap<>();

  SharedGitWrites(
      HostEnvironment host,
      Project project,
      KnownRepositories repositories,
      WriteReporter reporter) {
    this.host = host;
    this.repositories = repositories;
    this.reporter = reporter;
    this.pointer = project.workTreeName().map(_ -> project.root().child(".git"));
    if (pointer.isPresent()) {
      Repository own = WorkTrees.verified(host, project);
      SharedGitFolder folder =
          SharedGitFolder.of(own, path -> repositories.files().rules().mayWrite(path).allowed());
      shared.put(own.commonFolder(), folder);
      shared.put(pointer.get(), folder);
    }
  }

  /** Looks for work trees only in the repositories that a call concerns. */
  private List<SharedGitFolder> foldersAt(FilePath path, boolean alsoBeneath) {
    for (Repository repository : repositories.files().git().repositories()) {
      FilePath common = repository.commonFolder();
      boolean concerns =
          path.within(common)
              ? !path.parent().within(common.child("objects"))
              : alsoBeneath && common.within(path);
      if (concerns && !shared.containsKey(common) && Stat.exists(common.child("worktrees"))) {
        WorkTreeFolder place = places.computeIfAbsent(common, _ -> WorkTreeFolder.of(host, common));
        if (Stat.exists(place.path()) && !place.workTrees().isEmpty()) {
          shared.put(common, SharedGitFolder.of(common, place));
        }
      }
    }
    List<SharedGitFolder> found = new ArrayList<>();
    shared.forEach((top, folder) -> {
      if (path.within(top) || (alsoBeneath && top.within(path))) {
        found.add(folder);
      }
    });
    return found;
  }

  /** A submodule's git folder lies in another, so several may hold a path. */
  private Optional<SharedGitFolder> restricting(FilePath path) throws IOException {
    for (SharedGitFolder folder : foldersAt(path, false)) {
      if (folder.kind(path) != Kind.FREE) {
        return Optional.of(folder);
      }
    }
    return Optional.empty();
  }

  /** Whether {@link #check} creates the call's file itself. */
  boolean createsFile(GateRequest request) throws IOException {
    if (!request.is(Operation.OPEN) || !request.needsFreeName() || request.exists()) {
      return false;
    }
    Optional<SharedGitFolder> folder = restricting(request.path());
    return folder.isPresent() && folder.get().kind(request.path()) == Kind.TEMPORARY;
  }

  /** Empty if the usual checks should decide the call. */
  Optional<GateVerdict> check(GateRequest request) throws IOException {
    FilePath path = request.path();
    Optional<FilePath> from = request.from();
    if (request.is(Operation.RENAME)
        && (request.sourceIs(Stat.Kind.FOLDER) || request.is(Stat.Kind.FOLDER))) {
      return isFixedFolder(path) || (from.isPresent() && isFixedFolder(from.get()))
          ? refuse(path, FOREIGN)
          : Optional.empty();
    }
    Optional<SharedGitFolder> folder = restricting(path);
    if (folder.isEmpty()) {
      if (from.isPresent() && restricting(from.get()).isPresent()) {
        return refuse(from.get(), FOREIGN);
      }
      locks.noteUnchecked(request);
      if (request.is(Operation.MKDIR) || request.is(Operation.RMDIR)) {
        foldersAt(path, false).forEach(each -> each.noteFolder(path, request.is(Operation.MKDIR)));
      }
      return Optional.empty();
    }
    if (!request.exists() && !request.creates()) {
      return Optional.of(GateVerdict.fail(Errno.ENOENT));
    }
    Kind kind = folder.get().kind(path);
    if (request.is(Stat.Kind.FOLDER) || request.is(Operation.MKDIR)) {
      if (request.is(Operation.RMDIR) && !NoFollowFiles.listIfPossible(path).isEmpty()) {
        return Optional.of(
            GateVerdict.fail(Errno.ENOTEMPTY)); // git tries each parent of a removed file
      }
      return mayChangeFolder(request, kind) ? Optional.empty() : refuse(path, FOREIGN);
    }
    if (kind == Kind.CONFIG) {
      boolean moves = from.isPresent() && restricting(from.get()).isPresent();
      return moves || request.is(Operation.UNLINK) ? refuse(path, FOREIGN) : Optional.empty();
    }
    if (createsFile(request)) {
      locks.create(path);
      return Optional.of(GateVerdict.stage(Optional.empty()));
    }
    if (!request.locked()) {
      return Optional.of(GateVerdict.LOCK); // or another call could come between check and call
    }
    Optional<String> reason = refusal(request, kind, new SharedRefWrites(folder.get(), locks));
    return reason.isPresent() ? refuse(path, reason.get()) : Optional.empty();
  }

  private boolean isFixedFolder(FilePath path) throws IOException {
    for (SharedGitFolder folder : foldersAt(path, true)) {
      if (folder.isFixedFolder(path)) {
        return true;
      }
    }
    return false;
  }

  /**
   * Git makes and removes the folders of refs and logs as it needs them. An empty one hides no ref.
   */
  private static boolean mayChangeFolder(GateRequest request, Kind kind) {
    return kind == Kind.LOOSE_REF
        || kind == Kind.FOREIGN_LOG
        || (kind == Kind.FOLDER
            && !(request.is(Operation.RMDIR) && request.path().name().equals("refs")));
  }

  private Optional<String> refusal(GateRequest request, Kind kind, SharedRefWrites refs)
      throws IOException {
    FilePath path = request.path();
    if (request.is(Operation.RENAME)) {
      FilePath from = request.from().orElse(path);
      return request.exchanges() || !isOwn(from)
          ? Optional.of(FOREIGN)
          : commit(request, kind, from, refs);
    }
    boolean removes = request.is(Operation.UNLINK);
    if (kind == Kind.TEMPORARY && isOwn(path) && (removes || request.is(Operation.MODE))) {
      if (removes) {
        locks.forget(path);
      }
      return Optional.empty();
    }
    if (kind == Kind.STASH_LOG
        && (request.is(Operation.MODE) || (request.is(Operation.OPEN) && !request.truncates()))) {
      return Optional.empty();
    }
    return switch (kind) {
      case LOOSE_REF -> removes ? refs.removeLoose(path) : Optional.of(FOREIGN);
      case STASH_LOG -> removes ? refs.setStashLog(List.of()) : Optional.of(FOREIGN);
      // Git writes a ref's log before the ref, so a commit on another's branch fails here.
      case FOREIGN_LOG ->
          SharedRefWrites.notOwn(path.relativeTo(refs.folder().path()).replaceFirst("logs/", ""));
      default -> Optional.of(FOREIGN);
    };
  }

  private boolean isOwn(FilePath path) {
    return locks.has(path) && !SharedRefWrites.isListed(path);
  }

  private Optional<String> commit(
      GateRequest request, Kind kind, FilePath from, SharedRefWrites refs) throws IOException {
    FilePath path = request.path();
    boolean isTable = path.parent().name().equals("reftable") && path.name().endsWith(".ref");
    if (kind == Kind.TEMPORARY && isTable && !request.exists() && !SharedRefWrites.isListed(path)) {
      locks.finish(from);
      locks.moved(from, path);
      return Optional.empty();
    }
    return switch (kind) {
      case LOOSE_REF -> refs.setLoose(path, from);
      case PACKED_REFS -> refs.setPacked(path, from);
      case TABLE_LIST -> refs.setTables(path, from);
      case STASH_LOG -> refs.setStashLog(OsText.split(locks.finish(from).text(), '\n'));
      case FOREIGN_LOG ->
          from.name().equals(path.name() + ".lock") && request.exists()
              ? Optional.empty()
              : Optional.of(FOREIGN);
      default -> Optional.of(FOREIGN);
    };
  }

  private Optional<GateVerdict> refuse(FilePath path, String reason) {
    return Optional.of(reporter.refusedInGit(path, reason));
  }

  /** Takes the content of a staged file. Empty if the usual checks should decide it. */
  Optional<GateVerdict> writeBack(FilePath path, StagedContent content) throws IOException {
    Optional<SharedGitFolder> folder = restricting(path);
    Kind kind = folder.isEmpty() ? Kind.FREE : folder.get().kind(path);
    if (kind == Kind.TEMPORARY || locks.has(path)) {
      locks.write(path, content);
      return Optional.of(GateVerdict.DONE);
    }
    return kind == Kind.FREE || kind == Kind.CONFIG ? Optional.empty() : refuse(path, FOREIGN);
  }

  /** Takes a config's text as the sandbox saw it, and as it wrote it. */
  Optional<GateVerdict> checkConfig(FilePath path, String before, String after) throws IOException {
    for (SharedGitFolder folder : foldersAt(path, false)) {
      Optional<String> key =
          path.parent().equals(folder.path())
              ? folder
                  .owners()
                  .forbiddenKey(ConfigParser.values(before), ConfigParser.values(after))
              : Optional.empty();
      if (key.isPresent()) {
        return refuse(
            path,
            "with that "
                + key.get()
                + ", git outside the sandbox would change another work tree's branch");
      }
    }
    return Optional.empty();
  }
}
