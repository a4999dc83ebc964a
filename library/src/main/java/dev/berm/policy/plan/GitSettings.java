package dev.berm.policy.plan;

import dev.berm.core.os.DataFile;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.plan.Mount;
import dev.berm.core.rules.Glob;
import dev.berm.git.GitLocations;
import dev.berm.git.filter.CredentialFilter;
import dev.berm.git.format.ConfigEntry;
import dev.berm.git.format.GitConfig;
import dev.berm.state.HostEnvironment;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.function.UnaryOperator;

/**
 * Copies the system's and the user's git config, without its credentials. Each conditional include
 * becomes a file of its own, so that git inside decides it for the repository and branch at hand.
 */
public final class GitSettings {
  private final HostEnvironment host;
  private final boolean sshAgent;
  private final UnaryOperator<ConfigEntry> relocate;
  private final Set<String> omitted = new HashSet<>();
  private final List<Mount> includes = new ArrayList<>();
  private final List<ConfigEntry> conditional = new ArrayList<>();
  private int filesRead;

  /** The last argument may point a setting to a copy of the file that it names. */
  GitSettings(HostEnvironment host, boolean sshAgent, UnaryOperator<ConfigEntry> relocate) {
    this.host = host;
    this.sshAgent = sshAgent;
    this.relocate = relocate;
    DataFile.rows(GitSettings.class, "git.txt").forEach(row -> omitted.addAll(row.words()));
  }

  List<ConfigEntry> ofFiles() {
    List<ConfigEntry> entries = new ArrayList<>();
    GitConfig.globalFiles(host).forEach(file -> entries.addAll(copy(file, 0)));
    return entries;
  }

  List<ConfigEntry> ofVariables() {
    return copy(GitConfig.fromVariables(host), host.folder().child("environment"), 0);
  }

  /** The files to which the copied conditions lead. */
  List<Mount> includes() {
    return includes;
  }

  /** The entries of the conditional includes. */
  List<ConfigEntry> conditional() {
    return conditional;
  }

  private List<ConfigEntry> copy(FilePath file, int depth) {
    return depth > GitConfig.MAX_DEPTH || ++filesRead > GitConfig.MAX_FILES
        ? List.of()
        : copy(ConfigEntry.parse(OsText.ofFile(file)), file, depth);
  }

  private List<ConfigEntry> copy(List<ConfigEntry> entries, FilePath file, int depth) {
    List<ConfigEntry> copied = new ArrayList<>();
    for (ConfigEntry entry : CredentialFilter.redact(entries, Set.of())) {
      if (entry.isInclude()) {
        List<ConfigEntry> inner = copy(GitConfig.included(host, file.parent(), entry), depth + 1);
        copied.addAll(
            entry.subsection().isEmpty() || inner.isEmpty()
                ? inner
                : include(entry.subsection(), file, inner));
      } else if (!isOmitted(entry)) {
        copied.add(relocate.apply(entry));
      }
    }
    return copied;
  }

  private boolean isOmitted(ConfigEntry entry) {
    return omitted.contains(entry.section())
        || omitted.contains(entry.key())
        || (!sshAgent && turnsToSsh(entry))
        // These would replace what Berm sets, for a filter or gpg that cannot work inside.
        || (entry.shape().equals("filter.*.required") && !GitFiles.isTrue(entry.value()))
        || (Set.of("gpg.program", "gpg.openpgp.program").contains(entry.key())
            && SigningStubs.isUsualGpg(entry.value()));
  }

  /** Whether an entry rewrites HTTPS URLs to ssh, which fails without ssh-agent. */
  public static boolean turnsToSsh(ConfigEntry entry) {
    return entry.section().equals("url")
        && entry.value().startsWith("http")
        && !entry.subsection().startsWith("http")
        && GitConfig.localPath(entry.subsection()).isEmpty();
  }

  static Mount mount(FilePath path, List<ConfigEntry> entries) {
    return SystemFiles.generated(
        path, ConfigEntry.format(entries), "your git settings are copied in");
  }

  private List<ConfigEntry> include(String condition, FilePath file, List<ConfigEntry> entries) {
    FilePath copy = FilePath.of(GitLocations.SYSTEM_CONFIG + "-" + (includes.size() + 1));
    includes.add(mount(copy, entries));
    conditional.addAll(entries);
    List<ConfigEntry> lines = new ArrayList<>();
    for (String spelling :
        condition.startsWith("gitdir") ? spellings(condition, file) : List.of(condition)) {
      lines.add(new ConfigEntry("includeif." + spelling + ".path", copy.toString()));
    }
    return lines;
  }

  /**
   * "~" and "." mean other folders inside. Git also tries a pattern on the folder as the shell
   * spells it, through links that the sandbox lacks.
   */
  private List<String> spellings(String condition, FilePath file) {
    String kind = condition.substring(0, condition.indexOf(':') + 1);
    String written = condition.substring(kind.length());
    String pattern =
        written.startsWith("./")
            ? literal(ResolvedPath.real(file).parent()) + written.substring(1)
            : host.expand(written);
    FilePath spelt = host.variable("PWD").map(host.folder()::resolve).orElse(host.folder());
    boolean byLinkAlone =
        !spelt.equals(host.folder())
            && ResolvedPath.real(spelt).equals(host.folder())
            && matches(kind, pattern, spelt)
            && !matches(kind, pattern, host.folder());
    return byLinkAlone
        ? List.of(
            kind + pattern,
            "gitdir:" + literal(host.folder()) + (pattern.endsWith(".git") ? "/.git" : "/"))
        : List.of(kind + pattern);
  }

  private static boolean matches(String kind, String pattern, FilePath workTree) {
    UnaryOperator<String> fold =
        text -> kind.equals("gitdir/i:") ? text.toLowerCase(Locale.ROOT) : text;
    String whole =
        (pattern.startsWith("/") ? "" : "**/") + pattern + (pattern.endsWith("/") ? "**" : "");
    try {
      return new Glob(FilePath.ROOT, fold.apply(FilePath.of(whole).toString()))
          .matches(FilePath.of(fold.apply(workTree + "/.git")));
    } catch (IllegalArgumentException e) {
      return false; // git matches nothing with a broken pattern either
    }
  }

  static String literal(FilePath folder) {
    StringBuilder text = new StringBuilder();
    for (char c : folder.toString().toCharArray()) {
      text.append("*?[\\".indexOf(c) >= 0 ? "\\" : "").append(c == '\n' ? '?' : c);
    }
    return text.toString();
  }
}
