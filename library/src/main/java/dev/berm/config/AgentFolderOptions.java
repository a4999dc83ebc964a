package dev.berm.config;

import dev.berm.core.os.DataFile;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.core.os.TerminalEscaper;
import dev.berm.core.rules.FileRules;
import dev.berm.core.rules.RuleSource;
import dev.berm.core.rules.SettingSource;
import dev.berm.state.HostEnvironment;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Turns an agent's own options for further folders into grants. See agent-folders.txt. */
public final class AgentFolderOptions {
  private record Folder(String option, String path) {}

  private final String agent;
  private final List<Folder> folders = new ArrayList<>();
  private String start = ".";

  private AgentFolderOptions(String agent) {
    this.agent = agent;
  }

  /** A folder that does not exist is left for the agent to report. */
  public static List<Setting> grants(HostEnvironment host, FilePath project, List<String> command) {
    String program = command.getFirst();
    AgentFolderOptions options =
        new AgentFolderOptions(program.substring(program.lastIndexOf('/') + 1));
    if (command.size() > 1 && Profiles.AGENTS.contains(options.agent)) {
      options.read(command.subList(1, command.size()));
    }
    List<Setting> grants = new ArrayList<>();
    for (Folder folder : options.folders) {
      String base = host.folder().within(project) ? host.folder() + "/" : project + "/";
      String path = absolute(host, absolute(host, base, options.start) + "/", folder.path);
      FilePath real = ResolvedPath.of(FilePath.ROOT, path).real();
      if (!folder.path.isEmpty() && Stat.isFolder(real) && !real.within(project)) {
        // A write grant there would also replace the private home and the agent's own folder.
        boolean writable = FileRules.isSafeToWrite(real) && !host.home().within(real);
        grants.add(options.grant(writable ? PolicyKey.WRITE : PolicyKey.READ, folder, path));
      }
    }
    return grants;
  }

  private static String absolute(HostEnvironment host, String base, String path) {
    String expanded = host.expand(path.equals("~") ? "~/" : path);
    return expanded.startsWith("/") ? expanded : base + expanded;
  }

  private Setting grant(PolicyKey key, Folder folder, String path) {
    String text = agent + " " + folder.option + " " + TerminalEscaper.shellWord(folder.path);
    RuleSource rule = new RuleSource(text, SettingSource.FLAG, "command line");
    return new Setting(key, path, rule, Map.of(Setting.OF_AGENT, List.of()));
  }

  private void read(List<String> words) {
    Map<String, String> kinds = new HashMap<>();
    for (DataFile.Row row : DataFile.rows(AgentFolderOptions.class, "agent-folders.txt")) {
      for (String option : row.word(0).equals(agent) ? row.from(2) : List.<String>of()) {
        kinds.put(option, row.word(1));
      }
    }
    int next = 0;
    while (next < words.size() && !words.get(next).equals("--")) {
      OptionWord option = OptionWord.parse(words.get(next++));
      String kind = kinds.get(option.flag());
      if (kind != null && option.value().isPresent()) {
        take(kind, option.flag(), option.value().get());
      } else if (kind != null && next < words.size()) {
        do {
          take(kind, option.flag(), words.get(next++));
        } while (kind.equals("many") && next < words.size() && !words.get(next).startsWith("-"));
      }
    }
  }

  private void take(String kind, String option, String value) {
    switch (kind) {
      case "one", "many" -> folders.add(new Folder(option, value));
      case "list" -> {
        for (String path : OsText.split(value, ',')) {
          folders.add(new Folder(option, path.strip()));
        }
      }
      case "start" -> start = value;
      case "text" -> {}
      default -> throw new IllegalStateException(kind);
    }
  }
}
