package dev.berm.workspace.overlay;

import static java.util.Objects.requireNonNull;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import dev.berm.git.format.GitObjects;
import dev.berm.git.format.IndexMerge;
import dev.berm.git.format.ObjectWalk;
import dev.berm.git.format.RefStore;
import dev.berm.os.FileContents;
import dev.berm.os.NoFollowDirs;
import dev.berm.os.SyncBatch;
import dev.berm.state.StateFile;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.regex.Pattern;

/**
 * Copies of the objects that reversing an undo or an apply would need. They also stay in the
 * repository, but a gc may prune them once no ref reaches them.
 */
public final class UndoObjects {
  /** A larger object is kept with its whole pack. */
  private static final int MAX_UNPACKED = 8 << 20;

  private static final Pattern NAME =
      Pattern.compile("[0-9a-f]{2}/[0-9a-f]+|pack/[\\w-]+\\.(pack|idx)");

  private final FilePath common;
  private final FilePath store;
  private int added;

  /** Keeps the objects of the git folder {@code common} beneath {@code folder}. */
  public UndoObjects(FilePath folder, FilePath common) {
    this.common = common;
    this.store = folder.child(StateFile.nameFor(common));
  }

  /** The folder for what held edits need. */
  public static FilePath folderOf(ChangeStore held) {
    return StoredGitEdits.placeIn(held.folder()).parent().child("objects");
  }

  /** Keeps a loose object or a part of a pack, given by its path on the host, if it is there. */
  public void add(FilePath path, FilePath content, SyncBatch batch) throws IOException {
    FilePath objects = common.child(ObjectChanges.FOLDER);
    if (path.within(objects) && NAME.matcher(path.relativeTo(objects)).matches()) {
      addAs(path.relativeTo(objects), content, batch);
    }
  }

  private void addAs(String name, FilePath content, SyncBatch batch) throws IOException {
    FilePath kept = store.resolve(name);
    if (!Stat.exists(kept) && Stat.is(content, Stat.Kind.FILE)) {
      NoFollowFiles.makeFolders(kept.parent());
      if (!NoFollowDirs.tryHardLink(content, kept)) {
        FilePath draft = store.child("draft");
        NoFollowDirs.remove(draft);
        FileContents.copy(content, draft, 0444);
        NoFollowDirs.move(draft, kept);
      }
      batch.addAllAround(kept);
    }
  }

  /**
   * Keeps the objects that some edits need and that no remaining ref reaches, loose or packed.
   *
   * @param applied the edits after which the host's refs will keep their own objects alive
   * @param most how many commits to keep, and how many files that are only staged
   */
  public void addNeeded(GitEdits edits, List<GitEdits> applied, int most, SyncBatch batch)
      throws IOException {
    Map<String, String> staying = new HashMap<>(RefStore.of(common).values());
    for (GitEdits own : applied) {
      if (own.folder().equals(common)) {
        own.refs()
            .forEach((name, edit) -> staying.compute(name, (_, _) -> edit.after().orElse(null)));
      }
    }
    List<String> tips =
        edits.refs().values().stream().map(ObjectChanges::tips).flatMap(List::stream).toList();
    try (GitObjects hosts = ObjectChanges.own(common, List.of());
        GitObjects kept = new GitObjects(List.of(store))) {
      Consumer<String> keep =
          id -> {
            try {
              if (!kept.has(id)) {
                addObject(id, hosts, batch);
              }
            } catch (IOException e) {
              throw new UncheckedIOException(e);
            }
          };
      Predicate<String> known =
          ObjectChanges.known(hosts, tips, staying.values(), common, List.of());
      ObjectWalk.needed(
          hosts, tips, id -> known.test(id) || kept.packOf(id).isPresent(), most, keep);
      Optional<GitEdits.IndexEdit> index = edits.index();
      Optional<IndexMerge> staged =
          index.flatMap(own ->
              IndexMerge.of(edits.folder(), List.of(), own.before(), own.after(), own.before()));
      int enough = added + most;
      for (IndexMerge merge : staged.stream().toList()) {
        merge.forEachNewBlob(id -> {
          if (added < enough) {
            keep.accept(id);
          }
        });
      }
    } catch (UncheckedIOException e) {
      throw requireNonNull(e.getCause());
    }
  }

  private void addObject(String id, GitObjects hosts, SyncBatch batch) throws IOException {
    added++;
    String name = GitObjects.loosePath(id);
    Optional<FilePath> loose = hosts.looseFile(id);
    Optional<byte[]> unpacked =
        loose.isPresent() ? Optional.empty() : hosts.asLoose(id, MAX_UNPACKED);
    if (loose.isPresent()) {
      addAs(name, loose.get(), batch);
    } else if (unpacked.isPresent()) {
      NoFollowFiles.replace(store.resolve(name), unpacked.get());
      batch.addAllAround(store.resolve(name));
    } else {
      for (FilePath index : hosts.packOf(id).stream().toList()) {
        FilePath pack = index.parent().child(index.name().replaceFirst("idx$", "pack"));
        add(pack, pack, batch);
        add(index, index, batch);
      }
    }
  }

  /** The changes that bring back what the host has lost, with the folders that they need. */
  public static List<PathChange> lost(FilePath folder, List<GitEdits> edits) {
    Map<FilePath, FilePath> outermost = new HashMap<>();
    edits.forEach(own -> outermost.put(own.common(), own.outermost()));
    List<PathChange> changes = new ArrayList<>();
    outermost.forEach((common, top) -> new UndoObjects(folder, common).addLost(top, changes));
    changes.sort(PathChange.BY_PATH);
    return changes;
  }

  private void addLost(FilePath outermost, List<PathChange> changes) {
    FilePath objects = common.child(ObjectChanges.FOLDER);
    int mode = Stat.of(objects).map(Stat::permissions).orElse(0700);
    try (GitObjects hosts = ObjectChanges.own(common, List.of())) {
      for (FilePath child : NoFollowDirs.children(store)) {
        FilePath onHost = objects.child(child.name());
        int before = changes.size();
        for (NoFollowFiles.Entry file : NoFollowFiles.listIfPossible(child)) {
          String name = child.name() + "/" + file.name();
          if (NAME.matcher(name).matches()
              && !Stat.exists(objects.resolve(name))
              && !hosts.has(child.name() + file.name())) {
            FileVersion kept = FileVersion.ofFile(store.resolve(name), mode & 0444);
            changes.add(adding(objects.resolve(name), kept, outermost));
          }
        }
        if (changes.size() > before && !Stat.exists(onHost)) {
          changes.add(adding(onHost, new FileVersion(Stat.Kind.FOLDER, mode, 0, store), outermost));
        }
      }
    }
  }

  private static PathChange adding(FilePath path, FileVersion version, FilePath outermost) {
    return PathChange.inGit(outermost, path, Optional.empty(), Optional.of(version));
  }
}
