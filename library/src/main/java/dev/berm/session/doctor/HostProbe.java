package dev.berm.session.doctor;

import dev.berm.BermException;
import dev.berm.backend.RequiredProgram;
import dev.berm.backend.bubblewrap.NamespacePrefork;
import dev.berm.config.LimitSettings;
import dev.berm.config.PolicyKey;
import dev.berm.config.Setting;
import dev.berm.core.gateway.NftRedirect;
import dev.berm.core.linux.AppliedLimit;
import dev.berm.core.linux.Landlock;
import dev.berm.core.linux.Namespaces;
import dev.berm.core.os.FilePath;
import dev.berm.core.rules.Limit;
import dev.berm.core.rules.RuleSource;
import dev.berm.core.rules.SettingSource;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Stream;

/** Tries each protection on this host, by really using it. */
public final class HostProbe {
  /** How a protection stands. */
  public enum State {
    OK,
    /** Runs work, in a weaker way or without some option. */
    LIMITED,
    /** No run can start. */
    MISSING;

    @Override
    public String toString() {
      return name().toLowerCase(Locale.ROOT);
    }
  }

  /** The first line says what was found, and any others how to get more. */
  public record Finding(String protection, State state, List<String> lines) {}

  private static final String MORE_EXACT =
      "For an exact limit, run Berm in a delegated cgroup: systemd-run --user --scope -p Delegate=yes berm ...";

  private final List<Finding> findings = new ArrayList<>();

  private HostProbe() {}

  public static List<Finding> of(HostEnvironment host) {
    HostProbe probe = new HostProbe();
    Landlock landlock = Landlock.probe();
    probe.attempt("landlock", State.MISSING, () -> probe.checkLandlock(landlock));
    probe.attempt(
        "bubblewrap",
        State.MISSING,
        () -> {
          FilePath found =
              RequiredProgram.find(
                      host,
                      "bwrap",
                      Optional.of(Project.locate(host, Optional.empty()))
                          .filter(folder -> !host.home().within(folder)))
                  .orElseThrow(() -> RequiredProgram.missing("bwrap", "bubblewrap"));
          probe.add("bubblewrap", State.OK, found.toString());
          probe.attempt(
              "namespaces", State.MISSING, () -> probe.checkSandbox(host, found, landlock));
        });
    return List.copyOf(probe.findings);
  }

  private void checkLandlock(Landlock landlock) {
    landlock.require();
    List<String> lines = new ArrayList<>(List.of("ABI " + landlock.abi()));
    landlock.gaps().forEach(gap -> lines.add(gap + "; a newer kernel closes this gap"));
    findings.add(new Finding("landlock", lines.size() > 1 ? State.LIMITED : State.OK, lines));
  }

  private void checkSandbox(HostEnvironment host, FilePath bubblewrap, Landlock landlock) {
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
      List<Setting> samples = sampleLimits();
      List.of(Limit.Kind.values())
          .forEach(key ->
              attempt(
                  key.word(),
                  State.LIMITED,
                  () -> checkLimit(sandbox, LimitSettings.find(key, samples).orElseThrow())));
      if (landlock.abi() > 0) {
        attempt(
            "seccomp",
            State.MISSING,
            () -> {
              sandbox.confine(landlock, List.of(), Optional.empty());
              add(
                  "seccomp",
                  State.OK,
                  "the filter applies, with no capabilities and no new privileges");
            });
      }
    }
  }

  static List<Setting> sampleLimits() {
    return List.of(
        sample(PolicyKey.MEMORY, "1G"),
        sample(PolicyKey.PIDS, "100"),
        sample(PolicyKey.CPUS, "1"),
        sample(PolicyKey.IO, "100M"),
        sample(PolicyKey.TIMEOUT, "1h"));
  }

  private static Setting sample(PolicyKey key, String value) {
    return new Setting(key, value, new RuleSource(key.path(), SettingSource.BUILT_IN, "a trial"));
  }

  private void checkLimit(Namespaces sandbox, Limit limit) {
    AppliedLimit enforced = sandbox.limiter().apply(limit);
    if (enforced.approximate()) {
      add(
          limit.kind().word(),
          State.LIMITED,
          "approximate, by " + enforced.mechanism(),
          MORE_EXACT);
    } else {
      add(limit.kind().word(), State.OK, enforced.mechanism());
    }
  }

  private void attempt(String protection, State onFailure, Runnable trial) {
    try {
      trial.run();
    } catch (BermException e) {
      findings.add(
          new Finding(
              protection,
              onFailure,
              Stream.concat(Stream.of(e.getMessage()), e.details().stream()).toList()));
    }
  }

  private void add(String protection, State state, String... lines) {
    findings.add(new Finding(protection, state, List.of(lines)));
  }
}
