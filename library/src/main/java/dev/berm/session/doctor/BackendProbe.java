package dev.berm.session.doctor;

import dev.berm.BermException;
import dev.berm.backend.Backend;
import dev.berm.backend.EnforcementReport;
import dev.berm.backend.Feature;
import dev.berm.config.MergedSettings;
import dev.berm.config.PolicyKey;
import dev.berm.config.Setting;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.ResolvedPath;
import dev.berm.os.NoFollowDirs;
import dev.berm.session.Backends;
import dev.berm.session.ResolvedPolicy;
import dev.berm.session.Session;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.Stream;

/**
 * What one backend enforces on this host, found by building a sandbox around an empty project.
 *
 * @param obstacle why it cannot be used here, with the remedy; empty if it can
 */
public record BackendProbe(
    String backend, List<String> obstacle, Map<Feature, Standing> protections) {
  /** How a protection stands. */
  public enum Standing {
    YES,
    APPROXIMATE,
    GAP,
    REFUSED;

    @Override
    public String toString() {
      return name().toLowerCase(Locale.ROOT);
    }
  }

  /** The options may name a backend, which is then the only one tried, an image and a runtime. */
  public static List<BackendProbe> of(HostEnvironment host, List<Setting> options) {
    Optional<Backend> only =
        options.stream().anyMatch(option -> option.key() == PolicyKey.BACKEND)
            ? Optional.of(Backends.of(layers(options)))
            : Optional.empty();
    FilePath temporary = ResolvedPath.real(host.folderFrom("TMPDIR", "/tmp"));
    FilePath scratch =
        temporary.child("berm-doctor-" + Long.toHexString(ThreadLocalRandom.current().nextLong()));
    try {
      NoFollowDirs.makeFolder(scratch);
      try {
        Project project = new Project(scratch.child("project"), scratch.child("state"));
        NoFollowDirs.makeFolder(project.root());
        return only.map(List::of).orElseGet(Backends::all).stream()
            .map(backend -> of(host, project, backend, options))
            .toList();
      } finally {
        NoFollowDirs.removeTree(scratch);
      }
    } catch (IOException e) {
      throw new BermException(
          "make an empty project in " + temporary, e, "set TMPDIR to a folder of yours");
    }
  }

  private static MergedSettings layers(List<Setting> settings) {
    return new MergedSettings(settings, List.of(), List.of(), Optional.empty());
  }

  private static BackendProbe of(
      HostEnvironment host, Project project, Backend backend, List<Setting> options) {
    List<Setting> settings = new ArrayList<>(HostProbe.sampleLimits());
    backend
        .options()
        .forEach(name -> Backends.option(layers(options), name).ifPresent(settings::add));
    settings.add(Setting.flag(PolicyKey.BACKEND, backend.name()));
    try {
      ResolvedPolicy setup = ResolvedPolicy.of(host, project, layers(settings));
      EnforcementReport found = Session.dryRun(setup, backend.name()).enforcement();
      Map<Feature, Standing> protections = new TreeMap<>();
      for (Feature feature : Feature.values()) {
        protections.put(
            feature,
            backend.refusals().containsKey(feature)
                ? Standing.REFUSED
                : standing(feature, setup, found));
      }
      return new BackendProbe(backend.name(), List.of(), protections);
    } catch (BermException e) {
      return new BackendProbe(
          backend.name(),
          Stream.concat(Stream.of(e.getMessage()), e.details().stream()).toList(),
          Map.of());
    }
  }

  private static Standing standing(Feature feature, ResolvedPolicy setup, EnforcementReport found) {
    if (setup.policy().limits().stream()
        .anyMatch(limit ->
            limit.kind().word().equals(feature.word()) && found.unmet(limit).isPresent())) {
      return Standing.REFUSED;
    }
    if (found.gaps().containsKey(feature)) {
      return Standing.GAP;
    }
    return found.limits().stream()
            .anyMatch(
                held -> held.limit().kind().word().equals(feature.word()) && held.approximate())
        ? Standing.APPROXIMATE
        : Standing.YES;
  }
}
