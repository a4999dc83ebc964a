package dev.berm.session;

import dev.berm.BermException;
import dev.berm.backend.Backend;
import dev.berm.backend.EnforcementReport;
import dev.berm.backend.Feature;
import dev.berm.backend.RequiredProgram;
import dev.berm.backend.bubblewrap.NamespacePrefork;
import dev.berm.backend.cgroup.CgroupLimiter;
import dev.berm.backend.engine.EnginePrerequisites;
import dev.berm.config.LimitSettings;
import dev.berm.config.MergedSettings;
import dev.berm.config.PolicyKey;
import dev.berm.config.Setting;
import dev.berm.core.gateway.NftRedirect;
import dev.berm.core.linux.AppliedLimit;
import dev.berm.core.linux.Landlock;
import dev.berm.core.linux.Namespaces;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.rules.FileRules;
import dev.berm.core.rules.Limit;
import dev.berm.core.rules.RuleSource;
import dev.berm.core.rules.SettingSource;
import dev.berm.os.NoFollowDirs;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * Finds out what this machine can enforce, by using it. Each backend builds a sandbox around an
 * empty project. The default backend's parts are also tried one by one, so that one missing kernel
 * feature does not hide the state of the others.
 */
public final class Doctor {
  /** The state of one part of the default backend. */
  public enum State {
    OK,
    /** Runs work, in a weaker way or without some option. */
    LIMITED,
    /** No run can start. */
    MISSING
  }

  /** How far a backend enforces a feature. */
  public enum Support {
    YES,
    APPROXIMATE,
    GAP,
    REFUSED
  }

  /** The first line says what was found, and any others how to get more. */
  public record Check(String protection, State state, List<String> lines) {}

  /** The obstacle says why the backend cannot be used, with the remedy. It is empty if it can. */
  public record BackendResult(
      String name, List<String> obstacle, Map<Feature, Support> protections) {}

  private static final List<Setting> SAMPLE_LIMITS =
      List.of(
          sample(PolicyKey.MEMORY, "1G"),
          sample(PolicyKey.PIDS, "100"),
          sample(PolicyKey.CPUS, "1"),
          sample(PolicyKey.IO, "100M"),
          sample(PolicyKey.TIMEOUT, "1h"));

  private final HostEnvironment host;
  private final List<Check> checks = new ArrayList<>();

  public Doctor(HostEnvironment host) {
    this.host = host;
  }

  private static Setting sample(PolicyKey key, String value) {
    return new Setting(key, value, new RuleSource(key.path(), SettingSource.BUILT_IN, "a trial"));
  }

  /**
   * Tries the backend that the options name, or all. The options may add an image, a runtime and
   * containers.
   */
  public List<BackendResult> tryBackends(List<Setting> options) {
    MergedSettings given = asGiven(options);
    List<Backend> backends =
        given.last(PolicyKey.BACKEND).isPresent() ? List.of(Backends.of(given)) : Backends.all();
    return inEmptyProject(
        project -> backends.stream().map(backend -> tryBackend(backend, project, given)).toList());
  }

  private <T> T inEmptyProject(Function<Project, T> trial) {
    FilePath temporary = ResolvedPath.real(host.folderFrom("TMPDIR", "/tmp"));
    FilePath scratch =
        temporary.child("berm-doctor-" + Long.toHexString(ThreadLocalRandom.current().nextLong()));
    try {
      NoFollowDirs.makeFolder(scratch);
      try {
        Project project = new Project(scratch.child("project"), scratch.child("state"));
        NoFollowDirs.makeFolder(project.root());
        return trial.apply(project);
      } finally {
        NoFollowDirs.removeTree(scratch);
      }
    } catch (IOException e) {
      throw new BermException(
          "make an empty project in " + temporary, e, "set TMPDIR to a folder of yours");
    }
  }

  private static MergedSettings asGiven(List<Setting> settings) {
    return new MergedSettings(settings, List.of(), List.of(), Optional.empty());
  }

  private BackendResult tryBackend(Backend backend, Project project, MergedSettings given) {
    if (backend.isMetered() && given.last(PolicyKey.BACKEND).isEmpty()) {
      String remedy = "try it with: berm doctor --backend " + backend.name();
      return new BackendResult(
          backend.name(), List.of("a trial may cost money; " + remedy), Map.of());
    }
    List<Setting> settings = new ArrayList<>(SAMPLE_LIMITS);
    backend.options().forEach(name -> Backends.option(given, name).ifPresent(settings::add));
    settings.add(Setting.flag(PolicyKey.BACKEND, backend.name()));
    if (given.switchedOn(PolicyKey.CONTAINERS).isPresent()) {
      String refusal = backend.refusals().get(Feature.CONTAINERS);
      if (refusal != null) {
        return new BackendResult(backend.name(), List.of("--containers: " + refusal), Map.of());
      }
      settings.addAll(given.all(PolicyKey.CONTAINERS));
    }
    try {
      ResolvedPolicy resolved = ResolvedPolicy.of(host, project, asGiven(settings));
      EnforcementReport found = Session.dryRun(resolved, backend.name()).enforcement();
      Map<Feature, Support> protections = new TreeMap<>();
      for (Feature feature : Feature.values()) {
        protections.put(feature, support(feature, resolved, found));
      }
      return new BackendResult(backend.name(), List.of(), protections);
    } catch (BermException e) {
      return new BackendResult(backend.name(), lines(e), Map.of());
    }
  }

  private static Support support(
      Feature feature, ResolvedPolicy resolved, EnforcementReport found) {
    Predicate<Limit> isFeature = limit -> limit.kind().word().equals(feature.word());
    if (resolved.backend().refusals().containsKey(feature)
        || resolved.policy().limits().stream()
            .filter(isFeature)
            .anyMatch(limit -> found.unmet(limit).isPresent())) {
      return Support.REFUSED;
    }
    if (found.gaps().containsKey(feature)) {
      return Support.GAP;
    }
    return found.limits().stream()
            .anyMatch(applied -> applied.approximate() && isFeature.test(applied.limit()))
        ? Support.APPROXIMATE
        : Support.YES;
  }

  /**
   * Tries each part of the bubblewrap backend. Runs start without an engine, unless they need one.
   */
  public List<Check> tryBubblewrap(boolean needsEngine) {
    Landlock landlock = Landlock.probe();
    attempt("landlock", State.MISSING, () -> checkLandlock(landlock));
    attempt("bubblewrap", State.MISSING, () -> checkProgram(landlock));
    attempt("containers", needsEngine ? State.MISSING : State.LIMITED, this::checkEngine);
    return List.copyOf(checks);
  }

  private void checkEngine() {
    FileRules rules =
        inEmptyProject(project ->
            ResolvedPolicy.of(host, project, asGiven(List.of())).policy().files().rules());
    EnginePrerequisites found = EnginePrerequisites.require(host, rules);
    add(
        "containers",
        State.OK,
        found.podman() + ", with the ids from " + found.ids().uids().start());
  }

  private void checkProgram(Landlock landlock) {
    Optional<FilePath> project =
        Optional.of(Project.locate(host, Optional.empty()))
            .filter(folder -> !host.home().within(folder));
    FilePath program =
        RequiredProgram.find(host, "bwrap", project)
            .orElseThrow(() -> RequiredProgram.missing("bwrap", "bubblewrap"));
    add("bubblewrap", State.OK, program.toString());
    attempt("namespaces", State.MISSING, () -> checkSandbox(program, project, landlock));
  }

  private void checkLandlock(Landlock landlock) {
    landlock.require();
    List<String> lines = new ArrayList<>(List.of("ABI " + landlock.abi()));
    landlock.gaps().forEach(gap -> lines.add(gap + "; a newer kernel closes this gap"));
    checks.add(new Check("landlock", lines.size() > 1 ? State.LIMITED : State.OK, lines));
  }

  private void checkSandbox(FilePath bubblewrap, Optional<FilePath> project, Landlock landlock) {
    try (Namespaces sandbox = new NamespacePrefork(false).take(host, bubblewrap)) {
      add("namespaces", State.OK, "user, mount, process, network, IPC and host name");
      Optional<String> failure = NftRedirect.install(sandbox::socket).failure();
      if (failure.isEmpty()) {
        add("network", State.OK, "connections are redirected to the gateway");
      } else {
        add(
            "network",
            State.LIMITED,
            "no redirect (" + failure.get() + "), so Berm sets proxy variables",
            "Load the kernel's modules with: sudo modprobe -a nf_tables nft_chain_nat nft_redir");
      }
      List<Limit> limits = LimitSettings.all(SAMPLE_LIMITS);
      CgroupLimiter limiter = new CgroupLimiter(sandbox);
      limiter.begin(host, project, limits);
      for (Limit limit : limits) {
        attempt(limit.kind().word(), State.LIMITED, () -> checkLimit(limiter, limit));
      }
      if (landlock.abi() > 0) {
        attempt("seccomp", State.MISSING, () -> checkSeccomp(sandbox, landlock));
      }
    }
  }

  private void checkSeccomp(Namespaces sandbox, Landlock landlock) {
    sandbox.confine(landlock, List.of(), Optional.empty(), List.of());
    add("seccomp", State.OK, "the filter applies, with no capabilities and no new privileges");
  }

  private void checkLimit(CgroupLimiter limiter, Limit limit) {
    AppliedLimit enforced = limiter.apply(limit);
    String word = limit.kind().word();
    if (enforced.approximate()) {
      add(
          word,
          State.LIMITED,
          "approximate, by " + enforced.mechanism(),
          "An exact limit needs a cgroup, but " + limiter.obstacle(limit));
    } else {
      add(word, State.OK, enforced.mechanism());
    }
  }

  private void attempt(String protection, State onFailure, Runnable check) {
    try {
      check.run();
    } catch (BermException e) {
      checks.add(new Check(protection, onFailure, lines(e)));
    }
  }

  private static List<String> lines(BermException e) {
    return Stream.concat(Stream.of(e.getMessage()), e.details().stream()).toList();
  }

  private void add(String protection, State state, String... lines) {
    checks.add(new Check(protection, state, List.of(lines)));
  }
}
