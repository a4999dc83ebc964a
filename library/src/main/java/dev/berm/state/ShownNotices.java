package dev.berm.state;

import dev.berm.BermException;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Stat;
import dev.berm.os.Sha256;
import dev.berm.os.Tty;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Remembers which notices a project's user has seen, so that each is shown once, and again only
 * after its text has changed or a run has gone without it. Not for a protection that does not hold.
 */
public final class ShownNotices {
  /** The record's name in the project's state. */
  public static final String FILE = "notices.json";

  private ShownNotices() {}

  /**
   * Returns those of the lines that are new, and counts all as shown.
   *
   * @param topic names the runs that would give the same lines, such as "agent claude"
   * @param lines all that hold now for the topic; call this also if there are none
   */
  public static List<String> unseen(Project project, String topic, List<String> lines) {
    FilePath file = project.persistentFolder().child(FILE);
    if (project.isHosted() || (lines.isEmpty() && !Stat.exists(file))) {
      return lines;
    }
    // A line that went to a script's pipe may have had no reader, so a terminal gets it again.
    String stream = Tty.isTerminal(Fd.standard(2)) ? "terminal " : "pipe ";
    Map<String, Object> topics = read(file);
    Set<String> shown = new HashSet<>();
    for (String known : topics.keySet()) {
      shown.addAll(StateFile.strings(topics, known));
    }
    List<String> digests = new ArrayList<>();
    List<String> unseen = new ArrayList<>();
    for (String line : lines) {
      digests.add(Sha256.hex(OsText.encode(stream + line)).substring(0, 16));
      if (shown.add(digests.getLast())) {
        unseen.add(line);
      }
    }
    if (!digests.equals(StateFile.strings(topics, stream + topic))) {
      topics.put(stream + topic, digests);
      try {
        StateFile.write(file, Json.object("topics", topics));
      } catch (BermException _) {
        // The next run shows the lines again, which is no reason to stop this one.
      }
    }
    return unseen;
  }

  private static Map<String, Object> read(FilePath file) {
    Map<String, Object> topics = Json.object();
    try {
      Json.map(StateFile.read(file), "topics")
          .forEach((topic, digests) -> topics.put(topic.toString(), digests));
    } catch (BermException _) {
      // A damaged record is replaced.
    }
    return topics;
  }
}
