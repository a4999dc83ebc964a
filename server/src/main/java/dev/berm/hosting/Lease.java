package dev.berm.hosting;

import dev.berm.settings.Key;
import dev.berm.settings.Limit;
import dev.berm.settings.Setting;
import dev.berm.text.Json;
import dev.berm.text.Quantity;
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
 * @param retry the client's name for the request that made it, or nothing
 */
public record Lease(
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
    String retry) {
  public static final String ID = "[0-9a-f]{24}";

  private static final int MAX_METADATA = 32 << 10;
  private static final long USUAL_SECONDS = 300;

  /** The function makes the domain from the traffic token. */
  public static Lease of(ApiKey key, Terms terms, UnaryOperator<String> domain, String retry) {
    Map<String, String> metadata = terms.request().table("metadata");
    if (Json.write(metadata).length() > MAX_METADATA) {
      throw new Refusal(
          413,
          "the metadata is larger than "
              + Quantity.formatSize(MAX_METADATA)
              + "; keep the rest in a file");
    }
    List<Setting> settings = terms.layers().settings();
    Function<Key, Long> limit = kind -> Limit.of(kind, settings).map(Limit::amount).orElse(0L);
    Instant now = Instant.now().truncatedTo(ChronoUnit.MILLIS);
    String trafficToken = Tokens.make(32);
    Map<String, Object> sizes =
        Json.object(
            "cpuCount",
                limit.apply(Key.CPUS) == 0
                    ? Runtime.getRuntime().availableProcessors()
                    : Math.ceilDiv(limit.apply(Key.CPUS), 1000),
            "memoryMB", limit.apply(Key.MEMORY) >> 20,
            "diskSizeMB", key.quota().amount(Quota.DISK) >> 20);
    Lease lease =
        new Lease(
            Tokens.make(24),
            key.id(),
            terms.template(),
            metadata,
            now,
            now,
            now.plusMillis(limit.apply(Key.TIMEOUT)),
            Tokens.make(48),
            trafficToken,
            domain.apply(trafficToken),
            terms.publicPorts(),
            sizes,
            retry);
    if (terms
        .request()
        .number("timeout", 0, Integer.MAX_VALUE)
        .filter(seconds -> now.plusSeconds(seconds).isAfter(lease.latest))
        .isPresent()) {
      throw new Refusal(
          400,
          "a sandbox may live for "
              + Quantity.formatMillis(limit.apply(Key.TIMEOUT))
              + " here; ask for a shorter timeout");
    }
    return lease.endingAfter(terms.request());
  }

  /** As the "timeout" of a request has it from now on, but no later than its lifetime allows. */
  public Lease endingAfter(Fields request) {
    Instant wanted =
        Instant.now()
            .truncatedTo(ChronoUnit.MILLIS)
            .plusSeconds(request.number("timeout", 0, Integer.MAX_VALUE).orElse(USUAL_SECONDS));
    return new Lease(
        id,
        owner,
        template,
        metadata,
        started,
        wanted.isAfter(latest) ? latest : wanted,
        latest,
        token,
        trafficToken,
        domain,
        publicPorts,
        sizes,
        retry);
  }

  public boolean hasExpired() {
    return !Instant.now().isBefore(end);
  }

  public static Lease of(Fields stored) {
    return new Lease(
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
        stored.text("retry").orElse(""));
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
        "retry",
        retry);
  }
}
