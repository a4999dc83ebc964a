package dev.berm.server.kubernetes;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.config.LimitSettings;
import dev.berm.config.MergedSettings;
import dev.berm.config.PolicyKey;
import dev.berm.config.Setting;
import dev.berm.core.rules.Limit;
import dev.berm.os.Sha256;
import dev.berm.server.Quota;
import dev.berm.server.SandboxPolicyInputs;
import java.util.Optional;

/**
 * All that is fixed once a pod is made. The rest of a policy is sent when the sandbox is opened, so
 * a warm pod can serve every template and key that have its shape.
 *
 * @param cpu in millicores
 * @param disk the quota in bytes, or zero for none
 * @param volume empty for a home in memory
 */
record PodShape(
    String bermImage,
    String image,
    Optional<String> runtime,
    Optional<Long> memory,
    Optional<Long> cpu,
    long disk,
    Optional<VolumeClaim.Size> volume) {
  /** A pod's label with the digest. */
  static final String LABEL = "berm-shape";

  static PodShape of(
      String bermImage, SandboxPolicyInputs inputs, Optional<VolumeClaim.Size> volume) {
    MergedSettings settings = inputs.settings();
    return new PodShape(
        bermImage,
        settings.last(PolicyKey.IMAGE).map(Setting::value).orElse(bermImage),
        settings.last(PolicyKey.RUNTIME).map(Setting::value),
        LimitSettings.find(Limit.Kind.MEMORY, settings.all()).map(Limit::amount),
        LimitSettings.find(Limit.Kind.CPUS, settings.all()).map(Limit::amount),
        inputs.quota().amount(Quota.DISK),
        volume);
  }

  String digest() {
    return Sha256.hex(toString().getBytes(UTF_8)).substring(0, 32);
  }

  boolean describes(Pod pod) {
    return pod.label(LABEL).equals(Optional.of(digest()));
  }
}
