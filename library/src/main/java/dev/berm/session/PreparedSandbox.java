package dev.berm.session;

import dev.berm.BermException;
import dev.berm.audit.RefusalFile;
import dev.berm.backend.BuiltSandbox;
import dev.berm.backend.EnforcementReport;
import dev.berm.backend.Feature;
import dev.berm.backend.SandboxHandle;
import dev.berm.config.PolicyKey;
import dev.berm.config.Setting;
import dev.berm.core.linux.AppliedLimit;
import dev.berm.core.linux.Overlay;
import dev.berm.core.os.CurrentProcess;
import dev.berm.core.os.Stat;
import dev.berm.core.plan.Mount;
import dev.berm.core.plan.OverlayRoots;
import dev.berm.core.plan.Plan;
import dev.berm.core.plan.WriteControl;
import dev.berm.core.rules.Limit;
import dev.berm.core.rules.RuleSource;
import dev.berm.core.rules.SettingSource;
import dev.berm.network.KeyAgent;
import dev.berm.network.Listeners;
import dev.berm.network.UpstreamProxy;
import dev.berm.policy.EffectivePolicy;
import dev.berm.policy.Secret;
import dev.berm.state.Json;
import dev.berm.workspace.hidden.RedactedFiles;
import dev.berm.workspace.journal.Checkpoint;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A sandbox that is built and ready for a command, and what it really enforces. */
public record PreparedSandbox(
    Plan plan,
    BuiltSandbox sandbox,
    String backend,
    NetworkSetup egress,
    Listeners entrances,
    RefusalFile refusals,
    RedactedFiles redacted,
    EnforcementReport enforcement,
    List<String> warnings)
    implements AutoCloseable {

  /** The overlays are those for the layered folders of the policy. */
  public static PreparedSandbox build(ResolvedPolicy setup, List<Overlay> overlays, boolean trace) {
    Backends.requireMeans(setup.backend(), setup.policy(), trace);
    PreparedSandbox stage = attempt(setup, overlays);
    for (Limit limit : setup.policy().limits()) {
      Optional<BermException> failure = stage.enforcement.unmet(limit);
      if (failure.isPresent() && limit.rule().layer() == SettingSource.BUILT_IN) {
        stage.enforcement.note(
            limit.rule().text() + " does not apply: " + failure.get().getMessage());
      } else if (failure.isPresent()) {
        stage.close();
        throw failure.get();
      }
    }
    return stage;
  }

  /** Goes on past the limits that cannot be had. No command may run on the result. */
  public static PreparedSandbox attempt(ResolvedPolicy setup, List<Overlay> overlays) {
    NetworkSetup egress = NetworkSetup.of(setup);

    RefusalFile refusals = new RefusalFile(setup.project());
    RedactedFiles redacted = new RedactedFiles(setup.project(), setup.policy().files());
    try {
      return build(setup, overlays, egress, refusals, redacted);
    } catch (RuntimeException e) {
      refusals.close();
      redacted.close();
      egress.close();
      throw e;
    } finally {
      egress.agents().forEach(KeyAgent::unname);
      refusals.unname();
    }
  }

  private static PreparedSandbox build(
      ResolvedPolicy setup,
      List<Overlay> overlays,
      NetworkSetup egress,
      RefusalFile refusals,
      RedactedFiles redacted) {

    EffectivePolicy policy = setup.policy();
    // The backend starts while the mounts are being planned.
    CompletableFuture<Plan> planned =
        CompletableFuture.supplyAsync(
            () -> refusals.addTo(egress.addTo(redacted.addTo(setup.plan(), setup.backend()))),
            task -> Thread.ofPlatform().daemon().start(task));

    EnforcementReport found = new EnforcementReport();
    SandboxHandle handle =
        setup
            .backend()
            .build(Backends.spec(setup, () -> result(planned), overlays, egress.agents(), found));
    if (handle.liveMounts().isEmpty()) {
      found.gap(
          Feature.LATE_HIDE,
          "a hidden file that you make or save during the run may be readable until the run ends");
    }
    reportWithoutGate(policy.files().overlayRoots(), found);
    if (Checkpoint.isNeeded(setup.project(), handle.plan())) {
      Checkpoint.report(setup.project(), handle.plan(), found);
    } else if (handle.gate().isEmpty() && !setup.project().isHosted()) {
      reportWithoutJournal(policy.files().overlayRoots(), found);
    }
    List<String> warnings = new ArrayList<>(policy.files().warnings());
    warnings.addAll(setup.supplies().warnings());
    warnings.addAll(setup.agentSecrets().warnings());
    warnings.addAll(egress.warnings());
    warnings.addAll(found.warnings());
    if (CurrentProcess.uid() == 0
        && Stat.of(setup.project().root()).filter(stat -> stat.owner() != 0).isPresent()) {
      warnings.add(
          "the project belongs to another user, and root has no special rights inside; run Berm as that user");
    }
    return new PreparedSandbox(
        handle.plan().with(handle.entrances().variables()),
        new BuiltSandbox(handle),
        setup.backend().name(),
        egress,
        handle.entrances(),
        refusals,
        redacted,
        found,
        warnings);
  }

  private static void reportWithoutGate(OverlayRoots roots, EnforcementReport found) {
    if (roots.control() == WriteControl.LAYER && !roots.review() && !roots.roots().isEmpty()) {
      String text =
          "there is no write gate here, so changes reach your files only when the run ends, and meet your own edits and commits as conflicts";
      found.gap(Feature.SHARING, text);
      found.warn(text);
    }
    if (roots.control() == WriteControl.LAYER && !roots.direct().isEmpty()) {
      found.gap(
          Feature.PROTECT,
          "in a direct folder, only the protected files that exist at launch are guarded");
    }
  }

  private static void reportWithoutJournal(OverlayRoots roots, EnforcementReport found) {
    if (roots.roots().isEmpty() || !roots.direct().isEmpty()) {
      found.gap(
          Feature.JOURNAL,
          "there is no journal here, so berm undo cannot take back what is written in place");
    }
    if (!roots.roots().isEmpty() && !roots.review()) {
      found.gap(
          Feature.JOURNAL,
          "there is no journal here: berm diff shows a run only while it lasts, and berm undo takes it back as one apply");
    }
    if (!roots.review() || !roots.direct().isEmpty()) {
      found.gap(Feature.STEPS, "without a journal, a run has no steps");
    }
  }

  private static Plan result(CompletableFuture<Plan> planned) {
    try {
      return planned.join();
    } catch (CompletionException e) {
      throw e.getCause() instanceof BermException refusal ? refusal : e;
    }
  }

  /** What {@code plan} prints and the audit log records. It holds no variable's value. */
  public Map<String, Object> describe(ResolvedPolicy setup) {
    EffectivePolicy policy = setup.policy();
    List<Object> files = new ArrayList<>();
    plan.mounts()
        .forEach(mount ->
            files.add(
                with(
                    mount.rule(),
                    "path",
                    mount.path(),
                    "access",
                    mount.kind(),
                    "held",
                    (mount.kind() == Mount.Kind.WRITE && policy.files().holds(mount.path()))
                        ? true
                        : null)));
    List<Object> variables = new ArrayList<>();
    plan.variables()
        .forEach((name, variable) -> variables.add(with(variable.rule(), "name", name)));
    List<Object> hosts = new ArrayList<>();
    for (Setting setting : policy.layers().settings()) {
      if (setting.key().path().startsWith("network.")) {
        hosts.add(
            with(
                setting.rule(),
                "key",
                setting.key().word(),
                "value",
                setting.value(),
                "methods",
                values(setting, "methods"),
                "paths",
                values(setting, "paths")));
      }
    }
    List<Object> secrets = new ArrayList<>();
    for (Secret secret : policy.secrets()) {
      secrets.add(
          with(
              secret.table().rule(),
              "name",
              secret.variable(),
              "from",
              secret.origin(),
              "header",
              secret.headers().isEmpty() ? null : String.join(", ", secret.headers()),
              "query",
              secret.query().orElse(null),
              "hosts",
              secret.hosts(),
              "plain_http",
              secret.plainHttp()));
    }
    List<Object> commands = new ArrayList<>();
    for (Setting setting : policy.layers().all(PolicyKey.COMMANDS)) {
      commands.add(with(setting.rule(), "deny", setting.value()));
    }
    List<Object> held = new ArrayList<>();
    for (AppliedLimit enforced : enforcement.limits()) {
      Limit limit = enforced.limit();
      held.add(
          with(
              limit.rule(),
              "limit",
              limit.kind().word(),
              "value",
              limit.written(),
              "mechanism",
              enforced.mechanism(),
              "approximate",
              enforced.approximate()));
    }
    Map<String, Object> gaps = Json.object();
    enforcement.gaps().forEach((feature, text) -> gaps.put(feature.word(), text));
    return Json.object(
        "project",
        setup.project().root(),
        "folder",
        plan.folder(),
        "home",
        plan.privateHome(),
        "profiles",
        policy.profiles(),
        "backend",
        backend,
        "walls",
        enforcement.walls(),
        "landlock_abi",
        enforcement.landlockAbi(),
        "gaps",
        gaps,
        "files",
        files,
        "variables",
        variables,
        "network",
        Json.object(
            "mode",
            policy.network().mode(),
            "transparent",
            entrances.isTransparent(),
            "proxy",
            egress.proxy().map(UpstreamProxy::address).orElse(null),
            "rules",
            hosts),
        "secrets",
        secrets,
        "commands",
        commands,
        "limits",
        held,
        "notes",
        Stream.of(warnings, enforcement.gaps().values(), enforcement.notes())
            .flatMap(Collection::stream)
            .distinct()
            .toList());
  }

  private static @Nullable List<String> values(Setting table, String field) {
    return table.optional(field).isEmpty()
        ? null
        : table.optional(field).stream().map(Setting::value).toList();
  }

  private static Map<String, Object> with(RuleSource rule, @Nullable Object... keysAndValues) {
    Map<String, Object> object = Json.object(keysAndValues);
    object.put("rule", rule.text());
    object.put("source", rule.source());
    return object;
  }

  @Override
  public void close() {
    sandbox.close();
    entrances.close();
    egress.close();
    redacted.close();
    refusals.close();
  }
}
