package dev.berm.workspace.gate;

import dev.berm.core.os.Errno;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.git.filter.GitPath;
import dev.berm.git.filter.GitPathKind;
import dev.berm.git.filter.RebaseFiles;
import dev.berm.git.filter.RemotePaths;
import dev.berm.git.provenance.Provenance;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;

/** Decides what becomes of a staged file's finished content. */
final class StagedWrites {
  /** Why the gate shows the content. */
  enum Occasion {
    /** The file may be unfinished, so it lands if it may, and is otherwise left alone. */
    PEEK,
    FINISHED,
    /** The last descriptor of a file that was shown before has closed. */
    AGAIN;

    static Occasion of(String word) {
      return word.equals("peek") ? PEEK : word.equals("land") ? FINISHED : AGAIN;
    }
  }

  private static final int MAX_REMEMBERED = 256;

  private final PathRoles roles;
  private final HostRunFiles hostRun;
  private final ConfigWrites configs;
  private final NewGitFolders newGitFolders;
  private final AugmentedGitFiles views;
  private final Provenance provenance;
  private final GateTempFiles store;
  private final WriteReporter reporter;

  /** A digest of what was last judged at each path. */
  private final Map<FilePath, String> judged = new LinkedHashMap<>();

  StagedWrites(
      PathRoles roles,
      HostRunFiles hostRun,
      ConfigWrites configs,
      NewGitFolders newGitFolders,
      AugmentedGitFiles views,
      Provenance provenance,
      GateTempFiles store,
      WriteReporter reporter) {
    this.roles = roles;
    this.hostRun = hostRun;
    this.configs = configs;
    this.newGitFolders = newGitFolders;
    this.views = views;
    this.provenance = provenance;
    this.store = store;
    this.reporter = reporter;
  }

  /** To a peek, PASS means that the host has the content. */
  GateVerdict land(FilePath path, PathRole role, StagedContent content, Occasion occasion)
      throws IOException {
    String digest = content.digest();
    if (role == PathRole.HOST_RUN && hostRun.isAsOpened(path, content)) {
      return GateVerdict.DONE;
    }
    if (occasion == Occasion.AGAIN && digest.equals(judged.remove(path))) {
      return GateVerdict.DONE;
    }
    if (occasion == Occasion.PEEK
        && !(role == PathRole.HOST_RUN && hostRun.landIfTrusted(path, content))) {
      return GateVerdict.DONE;
    }
    judged.remove(path);
    judged.put(path, digest);
    if (judged.size() > MAX_REMEMBERED) {
      judged.remove(judged.keySet().iterator().next());
    }
    return occasion == Occasion.PEEK ? GateVerdict.PASS : land(path, role, content);
  }

  private GateVerdict land(FilePath path, PathRole role, StagedContent content) throws IOException {
    if (newGitFolders.wouldAppear(path)) {
      return GateVerdict.fail(Errno.EXDEV); // that takes the lock, which only a call of its own has
    }
    if (role == PathRole.CONFIG) {
      GateVerdict verdict = configs.land(path, content, hostRun.deletedAt(path));
      hostRun.replaced(path);
      return verdict;
    }
    if (role == PathRole.INSTRUCTIONS) {
      return landInstructions(path, content);
    }
    if (role == PathRole.POINTER && !content.isLink()) {
      if (GitPath.isNamedGit(path) && roles.isPlainPointer(path, content.text())) {
        return landPointer(path, content);
      }
      if (!GitPath.isNamedGit(path) && !content.text().startsWith(RemotePaths.POINTER)) {
        return land(path, PathRole.ORDINARY, content);
      }
    }
    if (role == PathRole.HOST_RUN || role == PathRole.POINTER) {
      return hostRun.landIfTrusted(path, content) ? GateVerdict.DONE : hostRun.hold(path, content);
    }
    if (role == PathRole.LOOSE_OBJECT) {
      provenance.noteObject(path.parent().parent(), GitPath.objectId(path));
    } else if (role == PathRole.PACK_INDEX) {
      FilePath copy = store.newName();
      content.writeTo(copy);
      provenance.notePackIndex(path.parent().parent(), copy);
      NoFollowFiles.remove(copy);
    }
    content.writeTo(path);
    return GateVerdict.DONE;
  }

  private GateVerdict landPointer(FilePath path, StagedContent content) throws IOException {
    Optional<FilePath> unsafe = newGitFolders.admit(NewGitFolders.pointedTo(path, content.text()));
    if (unsafe.isPresent()) {
      return refuseRepository(path, unsafe.get());
    }
    content.writeTo(path);
    hostRun.replaced(path);
    return GateVerdict.DONE;
  }

  GateVerdict refuseRepository(FilePath path, FilePath unsafe) {
    return reporter.refusedInGit(
        path,
        "it makes a repository in which git outside the sandbox would obey "
            + reporter.shown(unsafe)
            + "; remove that file first");
  }

  /** The host gets a rebase's list without its commands, and nothing of other such files. */
  private GateVerdict landInstructions(FilePath path, StagedContent content) throws IOException {
    GitPath git = roles.git(path).orElseThrow();
    String subject = path.toString();
    if (git.isHarmless(content.bytes())) {
      views.remove(path);
      content.writeTo(path);
      reporter.forget(subject);
      return GateVerdict.DONE;
    }
    if (git.kind() != GitPathKind.TODO) {
      return hostRun.landIfTrusted(path, content) ? GateVerdict.DONE : hostRun.hold(path, content);
    }
    if (!views.arePossible()) {
      return reporter.refusedInGit(
          path,
          "git outside the sandbox would run the commands in it; run them yourself between the steps");
    }
    byte[] defused = RebaseFiles.withoutExec(content.bytes());
    content.with(git.isHarmless(defused) ? defused : new byte[0]).writeTo(path);
    views.show(path, content);
    if (!path.name().endsWith(".backup")) {
      reporter.tellLater(
          subject,
          reporter.shown(path)
              + (path.name().contains("todo") ? " has its exec lines commented out" : " is empty")
              + ", since git outside the sandbox would run what it says");
    }
    return GateVerdict.DONE;
  }
}
