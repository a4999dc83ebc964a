package dev.berm.session;

import static dev.berm.state.Warning.Kind.EACH_RUN;
import static dev.berm.state.Warning.Kind.ONCE;

import dev.berm.BermException;
import dev.berm.audit.AuditLog;
import dev.berm.backend.BuiltSandbox;
import dev.berm.backend.EnforcementReport;
import dev.berm.backend.Feature;
import dev.berm.config.PolicyKey;
import dev.berm.config.Setting;
import dev.berm.core.linux.AppliedLimit;
import dev.berm.core.os.CurrentProcess;
import dev.berm.core.os.Stat;
import dev.berm.core.plan.Mount;
import dev.berm.core.plan.OverlayRoots;
import dev.berm.core.plan.Plan;
import dev.berm.core.plan.WriteControl;
import dev.berm.core.rules.Limit;
import dev.berm.core.rules.RuleSource;
import dev.berm.core.rules.SettingSource;
import dev.berm.network.PublishedPort;
import dev.berm.network.UpstreamProxy;
import dev.berm.os.Diagnostics;
import dev.berm.policy.EffectivePolicy;
import dev.berm.policy.agent.SetupNeeds;
import dev.berm.policy.plan.ProjectVariables;
import dev.berm.policy.secret.Secret;
import dev.berm.state.Json;
import dev.berm.state.ShownNotices;
import dev.berm.state.Warning;
import dev.berm.workspace.journal.Checkpoint;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What a built sandbox really enforces, as {@code berm plan} prints it and the log records it. */
public final class PlanReport {
  private final ResolvedPolicy resolved;
  private final EffectivePolicy policy;
  private final Plan plan;
  private final boolean transparent;
  private final NetworkSetup network;
  private final EnforcementReport enforcement;

  /** Adds to the backend's report the gaps that follow from what the sandbox lacks. */
  PlanReport(
      ResolvedPolicy resolved,
      BuiltSandbox sandbox,
      NetworkSetup network,
      EnforcementReport enforcement) {
    this.resolved = resolved;
    this.policy = resolved.policy();
    this.plan = sandbox.plan();
    this.transparent = sandbox.listeners().isTransparent();
    this.network = network;
    this.enforcement = enforcement;
    if (sandbox.liveMounts().isEmpty() && !resolved.backend().isRemote()) {
      enforcement.gap(
          Feature.LATE_HIDE,
          "a hidden file that you make or save during the run may be readable until the run ends");
    }
    for (PublishedPort port : sandbox.listeners().published()) {
      port.notice().ifPresent(enforcement::warn);
    }
    Optional<Setting> containers = policy.settings().switchedOn(PolicyKey.CONTAINERS);
    if (containers.isPresent()) {
      enforcement.note(
          containers.get().rule()
              + " gives the sandbox a container engine, which opens more of the kernel to the command: user namespaces, mounts, overlayfs, FUSE, virtual network devices and netfilter");
      if (!policy.commands().isEmpty()) {
        enforcement.warn("commands.deny does not see the programs that run in containers");
      }
    }
    reportWithoutGate(policy.files().overlayRoots());
    if (Checkpoint.isNeeded(resolved.project(), plan)) {
      Checkpoint.report(resolved.project(), plan, enforcement);
    } else if (sandbox.gate().isEmpty() && !resolved.project().isHosted()) {
      reportWithoutJournal(policy.files().overlayRoots());
    }
  }

  private void reportWithoutGate(OverlayRoots roots) {
    if (roots.control() == WriteControl.OVERLAY && !roots.review() && !roots.roots().isEmpty()) {
      String text =
          "there is no write gate here, so changes reach your files only when the run ends, and meet your own edits and commits as conflicts";
      enforcement.gap(Feature.SHARING, text);
      enforcement.inform(text);
    }
    if (roots.control() == WriteControl.OVERLAY && !roots.direct().isEmpty()) {
      enforcement.gap(
          Feature.PROTECT,
          "in a direct folder, only the protected files that exist at launch are guarded");
    }
  }

  private void reportWithoutJournal(OverlayRoots roots) {
    if (roots.roots().isEmpty() || !roots.direct().isEmpty()) {
      enforcement.gap(
          Feature.JOURNAL,
          "there is no journal here, so berm undo cannot take back what is written in place");
    }
    if (!roots.roots().isEmpty() && !roots.review()) {
      enforcement.gap(
          Feature.JOURNAL,
          "there is no journal here: berm diff shows a run only while it lasts, and berm undo takes it back as one apply");
    }
    if (!roots.review() || !roots.direct().isEmpty()) {
      enforcement.gap(Feature.STEPS, "without a journal, a run has no steps");
    }
  }

  public EnforcementReport enforcement() {
    return enforcement;
  }

  /**
   * Throws for a limit that the user set and the backend could not apply. A default gets a note.
   */
  public void requireLimits() {
    for (Limit limit : policy.limits()) {
      Optional<BermException> failure = enforcement.unmet(limit);
      if (failure.isPresent() && limit.rule().layer() == SettingSource.BUILT_IN) {
        enforcement.note(limit.rule().text() + " does not apply: " + failure.get().getMessage());
      } else if (failure.isPresent()) {
        throw failure.get();
      }
    }
  }

  /** Logs the plan, and tells the user what they must know at this launch. */
  void announce(AuditLog log, Diagnostics diagnostics) {
    List<Warning> warnings = warnings();
    log.record("plan", toJson(warnings));
    List<String> once = new ArrayList<>();
    for (Warning warning : warnings) {
      if (warning.kind() == EACH_RUN) {
        diagnostics.report(warning.text());
      } else {
        once.add(warning.text());
      }
    }
    String topic = resolved.backend().name() + " " + policy.profiles();
    ShownNotices.unseen(resolved.project(), topic, once).forEach(diagnostics::report);
    enforcement.informDirectly(diagnostics);
  }

  private List<Warning> warnings() {
    List<Warning> warnings = new ArrayList<>(policy.files().warnings());
    add(warnings, ONCE, resolved.toolchains().warnings());
    add(
        warnings,
        ONCE,
        new ProjectVariables(resolved.host(), resolved.project(), policy.files()).warnings(plan));
    add(warnings, ONCE, resolved.agentSecrets().warnings());
    add(
        warnings,
        ONCE,
        SetupNeeds.unmet(
            resolved.host(), policy, resolved.agentFolders(), resolved.backend().hasMounts()));
    add(warnings, ONCE, network.warnings());
    add(warnings, EACH_RUN, policy.pushWarnings());
    add(warnings, ONCE, enforcement.notices());
    add(warnings, EACH_RUN, enforcement.warnings());
    if (CurrentProcess.uid() == 0
        && Stat.of(resolved.project().root()).filter(stat -> stat.owner() != 0).isPresent()) {
      warnings.add(
          new Warning(
              ONCE,
              "the project belongs to another user, and root has no special rights inside; run Berm as that user"));
    }
    return warnings;
  }

  private static void add(List<Warning> warnings, Warning.Kind kind, List<String> lines) {
    for (String line : lines) {
      warnings.add(new Warning(kind, line));
    }
  }

  /** It names the variables, and never holds their values. */
  public Map<String, Object> toJson() {
    return toJson(warnings());
  }

  private Map<String, Object> toJson(List<Warning> warnings) {
    Map<String, Object> gaps = Json.object();
    enforcement.gaps().forEach((feature, text) -> gaps.put(feature.word(), text));
    List<Object> variables = new ArrayList<>();
    plan.variables()
        .forEach(
            (name, variable) -> variables.add(addRule(Json.object("name", name), variable.rule())));
    Set<String> notes = new LinkedHashSet<>();
    for (Warning warning : warnings) {
      notes.add(warning.text());
    }
    notes.addAll(enforcement.gaps().values());
    notes.addAll(enforcement.notes());
    return Json.object(
        "project", resolved.project().root(),
        "folder", plan.folder(),
        "home", plan.privateHome(),
        "profiles", policy.profiles(),
        "backend", resolved.backend().name(),
        "walls", enforcement.mechanisms(),
        "landlock_abi", enforcement.landlockAbi(),
        "gaps", gaps,
        "files", plan.mounts().stream().map(this::toJson).toList(),
        "variables", variables,
        "network", networkToJson(),
        "secrets", policy.secrets().stream().map(PlanReport::toJson).toList(),
        "commands", deniedCommands(),
        "limits", enforcement.limits().stream().map(PlanReport::toJson).toList(),
        "notes", List.copyOf(notes));
  }

  private Map<String, Object> toJson(Mount mount) {
    boolean held = mount.kind() == Mount.Kind.WRITE && policy.files().isOverlaid(mount.path());
    return addRule(
        Json.object("path", mount.path(), "access", mount.kind(), "held", held ? true : null),
        mount.rule());
  }

  private static Map<String, Object> toJson(Secret secret) {
    Map<String, Object> object =
        Json.object(
            "name", secret.variable(),
            "from", secret.origin(),
            "header", secret.headers().isEmpty() ? null : String.join(", ", secret.headers()),
            "query", secret.query().orElse(null),
            "hosts", secret.hosts(),
            "plain_http", secret.plainHttp());
    return addRule(object, secret.table().rule());
  }

  private static Map<String, Object> toJson(AppliedLimit applied) {
    Map<String, Object> object =
        Json.object(
            "limit", applied.limit().kind().word(),
            "value", applied.limit().written(),
            "mechanism", applied.mechanism(),
            "approximate", applied.approximate());
    return addRule(object, applied.limit().rule());
  }

  private Map<String, Object> networkToJson() {
    List<Object> rules = new ArrayList<>();
    for (Setting setting : policy.settings().all()) {
      if (setting.key().path().startsWith("network.")) {
        Map<String, Object> object =
            Json.object(
                "key", setting.key().word(),
                "value", setting.value(),
                "methods", values(setting, "methods"),
                "paths", values(setting, "paths"));
        rules.add(addRule(object, setting.rule()));
      }
    }
    return Json.object(
        "mode", policy.network().mode(),
        "transparent", transparent,
        "proxy", network.proxy().map(UpstreamProxy::address).orElse(null),
        "rules", List.copyOf(rules));
  }

  private List<Map<String, Object>> deniedCommands() {
    return policy.settings().all(PolicyKey.COMMANDS).stream()
        .map(setting -> addRule(Json.object("deny", setting.value()), setting.rule()))
        .toList();
  }

  private static @Nullable List<String> values(Setting table, String field) {
    return table.optional(field).isEmpty()
        ? null
        : table.optional(field).stream().map(Setting::value).toList();
  }

  private static Map<String, Object> addRule(Map<String, Object> object, RuleSource rule) {
    object.put("rule", rule.text());
    object.put("source", rule.source());
    return object;
  }
}
