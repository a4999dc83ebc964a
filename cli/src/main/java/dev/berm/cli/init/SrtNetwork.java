package dev.berm.cli.init;

import dev.berm.config.PolicyKey;
import dev.berm.config.PolicyWriter;
import dev.berm.core.rules.RuleSource;
import dev.berm.state.Json;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** srt's hosts, and the credentials that go to them. */
final class SrtNetwork {
  private final SrtImport into;
  private final List<String> allowed;

  SrtNetwork(SrtImport into) {
    this.into = into;
    this.allowed = into.takeList("network.allowedDomains", String.class);
  }

  void hosts() {
    Set<String> closedPorts = new HashSet<>();
    for (String host : into.takeList("network.deniedDomains", String.class)) {
      if (host.equals("*")) {
        into.deny(PolicyKey.MODE, "none", host);
      } else if (host.startsWith("*:")) {
        closedPorts.add(host.substring(2));
      } else {
        into.deny(PolicyKey.DENY, host, "deniedDomains " + host);
      }
    }
    for (String host : allowed) {
      boolean hasPort = host.matches("(\\[.*]|[^:]*):\\d+");
      if (!hasPort && host.matches("localhost|127\\.0\\.0\\.1")) {
        into.none(
            "allowedDomains " + host, "name each of your machine's ports in network.host_ports");
        continue;
      }
      List<String> meant = hasPort ? List.of(host) : List.of(host + ":80", host + ":443");
      List<String> open =
          meant.stream()
              .filter(each -> !closedPorts.contains(each.substring(each.lastIndexOf(':') + 1)))
              .toList();
      (open.equals(meant) ? List.of(host) : open)
          .forEach(each -> into.grant(PolicyKey.ALLOW, each, "allowedDomains " + host));
      if (!hasPort) {
        into.stricter("a host with no port means ports 80 and 443; write HOST:PORT for others");
      }
    }
    if (!allowed.isEmpty()) {
      into.stricter(
          "allowed names may not resolve to private addresses; list those in network.private");
    }
    if (into.take("network.allowLocalBinding").equals(Optional.of(true))) {
      into.stricter(
          "allowLocalBinding: servers inside are reached from your machine only at the ports in network.publish");
    }
    into.take("network.strictAllowlist"); // Berm asks only under --network ask
    into.take("allowPty"); // always
  }

  void variables() {
    into.stricter("only harmless variables cross; name others in env.pass");
    boolean plain = into.take("credentials.allowPlaintextInject").equals(Optional.of(true));
    for (Map<?, ?> entry : into.takeList("credentials.envVars", Map.class)) {
      String name = String.valueOf(entry.get("name"));
      if (!"mask".equals(entry.get("mode"))) {
        continue; // the variable is not passed in
      }
      List<String> hosts =
          entry.containsKey("injectHosts")
              ? Json.list(entry, "injectHosts").stream().map(Object::toString).toList()
              : allowed;
      if (!Set.of("name", "mode", "injectHosts").containsAll(entry.keySet())
          || !name.matches("[A-Za-z_]\\w*")) {
        into.none("masking a part of " + name, "the variable stays outside");
      } else if (!hosts.isEmpty()) {
        Map<String, List<String>> fields =
            new HashMap<>(Map.of("env", List.of(name), "hosts", hosts));
        if (plain) {
          fields.put("plain_http", List.of("true"));
        }
        into.grant(PolicyWriter.entry(PolicyKey.SECRETS, RuleSource.builtIn(name), fields), name);
        into.stricter(
            name
                + " must be set for each run, and is filled in only in the Authorization header; name another with \"header\""
                + (entry.containsKey("injectHosts")
                    ? ""
                    : ". As in srt, it goes to every allowed host: shorten its \"hosts\""));
      }
    }
  }
}
