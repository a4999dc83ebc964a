package dev.berm.core.plan;

import dev.berm.core.os.FilePath;
import dev.berm.core.rules.FileRules;
import dev.berm.core.rules.RuleSource;
import dev.berm.core.rules.Variable;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.SortedMap;
import java.util.TreeMap;

/**
 * What a backend builds for one run, as plain data.
 *
 * @param folder where the command starts
 * @param stateFolder holds the private home and the upper directories of the cache overlays
 * @param tmpfsBytes the size of each tmpfs that has none of its own
 * @param mounts parents before the mounts inside them
 * @param pins for each writable mount, the folders and links in it that must not be renamed
 */
public record Plan(
    FilePath folder,
    FilePath stateFolder,
    OverlayRoots overlayRoots,
    OptionalLong tmpfsBytes,
    List<Mount> mounts,
    Map<FilePath, NavigableSet<FilePath>> pins,
    SortedMap<String, Variable> variables) {
  /** Where a hosted sandbox has its home, in a tmpfs. */
  public static final FilePath EPHEMERAL_HOME = FilePath.of("/home/user");

  static final FilePath SHARED_MEMORY = FilePath.of("/dev/shm");

  /** Whether a path is in the sandbox's own /dev or /proc, where no rule applies. */
  public static boolean isProcOrDev(FilePath path) {
    return path.withinAny(FileRules.KERNEL_FOLDERS) && !path.within(SHARED_MEMORY);
  }

  public FilePath privateHome() {
    return stateFolder.child("home");
  }

  /** The innermost mount at or above a path. */
  public Optional<Mount> mountHolding(FilePath path) {
    return mounts.reversed().stream().filter(above -> path.within(above.path())).findFirst();
  }

  /** Adds variables of Berm's own, unless the policy names them. */
  public Plan with(Map<String, String> added) {
    SortedMap<String, Variable> all = new TreeMap<>(variables);
    added.forEach((name, value) ->
        all.putIfAbsent(name, new Variable(value, RuleSource.builtIn("set by Berm"))));
    return withVariables(all);
  }

  /** Adds mounts on top of the planned ones, and variables that replace the policy's. */
  public Plan plus(List<Mount> added, Map<String, String> set) {
    List<Mount> all = new ArrayList<>(mounts);
    for (Mount mount : added) {
      Optional<Mount> parent = mountHolding(mount.path());
      all.add(new Mount(mount.kind(), mount.path(), mount.source(), mount.rule(), parent));
    }
    SortedMap<String, Variable> kept = new TreeMap<>(variables);
    kept.keySet().removeAll(set.keySet());
    return withMounts(all, pins).withVariables(kept).with(set);
  }

  public Plan withFolders(FilePath start, FilePath state) {
    return new Plan(start, state, overlayRoots, tmpfsBytes, mounts, pins, variables);
  }

  public Plan withMounts(Collection<Mount> all, Map<FilePath, NavigableSet<FilePath>> pinned) {
    return new Plan(
        folder, stateFolder, overlayRoots, tmpfsBytes, List.copyOf(all), pinned, variables);
  }

  public Plan withVariables(SortedMap<String, Variable> all) {
    return new Plan(
        folder,
        stateFolder,
        overlayRoots,
        tmpfsBytes,
        mounts,
        pins,
        Collections.unmodifiableSortedMap(all));
  }

  public boolean generates(FilePath file) {
    return mounts.stream()
        .anyMatch(it -> it.kind() == Mount.Kind.GENERATED && it.path().equals(file));
  }
}
