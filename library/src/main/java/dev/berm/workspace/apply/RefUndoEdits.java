package dev.berm.workspace.apply;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Stat;
import dev.berm.git.format.RefEdit;
import dev.berm.git.format.RefFiles;
import dev.berm.git.format.RefStore;
import dev.berm.git.format.RefUpdate;
import dev.berm.git.format.RefView;
import dev.berm.git.format.ReflogEdit;
import dev.berm.workspace.overlay.FileVersion;
import dev.berm.workspace.overlay.GitEdits;
import dev.berm.workspace.overlay.PathChange;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Computes the edits that reverse what a run did in place to the refs of one git folder. The
 * journal's ref updates suffice, even after a gc. Where the files are as the run left them, their
 * saved versions also give the reflogs, and writes that git did not make.
 */
final class RefUndoEdits {
  private final RefStore host;
  private final RefStore earlier;
  private final Map<String, PathChange> files = new HashMap<>();
  private final Map<String, List<RefUpdate>> updates = new HashMap<>();
  private final Set<String> moved = new HashSet<>();
  private final NavigableMap<String, RefEdit> edits = new TreeMap<>();

  /**
   * Fails if the host's refs are too damaged to be edited.
   *
   * @param inForce the updates of this folder that are not undone yet
   * @param storage the changes that would restore its files of refs and reflogs
   * @param left gives such a file as the run left it
   */
  RefUndoEdits(
      FilePath git,
      List<RefUpdate> inForce,
      List<PathChange> storage,
      Function<FilePath, Optional<FileVersion>> left)
      throws IOException {
    host = RefStore.of(git);
    if (RefFiles.commonFolder(git).equals(git) && !Stat.isFolder(git.child("refs"))) {
      throw new IOException("it has no folder of refs");
    }
    RefView view = host.view().copy();
    for (PathChange change : storage) {
      String name = change.path().relativeTo(git);
      files.put(name, change);
      view.set(name, change.after().filter(FileVersion::isFile).map(FileVersion::content));
      if (RefFiles.isLoose(name)
          && host.view().has(name)
          && !host.usesTables()
          && RefFiles.value(change.path()).isEmpty()) {
        throw new IOException(name + " is damaged");
      }
    }
    earlier = new RefStore(view);
    if (earlier.usesTables() != host.usesTables()) {
      throw new IOException("its refs were stored in another format");
    }
    for (RefUpdate update : inForce) {
      updates.computeIfAbsent(update.name(), _ -> new ArrayList<>()).add(update);
      moved.add(transition(update));
    }
    addValues();
    addLogs(left.apply(git.resolve(RefFiles.LOGS + RefFiles.STASH)));
  }

  private void addValues() {
    Set<String> explained = new HashSet<>();
    updates.forEach((name, chain) -> {
      Optional<String> target = chain.getFirst().before();
      boolean unbroken =
          IntStream.range(1, chain.size())
              .allMatch(i -> chain.get(i).before().equals(chain.get(i - 1).after()));
      if (unbroken && chain.getLast().after().equals(host.value(name))) {
        explained.add(name); // the saved files may be stale after a gc
      }
      if (!target.equals(chain.getLast().after())) {
        Optional<String> asLeft = unbroken ? chain.getLast().after() : GitEdits.UNKNOWN;
        edits.put(name, new RefEdit(name, asLeft, target, ReflogEdit.NONE));
      }
    });
    for (String name : earlier.isComplete() ? host.differingFrom(earlier) : Set.<String>of()) {
      if (!explained.contains(name) && isAsLeft(name)) {
        edits.put(name, new RefEdit(name, host.value(name), earlier.value(name), ReflogEdit.NONE));
      }
    }
    edits.values().removeIf(edit -> edit.name().equals(RefFiles.HEAD) && edit.after().isEmpty());
  }

  /** Whether the files that give a ref its value are as the run left them. */
  private boolean isAsLeft(String name) {
    if (host.usesTables()) {
      return isUntouched(RefFiles.TABLE_LIST);
    }
    boolean loose = host.view().has(name);
    return isUntouched(name)
        && ((loose && earlier.view().has(name)) || isUntouched(RefFiles.PACKED))
        && (loose || !updates.containsKey(name));
  }

  private boolean isUntouched(String file) {
    PathChange change = files.get(file);
    return change == null || !change.conflict();
  }

  private void addLogs(Optional<FileVersion> stashAsLeft) throws IOException {
    Set<String> names = new TreeSet<>(host.logged());
    names.addAll(earlier.logged());
    names.addAll(updates.keySet());
    for (String name : names) {
      String file = host.usesTables() ? RefFiles.TABLE_LIST : RefFiles.LOGS + name;
      if (files.containsKey(file) || updates.containsKey(name)) {
        List<String> present = host.log(name);
        List<String> wanted =
            files.containsKey(file) && isUntouched(file) && earlier.isComplete()
                ? earlier.log(name)
                : name.equals(RefFiles.STASH)
                    ? earlierStash(present, stashAsLeft)
                    : earlierLog(name, present);
        ReflogEdit log = ReflogEdit.between(present, wanted);
        RefEdit edit =
            edits.getOrDefault(name, new RefEdit(name, host.value(name), host.value(name), log));
        if (name.equals(RefFiles.STASH)
            && log.isEmpty()
            && host.value(name).isPresent() != present.isEmpty()) {
          edits.remove(name); // the stash is defined by its reflog
        } else {
          edits.put(name, edit.withLog(log));
        }
      }
    }
  }

  /** The log without the run's lines, of a ref to which the user has added their own. */
  private List<String> earlierLog(String name, List<String> present) throws IOException {
    List<String> before = earlier.isComplete() ? earlier.log(name) : List.of();
    if (host.value(name).isEmpty()) {
      return before;
    }
    if (!name.equals(RefFiles.HEAD) && !updates.containsKey(name)) {
      return present;
    }
    List<String> added = ReflogEdit.without(present, before);
    return ReflogEdit.without(
        present, added.stream().filter(line -> moved.contains(transition(line))).toList());
  }

  /** The stash without what the run pushed and with what it dropped, beneath the user's entries. */
  private List<String> earlierStash(List<String> present, Optional<FileVersion> asLeft)
      throws IOException {
    List<RefUpdate> chain = updates.getOrDefault(RefFiles.STASH, List.of());
    if (chain.isEmpty() && asLeft.isEmpty()) {
      return present;
    }
    Set<String> pushed = new HashSet<>();
    List<String> before = new ArrayList<>();
    if (earlier.isComplete()) {
      chain.forEach(update -> update.after().ifPresent(pushed::add));
      List<String> saved = earlier.log(RefFiles.STASH);
      List<String> droppedSince =
          ReflogEdit.without(OsText.split(FileVersion.text(asLeft), '\n'), present);
      before.addAll(ReflogEdit.without(saved, droppedSince));
    } else {
      present.stream()
          .filter(line -> moved.contains(transition(line)))
          .map(ReflogEdit::newId)
          .forEach(pushed::add);
      Set<String> listed = present.stream().map(ReflogEdit::newId).collect(Collectors.toSet());
      before.addAll(
          present.stream().takeWhile(line -> !pushed.contains(ReflogEdit.newId(line))).toList());
      for (RefUpdate update : chain.reversed()) {
        for (String id : update.before().filter(listed::add).stream().toList()) {
          long now = Instant.now().getEpochSecond();
          before.add("%s %s Berm <> %s +0000\trestored by berm undo".formatted(id, id, now));
        }
      }
    }
    List<String> users = ReflogEdit.without(present, before);
    users.stream().filter(line -> !pushed.contains(ReflogEdit.newId(line))).forEach(before::add);
    return ReflogEdit.asStash(before);
  }

  private static String transition(RefUpdate update) {
    return update.before().orElse("") + " " + update.after().orElse("");
  }

  private static String transition(String line) {
    return (ReflogEdit.isZero(ReflogEdit.oldId(line)) ? "" : ReflogEdit.oldId(line))
        + " "
        + ReflogEdit.newId(line);
  }

  Collection<RefEdit> edits() {
    return edits.values();
  }

  /** What the run left checked out, given the refs of the folder that has the branches. */
  GitEdits.Checkout from(RefUndoEdits common) throws IOException {
    return GitEdits.Checkout.of(
        head(common).before().orElse(""),
        name ->
            common.updates.containsKey(name)
                ? common.updates.get(name).getLast().after()
                : common.host.value(name));
  }

  /** What it found checked out. */
  GitEdits.Checkout to(RefUndoEdits common) throws IOException {
    return GitEdits.Checkout.of(
        head(common).after().orElse(""),
        name ->
            common.edits.containsKey(name)
                ? common.edits.get(name).after()
                : common.host.value(name));
  }

  /** A run that never switched has no update of HEAD, but HEAD's log tells the branch it was on. */
  private RefEdit head(RefUndoEdits common) throws IOException {
    RefEdit edit = edits.get(RefFiles.HEAD);
    if (edit != null && edit.moves()) {
      return edit;
    }
    Optional<String> now = host.value(RefFiles.HEAD);
    Optional<String> value = now;
    if (updates.containsKey(RefFiles.HEAD)) {
      value = updates.get(RefFiles.HEAD).getLast().after();
    } else {
      Set<String> lines = new HashSet<>(host.log(RefFiles.HEAD));
      List<Optional<String>> current = new ArrayList<>();
      for (String name : new TreeSet<>(common.updates.keySet())) {
        if (name.startsWith("refs/heads/")
            && common.host.log(name).stream()
                .anyMatch(
                    line -> lines.contains(line) && common.moved.contains(transition(line)))) {
          current.add(Optional.of(RefFiles.SYMBOLIC + name));
        }
      }
      Optional<String> branch = now.flatMap(RefFiles::target).filter(common.updates::containsKey);
      Optional<String> switchedTo =
          branch.map(name -> " to " + name.replaceFirst("^refs/heads/", ""));
      if (!current.isEmpty() && !current.contains(now)) {
        value = current.getFirst();
      } else if (current.isEmpty()
          && switchedTo.isPresent()
          && lines.stream().anyMatch(line -> line.endsWith(switchedTo.get()))) {
        value = GitEdits.UNKNOWN; // the user has switched to a branch that the run made or moved
      }
    }
    return new RefEdit(RefFiles.HEAD, value, value, ReflogEdit.NONE);
  }
}
