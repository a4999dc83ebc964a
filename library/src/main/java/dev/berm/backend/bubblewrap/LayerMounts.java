package dev.berm.backend.bubblewrap;

import dev.berm.BermException;
import dev.berm.backend.SandboxSpec;
import dev.berm.core.linux.Namespaces;
import dev.berm.core.plan.Mount;
import dev.berm.core.plan.Plan;
import dev.berm.core.plan.WriteControl;
import dev.berm.state.EphemeralHome;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;

/** Has the mount helper put a hosted sandbox's saved files beneath its tmpfs mounts. */
final class LayerMounts {
  private LayerMounts() {}

  /** Call it before the plan is mounted. Returns whether any overlay was made. */
  static boolean prepare(SandboxSpec spec, Plan plan, Namespaces space) {
    if (plan.overlayRoots().control() != WriteControl.GATE) {
      return false; // without OverlayRenameHandler, renaming a saved folder would fail with EXDEV
    }
    boolean any = false;
    for (EphemeralHome.LowerLayers layers : spec.project().ephemeralHome().orElseThrow().saved()) {
      Optional<Mount> mount = plan.mountHolding(layers.path());
      if (mount.filter(it -> it.kind() == Mount.Kind.TEMPORARY).isEmpty()) {
        continue;
      }
      OptionalLong room = layers.room().isPresent() ? layers.room() : plan.tmpfsBytes();
      List<Object> request = new ArrayList<>(List.of("layers", layers.path()));
      request.add(room.isPresent() ? room.getAsLong() : "50%");
      request.add(layers.mode());
      Instant modified = layers.modified();
      request.addAll(List.of(modified.getEpochSecond(), modified.getNano()));
      request.addAll(layers.folders());
      try {
        space.mountHelper().ask(List.of(), request.toArray());
        any = true;
      } catch (IOException e) {
        spec.enforcement()
            .note(
                layers.path()
                    + " is copied in, because no overlay can be mounted on it here: "
                    + BermException.reason(e));
      }
    }
    return any;
  }
}
