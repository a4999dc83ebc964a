package dev.berm.workspace.gate;

import dev.berm.core.os.Errno;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.ResolvedPath;
import dev.berm.git.provenance.Blob;
import dev.berm.git.provenance.Provenance;
import dev.berm.state.Project;
import dev.berm.workspace.overlay.DeletedFiles;
import dev.berm.workspace.overlay.FileVersion;
import dev.berm.workspace.overlay.HeldFiles;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * The files that programs outside the sandbox run. Trusted content lands at once. Other content is
 * held, and both sides keep the old version, since they share one index.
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

  /** What the run has brought where the host had nothing, and so may take away again. */
  private final Map<FilePath, String> added = new HashMap<>();

  /** What the host had in each file when the sandbox opened it with its content. */
  private final Map<FilePath, String> opened = new HashMap<>();

  /** The target of the latest call, if that is a rename. */
  private Optional<FilePath> renamedTo = Optional.empty();

  /** The name is that of the held changes. */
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
    Optional<FileVersion> version = deleted.saved(path);
    return version.isEmpty() ? Optional.empty() : StagedContent.read(version.get().content());
  }

  /** Takes note of a call whose target is such a file. */
  void noteCall(GateRequest request) throws Errno {
    FilePath path = request.path();
    renamedTo = Optional.of(path).filter(_ -> request.operation() == GateRequest.Operation.RENAME);
    opened.remove(path);
    if (request.opensContent() && heldAt(path).isEmpty()) {
      digestAt(path).ifPresent(digest -> opened.put(path, digest));
    }
  }

  /** Such a copy must not land: it would undo what the user has saved since it was opened. */
  boolean isAsOpened(FilePath path, StagedContent content) {
    return content.digest().equals(opened.get(path));
  }

  private static Optional<String> digestAt(FilePath path) throws Errno {
    return StagedContent.read(path).map(StagedContent::digest);
  }

  private boolean trusts(FilePath path, StagedContent content) throws Errno {
    return deletedAt(path).map(StagedContent::blob).equals(Optional.of(content.blob()))
        || repositories.isFromTemplate(path, content)
        || provenance.trusts(path, content.blob(), content.bytes().length > 0);
  }

  /** Returns whether the host has the content by now. */
  boolean landIfTrusted(FilePath path, StagedContent content) throws IOException {
    Optional<StagedContent> before = StagedContent.read(path);
    if (before.isEmpty() || !before.get().blob().equals(content.blob())) {
      if (!trusts(path, content)) {
        return false;
      }
      if (before.isPresent()) {
        provenance.agree(path, before.get().blob());
      }
      StagedContent landed =
          new StagedContent(content.blob(), (content.mode() & 0775) | 0400, content.modified());
      if (before.isEmpty() ? deleted.saved(path).isEmpty() : isAsAdded(path, before.get())) {
        added.put(path, landed.digest());
      }
      landed.writeTo(path);
      if (content.isLink() && !path.name().endsWith(".md")) {
        repositories.obey(ResolvedPath.of(path));
      }
    }
    replaced(path);
    return true;
  }

  private boolean isAsAdded(FilePath path, StagedContent content) {
    return content.digest().equals(added.get(path));
  }

  /** Something that the host may have has taken the file's place. */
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
   * A rename fails although its content is held. That is how an agent's own tools save, and their
   * model never sees a notice. Git writes in place, and has to get through its checkout.
   */
  GateVerdict hold(FilePath path, StagedContent content) throws IOException {
    deleted.putBack(path);
    opened.remove(path);
    queue.hold(path, content);
    tracked.note(path, content.blob());
    return reporter.held(path, name, renamedTo.equals(Optional.of(path)) ? Errno.EACCES : 0);
  }

  /** Call this before the gate removes or renames the file. A stash will want its content back. */
  void delete(FilePath path) throws IOException {
    supersede(path);
    Optional<Blob> old = Blob.read(path);
    if (old.isPresent()) {
      provenance.agree(path, old.get());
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

  /** Puts back what was deleted with nothing to explain it. Returns a line on each held file. */
  List<String> finish() throws IOException {
    queue.store();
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
