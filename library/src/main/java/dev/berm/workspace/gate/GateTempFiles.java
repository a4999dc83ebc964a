package dev.berm.workspace.gate;

import dev.berm.core.os.FilePath;
import dev.berm.state.Project;
import dev.berm.state.RunFolder;
import java.util.Optional;

/** Names for what the judge keeps during one run. The folder is made when it is first needed. */
final class GateTempFiles implements AutoCloseable {
  private final Project project;
  private Optional<RunFolder> folder = Optional.empty();
  private int count;
  private boolean closed;

  GateTempFiles(Project project) {
    this.project = project;
  }

  synchronized FilePath newName() {
    if (folder.isEmpty()) {
      folder = Optional.of(new RunFolder(project));
    }
    return folder.get().path().child(Integer.toString(++count));
  }

  synchronized boolean isClosed() {
    return closed;
  }

  @Override
  public synchronized void close() {
    closed = true;
    folder.ifPresent(RunFolder::close);
  }
}
