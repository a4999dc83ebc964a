package dev.berm.git.provenance;

import dev.berm.BermException;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Stat;
import dev.berm.git.filter.GitPath;
import dev.berm.git.format.ConfigParser;
import dev.berm.git.format.GitObjects;
import dev.berm.git.format.PackIndex;
import dev.berm.state.Project;
import java.io.IOException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.stream.LongStream;

/**
 * Records the provenance of the files of one "berm apply". Add each file before it is written, and
 * finish after all are. Each is given as its path in the project and the path of its held copy.
 */
public final class AppliedObjects {
  private final ProvenanceStore store;
  private final Map<FilePath, NewRepository> newRepositories = new HashMap<>();
  private final Map<FilePath, Blob> consented = new HashMap<>();

  /** What is noted in {@link #finish}, once the repository's folders exist. */
  private record NewRepository(LongStream.Builder prefixes, Set<String> addresses) {}

  public AppliedObjects(Project project) {
    this(new ProvenanceStore(project));
  }

  AppliedObjects(ProvenanceStore store) {
    this.store = store;
  }

  /** A file somewhere in a git folder. Case is ignored, as some file systems ignore it. */
  public void addGitFile(FilePath path, FilePath held) {
    FilePath folder = path.parent();
    String name = path.name().toLowerCase(Locale.ROOT);
    try {
      if (name.equals("config") || name.equals("config.worktree")) {
        addConfig(path, held);
      } else if (folder.parent().name().equalsIgnoreCase("objects")) {
        if (folder.name().length() == 2 && GitObjects.isId(GitPath.objectId(path))) {
          addObject(folder.parent(), GitPath.objectId(path));
        } else if (folder.name().equalsIgnoreCase("pack") && PackIndex.isIndex(name)) {
          addPackIndex(folder.parent(), held);
        }
      }
    } catch (IOException e) {
      throw new BermException(
          "record that " + path + " came from a sandbox",
          e,
          "make room in Berm's state folder, or discard that file if it is damaged");
    }
  }

  private void addConfig(FilePath path, FilePath held) throws IOException {
    for (String address : RemoteMarks.of(ConfigParser.read(path), ConfigParser.read(held))) {
      if (Stat.is(path.parent(), Stat.Kind.FOLDER)) {
        store.addAddress(path.parent(), address);
      } else {
        newRepository(path.parent()).addresses.add(address);
      }
    }
  }

  private void addObject(FilePath objects, String id) throws IOException {
    if (Stat.is(objects, Stat.Kind.FOLDER)) {
      store.addObject(objects, id);
    } else {
      newRepository(objects.parent()).prefixes.add(IdSet.prefix(id));
    }
  }

  private void addPackIndex(FilePath objects, FilePath held) throws IOException {
    if (Stat.is(objects, Stat.Kind.FOLDER)) {
      store.addPackIndex(objects, held);
      return;
    }
    LongStream.Builder prefixes = newRepository(objects.parent()).prefixes;
    LongStream.of(NewObjects.in(held, objects)).forEach(prefixes);
  }

  private NewRepository newRepository(FilePath gitFolder) throws IOException {
    if (!newRepositories.containsKey(gitFolder)) {
      store.suspend(gitFolder);
    }
    return newRepositories.computeIfAbsent(
        gitFolder, _ -> new NewRepository(LongStream.builder(), new HashSet<>()));
  }

  /** A host-run file that the user has approved. The held copy may lack its mode. */
  public void addConsented(FilePath path, FilePath held, int mode) {
    Blob.Kind kind = Blob.Kind.ofFile(mode);
    Blob.read(held)
        .map(blob -> blob.kind() == Blob.Kind.LINK ? blob : new Blob(kind, blob.content()))
        .ifPresent(blob -> consented.put(path, blob));
  }

  public void finish() {
    try {
      for (Map.Entry<FilePath, NewRepository> entry : newRepositories.entrySet()) {
        FilePath gitFolder = entry.getKey();
        long[] prefixes = entry.getValue().prefixes.build().toArray();
        if (prefixes.length > 0) {
          ObjectLog.append(store.objectLog(gitFolder.child("objects")), prefixes);
        }
        for (String address : entry.getValue().addresses) {
          store.addAddress(gitFolder, address);
        }
        store.resume(gitFolder);
      }
      for (Map.Entry<FilePath, Blob> entry : consented.entrySet()) {
        store.approve(entry.getKey(), entry.getValue());
      }
    } catch (IOException e) {
      throw new BermException(
          "record where the applied changes came from", e, "make room in Berm's state folder");
    }
  }
}
