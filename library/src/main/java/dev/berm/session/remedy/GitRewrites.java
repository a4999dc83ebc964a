package dev.berm.session.remedy;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.core.rules.FileRules;
import dev.berm.git.format.ConfigEntry;
import dev.berm.git.format.GitConfig;
import dev.berm.policy.EffectivePolicy;
import dev.berm.policy.plan.GitSettings;
import dev.berm.policy.plan.SshConfig;
import dev.berm.state.HostEnvironment;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * Finds the user's url.*.insteadOf settings that lead where the sandbox cannot follow: to ssh
 * without an agent, or to a folder that is not granted.
 *
 * @param command the user's own
 * @param fetched the addresses that git inside was seen to try
 */
record GitRewrites(
    HostEnvironment host,
    EffectivePolicy policy,
    RefusedFiles files,
    List<String> command,
    Set<String> fetched) {
  private static final Set<String> TRANSFERS =
      Set.of("clone", "fetch", "pull", "push", "ls-remote", "submodule");

  /** Adds the folders, and returns the servers. */
  List<SshConfig.Route> addTo(MissingGrants missing) {
    List<String> words = List.of(String.join(" ", command).split("[\\s;&|'\"]+"));
    boolean transfers = words.contains("git") && words.stream().anyMatch(TRANSFERS::contains);
    List<SshConfig.Route> routes = new ArrayList<>();
    if (!transfers && fetched.isEmpty()) {
      return routes;
    }
    List<String> addresses = new ArrayList<>(fetched);
    if (transfers) {
      addresses.addAll(words);
      addresses.addAll(words.contains("clone") ? List.of() : remotes());
    }
    boolean pushes = words.contains("push");
    for (ConfigEntry entry : GitConfig.global(host, _ -> true).entries()) {
      boolean counts =
          entry.shape().equals("url.*.insteadof")
              || (pushes && entry.shape().equals("url.*.pushinsteadof"));
      if (!counts || addresses.stream().noneMatch(address -> address.startsWith(entry.value()))) {
        continue;
      }
      Optional<String> folder = GitConfig.localPath(entry.subsection());
      if (folder.isPresent()) {
        addFolder(missing, Stat.nearestExisting(host.expand(folder.get(), host.folder())), pushes);
      } else if (GitSettings.turnsToSsh(entry)
          && policy.network().configured().sshAgent().isEmpty()) {
        routes.add(new SshConfig(host, policy.files().rules()).route(server(entry.subsection())));
      }
    }
    return routes;
  }

  private List<String> remotes() {
    return policy.files().git().repositories().stream()
        .flatMap(repository -> repository.config(host).entries().stream())
        .filter(entry -> entry.shape().equals("remote.*.url"))
        .map(ConfigEntry::value)
        .toList();
  }

  private void addFolder(MissingGrants missing, FilePath folder, boolean writes) {
    FileRules rules = policy.files().rules();
    FilePath real = ResolvedPath.real(folder);
    (writes ? rules.mayWrite(real) : rules.mayRead(real))
        .remedy()
        .ifPresent(_ -> files.add(missing, folder, writes));
  }

  /** From ssh://git@host:22/path, or from git@host:path. */
  private static String server(String base) {
    return base.contains("://")
        ? base.replaceFirst("^[^/]*//([^/]*).*", "$1")
        : base.replaceFirst(":.*", "");
  }
}
