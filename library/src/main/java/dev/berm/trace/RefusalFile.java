package dev.berm.trace;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.BermException;
import dev.berm.backend.RunFolder;
import dev.berm.host.Project;
import dev.berm.plan.Mount;
import dev.berm.plan.Plan;
import dev.berm.policy.Decision;
import dev.berm.sys.Errno;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Fd;
import dev.berm.text.FilePath;
import dev.berm.text.Printable;
import java.util.List;
import java.util.Map;

/** The file in which the sandbox can read why it was refused. Only Berm can write it. */
public final class RefusalFile implements AutoCloseable {
  private static final FilePath INSIDE = FilePath.of("/.berm/refusals");
  private static final int MAX_SIZE = 256 << 10;
  private static final String FULL = "This file is full; later refusals are in Berm's log alone.\n";

  private final RunFolder folder;
  private final FilePath path;
  private final Fd file;
  private int size;
  private boolean ended;

  public RefusalFile(Project project) {
    folder = new RunFolder(project);
    path = folder.path().child("refusals");
    try {

      file = ExactFiles.create(path);
    } catch (Errno e) {
      folder.close();
      throw new BermException("make " + path, e, "make room there, or set XDG_STATE_HOME");
    }
  }

  public Plan addTo(Plan plan) {
    return plan.plus(
        List.of(Mount.own(Mount.Kind.SUPPLIED, INSIDE, path, "the sandbox can read its refusals")),
        Map.of("BERM_REFUSALS", INSIDE.toString()));
  }

  /** Removes the name on the host. A mount of it goes on working. */
  public void unname() {
    folder.close();
  }

  public void add(String target, Decision decision) {
    add(Advice.forAgent(target, decision), false);
  }

  public void add(String line) {
    add(line, false);
  }

  /** Probes get a quarter of the room, so that they cannot crowd out the rest. */
  synchronized void add(String line, boolean probe) {
    if (ended || (probe && size > MAX_SIZE / 4)) {
      return;
    }
    byte[] bytes = (Printable.escape(line) + "\n").getBytes(UTF_8);
    size += bytes.length;
    ended = size > MAX_SIZE - FULL.length();
    try {
      file.write(ended ? FULL.getBytes(UTF_8) : bytes);
    } catch (Errno e) {
      ended = true; // this is only advice; the log has the record, and stops the run if it fails
    }
  }

  @Override
  public synchronized void close() {
    ended = true;
    file.close();
  }
}
