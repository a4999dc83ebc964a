package dev.berm.policy.secret;

import dev.berm.config.Setting;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Where the github profile's token may be used. It is kept in the token's own entry, in fields that
 * no policy file can write, so that the token never exists without it.
 *
 * @param repositories each as OWNER/NAME
 * @param aliases the other names for the server in the remotes' addresses, such as ssh's
 */
public record GitHubGrant(String server, List<String> repositories, List<String> aliases) {
  static final String PUBLIC_SERVER = "github.com";
  private static final String SERVER = "github server";
  private static final String REPOSITORIES = "github repositories";
  private static final String ALIASES = "github aliases";

  public static Optional<GitHubGrant> of(Secret secret) {
    return values(secret, SERVER).stream()
        .findFirst()
        .map(server ->
            new GitHubGrant(server, values(secret, REPOSITORIES), values(secret, ALIASES)));
  }

  public static Optional<GitHubGrant> among(List<Secret> secrets) {
    return secrets.stream().flatMap(secret -> of(secret).stream()).findFirst();
  }

  private static List<String> values(Secret secret, String field) {
    return secret.table().optional(field).stream().map(Setting::value).toList();
  }

  Map<String, List<String>> fields() {
    return Map.of(SERVER, List.of(server), REPOSITORIES, repositories, ALIASES, aliases);
  }

  /** Whether it is GitHub Enterprise Server, whose API is under /api of its own name. */
  boolean isSelfHosted() {
    return !server.equals(PUBLIC_SERVER) && !server.endsWith(".ghe.com");
  }

  public String restRoot() {
    return isSelfHosted() ? "/api/v3" : "";
  }

  public String graphQlPath() {
    return isSelfHosted() ? "/api/graphql" : "/graphql";
  }
}
