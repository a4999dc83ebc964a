package dev.berm.agent;

import dev.berm.host.Trail;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import java.io.IOException;
import java.util.Arrays;
import java.util.regex.Pattern;

/** Copies an agent's conversations to the host, where they can be resumed. */
final class Conversations {
  private static final Pattern NAME = Pattern.compile("[\\w-][\\w.-]{0,250}");
  private static final int MAX_DEPTH = 4;
  private static final int MAX_SIZE = 256 << 20;

  private Conversations() {}

  static void copyOut(Agent agent, FilePath inside, FilePath outside, FilePath project)
      throws IOException {
    FilePath from = inside.child(agent.conversations());
    FilePath to = Trail.real(outside.child(agent.conversations()));
    // Claude Code names a folder for each place it was started in. Other projects' stay alone.
    String own = project.toString().replaceAll("[^A-Za-z0-9]", "-");
    String prefix =
        agent.name().equals(Agent.CLAUDE.name())
            ? own.substring(0, Math.min(own.length(), 200))
            : "";
    for (ExactFiles.Entry entry : ExactFiles.listIfPossible(from)) {
      if (entry.name().startsWith(prefix)) {
        copy(entry, from, to, MAX_DEPTH);
      }
    }
  }

  private static void copy(
      ExactFiles.Entry entry, FilePath fromFolder, FilePath toFolder, int depth)
      throws IOException {
    FilePath from = fromFolder.child(entry.name());
    FilePath to = toFolder.child(entry.name());
    if (!NAME.matcher(entry.name()).matches() || depth == 0) {
      return;
    }
    if (entry.kind() == Stat.Kind.FOLDER) {
      for (ExactFiles.Entry child : ExactFiles.listIfPossible(from)) {
        copy(child, from, to, depth - 1);
      }
    } else if (entry.kind() == Stat.Kind.FILE
        && entry.name().endsWith(".jsonl")
        && size(from) > size(to)
        && size(from) <= MAX_SIZE) {
      extend(from, to);
    }
  }

  private static long size(FilePath file) {
    return Stat.of(file).map(Stat::size).orElse(0L);
  }

  /** A conversation that went on differently on the host is left as it is. */
  private static void extend(FilePath from, FilePath to) throws IOException {
    byte[] longer = ExactFiles.read(from, MAX_SIZE).orElse(new byte[0]);
    byte[] known = ExactFiles.read(to, MAX_SIZE).orElse(new byte[0]);
    if (Arrays.mismatch(known, longer) == known.length) {
      ExactFiles.replace(to, out -> out.write(longer));
    }
  }
}
