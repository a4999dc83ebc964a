package dev.berm.policy.agent;

import dev.berm.core.os.FilePath;
import dev.berm.state.Project;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * A command's request that an agent go on with an earlier conversation.
 *
 * @param transcripts those in the folder that the request may mean
 */
public record ResumeRequest(
    AgentLayout agent, ResumeSyntax.Target target, FilePath folder, List<String> transcripts) {
  /** Gemini names a file after this much of the id. */
  private static final int SHORT_ID = 8;

  /** The agent's name may follow that of a launcher, such as npx. The command starts in start. */
  public static Optional<ResumeRequest> of(
      AgentLayout agent, List<String> command, Project project, FilePath start) {
    List<String> arguments =
        command.stream().dropWhile(word -> !agent.isStartedBy(word)).skip(1).toList();
    return agent
        .resuming()
        .target(arguments)
        .map(target -> resolve(agent, target, agent.folderIn(project), start));
  }

  private static ResumeRequest resolve(
      AgentLayout agent, ResumeSyntax.Target target, FilePath folder, FilePath start) {
    Stream<String> all = agent.transcriptsIn(folder).stream();
    Stream<String> meant =
        switch (target) {
          case ResumeSyntax.Latest _ ->
              all
                  .filter(path ->
                      !agent.isClaude()
                          || ProjectFolders.isNamedFor(start, folder.resolve(path).parent().name()))
                  .max(Comparator.comparingLong(path -> modified(folder, path)))
                  .stream();
          case ResumeSyntax.ById(String id) ->
              all.filter(path -> agent.resuming().database() || hasId(path, id));
          case ResumeSyntax.Unknown _ -> all;
        };
    return new ResumeRequest(agent, target, folder, meant.toList());
  }

  private static boolean hasId(String path, String id) {
    String shortened = "-" + id.substring(0, Math.min(SHORT_ID, id.length())) + ".json";
    return path.contains(id) || path.contains(shortened);
  }

  /** For each of an agent's transcripts in the project, when it was last written. */
  public static Map<String, Object> modificationTimes(AgentLayout agent, Project project) {
    FilePath folder = agent.folderIn(project);
    Map<String, Object> stamps = new TreeMap<>();
    for (String path : agent.transcriptsIn(folder)) {
      stamps.put(path, Long.toString(modified(folder, path)));
    }
    return stamps;
  }

  /** Whether the conversation may be one of those that a run had. */
  public boolean mayBeAmong(Map<?, ?> stamps) {
    return transcripts.stream().anyMatch(stamps::containsKey);
  }

  /** Whether it certainly is. For a database, that is known only until another run writes. */
  public boolean isAmong(Map<?, ?> stamps) {
    if (!agent.resuming().database()) {
      return !(target instanceof ResumeSyntax.Unknown) && mayBeAmong(stamps);
    }
    return target instanceof ResumeSyntax.Latest
        && transcripts.stream()
            .anyMatch(path -> Long.toString(modified(folder, path)).equals(stamps.get(path)));
  }

  private static long modified(FilePath folder, String path) {
    return AgentLayout.modified(folder.resolve(path));
  }
}
