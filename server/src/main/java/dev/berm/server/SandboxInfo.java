package dev.berm.server;

import dev.berm.config.LimitSettings;
import dev.berm.config.Setting;
import dev.berm.core.os.Quantity;
import dev.berm.core.rules.Limit;
import dev.berm.os.Tokens;
import dev.berm.state.Json;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.UnaryOperator;

/**
 * What is known of a hosted sandbox outside it.
 *
 * @param owner the id of its key
 * @param latest when it ends, whatever timeout is set
 * @param token opens its commands and files
 * @param trafficToken opens its ports
 * @param domain what its ports' host names end with
 * @param sizes its CPUs, memory and disk, by E2B's names
 * @param network the client's options, as last narrowed
 * @param idempotencyKey the client's name for the request that made it, or nothing
 */
public record SandboxInfo(
    String id,
    String owner,
    String template,
    Map<String, String> metadata,
    Instant started,
    Instant end,
    Instant latest,
    String token,
    String trafficToken,
    String domain,
    List<String> publicPorts,
    Map<?, ?> sizes,
    NetworkRestriction network,
    String idempotencyKey,
    OnTimeout onTimeout) {
  public static final String ID = "[0-9a-f]{24}";

  private static final int MAX_METADATA = 32 << 10;
  static final long DEFAULT_TIMEOUT_SECONDS = 300;

  /** How long a pause may take to begin when the timeout is the end of the lifetime. */
  public static final Duration PAUSE_GRACE = Duration.ofSeconds(10);

  /** The function makes the domain from the traffic token. */
  public static SandboxInfo of(
      ApiKey key, SandboxPolicyInputs inputs, UnaryOperator<String> domain, String idempotencyKey) {
    String trafficToken = Tokens.make(32);
    Identity identity =
        new Identity(
            Tokens.make(24),
            Tokens.make(48),
            trafficToken,
            domain.apply(trafficToken),
            idempotencyKey);
    SandboxInfo info = startingNow(identity, key, inputs);
    long timeout = inputs.request().number("timeout", 0, Integer.MAX_VALUE).orElse(0L);
    if (info.started.plusSeconds(timeout).isAfter(info.latest)) {
      String most = Quantity.formatMillis(Duration.between(info.started, info.latest).toMillis());
      throw new HttpError(
          400, "a sandbox may live for " + most + " here; ask for a shorter timeout");
    }
    return info;
  }

  /** The same sandbox with a new lifetime, under the template and the quota as they are now. */
  SandboxInfo resumed(ApiKey key, SandboxPolicyInputs inputs) {
    return startingNow(new Identity(id, token, trafficToken, domain, idempotencyKey), key, inputs);
  }

  private record Identity(
      String id, String token, String trafficToken, String domain, String idempotencyKey) {}

  private static SandboxInfo startingNow(
      Identity identity, ApiKey key, SandboxPolicyInputs inputs) {
    Map<String, String> metadata = inputs.request().table("metadata");
    if (Json.write(metadata).length() > MAX_METADATA) {
      String most = Quantity.formatSize(MAX_METADATA);
      throw new HttpError(413, "the metadata is larger than " + most + "; keep the rest in a file");
    }
    List<Setting> settings = inputs.settings().all();
    Function<Limit.Kind, Long> limit =
        kind -> LimitSettings.find(kind, settings).map(Limit::amount).orElse(0L);
    Instant now = Instant.now().truncatedTo(ChronoUnit.MILLIS);
    long milliCpus = limit.apply(Limit.Kind.CPUS);
    long cpus =
        milliCpus == 0 ? Runtime.getRuntime().availableProcessors() : Math.ceilDiv(milliCpus, 1000);
    Map<String, Object> sizes = Json.object("cpuCount", cpus);
    sizes.put("memoryMB", limit.apply(Limit.Kind.MEMORY) >> 20);
    sizes.put("diskSizeMB", key.quota().amount(Quota.DISK) >> 20);
    SandboxInfo info =
        new SandboxInfo(
            identity.id,
            key.id(),
            inputs.template(),
            metadata,
            now,
            now,
            now.plusMillis(limit.apply(Limit.Kind.TIMEOUT)),
            identity.token,
            identity.trafficToken,
            identity.domain,
            inputs.publicPorts(),
            sizes,
            inputs.network(),
            identity.idempotencyKey,
            OnTimeout.of(inputs.request()));
    return info.endingAfter(inputs.request());
  }

  /** A copy that ends after the request's "timeout" from now, but within its lifetime. */
  public SandboxInfo endingAfter(JsonBody request) {
    long seconds = request.number("timeout", 0, Integer.MAX_VALUE).orElse(DEFAULT_TIMEOUT_SECONDS);
    Instant wanted = Instant.now().truncatedTo(ChronoUnit.MILLIS).plusSeconds(seconds);
    return with(wanted.isAfter(latest) ? latest : wanted, network);
  }

  public SandboxInfo with(NetworkRestriction narrowed) {
    return with(end, narrowed);
  }

  private SandboxInfo with(Instant newEnd, NetworkRestriction newNetwork) {
    return new SandboxInfo(
        id,
        owner,
        template,
        metadata,
        started,
        newEnd,
        latest,
        token,
        trafficToken,
        domain,
        publicPorts,
        sizes,
        newNetwork,
        idempotencyKey,
        onTimeout);
  }

  /** Whether it must be killed. One that pauses at its timeout is, only if no pause succeeds. */
  public boolean hasExpired() {
    return !Instant.now().isBefore(onTimeout.pause() ? latest.plus(PAUSE_GRACE) : end);
  }

  public boolean isDueToPause() {
    return onTimeout.pause() && !Instant.now().isBefore(end);
  }

  public static SandboxInfo of(JsonBody stored) {
    return new SandboxInfo(
        stored.required("id"),
        stored.required("owner"),
        stored.required("template"),
        stored.table("metadata"),
        Instant.parse(stored.required("started")),
        Instant.parse(stored.required("end")),
        Instant.parse(stored.required("latest")),
        stored.required("token"),
        stored.required("traffic_token"),
        stored.required("domain"),
        stored.texts("public_ports"),
        stored.object("sizes").members(),
        NetworkRestriction.ofStored(stored),
        stored.text("retry").orElse(""),
        OnTimeout.of(stored.object("on_timeout")));
  }

  public Map<String, Object> toJson() {
    return Json.object(
        "id",
        id,
        "owner",
        owner,
        "template",
        template,
        "metadata",
        metadata,
        "started",
        started,
        "end",
        end,
        "latest",
        latest,
        "token",
        token,
        "traffic_token",
        trafficToken,
        "domain",
        domain,
        "public_ports",
        publicPorts,
        "sizes",
        sizes,
        "offline",
        network.offline(),
        "allow_out",
        network.allowed(),
        "deny_out",
        network.denied(),
        "retry",
        idempotencyKey,
        "on_timeout",
        onTimeout.toJson());
  }
}
