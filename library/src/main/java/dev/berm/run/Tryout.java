package dev.berm.run;

import dev.berm.BermException;
import dev.berm.backend.Backend;
import dev.berm.backend.Enforcement;
import dev.berm.backend.Protection;
import dev.berm.host.Host;
import dev.berm.host.Project;
import dev.berm.host.Trail;
import dev.berm.settings.Key;
import dev.berm.settings.Layers;
import dev.berm.settings.Setting;
import dev.berm.sys.Entries;
import dev.berm.text.FilePath;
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
public record Tryout(String backend, List<String> obstacle, Map<Protection, Standing> protections) {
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
  public static List<Tryout> of(Host host, List<Setting> options) {
    Optional<Backend> only =
        options.stream().anyMatch(option -> option.key() == Key.BACKEND)
            ? Optional.of(Backends.of(layers(options)))
            : Optional.empty();
    FilePath temporary = Trail.real(host.folderFrom("TMPDIR", "/tmp"));
    FilePath scratch =
        temporary.child("berm-doctor-" + Long.toHexString(ThreadLocalRandom.current().nextLong()));
    try {
      Entries.makeFolder(scratch);
      try {
        Project project = new Project(scratch.child("project"), scratch.child("state"));
        Entries.makeFolder(project.root());
        return only.map(List::of).orElseGet(Backends::all).stream()
            .map(backend -> of(host, project, backend, options))
            .toList();
      } finally {
        Entries.removeTree(scratch);
      }
    } catch (IOException e) {
      throw new BermException(
          "make an empty project in " + temporary, e, "set TMPDIR to a folder of yours");
    }
  }

  private static Layers layers(List<Setting> settings) {
    return new Layers(settings, List.of(), List.of(), Optional.empty());
  }

  private static Tryout of(Host host, Project project, Backend backend, List<Setting> options) {
    List<Setting> settings = new ArrayList<>(Checkup.sampleLimits());
    options.stream()
        .filter(option -> backend.options().contains(option.key()))
        .forEach(settings::add);
    settings.add(Setting.flag(Key.BACKEND, backend.name()));
    try {
      Setup setup = Setup.of(host, project, layers(settings));
      try (Keeping keeping = new Keeping(setup, backend.name(), Optional.empty());
          Stage stage = Stage.attempt(setup, keeping.overlays())) {
        stage.sandbox().confine(List.of());
        Map<Protection, Standing> protections = new TreeMap<>();
        for (Protection protection : Protection.values()) {
          protections.put(
              protection,
              backend.refusals().containsKey(protection)
                  ? Standing.REFUSED
                  : standing(protection, setup, stage.enforcement()));
        }
        return new Tryout(backend.name(), List.of(), protections);
      }
    } catch (BermException e) {
      return new Tryout(
          backend.name(),
          Stream.concat(Stream.of(e.getMessage()), e.details().stream()).toList(),
          Map.of());
    }
  }

  private static Standing standing(Protection protection, Setup setup, Enforcement found) {
    if (setup.policy().limits().stream()
        .anyMatch(limit ->
            limit.key().word().equals(protection.word()) && found.unmet(limit).isPresent())) {
      return Standing.REFUSED;
    }
    if (found.gaps().containsKey(protection)) {
      return Standing.GAP;
    }
    return found.limits().stream()
            .anyMatch(
                held -> held.limit().key().word().equals(protection.word()) && held.approximate())
        ? Standing.APPROXIMATE
        : Standing.YES;
  }
}
