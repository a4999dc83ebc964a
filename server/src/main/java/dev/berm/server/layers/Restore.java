package dev.berm.server.layers;

import dev.berm.BermException;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.server.HttpError;
import dev.berm.session.exec.LiveSandbox;
import dev.berm.state.EphemeralHome;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.CompletableFuture;

/** Starts a sandbox from saved files, or from none. It retains them until it is closed. */
public final class Restore implements AutoCloseable {
  private final LayerStore store;
  private final Optional<LayerStack> from;
  private final OptionalLong quota;
  private final List<LayerFolder> stack;
  private final Map<Root, RootSummary> roots;
  private final CompletableFuture<Optional<DamagedLayerException>> damage;

  /** The layers are checked while the sandbox is built. The quota is its home's. */
  public Restore(LayerStore store, Optional<LayerStack> from, OptionalLong quota) {
    this.store = store;
    this.from = from;
    this.quota = quota;
    stack = store.folders(from);
    damage =
        from.isEmpty()
            ? CompletableFuture.completedFuture(Optional.empty())
            : CompletableFuture.supplyAsync(this::findDamage, Thread.ofPlatform().daemon()::start);
    try {
      roots = RootSummary.of(stack);
    } catch (DamagedLayerException e) {
      throw damaged(e);
    }
    from.ifPresent(store::retain);
  }

  private Optional<DamagedLayerException> findDamage() {
    try {
      long _ = new StackContents(stack).verify();
      return Optional.empty();
    } catch (DamagedLayerException e) {
      return Optional.of(e);
    }
  }

  /** For the sandbox's project. */
  public EphemeralHome home() {
    List<EphemeralHome.LowerLayers> lower = new ArrayList<>();
    roots.forEach((root, saved) -> {
      OptionalLong limit = root == Root.HOME ? quota : OptionalLong.empty();
      if (saved.isWorthMounting(limit)) {
        ArchiveEntry top = saved.top.entry();
        boolean exact = saved.top.isMountable();
        lower.add(
            new EphemeralHome.LowerLayers(
                root.usualPath(),
                stack.reversed().stream().map(layer -> layer.inTree(root.word)).toList(),
                limit.isPresent() ? OptionalLong.of(limit.getAsLong() - saved.treeBytes()) : limit,
                exact ? top.permissions() : 0700,
                exact ? Instant.ofEpochSecond(top.seconds(), top.nanoseconds()) : Instant.EPOCH));
      }
    });
    return new EphemeralHome(quota, List.copyOf(lower));
  }

  /** Copies in what the backend has not mounted. No command of the client's may have run. */
  public SandboxFiles finish(LiveSandbox live) {
    ArchiveAccess access = new ArchiveAccess(live);
    try {
      Optional<DamagedLayerException> found = damage.join();
      if (found.isPresent()) {
        throw found.get();
      }
      if (from.isPresent()) {
        SandboxFiles.requireSupport(live);
      }
      Set<Root> mounted = findMounted(access);
      new StackCopy(stack, roots, mounted).run(access);
      RootSummary home = roots.get(Root.HOME);
      Optional<HomeQuota> homeQuota =
          home != null && mounted.contains(Root.HOME) && quota.isPresent()
              ? Optional.of(new HomeQuota(access, stack, home, quota.getAsLong()))
              : Optional.empty();
      return new SandboxFiles(store, live, from, mounted, homeQuota);
    } catch (DamagedLayerException e) {
      throw damaged(e);
    } catch (IOException e) {
      throw e instanceof Errno errno && errno.number() == Errno.ENOSPC
          ? new HttpError(
              507, "the saved files do not fit in the sandbox; ask for a larger --max-disk")
          : new HttpError(500, "cannot restore the sandbox's files: " + BermException.reason(e));
    }
  }

  private Set<Root> findMounted(ArchiveAccess access) throws IOException {
    Set<Root> mounted = EnumSet.noneOf(Root.class);
    for (Root root : roots.keySet()) {
      if (access.isFromOutside() && access.pathOf(root).isPresent()) {
        try (Fd folder = access.mounts().open(root.usualPath())) {
          if (FileSystemSpace.of(folder).isOverlay()) {
            mounted.add(root);
          }
        }
      }
    }
    return mounted;
  }

  static HttpError damaged(DamagedLayerException e) {
    return new HttpError(
        500,
        "the saved files are damaged: "
            + e.getMessage()
            + "; restore the server's state folder from a backup, or delete them");
  }

  @Override
  public void close() {
    from.ifPresent(store::release);
  }
}
