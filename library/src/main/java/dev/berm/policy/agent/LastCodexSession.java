package dev.berm.policy.agent;

import dev.berm.core.os.FilePath;
import dev.berm.state.Project;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Names the conversation that Codex's --last means. Codex would look that up in a database, which
 * lacks what reviewed runs did, and so might resume one conversation on the files of another.
 */
public final class LastCodexSession {
  private static final String LAST = "--last";
  private static final Pattern ID =
      Pattern.compile("-([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})[.]jsonl$");

  private LastCodexSession() {}

  /** The command, which starts in {@code start}, with an id in place of --last if there is one. */
  public static List<String> withSessionId(
      AgentLayout agent, List<String> command, Project project, FilePath start) {
    List<String> options = command.stream().takeWhile(word -> !word.equals("--")).toList();
    List<String> own = options.stream().dropWhile(word -> !agent.isStartedBy(word)).toList();
    Optional<String> verb = own.stream().filter(agent.resuming().choosing()::contains).findFirst();
    if (!agent.name().equals("codex")
        || verb.isEmpty()
        || !own.contains(LAST)
        || own.stream().anyMatch(word -> word.matches("-C.*|--(cd|remote)(=.*)?"))) {
      return command;
    }
    int at = own.indexOf(verb.get());
    boolean unattended =
        own.subList(0, at).stream().anyMatch(word -> word.matches("e|exec"))
            || own.contains("--include-non-interactive");
    FilePath folder = agent.folderIn(project);
    for (FilePath file : agent.latestTranscriptsIn(folder)) {
      Matcher id = ID.matcher(file.name());
      Map<?, ?> header = Transcript.header(file);
      // A subagent's source is an object.
      if (id.find()
          && header.get("source") instanceof String source
          && (unattended || !source.equals("exec"))
          && (own.contains("--all") || start.toString().equals(header.get("cwd")))) {
        int offset = options.size() - own.size();
        List<String> named = new ArrayList<>(command);
        named.remove(offset + own.indexOf(LAST));
        named.add(offset + at + (own.indexOf(LAST) < at ? 0 : 1), id.group(1));
        return named;
      }
    }
    return command;
  }
}
