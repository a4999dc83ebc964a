package dev.berm.session;

import dev.berm.BermException;
import dev.berm.backend.Backend;
import dev.berm.backend.BackendOption;
import dev.berm.backend.EnforcementReport;
import dev.berm.backend.Feature;
import dev.berm.backend.SandboxSpec;
import dev.berm.backend.WorkspaceSender;
import dev.berm.backend.WriteGate;
import dev.berm.backend.bubblewrap.Bubblewrap;
import dev.berm.backend.container.Container;
import dev.berm.backend.e2b.E2b;
import dev.berm.backend.gvisor.Gvisor;
import dev.berm.backend.landlock.LandlockOnly;
import dev.berm.backend.lxc.Lxc;
import dev.berm.backend.nspawn.Nspawn;
import dev.berm.backend.qemu.Qemu;
import dev.berm.backend.seatbelt.Seatbelt;
import dev.berm.backend.ssh.Ssh;
import dev.berm.backend.system.SystemBackend;
import dev.berm.config.DidYouMean;
import dev.berm.config.MergedSettings;
import dev.berm.config.PolicyKey;
import dev.berm.config.Setting;
import dev.berm.core.linux.Overlay;
import dev.berm.core.os.Darwin;
import dev.berm.core.plan.Plan;
import dev.berm.core.rules.RuleSource;
import dev.berm.core.rules.SettingSource;
import dev.berm.network.KeyAgent;
import dev.berm.policy.EffectivePolicy;
import dev.berm.policy.agent.AgentLayout;
import dev.berm.policy.files.DefaultFileRules;
import dev.berm.policy.files.FilePolicy;
import dev.berm.policy.files.RootFolder;
import dev.berm.policy.files.SecretNames;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeSet;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/** Every backend, and which one a run gets. */
public final class Backends {
  static final Bubblewrap BUBBLEWRAP = new Bubblewrap();

  // Like BUBBLEWRAP, these keep the namespaces that prefork has started, so each is made once.
  private static final Backend GVISOR = new Gvisor();
  private static final Backend QEMU = new Qemu();

  private Backends() {}

  /** Lambdas, since linking a constructor reference would load the backend's class in every run. */
  private static Map<String, Supplier<Backend>> table() {
    Map<String, Supplier<Backend>> table = new LinkedHashMap<>();
    table.put("bubblewrap", () -> BUBBLEWRAP);
    table.put("landlock", () -> new LandlockOnly());
    table.put("seatbelt", () -> new Seatbelt());
    table.put("podman", () -> new Container("podman"));
    table.put("docker", () -> new Container("docker"));
    table.put("nspawn", () -> new SystemBackend(new Nspawn()));
    table.put("lxc", () -> new SystemBackend(new Lxc()));
    table.put("gvisor", () -> GVISOR);
    table.put("qemu", () -> QEMU);
    table.put("ssh", () -> new Ssh(DefaultFileRules.systemPaths()));
    table.put("e2b", () -> new E2b(DefaultFileRules.systemPaths()));
    return table;
  }

  public static List<String> names() {
    return List.copyOf(table().keySet());
  }

  public static List<Backend> all() {
    return table().values().stream().map(Supplier::get).toList();
  }

  /** The default's start links none of the table's lambdas. */
  public static Optional<Backend> named(String name) {
    return name.equals(BUBBLEWRAP.name())
        ? Optional.of(BUBBLEWRAP)
        : Optional.ofNullable(table().get(name)).map(Supplier::get);
  }

  /** Depends only on the operating system. A run never falls back to another backend. */
  public static String defaultName() {
    return Darwin.HERE ? "seatbelt" : "bubblewrap";
  }

  public static Backend of(MergedSettings settings) {
    Optional<Setting> chosen = settings.last(PolicyKey.BACKEND);
    String name = chosen.map(Setting::value).orElse(defaultName());
    if (name.equals("kubernetes")) {
      String remedy = "host sandboxes there with: berm serve --backend kubernetes";
      throw chosen.orElseThrow().fault("a pod cannot see your project; " + remedy);
    }
    Optional<Backend> backend = named(name);
    if (backend.isEmpty()) {
      String hint = DidYouMean.suggest(name, names());
      throw chosen.orElseThrow().fault("there is no backend \"" + name + "\"; " + hint);
    }
    for (BackendOption.Name key : BackendOption.Name.values()) {
      Optional<Setting> given = option(settings, key);
      if (given.isPresent()
          && !backend.get().options().contains(key)
          && !mayGoUnused(key, given.get())) {
        throw given
            .get()
            .fault(
                "the %s backend has no use for it; leave it out, or use %s"
                    .formatted(name, flagsOfBackendsWith(key)));
      }
    }
    return backend.get();
  }

  private static boolean mayGoUnused(BackendOption.Name key, Setting given) {
    return switch (key) {
      // In a policy file, these may be meant for runs with another backend.
      case IMAGE, TARGET -> given.rule().layer() != SettingSource.FLAG;
      case CONTAINERS -> true; // requireSupport refuses it, with the backend's reason
      case RUNTIME, ROOTFS, GPU -> false;
    };
  }

  private static String flagsOfBackendsWith(BackendOption.Name key) {
    return all().stream()
        .filter(backend -> backend.options().contains(key))
        .map(backend -> "--backend " + backend.name())
        .collect(Collectors.joining(" or "));
  }

  /**
   * The login must wait for the rules if there is a write grant, which could hold a program on
   * PATH. It must wait for a secret's command, or one prompt could read the other's password.
   */
  static void connectEarly(
      Backend backend, HostEnvironment host, Project project, MergedSettings settings) {
    Optional<Setting> target = settings.last(PolicyKey.TARGET);
    if (target.isEmpty() || !settings.all(PolicyKey.WRITE).isEmpty()) {
      return;
    }
    for (Setting secret : settings.all(PolicyKey.SECRETS)) {
      if (!secret.optional("command").isEmpty() || !secret.optional("aws").isEmpty()) {
        return;
      }
    }
    backend.connect(host, project, target.get().value());
  }

  /** Throws for the first rule that the backend could never enforce. */
  public static void requireSupport(ResolvedPolicy resolved, boolean trace) {
    if (resolved.project().workTreeName().isPresent()) {
      WorkTreeRun.requireIsolation(resolved);
    }
    Backend backend = resolved.backend();
    EffectivePolicy policy = resolved.policy();
    for (Feature feature : new TreeSet<>(backend.refusals().keySet())) {
      Optional<String> asked =
          feature == Feature.TRACE && trace
              ? Optional.of("--trace")
              : askedFor(feature, policy).map(RuleSource::toString);
      if (asked.isPresent()) {
        throw new BermException(
            "the %s backend cannot enforce %s: %s; remove that, or choose another backend"
                .formatted(backend.name(), asked.get(), backend.refusals().get(feature)));
      }
    }
  }

  /** Gives a backend the part of the policy that it needs. */
  static SandboxSpec spec(
      ResolvedPolicy resolved,
      List<String> command,
      Plan plan,
      List<Overlay> overlays,
      WorkspaceSender workspace,
      List<KeyAgent> agents,
      EnforcementReport report,
      Consumer<WriteGate> attachJournal) {
    EffectivePolicy policy = resolved.policy();
    Map<BackendOption.Name, BackendOption> options = new HashMap<>();
    for (BackendOption.Name name : BackendOption.Name.values()) {
      option(policy.settings(), name)
          .ifPresent(set -> options.put(name, new BackendOption(set.value(), set.origin())));
    }
    if (policy.files().rootFolder().isPresent()) {
      RootFolder root = policy.files().rootFolder().get();
      options.put(
          BackendOption.Name.ROOTFS,
          new BackendOption(root.path().toString(), root.setting().origin()));
    }
    return new SandboxSpec(
        resolved.host(),
        resolved.project(),
        fileAccess(policy.files()),
        policy.network(),
        policy.limits(),
        policy.variables(),
        !policy.commands().isEmpty(),
        AgentLayout.isBrowserLogin(command),
        options,
        plan,
        overlays,
        workspace,
        agents,
        report,
        attachJournal);
  }

  static SandboxSpec.FileAccess fileAccess(FilePolicy files) {
    return new SandboxSpec.FileAccess(
        files.rules(),
        files.pinnedLinks(),
        files.git(),
        files.setup().parts(),
        SecretNames.TABLE.fileNames(),
        SecretNames.TABLE.folderNames());
  }

  static Optional<Setting> option(MergedSettings settings, BackendOption.Name name) {
    return switch (name) {
      case IMAGE -> settings.last(PolicyKey.IMAGE);
      case RUNTIME -> settings.last(PolicyKey.RUNTIME);
      case ROOTFS -> settings.last(PolicyKey.ROOTFS);
      case TARGET -> settings.last(PolicyKey.TARGET);
      case GPU -> settings.switchedOn(PolicyKey.GPU);
      case CONTAINERS -> settings.switchedOn(PolicyKey.CONTAINERS);
    };
  }

  /** The rule that needs a feature, for the features that a policy can do without. */
  private static Optional<RuleSource> askedFor(Feature feature, EffectivePolicy policy) {
    MergedSettings settings = policy.settings();
    Optional<Setting> setting =
        switch (feature) {
          case SSH_AGENT ->
              settings
                  .switchedOn(PolicyKey.SSH_AGENT)
                  .or(() -> settings.switchedOn(PolicyKey.GPG_AGENT));
          case CONTAINERS -> settings.switchedOn(PolicyKey.CONTAINERS);
          case REVIEW -> settings.review();
          case SECRETS ->
              settings.last(policy.secrets().isEmpty() ? PolicyKey.HTTP : PolicyKey.SECRETS);
          case TRACE -> settings.last(PolicyKey.COMMANDS);
          case HOST_PORTS, PUBLISH, UNIX_SOCKETS, MEMORY, PIDS, CPUS, IO, TIMEOUT ->
              settings.last(PolicyKey.valueOf(feature.name()));
          default -> Optional.empty();
        };
    return setting.map(Setting::rule);
  }
}
