package dev.berm.policy.agent;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.state.StateFile;
import java.io.IOException;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.regex.Pattern;

/**
 * Copies an agent's conversations to the host, where they can be resumed.
 *
 * @param sizes each file's size when it was last copied, so that it is reread only if that changed
 */
record Conversations(AgentLayout agent, FilePath project, Map<String, Object> sizes) {
  private static final Pattern NAME = Pattern.compile("[\\w-][\\w.-]{0,250}");
  private static final int MAX_DEPTH = 4;
  private static final int MAX_SIZE = 256 << 20;

  /** Claude Code cuts a folder's name here, and adds a hash. */
  private static final int CLAUDE_NAME_LENGTH = 200;

  /** The start is the folder in which the user ran Berm. */
  static void copyOut(
      AgentLayout agent, FilePath inside, FilePath outside, FilePath project, FilePath start)
      throws IOException {
    String folder = agent.conversations().orElseThrow();
    FilePath from = inside.child(folder);
    FilePath to = ResolvedPath.real(outside.child(folder));
    FilePath record = inside.parent().child(agent.name() + "-conversations.json");
    Map<String, Object> before = StateFile.read(record);
    Conversations conversations = new Conversations(agent, project, new LinkedHashMap<>(before));
    for (NoFollowFiles.Entry entry : NoFollowFiles.listIfPossible(from)) {
      if (!agent.isClaude()
          || isNamedFor(project, entry.name())
          || (start.within(project) && isNamedFor(start, entry.name()))) {
        conversations.copy(entry, from, to, MAX_DEPTH);
      }
    }
    if (!conversations.sizes.equals(before)) {
      StateFile.write(record, conversations.sizes);
    }
  }

  /**
   * Claude Code keeps a folder for each place it was started in. The name for app/docs is also that
   * for the project app-docs, so only places that the user chose count.
   */
  static boolean isNamedFor(FilePath place, String name) {
    StringBuilder own = new StringBuilder();
    for (char c : place.toString().toCharArray()) {
      own.append(c < 128 && Character.isLetterOrDigit(c) ? c : '-');
    }
    return own.length() > CLAUDE_NAME_LENGTH
        ? name.startsWith(own.substring(0, CLAUDE_NAME_LENGTH) + "-")
        : name.contentEquals(own);
  }

  private void copy(NoFollowFiles.Entry entry, FilePath fromFolder, FilePath toFolder, int depth)
      throws IOException {
    if (!NAME.matcher(entry.name()).matches() || depth == 0) {
      return;
    }
    FilePath from = fromFolder.child(entry.name());
    FilePath to = toFolder.child(entry.name());
    if (entry.kind() == Stat.Kind.FOLDER) {
      for (NoFollowFiles.Entry child : NoFollowFiles.listIfPossible(from)) {
        copy(child, from, to, depth - 1);
      }
    } else if (entry.kind() == Stat.Kind.FILE && entry.name().endsWith(".jsonl")) {
      long size = Stat.of(from).map(Stat::size).orElse(0L);
      if (size <= MAX_SIZE && !Long.toString(size).equals(sizes.get(to.toString()))) {
        extend(from, to);
        sizes.put(to.toString(), Long.toString(size));
      }
    }
  }

  /** A conversation that went on differently on the host is left as it is. */
  private void extend(FilePath from, FilePath to) throws IOException {
    byte[] longer =
        Transcript.withoutSettings(agent, NoFollowFiles.readOrEmpty(from, MAX_SIZE), project);
    byte[] known = NoFollowFiles.readOrEmpty(to, MAX_SIZE);
    if (Arrays.mismatch(known, longer) == known.length) {
      NoFollowFiles.replace(to, longer);
    }
  }
}
