package dev.berm.audit;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.BermException;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.TerminalEscaper;
import dev.berm.core.plan.Mount;
import dev.berm.core.plan.Plan;
import dev.berm.core.rules.RuleDecision;
import dev.berm.state.Project;
import dev.berm.state.RunFolder;
import java.util.List;
import java.util.Map;

/** The file in which the sandbox can read why it was refused. Only Berm can write it. */
public final class RefusalFile implements AutoCloseable {
  public static final FilePath INSIDE = FilePath.of("/.berm/refusals");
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
      file = NoFollowFiles.create(path);
    } catch (Errno e) {
      folder.close();
      throw new BermException("make " + path, e, "make room there, or set XDG_STATE_HOME");
    }
  }

  public Plan addTo(Plan plan) {
    return plan.plus(
        List.of(Mount.own(Mount.Kind.OWN_FILE, INSIDE, path, "the sandbox can read its refusals")),
        Map.of("BERM_REFUSALS", INSIDE.toString()));
  }

  /** Unlinks the file outside. Its bind mount goes on working. */
  public void unlink() {
    folder.close();
  }

  public void add(String target, RuleDecision decision) {
    add(RemedyText.forAgent(target, decision), false);
  }

  public void add(String line) {
    add(line, false);
  }

  /** Probes get a quarter of the room, so that they cannot crowd out the rest. */
  public synchronized void add(String line, boolean probe) {
    if (ended || (probe && size > MAX_SIZE / 4)) {
      return;
    }
    byte[] bytes = (TerminalEscaper.escape(line) + "\n").getBytes(UTF_8);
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
