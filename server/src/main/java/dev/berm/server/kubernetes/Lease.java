package dev.berm.server.kubernetes;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.BermException;
import dev.berm.os.Sha256;
import dev.berm.server.HttpError;
import dev.berm.server.JsonBody;
import dev.berm.server.PausedSandbox;
import dev.berm.server.Quota;
import dev.berm.server.SandboxInfo;
import dev.berm.server.SandboxPolicyInputs;
import dev.berm.state.Json;
import java.time.DateTimeException;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/**
 * The state that a sandbox should be in. Servers keep it in an annotation, and send it to the
 * supervisor. Its JSON extends that of {@link SandboxInfo}, which is all that Berm 0.1.0 wrote.
 *
 * @param revision rises with each change, so that a supervisor can ignore a message that is late
 * @param request the client's, with no value in envVars; see {@link StoredVariables}
 */
record Lease(
    SandboxInfo info,
    long revision,
    Optional<PausedSandbox.Kind> pause,
    Start start,
    JsonBody request) {
  static final String ANNOTATION = "berm-lease";

  private static final int VERSION = 1;

  /**
   * How the sandbox's processes last started.
   *
   * @param pod the pod's uid
   * @param policy a digest of the template, the server's options and the quota
   * @param keptUntil after this, a pause keeps only the files
   */
  record Start(String pod, String policy, Quota quota, Instant keptUntil) {
    static Start of(Pod pod, SandboxInfo info, SandboxPolicyInputs inputs) {
      return new Start(pod.uid(), digest(inputs), inputs.quota(), info.latest());
    }

    static String digest(SandboxPolicyInputs inputs) {
      List<?> parts =
          List.of(inputs.file(), inputs.options(), new TreeMap<>(inputs.quota().given()));
      return Sha256.hex(Json.write(parts).getBytes(UTF_8));
    }
  }

  /** Empty if it has none. Throws if it is damaged, or of a newer format. */
  static Optional<Lease> on(Resource resource) {
    try {
      return resource.annotation(ANNOTATION).map(text -> of(JsonBody.parse(text.getBytes(UTF_8))));
    } catch (HttpError | DateTimeException | IllegalArgumentException e) {
      throw new BermException(
          "cannot read the annotation %s of the %s %s: %s; upgrade Berm, or delete it if it is damaged"
              .formatted(ANNOTATION, resource.kind().noun(), resource.name(), e.getMessage()));
    }
  }

  static Lease of(JsonBody stored) {
    long version = stored.number("version", 1, Integer.MAX_VALUE).orElse(1L);
    if (version > VERSION) {
      throw new HttpError(400, "its format version is " + version);
    }
    SandboxInfo info = SandboxInfo.of(stored);
    return new Lease(
        info,
        stored.number("revision", 0, Long.MAX_VALUE).orElse(0L),
        stored.text("pause").map(PausedSandbox.Kind::valueOf),
        new Start(
            stored.text("pod").orElse(""),
            stored.text("policy").orElse(""),
            new Quota(stored.table("quota")),
            stored.text("kept_until").map(Instant::parse).orElse(info.latest())),
        stored.object("request"));
  }

  Map<String, Object> toJson() {
    Map<String, Object> json = info.toJson();
    json.putAll(
        Json.object(
            "version",
            VERSION,
            "revision",
            revision,
            "pause",
            pause.map(PausedSandbox.Kind::name).orElse(null),
            "pod",
            start.pod,
            "policy",
            start.policy,
            "quota",
            start.quota.given(),
            "kept_until",
            start.keptUntil,
            "request",
            request.members()));
    return json;
  }

  Lease with(SandboxInfo changed) {
    return new Lease(changed, revision, pause, start, request);
  }

  Lease pausedAs(PausedSandbox.Kind kind) {
    return new Lease(info, revision, Optional.of(kind), start, request);
  }

  Lease following(Lease previous) {
    return new Lease(info, previous.revision + 1, pause, start, request);
  }

  /** A pause at the timeout follows from the clock alone, so that it needs no server. */
  Optional<PausedSandbox.Kind> paused() {
    return pause.isEmpty() && info.isDueToPause()
        ? Optional.of(PausedSandbox.Kind.of(info.onTimeout().keepProcesses()))
        : pause;
  }

  boolean isRunning() {
    return paused().isEmpty() && !info.hasExpired();
  }

  boolean isOver() {
    return paused().isEmpty() && info.hasExpired();
  }

  /** Whether it is paused, and its pod should stay. */
  boolean isFrozen() {
    return paused().equals(Optional.of(PausedSandbox.Kind.FULL))
        && Instant.now().isBefore(start.keptUntil);
  }
}
