package dev.berm.policy;

import dev.berm.BermException;
import dev.berm.config.LimitSettings;
import dev.berm.config.MergedSettings;
import dev.berm.config.NetworkSettings;
import dev.berm.config.PolicyKey;
import dev.berm.config.Profiles;
import dev.berm.config.Setting;
import dev.berm.core.plan.Capabilities;
import dev.berm.core.rules.Endpoint;
import dev.berm.core.rules.HostPattern;
import dev.berm.core.rules.Limit;
import dev.berm.core.rules.NetworkRules;
import dev.berm.core.rules.Variable;
import dev.berm.git.provenance.OwnRemotes;
import dev.berm.policy.files.FilePolicy;
import dev.berm.policy.secret.GitHubProfile;
import dev.berm.policy.secret.Secret;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeSet;
import java.util.stream.Stream;

/** Everything that a run may do. The plan, the gateway and {@code why} all ask this one model. */
public record EffectivePolicy(
    MergedSettings settings,
    FilePolicy files,
    NetworkRules network,
    RequestRules requests,
    Optional<PushRules> push,
    CommandRules commands,
    List<Secret> secrets,
    SortedMap<String, Variable> variables,
    List<Limit> limits) {

  /** Checks every setting, and scans the disk for what the file rules match. */
  public static EffectivePolicy of(
      HostEnvironment host, Project project, MergedSettings settings, Capabilities backend) {
    NetworkRules network = NetworkSettings.rules(settings);
    RequestRules requests = new RequestRules(settings);
    CommandRules commands = new CommandRules(settings);
    List<Secret> secrets = Secret.of(host, project, settings);
    SortedMap<String, Variable> variables = VariableRules.of(host, project, settings, secrets);
    List<Limit> limits = LimitSettings.all(settings.all());
    FilePolicy files = FilePolicy.of(host, project, settings, secrets, backend);
    List<Setting> branches = settings.all(PolicyKey.PUSH);
    Optional<PushRules> push =
        branches.isEmpty() ? Optional.empty() : PushRules.of(host, project, branches, files);
    EffectivePolicy policy =
        new EffectivePolicy(
            settings, files, network, requests, push, commands, secrets, variables, limits);
    return policy.profiles().contains(Profiles.GITHUB) ? policy.withGitHub(host, project) : policy;
  }

  /** This comes last, since only the scan of the files tells which repository the project is in. */
  private EffectivePolicy withGitHub(HostEnvironment host, Project project) {
    if (project.isHosted()) {
      throw new BermException(
          "the github profile uses a user's remotes and token, and a hosted sandbox has no user; leave it out");
    }
    Optional<OwnRemotes> remotes;
    try {
      remotes =
          push.isPresent()
              ? push.map(PushRules::remotes)
              : PushRules.remotesOf(host, project, files);
    } catch (IOException e) {
      throw new BermException(
          "read the project's remotes for the github profile", e, "check that git remote -v works");
    }
    MergedSettings all =
        new GitHubProfile(host, settings, files.rules())
            .settingsFor(remotes.map(OwnRemotes::own).orElse(List.of()));
    List<Secret> withToken = Secret.of(host, project, all);
    return new EffectivePolicy(
        all,
        files,
        NetworkSettings.rules(all),
        requests,
        push,
        commands,
        withToken,
        VariableRules.of(host, project, all, withToken),
        limits);
  }

  /** With further secrets, which have no file to hide. */
  public EffectivePolicy with(List<Secret> more) {
    List<Secret> all = new ArrayList<>(secrets);
    all.addAll(more);
    return new EffectivePolicy(
        settings, files, network, requests, push, commands, List.copyOf(all), variables, limits);
  }

  public EffectivePolicy withFiles(FilePolicy other) {
    return new EffectivePolicy(
        settings, other, network, requests, push, commands, secrets, variables, limits);
  }

  public List<String> pushWarnings() {
    return settings.all(PolicyKey.PUSH).isEmpty()
        ? List.of()
        : PushRules.warnings(push, network.configured().sshAgent().isPresent());
  }

  public Set<String> profiles() {
    return new TreeSet<>(settings.all(PolicyKey.PROFILES).stream().map(Setting::value).toList());
  }

  /** Whether the gateway must read the requests to an endpoint, and so intercept its TLS. */
  public boolean inspects(Endpoint to) {
    return requests.governs(to) || secrets.stream().anyMatch(secret -> secret.isFor(to));
  }

  public List<HostPattern> inspectedHosts() {
    return Stream.concat(
            requests.hosts().stream(), secrets.stream().flatMap(secret -> secret.hosts().stream()))
        .toList();
  }
}
