package dev.berm.policy;

import dev.berm.address.Endpoint;
import dev.berm.address.HostPattern;
import dev.berm.host.Host;
import dev.berm.host.Project;
import dev.berm.settings.Key;
import dev.berm.settings.Layers;
import dev.berm.settings.Limit;
import dev.berm.settings.Setting;
import dev.berm.text.FilePath;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeSet;
import java.util.stream.Stream;

/** Everything that a run may do. The plan, the gateway and {@code why} all ask this one model. */
public record Policy(
    Layers layers,
    FileView files,
    NetworkRules network,
    RequestRules requests,
    CommandRules commands,
    List<Secret> secrets,
    SortedMap<String, Variables.Variable> variables,
    List<Limit> limits) {

  /**
   * Checks every setting, and fits the file rules to the disk.
   *
   * @param launchers host programs that the backend will run, and that must stay unchanged
   * @param maskSockets whether sockets in grants must be hidden, the kernel having no rule for them
   */
  public static Policy of(
      Host host,
      Project project,
      Layers layers,
      List<FilePath> launchers,
      boolean maskSockets,
      WriteControl control) {
    NetworkRules network = new NetworkRules(layers);
    RequestRules requests = new RequestRules(layers);
    CommandRules commands = new CommandRules(layers);
    List<Secret> secrets = Secret.of(host, project, layers);
    SortedMap<String, Variables.Variable> variables = Variables.of(host, project, layers, secrets);
    List<Limit> limits = new ArrayList<>();
    Limit.KEYS.forEach(key -> Limit.of(key, layers.settings()).ifPresent(limits::add));
    FileView files = FileView.of(host, project, layers, secrets, launchers, maskSockets, control);
    return new Policy(
        layers, files, network, requests, commands, secrets, variables, List.copyOf(limits));
  }

  /** With further secrets, which have no file to hide. */
  public Policy with(List<Secret> more) {
    List<Secret> all = new ArrayList<>(secrets);
    all.addAll(more);
    return new Policy(
        layers, files, network, requests, commands, List.copyOf(all), variables, limits);
  }

  public Set<String> profiles() {
    return new TreeSet<>(layers.all(Key.PROFILES).stream().map(Setting::value).toList());
  }

  /** Whether the gateway has to read the requests to an endpoint, and so open its TLS. */
  public boolean inspects(Endpoint to) {
    return requests.governs(to) || secrets.stream().anyMatch(secret -> secret.isFor(to));
  }

  public List<HostPattern> inspectedHosts() {
    return Stream.concat(
            requests.hosts().stream(), secrets.stream().flatMap(secret -> secret.hosts().stream()))
        .toList();
  }
}
