package dev.berm.server.kubernetes;

import dev.berm.os.Diagnostics;
import dev.berm.server.HttpError;
import dev.berm.server.Quota;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Decides whether a new sandbox's home is a volume, or memory. */
final class HomeStorage {
  static final String NONE = "none";

  /** A claim must have a size, even for a key that has no disk quota. */
  private static final long UNLIMITED_BYTES = 10L << 30;

  private static final Duration RECHECK = Duration.ofSeconds(10);

  private record Default(String storageClass, Instant checked) {}

  private final KubernetesClient client;
  private final Optional<String> named;
  private final Diagnostics diagnostics;
  private final Set<VolumeClaim.Size> oversized = ConcurrentHashMap.newKeySet();
  private volatile Default known = new Default("", Instant.EPOCH);

  HomeStorage(KubernetesClient client, Optional<String> named, Diagnostics diagnostics) {
    this.client = client;
    this.named = named;
    this.diagnostics = diagnostics;
  }

  /** Admission fills in the default class, so a dry run shows it with no right to read classes. */
  private String defaultClass() {
    if (Instant.now().isAfter(known.checked.plus(RECHECK))) {
      VolumeClaim trial =
          VolumeClaim.of("berm-trial", new VolumeClaim.Size("", 1 << 30), Optional.empty());
      known =
          new Default(client.dryRun(VolumeClaim.KIND, trial).size().storageClass(), Instant.now());
    }
    return known.storageClass;
  }

  private Optional<VolumeClaim.Size> wanted(Quota quota) {
    String storageClass = named.orElseGet(this::defaultClass);
    long disk = quota.amount(Quota.DISK);
    return storageClass.isEmpty() || storageClass.equals(NONE)
        ? Optional.empty()
        : Optional.of(new VolumeClaim.Size(storageClass, disk > 0 ? disk : UNLIMITED_BYTES));
  }

  Optional<VolumeClaim.Size> volumeFor(Quota quota) {
    return wanted(quota).filter(size -> !oversized.contains(size));
  }

  /** Some provisioners round a size up, and some give a folder of the node's disk. */
  void noteOversized(VolumeClaim.Size size) {
    if (oversized.add(size)) {
      diagnostics.report(
          "the storage class %s gives more than the %d MiB of a disk quota, so such homes are in memory and cannot pause; choose another with --storage-class, or another --max-disk"
              .formatted(size.storageClass(), size.bytes() >> 20));
    }
  }

  /** For a call that needs a volume, about a sandbox that has none. */
  HttpError refusal(String call, Quota quota) {
    Optional<VolumeClaim.Size> wanted = wanted(quota);
    String cause =
        wanted.isEmpty()
            ? "the cluster has no default storage class, or the server uses none; give it --storage-class"
            : oversized.contains(wanted.get())
                ? "volumes of the storage class %s do not hold to the disk quota; give the server another --storage-class or --max-disk"
                    .formatted(wanted.get().storageClass())
                : "it started without a volume; make a new one, with less than 1 MiB of envVars";
    return new HttpError(501, "Berm does not support " + call + " for this sandbox: " + cause);
  }
}
