package dev.berm.policy.agent;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.policy.files.AgentSetup;
import dev.berm.policy.files.FilePolicy;
import dev.berm.policy.secret.Placeholder;
import dev.berm.state.HostEnvironment;
import dev.berm.state.WriteMarks;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.UnaryOperator;

/**
 * What {@link Conversations} and {@link ProjectMemory} share: which files may cross, and how.
 *
 * @param state the folder of their records, which no sandbox sees
 * @param redact puts placeholders in place of the run's secrets
 */
record HistoryExchange(
    AgentLayout agent,
    HostEnvironment host,
    FilePath project,
    FilePath state,
    FilePolicy policy,
    UnaryOperator<String> redact) {
  FilePath record(String topic) {
    return state.child(agent.name() + "-" + topic);
  }

  /** The real path of a folder of the user's. Empty if a sandbox could have redirected it. */
  Optional<FilePath> resolve(FilePath folder) {
    ResolvedPath resolved = ResolvedPath.of(folder);
    if (policy.setup().mayBeRedirected(resolved)) {
      return Optional.empty();
    }
    if (!resolved.links().isEmpty()) {
      WriteMarks.remember(host, resolved.real()); // it gets what a sandbox wrote
    }
    return Optional.of(resolved.real());
  }

  boolean isHidden(FilePath outside) {
    return AgentSetup.isWithheld(policy.rules(), outside);
  }

  /** What the sandbox gets of a text that was written outside. */
  String withPlaceholders(String text) {
    return Placeholder.withoutKnownKeys(redact.apply(text));
  }

  /** Makes room for a file in the project's copy of the agent's folder. */
  void clearWay(FilePath inside) throws IOException {
    AgentFolder.clearWay(state, inside);
  }

  /** The files and folders in any of some folders. Links, and odd or hidden names, never cross. */
  static Map<String, Stat.Kind> entries(List<FilePath> folders) {
    Map<String, Stat.Kind> entries = new TreeMap<>();
    for (FilePath folder : folders) {
      for (NoFollowFiles.Entry entry : NoFollowFiles.listIfPossible(folder)) {
        if (isPlain(entry.name())
            && (entry.kind() == Stat.Kind.FILE || entry.kind() == Stat.Kind.FOLDER)) {
          entries.put(entry.name(), entry.kind());
        }
      }
    }
    return entries;
  }

  private static boolean isPlain(String name) {
    boolean plain = !name.startsWith(".");
    for (int i = 0; plain && i < name.length(); i++) {
      plain = Character.isLetterOrDigit(name.charAt(i)) || "_-. ".indexOf(name.charAt(i)) >= 0;
    }
    return plain;
  }
}
