package dev.berm.policy.files;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.TerminalEscaper;
import dev.berm.core.rules.FileRules;
import dev.berm.state.HostEnvironment;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Collects the paths that a set-up names and does not get, and words them for the user. */
final class SetupRefusals {
  private static final int MAX_LINES = 12;

  /** The sandbox has its own, which serve a hook as well. */
  private static final List<FilePath> TEMPORARY =
      List.of(FilePath.of("/tmp"), FilePath.of("/var/tmp"));

  private record Refusal(FilePath source, boolean untrusted) {}

  private final HostEnvironment host;
  private final SetupAccess access;
  private final Map<FilePath, Refusal> byTarget = new LinkedHashMap<>();

  SetupRefusals(HostEnvironment host, SetupAccess access) {
    this.host = host;
    this.access = access;
  }

  /** Takes the file that names a path, and the real path. */
  void add(FilePath source, FilePath target, boolean untrusted) {
    byTarget.putIfAbsent(target, new Refusal(source, untrusted));
  }

  /**
   * Call this last, since another part may still bring a path in.
   *
   * @param copied the settings of which the sandbox has a copy
   */
  List<String> lines(List<FilePath> copied) {
    List<String> lines = new ArrayList<>();
    for (Map.Entry<FilePath, Refusal> entry : byTarget.entrySet()) {
      FilePath target = entry.getKey();
      Refusal refusal = entry.getValue();
      if (target.equals(refusal.source) || copied.contains(target) || !isWorthNaming(target)) {
        continue;
      }
      String start = host.abbreviate(refusal.source) + " needs " + host.abbreviate(target);
      if (access.isHidden(target)) {
        lines.add(start + ", which is hidden");
      } else if (!access.isVisible(target)) {
        lines.add(
            start
                + ", which stays outside"
                + (refusal.untrusted ? ", since a sandbox or a repository could have named it" : "")
                + "; to bring it in: --read "
                + TerminalEscaper.shellWord(target.toString()));
      }
    }
    int more = lines.size() - MAX_LINES;
    if (more > 0) {
      lines.subList(MAX_LINES, lines.size()).clear();
      lines.add(more + " more paths of your set-up stay outside; --trace names each as it is used");
    }
    return lines;
  }

  private boolean isWorthNaming(FilePath target) {
    return !target.withinAny(FileRules.KERNEL_FOLDERS)
        && !TEMPORARY.contains(target)
        && !host.home().parent().within(target)
        && !access.agentFolderOf(target).equals(Optional.of(target));
  }
}
