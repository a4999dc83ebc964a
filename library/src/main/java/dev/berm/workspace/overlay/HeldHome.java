package dev.berm.workspace.overlay;

import dev.berm.BermException;
import dev.berm.backend.CacheLayer;
import dev.berm.backend.SupersededFiles;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import dev.berm.os.Diagnostics;
import dev.berm.os.Ellipsis;
import dev.berm.os.NoFollowDirs;
import dev.berm.state.Json;
import dev.berm.state.Project;
import dev.berm.state.StateFile;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/**
 * What a reviewed run wrote to the private home, the agents' folders and the layers over caches.
 * Later runs would read their settings there, so it is applied or discarded with the held changes.
 */
public final class HeldHome {
  private static final String FOLDER = "home.v1";
  private static final String RECORD = "parts.json";
  private static final int MAX_NAMED = 3;

  /**
   * The layer over one folder.
   *
   * @param folder one of Berm's own, or a cache of the host's
   * @param shown what the folder is called inside
   */
  public record HomeLayer(FilePath folder, String shown, boolean cache, FilePath store) {
    public FilePath upper() {
      return store.child("upper");
    }

    public FilePath work() {
      return store.child("work");
    }
  }

  private HeldHome() {}

  private static List<HomeLayer> parts(FilePath heldFolder) {
    FilePath top = heldFolder.child(FOLDER);
    List<HomeLayer> parts = new ArrayList<>();
    for (Object item : Json.list(StateFile.read(top.child(RECORD)), "parts")) {
      List<?> row = (List<?>) item;
      FilePath folder = FilePath.of(row.get(0).toString());
      FilePath store = top.child(Integer.toString(parts.size()));
      parts.add(new HomeLayer(folder, row.get(1).toString(), row.get(2).equals(true), store));
    }
    return parts;
  }

  public static Optional<HomeLayer> layerFor(ChangeStore held, FilePath folder) {
    return parts(held.folder()).stream().filter(part -> part.folder.equals(folder)).findFirst();
  }

  /** Gets the layer over a folder ready to be mounted, with what earlier runs left in it. */
  public static HomeLayer prepare(ChangeStore held, FilePath folder, String shown, boolean cache)
      throws IOException {
    HomeLayer part = layerFor(held, folder).orElseGet(() -> add(held, folder, shown, cache));
    NoFollowFiles.makeFolders(part.upper());
    NoFollowDirs.restoreOwnerRights(part.upper());
    UpperDir.resetWorkDir(part.work());
    if (cache) {
      SupersededFiles.remove(part.upper(), folder);
    }
    return part;
  }

  private static HomeLayer add(ChangeStore held, FilePath folder, String shown, boolean cache) {
    List<Object> all = new ArrayList<>();
    parts(held.folder()).forEach(part -> all.add(List.of(part.folder, part.shown, part.cache)));
    all.add(List.of(folder, shown, cache));
    StateFile.write(held.folder().child(FOLDER).child(RECORD), Json.object("parts", all));
    return parts(held.folder()).getLast();
  }

  /** Whether a run, which may be live, has written a path in one of Berm's own folders. */
  public static boolean has(Project project, String run, FilePath path) {
    return ChangeStore.names(project).stream()
        .filter(name -> ChangeStore.runs(project, name).contains(run))
        .flatMap(name -> parts(ChangeStore.folderOf(project, name)).stream())
        .anyMatch(part ->
            path.within(part.folder)
                && Stat.exists(part.upper().resolve(path.relativeTo(part.folder))));
  }

  /** Whether a store holds any such write. It needs no lock. */
  public static boolean isWaiting(Project project, String name) {
    return !written(ChangeStore.folderOf(project, name)).isEmpty();
  }

  /** A line for the user, unless no such write is held. */
  public static Optional<String> note(ChangeStore held) {
    List<String> names = written(held.folder());
    return names.isEmpty()
        ? Optional.empty()
        : Optional.of(
            "holding what the run wrote to its private home ("
                + Ellipsis.join(names, MAX_NAMED)
                + "); berm apply keeps that once nothing else is held, and berm discard drops it");
  }

  private static List<String> written(FilePath heldFolder) {
    Set<String> names = new TreeSet<>();
    for (HomeLayer part : parts(heldFolder)) {
      if (!holdsAnything(part.upper())) {
        continue;
      }
      List<String> entries =
          NoFollowFiles.listIfPossible(part.upper()).stream()
              .filter(entry ->
                  part.shown.equals("~") && holdsAnything(part.upper().child(entry.name())))
              .map(entry -> "~/" + entry.name())
              .toList();
      names.addAll(entries.isEmpty() ? List.of(part.shown) : entries);
    }
    return List.copyOf(names);
  }

  /** Empty folders do not count: a temporary file leaves its parents in the layer. */
  private static boolean holdsAnything(FilePath path) {
    if (!Stat.isFolder(path)) {
      return Stat.exists(path);
    }
    try {
      return OverlayNormalizer.isTooDeep(path)
          || NoFollowFiles.list(path).stream()
              .anyMatch(entry -> holdsAnything(path.child(entry.name())));
    } catch (IOException e) {
      return true; // EACCES: the run has closed the folder
    }
  }

  /** Merges the layers into the folders of later runs. Call this once nothing else is held. */
  public static void keep(ChangeStore held, Diagnostics diagnostics) {
    boolean anything = !written(held.folder()).isEmpty();
    try {
      for (HomeLayer part : parts(held.folder())) {
        if (!Stat.exists(part.upper())) {
          continue;
        }
        if (part.cache) {
          try (CacheLayer lasting =
              CacheLayer.take(held.project().persistentFolder(), part.folder)) {
            new LayerMerge(true).run(part.upper(), lasting.upper());
          }
        } else {
          new LayerMerge(false).run(part.upper(), part.folder);
        }
        NoFollowDirs.removeTree(part.store);
      }
      drop(held);
      if (anything) {
        diagnostics.report("kept what run " + held.name() + " wrote to its private home");
      }
    } catch (IOException e) {
      diagnostics.report(
          "cannot keep what run %s wrote to its private home: %s; make room in %s, then apply again"
              .formatted(held.name(), BermException.reason(e), held.project().state()));
    }
  }

  public static void drop(ChangeStore held) throws IOException {
    for (HomeLayer part : parts(held.folder())) {
      NoFollowDirs.removeTree(part.store); // before the record, or a new part would inherit it
    }
    NoFollowDirs.removeTree(held.folder().child(FOLDER));
  }

  /** The record of the conversations that the runs had. A full discard removes it. */
  public static FilePath conversations(Project project, String name) {
    return ChangeStore.folderOf(project, name).child("conversations.json");
  }
}
