package dev.berm.mirror;

import dev.berm.BermException;
import dev.berm.git.GitFile;
import dev.berm.host.Host;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Fd;
import dev.berm.text.FilePath;
import dev.berm.text.OsText;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Consumer;

/** One git folder and the sandbox's copy of it. */
final class Mirror {
  private static final int MAX_PASSES = 4;

  private final Ledger ledger;
  private final Fd lock;
  private final Report report;
  private final Inbound inbound;
  private final Outbound outbound;
  private final Set<FilePath> folders = new HashSet<>();
  private boolean busy;
  private boolean unread;

  /** The lock is on the ledger's area, and tells other commands that the copy is in use. */
  Mirror(Host host, Ledger ledger, Fd lock, Report report) {
    this.ledger = ledger;
    this.lock = lock;
    this.report = report;
    this.inbound = new Inbound(ledger, report);
    this.outbound = new Outbound(host, ledger, report);
    folders.addAll(tops());
  }

  private List<FilePath> tops() {
    return List.of(ledger.terms.folder(), ledger.inCopy("."));
  }

  FilePath fill() throws IOException {
    inbound.fill();
    ledger.save();
    return ledger.inCopy(".");
  }

  /** The folders of both sides, as of the last pass. */
  Set<FilePath> folders() {
    return folders;
  }

  /** Whether the sandbox's changes wait for a lock of the host's git. */
  boolean isBusy() {
    return busy;
  }

  boolean withholds() {
    return outbound.withholds();
  }

  /** Brings the sides into step. A merge or a change of type takes more than one pass. */
  void settle(Phase phase) {
    try {
      for (int count = 0; count < MAX_PASSES && pass(phase); count++) {
        ledger.save();
      }
      unread = false;
      report.forget(ledger.terms.folder());
    } catch (IOException | BermException e) {
      unread = true;
      report.mention(
          ledger.terms.folder(),
          "could not be brought up to date: "
              + (e instanceof IOException cause ? BermException.reason(cause) : e.getMessage()));
    }
  }

  private boolean pass(Phase phase) throws IOException {
    reopenStores();
    Terms terms = ledger.terms;
    Map<String, String> host = Stamps.scan(terms.folder(), terms.mounted(), false);
    Map<String, String> copy = Stamps.scan(ledger.inCopy("."), terms.mounted(), true);
    Set<String> names = new HashSet<>(ledger.names());
    names.addAll(host.keySet());
    names.addAll(copy.keySet());
    folders.retainAll(tops());
    NavigableMap<String, String> additions = new TreeMap<>();
    NavigableSet<String> deletions = new TreeSet<>();
    for (String name : names) {
      String onHost = host.getOrDefault(name, Stamps.ABSENT);
      String inCopy = copy.getOrDefault(name, Stamps.ABSENT);
      Ledger.Pair last = ledger.get(name);
      if (onHost.equals(Stamps.FOLDER) && inCopy.equals(Stamps.FOLDER)) {
        folders.addAll(List.of(ledger.onHost(name), ledger.inCopy(name)));
      }
      if (!inCopy.equals(last.copy()) || (phase == Phase.RUNNING && !onHost.equals(last.host()))) {
        String newer = inCopy.equals(last.copy()) ? onHost : inCopy;
        if (newer.isEmpty()) {
          deletions.add(name);
        } else {
          additions.put(rank(name, newer) + name, name);
        }
      }
    }
    List<String> order = new ArrayList<>(additions.values());
    order.addAll(deletions.descendingSet());
    busy = false;
    boolean progress = false;
    for (String name : order) {
      Ledger.Pair last = ledger.get(name);
      reconcile(
          name,
          host.getOrDefault(name, Stamps.ABSENT),
          copy.getOrDefault(name, Stamps.ABSENT),
          phase);
      progress |=
          !last.host().equals(ledger.get(name).host())
              || !last.copy().equals(ledger.get(name).copy());
    }
    return progress;
  }

  /** What is referred to goes before what refers to it, a submodule's index before its parent's. */
  private static String rank(String name, String stamp) {
    List<String> names = OsText.split(name, '/');
    GitFile kind = GitFile.of(names);
    if (stamp.equals(Stamps.FOLDER)) {
      return "0";
    }
    if (names.getLast().equals("index")) {
      return "3" + (char) ('z' - names.size());
    }
    return kind == GitFile.OBJECT ? "1" : names.getLast().equals("HEAD") ? "4" : "2";
  }

  private void reconcile(String name, String host, String copy, Phase phase) {
    Ledger.Pair last = ledger.get(name);
    boolean sends =
        !copy.equals(last.copy())
            && (host.equals(last.host()) || !outbound.isOnlyRefreshed(name, ledger.inCopy(name)));
    // A listing can miss a name that is being replaced, which must not pass for a deletion.
    if (!Stamps.of(sends ? ledger.inCopy(name) : ledger.onHost(name)).equals(sends ? copy : host)) {
      return;
    }
    try {
      if (sends) {
        outbound.send(name, host, copy, phase);
      } else if (phase == Phase.RUNNING) {
        inbound.receive(name, host, copy);
      }
    } catch (Draft.Busy e) {
      busy |= sends;
    } catch (IOException e) {
      if (sends) { // tried again in each pass; the user hears of it if it never works
        report.fail(ledger.onHost(name), ledger.inCopy(name), BermException.reason(e));
      }
    }
  }

  /** If it cannot enter these, git skips the git folder and tries the work tree as a bare one. */
  private void reopenStores() throws IOException {
    for (String name : ledger.terms.mounted()) {
      FilePath store = ledger.onHost(name);
      if ((store.name().equals("objects") || store.name().equals("refs"))
          && !ledger.terms.guards(name)
          && ExactFiles.isClosed(store)) {
        ExactFiles.reopen(store);
      }
    }
  }

  /** Removes what a killed Berm left in the host's folder. */
  static void clearDrafts(Ledger ledger) throws IOException {
    Terms terms = ledger.terms;
    Draft.clear(terms.folder(), ledger.area.name());
    for (Map.Entry<String, String> entry :
        Stamps.scan(terms.folder(), terms.mounted(), false).entrySet()) {
      if (entry.getValue().equals(Stamps.FOLDER)) {
        Draft.clear(ledger.onHost(entry.getKey()), ledger.area.name());
      }
    }
  }

  /**
   * Tells the user what the host did not get, and removes the copy unless there is more to send.
   */
  void conclude(FilePath kept, Consumer<String> tell) {
    try (lock) {
      if (busy || unread) {
        report.tell(Optional.empty(), tell);
        tell.accept(
            (busy ? "the host's git holds a lock in " : "not all changes have reached ")
                + ledger.terms.folder()
                + "; the rest wait in "
                + ledger.inCopy(".")
                + " for the next berm command in this project");
      } else {
        report.tell(Optional.of(kept.child(ledger.area.name())), tell);
        ledger.remove();
      }
    } catch (IOException e) {
      tell.accept(
          "cannot clear "
              + ledger.area
              + ": "
              + BermException.reason(e)
              + "; the next command tries again");
    }
  }
}
