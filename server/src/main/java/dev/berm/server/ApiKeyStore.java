package dev.berm.server;

import dev.berm.BermException;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.os.Tokens;
import dev.berm.state.FolderLock;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Json;
import dev.berm.state.StateFile;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;

/** The file of keys. It is read again whenever it has changed, so a revocation needs no restart. */
public final class ApiKeyStore {
  public static final String VARIABLE = "BERM_API_KEY";

  private final FilePath file;
  private final Optional<ApiKey> given;
  private final Quota defaults;
  private Optional<Stat> seen = Optional.empty();
  private Map<String, ApiKey> byId;

  /** The defaults are for the amounts that a key does not name. */
  public ApiKeyStore(HostEnvironment host, Quota defaults) {
    this.file = host.configFolder().child("keys.json");
    this.defaults = defaults;
    this.given =
        host.variable(VARIABLE)
            .map(secret -> new ApiKey(VARIABLE, ApiKey.hashOf(secret.strip()), defaults, false));
    this.byId = index(List.of());
  }

  public List<ApiKey> stored() {
    try {
      return Json.list(StateFile.read(ResolvedPath.real(file)), "keys").stream()
          .map(
              key -> ApiKey.of(new JsonBody(key instanceof Map<?, ?> members ? members : Map.of())))
          .toList();
    } catch (HttpError e) {
      throw new BermException(
          "%s is damaged: %s; restore it, or delete it and add the keys again"
              .formatted(file, e.getMessage()));
    }
  }

  /** Returns the secret, which is not kept. */
  public String add(String name, Quota quota) {
    if (!name.matches("[A-Za-z0-9][A-Za-z0-9_.@-]{0,62}")) {
      throw new BermException(
          '"' + name + "\" cannot name a key; use up to 63 letters, digits, dots and dashes");
    }
    String secret = "e2b_" + Tokens.make(40);
    change(keys -> {
      if (keys.stream().anyMatch(key -> key.name().equals(name) && !key.revoked())) {
        throw new BermException(
            "there is a key named " + name + " already; choose another name, or revoke it first");
      }
      keys.add(new ApiKey(name, ApiKey.hashOf(secret), quota, false));
    });
    return secret;
  }

  /** The hash stays, so that a server can tell a revoked key from one that it has not read yet. */
  public void revoke(String name) {
    change(keys -> {
      if (keys.stream().noneMatch(key -> key.name().equals(name))) {
        throw new BermException("there is no key named " + name + "; see: berm keys");
      }
      keys.replaceAll(
          key -> key.name().equals(name) ? new ApiKey(name, key.hash(), key.quota(), true) : key);
    });
  }

  private void change(Consumer<List<ApiKey>> edit) {
    FilePath real = ResolvedPath.real(file);
    try (Fd _ = FolderLock.await(real.parent())) {
      List<ApiKey> keys = new ArrayList<>(stored());
      edit.accept(keys);
      StateFile.write(real, Json.object("keys", keys.stream().map(ApiKey::toJson).toList()));
    } catch (IOException e) {
      throw new BermException("change " + file, e, "check that folder's permissions");
    }
  }

  private Map<String, ApiKey> index(List<ApiKey> keys) {
    Map<String, ApiKey> index = new HashMap<>();
    given.ifPresent(key -> index.put(key.id(), key));
    for (ApiKey key : keys) {
      Quota quota = key.quota().over(defaults);
      index.put(key.id(), new ApiKey(key.name(), key.hash(), quota, key.revoked()));
    }
    return index;
  }

  private synchronized Map<String, ApiKey> current() {
    Optional<Stat> now = Stat.of(ResolvedPath.real(file));
    if (!now.equals(seen)) {
      byId = index(stored());
      seen = now;
    }
    return byId;
  }

  public boolean isEmpty() {
    return current().isEmpty();
  }

  /** Those of the keys that are not revoked, each once, in the order of the keys' names. */
  public List<Quota> quotas() {
    return current().values().stream()
        .filter(key -> !key.revoked())
        .sorted(Comparator.comparing(ApiKey::name))
        .map(ApiKey::quota)
        .distinct()
        .toList();
  }

  /** The key with this secret, unless it is revoked. */
  public Optional<ApiKey> bySecret(String secret) {
    String hash = ApiKey.hashOf(secret);
    return byId(hash.substring(0, 32)).filter(key -> key.hash().equals(hash));
  }

  public Optional<ApiKey> byId(String id) {
    return Optional.ofNullable(current().get(id)).filter(key -> !key.revoked());
  }

  public boolean isRevoked(String id) {
    return Optional.ofNullable(current().get(id)).filter(ApiKey::revoked).isPresent();
  }

  /** Also of a revoked key. */
  public Optional<String> nameOf(String id) {
    return Optional.ofNullable(current().get(id)).map(ApiKey::name);
  }
}
