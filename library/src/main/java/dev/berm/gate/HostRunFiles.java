package dev.berm.gate;

import dev.berm.changes.DeletedFiles;
import dev.berm.changes.HeldFiles;
import dev.berm.changes.Version;
import dev.berm.host.Project;
import dev.berm.host.Trail;
import dev.berm.provenance.Blob;
import dev.berm.provenance.Provenance;
import dev.berm.sys.Errno;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import java.io.IOException;
import java.util.HashSet;
import java.util.List;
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
  private final DeletedFiles deleted;
  private final IndexCheck index;
  private final Repositories repositories;
  private final Notices notices;

  /** Those that the run has brought where the host had none, and so may take away again. */
  private final Set<FilePath> added = new HashSet<>();

  /** The name is that of the held changes. */
  HostRunFiles(
      Project project,
      String name,
      Provenance provenance,
      IndexCheck index,
      Repositories repositories,
      Notices notices) {
    this.name = name;
    this.provenance = provenance;
    this.held = new HeldFiles(project, name);
    this.deleted = new DeletedFiles(project, name);
    this.index = index;
    this.repositories = repositories;
    this.notices = notices;
  }

  Optional<Content> heldAt(FilePath path) throws Errno {
    return read(held.version(path));
  }

  Optional<Content> deletedAt(FilePath path) throws Errno {
    return read(deleted.saved(path));
  }

  private static Optional<Content> read(Optional<Version> version) throws Errno {
    return version.isEmpty() ? Optional.empty() : Content.read(version.get().content());
  }

  boolean trusts(FilePath path, Content content) throws Errno {
    return deletedAt(path).map(Content::blob).equals(Optional.of(content.blob()))
        || provenance.trusts(path, content.blob(), content.bytes().length > 0);
  }

  /** Returns whether the host has the content by now. */
  boolean landIfTrusted(FilePath path, Content content) throws IOException {
    Optional<Content> before = Content.read(path);
    if (before.isEmpty() || !before.get().blob().equals(content.blob())) {
      if (!trusts(path, content)) {
        return false;
      }
      if (before.isPresent()) {
        provenance.agree(path, before.get().blob());
      } else if (deleted.saved(path).isEmpty()) {
        added.add(path);
      }
      new Content(content.blob(), (content.mode() & 0775) | 0400, content.modified()).writeTo(path);
      if (content.isLink() && !path.name().endsWith(".md")) {
        repositories.obey(Trail.of(path));
      }
    }
    replaced(path);
    return true;
  }

  /** Something that the host may have has taken the file's place. */
  void replaced(FilePath path) throws IOException {
    deleted.forget(path);
    supersede(path);
  }

  private void supersede(FilePath path) throws IOException {
    held.drop(path);
    index.forget(path);
  }

  Verdict hold(FilePath path, Content content) throws IOException {
    deleted.putBack(path);
    held.hold(
        path, content.isLink() ? Stat.Kind.LINK : Stat.Kind.FILE, content.mode(), content.bytes());
    index.noteHeld(path, content.blob());
    return notices.held(path, name);
  }

  /** Call this before the gate removes or renames the file. A stash will want its content back. */
  void delete(FilePath path) throws IOException {
    supersede(path);
    Optional<Blob> old = Blob.read(path);
    if (old.isPresent()) {
      provenance.agree(path, old.get());
    }
    if (!added.remove(path)) {
      deleted.save(path);
    }
  }

  /** Call this before the gate renames a folder. */
  void moved(FilePath from, FilePath to) throws IOException {
    held.moved(from, to);
    deleted.moved(from, to);
  }

  /** Puts back what was deleted with nothing to explain it. Returns all that is held. */
  List<FilePath> finish() throws IOException {
    deleted.finish(provenance, held);
    return held.finish();
  }
}
