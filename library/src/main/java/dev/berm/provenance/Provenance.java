package dev.berm.provenance;

import dev.berm.host.Host;
import dev.berm.host.Project;
import dev.berm.text.FilePath;
import java.io.IOException;
import java.util.List;
import java.util.function.Predicate;

/** Answers whether the content of a file that the host runs is trusted. It is thread-safe. */
public final class Provenance implements AutoCloseable {
  private final Notes notes;

  public Provenance(Host host, Project project, Predicate<FilePath> sandboxWritable) {
    this.notes = new Notes(project);
  }

  public void noteObject(FilePath objectsFolder, String id) throws IOException {
    notes.addObject(objectsFolder, id);
  }

  public void notePackIndex(FilePath objectsFolder, FilePath indexFile) throws IOException {
    notes.addPackIndex(objectsFolder, indexFile);
  }

  public void noteRemoteAddress(FilePath gitFolder, String address) throws IOException {
    notes.addAddress(gitFolder, address);
  }

  public void agree(FilePath path, Blob content) throws IOException {
    notes.agree(path, content);
  }

  public boolean trusts(FilePath path, Blob content, boolean mayAskRemote) {
    return notes.isAgreed(path, content) || Blob.read(path).filter(content::equals).isPresent();
  }

  public boolean explainsDeletion(FilePath path, Blob old) {
    return false;
  }

  public List<String> commitsTouching(Predicate<FilePath> guarded) {
    return List.of();
  }

  @Override
  public void close() {}
}
