package dev.berm.policy.secret;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.berm.core.os.OsText;
import dev.berm.core.rules.Endpoint;
import dev.berm.policy.secret.LoginTokens.Part;
import dev.berm.state.Json;
import java.io.Closeable;
import java.io.IOException;
import java.util.Collection;
import java.util.Collections;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/**
 * An agent's OAuth login, which stays outside. Berm makes the requests to its token endpoint in the
 * sandbox's place, so that new tokens are saved even if the sandbox hangs up.
 */
public final class OAuthLogin {
  /** Where a login is kept, and where it is used. */
  public interface Store {
    /** The rule for each part. The refresh token's has all hosts of the agent. */
    Map<Part, Secret> secrets();

    /** The token endpoint, as HOST/PATH. */
    String endpoint();

    Optional<LoginTokens> read();

    /** Whether the login was made inside, or is yet to be. */
    boolean belongsToProject();

    /** Keeps other runs, and the agent outside if it has a lock, from refreshing meanwhile. */
    Closeable lock() throws IOException;

    /** Replaces the earlier tokens, unless those have been replaced meanwhile. */
    void save(Optional<LoginTokens> earlier, LoginTokens tokens) throws IOException;

    /** What the user can do to log in anew. */
    String advice();
  }

  /** An answer, with a body of JSON. */
  public record Reply(int status, String body) {
    @Override
    public String toString() {
      return "a reply with status " + status;
    }
  }

  /** Sends the sandbox's request on, with these fields as its body. */
  public interface Server {
    Reply post(Map<String, Object> fields) throws IOException;
  }

  /** A request that must not be made. */
  public static final class Refused extends Exception {
    Refused(String reason) {
      super(reason);
    }
  }

  /** Agents refresh five minutes before a token expires. */
  private static final long FRESH_MILLIS = 6 * 60_000;

  private static final int CONCURRENT_REFRESH_POLLS = 50;
  private static final Set<String> REFRESH_FIELDS =
      Set.of("grant_type", "client_id", "client_secret", "scope", "refresh_reason");

  private final Store store;
  private final Map<Part, Credential> credentials = new EnumMap<>(Part.class);
  private volatile String rejected = "";

  OAuthLogin(Store store) {
    this.store = store;
    for (Map.Entry<Part, Secret> part : store.secrets().entrySet()) {
      credentials.put(
          part.getKey(), new Credential(part.getValue(), sourceOf(part.getKey()), true));
    }
  }

  private SecretSource sourceOf(Part part) {
    return new SecretSource() {
      @Override
      public Optional<String> value() {
        return store.read().flatMap(tokens -> tokens.get(part));
      }

      @Override
      public void rejected(String value) {
        rejected = value;
      }
    };
  }

  Collection<Credential> credentials() {
    return credentials.values();
  }

  private Credential refreshToken() {
    return requireNonNull(credentials.get(Part.REFRESH));
  }

  boolean covers(Endpoint to) {
    return refreshToken().secret().isFor(to);
  }

  boolean sharesHostWith(Secret other) {
    return !Collections.disjoint(refreshToken().secret().hosts(), other.hosts());
  }

  boolean isServedBy(Endpoint to) {
    return store.endpoint().startsWith(to.host() + "/")
        || (credentials.containsKey(Part.KEY) && covers(to));
  }

  /** Servers differ in what they take for the same path, so this matches loosely. */
  public boolean isTokenRequest(Endpoint to, String path) {
    String ending = tokenPath().replaceFirst("^/v1", "");
    return store.endpoint().startsWith(to.host() + "/")
        && path.toLowerCase(Locale.ROOT).matches(".*" + ending + "([/;.%].*)?");
  }

  public boolean isKeyRequest(String path) {
    return credentials.containsKey(Part.KEY)
        && path.toLowerCase(Locale.ROOT).contains("create_api_key");
  }

  public String refreshTokenName() {
    return refreshToken().secret().variable();
  }

  public String tokenPath() {
    return store.endpoint().substring(store.endpoint().indexOf('/'));
  }

  public boolean isRefreshedBy(Map<String, Object> request) {
    return "refresh_token".equals(request.get("grant_type"))
        && request.get("refresh_token") instanceof String token
        && refreshToken().isIn(token);
  }

  /** A refresh token may work only once, so this asks the server only if nobody else has. */
  public Reply refresh(Map<String, Object> request, Server server) throws IOException {
    try (Closeable _ = store.lock()) {
      Optional<LoginTokens> stored =
          store.read().filter(tokens -> tokens.get(Part.REFRESH).isPresent());
      if (stored.isEmpty()) {
        String advice = "berm: you have logged out; log in again";
        return new Reply(
            400, Json.write(Json.object("error", "invalid_grant", "error_description", advice)));
      }
      LoginTokens old = stored.get();
      if (old.expires() > System.currentTimeMillis() + FRESH_MILLIS
          && !old.get(Part.ACCESS).orElse(rejected).equals(rejected)) {
        return replyFrom(old);
      }
      Reply reply = server.post(refreshRequest(request, old));
      if (reply.status() == 400 || reply.status() == 401) {
        Optional<LoginTokens> newer = awaitConcurrentRefresh(old);
        if (newer.isPresent()) {
          return replyFrom(newer.get());
        }
      }
      return saveTokens(reply, stored);
    }
  }

  /** The sandbox chooses nothing that could leave the user with a weaker login. */
  private static Map<String, Object> refreshRequest(Map<String, Object> asked, LoginTokens old) {
    Map<String, Object> fields = new LinkedHashMap<>(asked);
    fields.keySet().retainAll(REFRESH_FIELDS);
    fields.put("refresh_token", old.get(Part.REFRESH).orElseThrow());
    fields.computeIfPresent(
        "scope",
        (_, scope) ->
            String.join(" ", new LinkedHashSet<>(OsText.split(scope + " " + old.scope(), ' '))));
    return fields;
  }

  /** Not every agent has a lock, so the one outside may have just used the same token. */
  private Optional<LoginTokens> awaitConcurrentRefresh(LoginTokens old) {
    for (int i = 0; i < CONCURRENT_REFRESH_POLLS && !store.belongsToProject(); i++) {
      Optional<LoginTokens> now =
          store.read().filter(tokens -> !tokens.get(Part.REFRESH).equals(old.get(Part.REFRESH)));
      if (now.isPresent()) {
        return now;
      }
      LockSupport.parkNanos(100_000_000L);
    }
    return Optional.empty();
  }

  /** Only a first login is let through, since any other could be to somebody else's account. */
  public Reply logIn(Map<String, Object> request, Server server, BooleanSupplier hasAccount)
      throws IOException, Refused {
    String grant = String.valueOf(request.get("grant_type"));
    if (!grant.equals("authorization_code") && !grant.endsWith(":device_code")) {
      throw new Refused(
          "of a token endpoint, a sandbox may ask only for a first login, or to refresh yours");
    }
    try (Closeable _ = store.lock()) {
      if (hasAccount.getAsBoolean()) {
        throw new Refused(
            "you have a login or a key already, and a sandbox cannot change accounts; "
                + store.advice());
      }
      return saveTokens(server.post(request), Optional.empty());
    }
  }

  public Reply makeKey(Map<String, Object> request, Server server) throws IOException, Refused {
    try (Closeable _ = store.lock()) {
      Optional<LoginTokens> stored = store.read();
      if (!store.belongsToProject() || stored.isEmpty() || stored.get().get(Part.KEY).isPresent()) {
        throw new Refused("a sandbox may make an API key only as a part of its first login");
      }
      return saveTokens(server.post(request), stored);
    }
  }

  /** Saves any tokens of a reply, and returns it with placeholders. */
  private Reply saveTokens(Reply reply, Optional<LoginTokens> earlier) throws IOException {
    if (reply.status() / 100 != 2) {
      return reply;
    }
    Map<String, Object> fields;
    try {
      fields = Json.readObject(reply.body().getBytes(UTF_8));
    } catch (IOException _) {
      throw new IOException("its token endpoint did not answer in JSON");
    }
    LoginTokens given = LoginTokens.of(fields);
    if (!given.isEmpty()) {
      store.save(earlier, earlier.map(old -> old.renewedBy(given)).orElse(given));
      rejected = "";
    }
    return withPlaceholders(fields, given);
  }

  private Reply replyFrom(LoginTokens tokens) {
    long seconds =
        tokens.expires() == 0 ? 3600 : (tokens.expires() - System.currentTimeMillis()) / 1000;
    String scope = tokens.scope().isEmpty() ? null : tokens.scope();
    return withPlaceholders(
        Json.object("token_type", "Bearer", "expires_in", seconds, "scope", scope), tokens);
  }

  private Reply withPlaceholders(Map<String, Object> fields, LoginTokens tokens) {
    for (Part part : Part.values()) {
      fields.remove(part.field());
      Credential credential = credentials.get(part);
      Optional<String> value = tokens.get(part);
      if (credential != null && value.isPresent()) {
        credential.remember(value.get());
        fields.put(part.field(), credential.placeholderOf(value.get()));
      }
    }
    return new Reply(200, Json.write(fields));
  }
}
