package dev.berm.workspace.hidden;

import dev.berm.core.os.FilePath;
import dev.berm.state.Project;
import dev.berm.state.RunFolder;
import java.util.Optional;

/** Fresh paths in a run's own temporary folder, which is made on first use. Thread-safe. */
public final class TempFiles implements AutoCloseable {
  private final Project project;
  private Optional<RunFolder> folder = Optional.empty();
  private int count;
  private boolean closed;

  public TempFiles(Project project) {
    this.project = project;
  }

  public synchronized FilePath newPath() {
    if (folder.isEmpty()) {
      folder = Optional.of(new RunFolder(project));
    }
    return folder.get().path().child(Integer.toString(++count));
  }

  public synchronized boolean isClosed() {
    return closed;
  }

  @Override
  public synchronized void close() {
    closed = true;
    folder.ifPresent(RunFolder::close);
  }
}
