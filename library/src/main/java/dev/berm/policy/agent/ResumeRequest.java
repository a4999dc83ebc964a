package dev.berm.policy.agent;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.Stat;
import dev.berm.state.Project;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/** A command's request that an agent go on with an earlier conversation. */
public final class ResumeRequest {
  /** Gemini names a file after this much of the id. */
  private static final int SHORT_ID = 8;

  private final AgentLayout agent;
  private final ResumeSyntax.Target target;
  private final FilePath folder;
  private final List<String> transcripts;

  private ResumeRequest(
      AgentLayout agent, ResumeSyntax.Target target, Project project, FilePath start) {
    this.agent = agent;
    this.target = target;
    this.folder = agent.folderIn(project);
    List<String> all = agent.transcriptsIn(folder);
    this.transcripts =
        switch (target) {
          case ResumeSyntax.Latest _ -> latest(all, start);
          case ResumeSyntax.ById(String id) -> withId(all, id);
          case ResumeSyntax.Unknown _ -> all;
        };
  }

  /** The agent's name may follow that of a launcher, such as npx. The command starts in start. */
  public static Optional<ResumeRequest> of(
      AgentLayout agent, List<String> command, Project project, FilePath start) {
    return agent
        .resuming()
        .target(command.stream().dropWhile(word -> !agent.isStartedBy(word)).skip(1).toList())
        .map(target -> new ResumeRequest(agent, target, project, start));
  }

  private List<String> latest(List<String> all, FilePath start) {
    return all.stream()
        .filter(path ->
            !agent.isClaude()
                || Conversations.isNamedFor(start, folder.resolve(path).parent().name()))
        .max(Comparator.comparingLong(path -> modified(folder, path)))
        .stream()
        .toList();
  }

  private List<String> withId(List<String> all, String id) {
    String shortened = "-" + id.substring(0, Math.min(SHORT_ID, id.length())) + ".json";
    return all.stream()
        .filter(
            path -> agent.resuming().database() || path.contains(id) || path.contains(shortened))
        .toList();
  }

  public AgentLayout agent() {
    return agent;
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

  /**
   * Whether it certainly is. For a database, that is known only until the next run writes to it.
   */
  public boolean isAmong(Map<?, ?> stamps) {
    if (!agent.resuming().database()) {
      return !(target instanceof ResumeSyntax.Unknown) && mayBeAmong(stamps);
    }
    return target instanceof ResumeSyntax.Latest
        && transcripts.stream()
            .anyMatch(path -> Long.toString(modified(folder, path)).equals(stamps.get(path)));
  }

  private static long modified(FilePath folder, String path) {
    return Stat.of(folder.resolve(path)).map(Stat::modified).orElse(0L);
  }
}
