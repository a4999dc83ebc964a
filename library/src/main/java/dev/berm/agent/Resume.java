package dev.berm.agent;

import dev.berm.host.Project;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/** A command's request that an agent go on with an earlier conversation. */
public final class Resume {
  /** Gemini names a file after this much of the id. */
  private static final int SHORT_ID = 8;

  private final Agent agent;
  private final Resuming.Target target;
  private final FilePath folder;
  private final List<String> transcripts;

  private Resume(Agent agent, Resuming.Target target, Project project, FilePath start) {
    this.agent = agent;
    this.target = target;
    this.folder = agent.folderIn(project);
    List<String> all = Resuming.files(folder, agent.resuming().transcripts());
    this.transcripts =
        switch (target) {
          case Resuming.Latest _ -> latest(all, start);
          case Resuming.ById(String id) -> withId(all, id);
          case Resuming.Unknown _ -> all;
        };
  }

  /** The agent's name may follow that of a launcher, such as npx. The command starts in start. */
  public static Optional<Resume> of(
      Agent agent, List<String> command, Project project, FilePath start) {
    return agent
        .resuming()
        .target(command.stream().dropWhile(word -> !agent.isStartedBy(word)).skip(1).toList())
        .map(target -> new Resume(agent, target, project, start));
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

  public Agent agent() {
    return agent;
  }

  /** For each of an agent's transcripts in the project, when it was last written. */
  public static Map<String, Object> stamps(Agent agent, Project project) {
    FilePath folder = agent.folderIn(project);
    Map<String, Object> stamps = new TreeMap<>();
    for (String path : Resuming.files(folder, agent.resuming().transcripts())) {
      stamps.put(path, Long.toString(modified(folder, path)));
    }
    return stamps;
  }

  /** Whether the conversation may be one of those that a run had. */
  public boolean mayBeAmong(Map<?, ?> stamps) {
    return transcripts.stream().anyMatch(stamps::containsKey);
  }

  /** Whether it is for certain. A database tells that only until the next run writes to it. */
  public boolean isAmong(Map<?, ?> stamps) {
    if (!agent.resuming().database()) {
      return !(target instanceof Resuming.Unknown) && mayBeAmong(stamps);
    }
    return target instanceof Resuming.Latest
        && transcripts.stream()
            .anyMatch(path -> Long.toString(modified(folder, path)).equals(stamps.get(path)));
  }

  private static long modified(FilePath folder, String path) {
    return Stat.of(folder.resolve(path)).map(Stat::modified).orElse(0L);
  }
}
