package dev.berm.workspace.gate;

import dev.berm.core.os.Errno;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.ResolvedPath;
import dev.berm.git.provenance.Blob;
import dev.berm.git.provenance.Provenance;
import dev.berm.state.Project;
import dev.berm.workspace.gate.GateRequest.Operation;
import dev.berm.workspace.overlay.DeletedFiles;
import dev.berm.workspace.overlay.HeldFiles;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * Handles writes to files that programs outside the sandbox run. Trusted content is written at
 * once. Other content is held, and both sides keep the old version, since they share one index.
 */
final class HostRunFiles {
  private final String name;
  private final Provenance provenance;
  private final HeldFiles held;
  private final HeldQueue queue;
  private final DeletedFiles deleted;
  private final HeldTrackedFiles tracked;
  private final KnownRepositories repositories;
  private final WriteReporter reporter;

  /** The digests of files that this run created, and so may delete without consent. */
  private final Map<FilePath, String> added = new HashMap<>();

  /** The digest of each file when the sandbox last opened it without O_TRUNC. */
  private final Map<FilePath, String> opened = new HashMap<>();

  /** The target of the latest call, if that is a rename. */
  private Optional<FilePath> renamedTo = Optional.empty();

  /** The held changes are stored under {@code name}. */
  HostRunFiles(
      Project project,
      String name,
      Provenance provenance,
      HeldTrackedFiles tracked,
      KnownRepositories repositories,
      WriteReporter reporter) {
    this.name = name;
    this.provenance = provenance;
    this.held = new HeldFiles(project, name);
    this.queue = new HeldQueue(held);
    this.deleted = new DeletedFiles(project, name);
    this.tracked = tracked;
    this.repositories = repositories;
    this.reporter = reporter;
  }

  Optional<StagedContent> heldAt(FilePath path) throws Errno {
    return queue.at(path);
  }

  Optional<StagedContent> deletedAt(FilePath path) throws Errno {
    return StagedContent.read(deleted.saved(path));
  }

  /** Call this for each system call whose target is a host-run file. */
  void noteCall(GateRequest request) throws Errno {
    FilePath path = request.path();
    renamedTo = Optional.of(path).filter(_ -> request.is(Operation.RENAME));
    opened.remove(path);
    if (request.opensContent() && heldAt(path).isEmpty()) {
      digestAt(path).ifPresent(digest -> opened.put(path, digest));
    }
  }

  /** An unchanged copy must not be written back: that would undo what the user has saved since. */
  boolean isAsOpened(FilePath path, StagedContent content) {
    return content.digest().equals(opened.get(path));
  }

  private static Optional<String> digestAt(FilePath path) throws Errno {
    return StagedContent.read(path).map(StagedContent::digest);
  }

  /** Returns whether the host now has the content. */
  boolean writeIfTrusted(FilePath path, StagedContent content) throws IOException {
    Optional<StagedContent> before = StagedContent.read(path);
    if (!content.hasSameBlob(before)) {
      boolean trusted =
          content.hasSameBlob(deletedAt(path))
              || repositories.isFromTemplate(path, content)
              || provenance.trusts(path, content.blob(), content.bytes().length > 0);
      if (!trusted) {
        return false;
      }
      if (before.isPresent()) {
        provenance.approve(path, before.get().blob());
      }
      StagedContent written =
          new StagedContent(content.blob(), (content.mode() & 0775) | 0400, content.modified());
      if (before.isEmpty()
          ? deleted.saved(path).isEmpty()
          : before.get().digest().equals(added.get(path))) {
        added.put(path, written.digest());
      }
      written.writeTo(path);
      if (content.isLink() && !path.name().endsWith(".md")) {
        repositories.addExecuted(ResolvedPath.of(path));
      }
    }
    replaced(path);
    return true;
  }

  /**
   * Holds content that is not trusted. A rename then fails with EACCES: agents' edit tools save by
   * rename, and the model sees only the errno. A write in place succeeds, so that git can finish a
   * checkout.
   */
  GateVerdict writeOrHold(FilePath path, StagedContent content) throws IOException {
    if (writeIfTrusted(path, content)) {
      return GateVerdict.DONE;
    }
    deleted.putBack(path);
    opened.remove(path);
    queue.hold(path, content);
    tracked.note(path, content.blob());
    return reporter.held(path, name, renamedTo.equals(Optional.of(path)) ? Errno.EACCES : 0);
  }

  /** Call this after the file has been replaced with content that the host may have. */
  void replaced(FilePath path) throws IOException {
    deleted.forget(path);
    supersede(path);
  }

  private void supersede(FilePath path) throws IOException {
    opened.remove(path);
    queue.drop(path);
    tracked.forget(path);
  }

  /**
   * Call this before the gate unlinks or renames the file. Its content stays trusted, so that "git
   * stash pop" can restore it.
   */
  void delete(FilePath path) throws IOException {
    supersede(path);
    Optional<Blob> old = Blob.read(path);
    if (old.isPresent()) {
      provenance.approve(path, old.get());
    }
    if (!added.containsKey(path) || !digestAt(path).equals(Optional.of(added.remove(path)))) {
      deleted.save(path);
    }
  }

  /** Call this before the gate makes a .git in a folder. */
  void noteNewRepository(FilePath folder) throws IOException {
    deleted.noteNewRepository(folder);
  }

  /** Call this before the gate renames a folder. */
  void moved(FilePath from, FilePath to) throws IOException {
    queue.moved(from, to);
    deleted.moved(from, to);
  }

  /**
   * Restores the deleted files that no trusted commit explains. Returns a line for each held file.
   */
  List<String> finish() throws IOException {
    queue.drain();
    Set<FilePath> restored = Set.copyOf(deleted.finish(provenance, held));
    tracked.finish();
    return held.finish().stream()
        .map(path ->
            reporter.shown(path)
                + (restored.contains(path) && held.version(path).isEmpty()
                    ? " is back, and its deletion is held: no commit of yours explains it"
                    : " is held: a program outside the sandbox may run what it says"))
        .toList();
  }
}
