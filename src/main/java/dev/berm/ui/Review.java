package dev.berm.ui;

import dev.berm.BermException;
import dev.berm.changes.Change;
import dev.berm.changes.ChangeSet;
import dev.berm.changes.Comparison;
import dev.berm.changes.Held;
import dev.berm.changes.Recovery;
import dev.berm.changes.Selection;
import dev.berm.host.Host;
import dev.berm.host.Project;
import dev.berm.mirror.Mirrors;
import dev.berm.patch.Report;
import dev.berm.sys.Stat;
import dev.berm.text.Digest;
import dev.berm.text.Json;
import dev.berm.text.OsText;
import dev.berm.text.Quantity;
import java.io.IOException;
import java.security.MessageDigest;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * The page's way to one run's held changes. It holds no lock between requests, so each names the
 * state that the user has seen, and is refused if that has changed.
 */
final class Review {
  private static final int MAX_PATCH = 1 << 19;

  /** What the user has agreed to, as with apply's --protected, --merge and --force. */
  record Consent(boolean guarded, boolean merge, boolean force) {}

  private interface Work<T> {
    T perform(Held held, Comparison comparison, ChangeRows rows) throws IOException;
  }

  private final Host host;
  private final Project project;
  private final String run;
  private final Object turn;
  private final List<String> said = new ArrayList<>();

  /** Requests wait for the {@code turn}, where the changes' own lock would turn them away. */
  Review(Host host, Project project, String run, Object turn) {
    this.host = host;
    this.project = project;
    this.run = run;
    this.turn = turn;
  }

  Map<String, Object> list() {
    synchronized (turn) {
      Optional<String> name = recoveredName();
      if (name.isEmpty()) {
        return Json.object("rows", List.of(), "git", List.of(), "notes", said, "seen", "");
      }
      try (Held held = Held.open(project, name.get())) {
        ChangeSet set = held.compare().changeSet();
        Map<String, Object> listing = new ChangeRows(host, set, true).describe();
        said.addAll(set.notes());
        listing.putAll(Json.object("notes", said, "seen", state(set)));
        return listing;
      }
    }
  }

  Map<String, Object> patch(String seen, List<Long> numbers) {
    return on(
        seen,
        (held, _, rows) -> {
          String text =
              Report.ofAll(
                      host, new ChangeSet(held.name(), project.root(), rows.of(numbers), List.of()))
                  .excerpt(MAX_PATCH);
          return Json.object("text", text, "cut", !text.isEmpty() && !text.endsWith("\n"));
        });
  }

  List<String> apply(String seen, List<Long> numbers, Consent consent) {
    return on(
        seen,
        (_, comparison, rows) -> {
          List<Change> all = comparison.changeSet().changes();
          List<Change> settled = new ArrayList<>();
          for (Change change : Selection.whole(all, rows.withFolders(rows.of(numbers)))) {
            settled.add(settle(change, comparison, consent));
          }
          if (settled.isEmpty()) {
            throw new BermException(
                "nothing was changed: those changes need others, such as their folder's; choose those too");
          }
          comparison.apply(settled, said::add);
          said.addFirst("Applied " + tally(settled, all) + ". To take that back: berm undo");
          return said;
        });
  }

  private static Change settle(Change change, Comparison comparison, Consent consent) {
    if (change.guarded() && !consent.guarded()) {
      throw new BermException(
          "nothing was changed: the host may run what "
              + change.path()
              + " says, so it needs your consent");
    }
    if (!change.conflict()) {
      return change;
    }
    return (consent.merge() ? comparison.merged(change) : Optional.<Change>empty())
        .or(() -> Optional.of(change).filter(_ -> consent.force()))
        .orElseThrow(() ->
            new BermException(
                "nothing was changed: the host has changed "
                    + change.path()
                    + " too"
                    + (consent.merge() ? ", and the two cannot be merged" : "")
                    + "; leave it out, or agree to replace the host's version"));
  }

  List<String> discard(String seen, List<Long> numbers) {
    return on(
        seen,
        (held, comparison, rows) -> {
          List<Change> all = comparison.changeSet().changes();
          List<Change> chosen = Selection.withDependants(all, rows.of(numbers));
          if (rows.areAll(numbers)) {
            held.discardAll();
            chosen = all;
          } else {
            comparison.discard(chosen);
          }
          said.addFirst("Discarded " + tally(chosen, all) + ".");
          return said;
        });
  }

  private static String tally(List<Change> done, List<Change> all) {
    int left = all.size() - done.size();
    return Quantity.count(done.size(), "change")
        + (left > 0 ? ", with " + left + " still held" : "");
  }

  private <T> T on(String seen, Work<T> work) {
    synchronized (turn) {
      try (Held held = Held.open(project, recoveredName().orElseThrow(Review::stale))) {
        Comparison comparison = held.compare();
        ChangeSet set = comparison.changeSet();
        if (!state(set).equals(seen)) {
          throw stale();
        }
        return work.perform(held, comparison, new ChangeRows(host, set, false));
      } catch (IOException e) {
        throw new BermException(
            "discard the changes", e, "check the permissions in " + project.state());
      }
    }
  }

  private static BermException stale() {
    return new BermException(
        "nothing was changed: the held changes or the host's files are no longer as shown; look at them again");
  }

  /** First concludes what a killed Berm left in the project, as every command does. */
  private Optional<String> recoveredName() {
    Recovery.run(project, said::add);
    Mirrors.recover(host, project, said::add);
    return Held.names(project).stream()
        .filter(name -> Held.runs(project, name).contains(run))
        .findFirst();
  }

  /** Only a further run writes to the held side. The host's side is known by its inodes' times. */
  private String state(ChangeSet set) {
    MessageDigest digest = Digest.start("SHA-256");
    digest.update(OsText.encode(Held.runs(project, set.run()).toString()));
    for (Change change : set.changes()) {
      List<Object> facts =
          List.of(
              change.path(),
              change.guarded(),
              change.conflict(),
              change.after().map(own -> List.of(own.kind(), own.mode())),
              Stat.of(change.path())
                  .map(found ->
                      found.kind() == Stat.Kind.FOLDER
                          ? found.mode() + ""
                          : found.inode() + " " + found.changed()));
      digest.update(OsText.encode(facts + "\0"));
    }
    return HexFormat.of().formatHex(digest.digest());
  }
}
