package dev.berm.gate;

import dev.berm.git.GitFile;
import dev.berm.git.RemotePaths;
import dev.berm.provenance.Provenance;
import dev.berm.sys.Errno;
import dev.berm.sys.ExactFiles;
import dev.berm.text.FilePath;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Decides what becomes of a staged file's finished content. */
final class Landing {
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

  private final Roles roles;
  private final HostRunFiles hostRun;
  private final GitConfigs configs;
  private final NewGitFolders newGitFolders;
  private final InsideViews views;
  private final Provenance provenance;
  private final PrivateFiles store;
  private final Notices notices;

  /** A digest of what was last judged at each path. */
  private final Map<FilePath, String> judged = new LinkedHashMap<>();

  Landing(
      Roles roles,
      HostRunFiles hostRun,
      GitConfigs configs,
      NewGitFolders newGitFolders,
      InsideViews views,
      Provenance provenance,
      PrivateFiles store,
      Notices notices) {
    this.roles = roles;
    this.hostRun = hostRun;
    this.configs = configs;
    this.newGitFolders = newGitFolders;
    this.views = views;
    this.provenance = provenance;
    this.store = store;
    this.notices = notices;
  }

  /** To a peek, PASS means that the host has the content. */
  Verdict land(FilePath path, Role role, Content content, Occasion occasion) throws IOException {
    String digest = content.digest();
    if (role == Role.HOST_RUN && hostRun.isAsOpened(path, content)) {
      return Verdict.DONE;
    }
    if (occasion == Occasion.AGAIN && digest.equals(judged.remove(path))) {
      return Verdict.DONE;
    }
    if (occasion == Occasion.PEEK
        && !(role == Role.HOST_RUN && hostRun.landIfTrusted(path, content))) {
      return Verdict.DONE;
    }
    judged.remove(path);
    judged.put(path, digest);
    if (judged.size() > MAX_REMEMBERED) {
      judged.remove(judged.keySet().iterator().next());
    }
    return occasion == Occasion.PEEK ? Verdict.PASS : land(path, role, content);
  }

  private Verdict land(FilePath path, Role role, Content content) throws IOException {
    if (newGitFolders.wouldAppear(path)) {
      return Verdict.fail(Errno.EXDEV); // that takes the lock, which only a call of its own has
    }
    if (role == Role.CONFIG) {
      Verdict verdict = configs.land(path, content, hostRun.deletedAt(path));
      hostRun.replaced(path);
      return verdict;
    }
    if (role == Role.INSTRUCTIONS) {
      return landInstructions(path, content);
    }
    if (role == Role.POINTER && !content.isLink()) {
      if (GitPath.isNamedGit(path) && roles.isPlainPointer(path, content.text())) {
        return landPointer(path, content);
      }
      if (!GitPath.isNamedGit(path) && !content.text().startsWith(RemotePaths.POINTER)) {
        return land(path, Role.ORDINARY, content);
      }
    }
    if (role == Role.HOST_RUN || role == Role.POINTER) {
      return hostRun.landIfTrusted(path, content) ? Verdict.DONE : hostRun.hold(path, content);
    }
    if (role == Role.LOOSE_OBJECT) {
      provenance.noteObject(path.parent().parent(), Roles.objectId(path));
    } else if (role == Role.PACK_INDEX) {
      FilePath copy = store.newName();
      content.writeTo(copy);
      provenance.notePackIndex(path.parent().parent(), copy);
      ExactFiles.remove(copy);
    }
    content.writeTo(path);
    return Verdict.DONE;
  }

  private Verdict landPointer(FilePath path, Content content) throws IOException {
    Optional<FilePath> unsafe = newGitFolders.admit(NewGitFolders.pointedTo(path, content.text()));
    if (unsafe.isPresent()) {
      return refuseRepository(path, unsafe.get());
    }
    content.writeTo(path);
    hostRun.replaced(path);
    return Verdict.DONE;
  }

  Verdict refuseRepository(FilePath path, FilePath unsafe) {
    return notices.refusedInGit(
        path,
        "it makes a repository in which git outside the sandbox would obey "
            + notices.shown(unsafe)
            + "; remove that file first");
  }

  /** The host gets a rebase's list without its commands, and nothing of other such files. */
  private Verdict landInstructions(FilePath path, Content content) throws IOException {
    List<String> names = roles.git(path).orElseThrow().names();
    String subject = path.toString();
    if (GitFile.isHarmless(names, content.bytes())) {
      views.remove(path);
      content.writeTo(path);
      notices.forget(subject);
      return Verdict.DONE;
    }
    if (GitFile.of(names) != GitFile.TODO) {
      return hostRun.landIfTrusted(path, content) ? Verdict.DONE : hostRun.hold(path, content);
    }
    if (!views.arePossible()) {
      return notices.refusedInGit(
          path,
          "git outside the sandbox would run the commands in it; run them yourself between the steps");
    }
    byte[] defused = GitFile.withoutExec(content.bytes());
    content.with(GitFile.isHarmless(names, defused) ? defused : new byte[0]).writeTo(path);
    views.show(path, content);
    if (!path.name().endsWith(".backup")) {
      notices.tellLater(
          subject,
          notices.shown(path)
              + (path.name().contains("todo") ? " has its exec lines commented out" : " is empty")
              + ", since git outside the sandbox would run what it says");
    }
    return Verdict.DONE;
  }
}
