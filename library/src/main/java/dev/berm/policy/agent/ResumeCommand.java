package dev.berm.policy.agent;

import dev.berm.core.os.FilePath;
import dev.berm.policy.setup.SetupLayout;
import dev.berm.policy.setup.SetupLayout.Part;
import dev.berm.state.Project;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The command that goes on with the conversation that a run has had. An agent prints one too when
 * it quits, but that one would resume outside the sandbox.
 */
public final class ResumeCommand {
  private static final String UUID = "[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}";

  private ResumeCommand() {}

  /**
   * Empty unless the command started this agent for a dialog, and a conversation has changed.
   *
   * @param since when the run began, in nanoseconds since 1970
   */
  public static Optional<List<String>> after(
      AgentLayout agent, List<String> command, Project project, long since) {
    int start = 0;
    while (start < command.size() && !agent.isStartedBy(command.get(start))) {
      start++;
    }
    SetupLayout setup = agent.setup();
    if (start == command.size() || setup.patterns(Part.RESUME).isEmpty()) {
      return Optional.empty();
    }
    List<String> arguments = command.subList(start + 1, command.size());
    if (!Collections.disjoint(arguments, setup.patterns(Part.ONESHOT))) {
      return Optional.empty();
    }
    List<String> words = new ArrayList<>(command.subList(0, start + 1));
    return latestId(agent, agent.folderIn(project), since)
        .map(id -> {
          setup.patterns(Part.RESUME).forEach(word -> words.add(word.replace("ID", id)));
          words.addAll(kept(arguments, setup.patterns(Part.KEEP)));
          return words;
        });
  }

  /** The sandbox chose the names, so only a UUID is taken from them. */
  private static Optional<String> latestId(AgentLayout agent, FilePath folder, long since) {
    for (FilePath file : agent.latestTranscriptsIn(folder)) {
      if (AgentLayout.modified(file) < since) {
        break;
      }
      Map<?, ?> header = Transcript.header(file);
      // Gemini CLI puts only the start of the id in the name. Codex's subagents have a "source".
      String text =
          header.get("projectHash") == null
              ? file.relativeTo(folder)
              : header.get("sessionId") + "";
      Matcher id = Pattern.compile("(?s).*(" + UUID + ").*").matcher(text);
      if (id.matches() && !(header.get("source") instanceof Map)) {
        return Optional.of(id.group(1));
      }
    }
    return Optional.empty();
  }

  private static List<String> kept(List<String> arguments, List<String> options) {
    List<String> kept = new ArrayList<>();
    for (int i = 0; i < arguments.size() && !arguments.get(i).equals("--"); i++) {
      String word = arguments.get(i);
      if (options.contains(word) || options.contains(word.substring(0, word.indexOf('=') + 1))) {
        kept.add(word);
      } else if (options.contains(word + "=") && i + 1 < arguments.size()) {
        kept.addAll(List.of(word, arguments.get(++i)));
      }
    }
    return kept;
  }
}
