package dev.berm.run;

import dev.berm.BermException;
import dev.berm.backend.Backend;
import dev.berm.backend.Protection;
import dev.berm.backend.bubblewrap.Bubblewrap;
import dev.berm.backend.container.Container;
import dev.berm.backend.gvisor.Gvisor;
import dev.berm.backend.landlock.LandlockOnly;
import dev.berm.backend.qemu.Qemu;
import dev.berm.backend.seatbelt.Seatbelt;
import dev.berm.policy.Policy;
import dev.berm.settings.Key;
import dev.berm.settings.Layer;
import dev.berm.settings.Layers;
import dev.berm.settings.Rule;
import dev.berm.settings.Setting;
import dev.berm.sys.Darwin;
import dev.berm.text.Spelling;
import java.util.List;
import java.util.Optional;
import java.util.TreeSet;

/** Every backend, and which one a run gets. */
public final class Backends {
  private static final List<Backend> ALL =
      List.of(
          new Bubblewrap(),
          new LandlockOnly(),
          new Seatbelt(),
          new Container("podman"),
          new Container("docker"),
          new Gvisor(),
          new Qemu());

  private Backends() {}

  public static List<String> names() {
    return ALL.stream().map(Backend::name).toList();
  }

  /** For a program that takes docker's options. No policy can name it. */
  public static Backend engine(String program) {
    return new Container(program);
  }

  static List<Backend> all() {
    return ALL;
  }

  /** It depends on the system alone: no run falls to another backend because this one fails. */
  public static String defaultName() {
    return Darwin.HERE ? "seatbelt" : "bubblewrap";
  }

  static Backend of(Layers layers) {
    Optional<Setting> chosen = layers.last(Key.BACKEND);
    String name = chosen.map(Setting::value).orElse(defaultName());
    if (name.equals("kubernetes")) {
      throw chosen
          .orElseThrow()
          .fault(
              "a pod cannot see your project; host sandboxes there with: berm serve --backend kubernetes");
    }
    Backend backend =
        ALL.stream()
            .filter(some -> some.name().equals(name))
            .findFirst()
            .orElseThrow(() ->
                chosen
                    .orElseThrow()
                    .fault(
                        "there is no backend \""
                            + name
                            + "\"; "
                            + Spelling.suggest(name, names())));
    // In a file, an image may be meant for the runs that name an engine.
    for (Key key : List.of(Key.IMAGE, Key.RUNTIME)) {
      Optional<Setting> option = layers.last(key);
      boolean asked =
          option.isPresent() && (key == Key.RUNTIME || option.get().rule().layer() == Layer.FLAG);
      if (asked && !backend.options().contains(key)) {
        throw option
            .get()
            .fault(
                "the "
                    + name
                    + " backend has no use for it; add --backend podman or --backend docker");
      }
    }
    Optional<Setting> gpu = layers.switchedOn(Key.GPU);
    if (gpu.isPresent() && !backend.options().contains(Key.GPU)) {
      throw gpu.get()
          .fault(
              "the " + name + " backend cannot pass a GPU in; use bubblewrap, or leave this out");
    }
    return backend;
  }

  /** Stops at the first rule that the backend could never enforce. */
  public static void requireMeans(Backend backend, Policy policy, boolean trace) {
    for (Protection protection : new TreeSet<>(backend.refusals().keySet())) {
      Optional<String> asked =
          protection == Protection.TRACE && trace
              ? Optional.of("--trace")
              : protection.askedFor(policy).map(Rule::toString);
      if (asked.isPresent()) {
        throw new BermException(
            "the "
                + backend.name()
                + " backend cannot enforce "
                + asked.get()
                + ": "
                + backend.refusals().get(protection)
                + "; remove that, or choose another backend");
      }
    }
  }
}
