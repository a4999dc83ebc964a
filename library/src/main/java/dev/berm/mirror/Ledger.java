package dev.berm.mirror;

import dev.berm.host.StateFile;
import dev.berm.sys.Contents;
import dev.berm.sys.Entries;
import dev.berm.sys.Errno;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Sha256;
import dev.berm.text.FilePath;
import dev.berm.text.Json;
import dev.berm.text.OsText;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/**
 * A copy's place on the disk, and how both sides looked when they were last in step. Only the copy
 * itself is shown to the sandbox.
 */
final class Ledger {
  /** An entry's stamps on the two sides. */
  record Pair(String host, String copy) {}

  private static final Pair UNKNOWN = new Pair(Stamps.ABSENT, Stamps.ABSENT);
  private static final int MAX_SIZE = 256 << 20;

  final FilePath area;
  final Terms terms;

  /** The folders on the host that were made for the sandbox. */
  final Set<String> made = new TreeSet<>();

  private final Map<String, Pair> pairs = new HashMap<>();
  private boolean changed = true;

  Ledger(FilePath area, Terms terms) {
    this.area = area;
    this.terms = terms;
  }

  /** Empty if the run ended before its copy was complete. */
  static Optional<Ledger> read(FilePath area) {
    Map<String, Object> stored = StateFile.read(area.child("ledger.json"));
    if (stored.isEmpty()) {
      return Optional.empty();
    }
    Ledger ledger = new Ledger(area, Terms.read(stored));
    ledger.made.addAll(Terms.names(stored, "made"));
    for (Object item : Json.list(stored, "entries")) {
      List<?> row = (List<?>) item;
      ledger.put(row.get(0).toString(), row.get(1).toString(), row.get(2).toString());
    }
    return Optional.of(ledger);
  }

  void save() {
    if (changed) {
      List<Object> rows = new ArrayList<>();
      pairs.forEach((name, pair) -> rows.add(List.of(name, pair.host, pair.copy)));
      Map<String, Object> stored = terms.describe();
      stored.putAll(Json.object("made", List.copyOf(made), "entries", rows));
      StateFile.write(area.child("ledger.json"), stored);
      changed = false;
    }
  }

  /** The ledger goes first: with it, a copy that is half removed would read as deletions. */
  void remove() throws Errno {
    ExactFiles.remove(area.child("ledger.json"));
    Entries.removeTree(area);
  }

  FilePath onHost(String name) {
    return terms.folder().resolve(name);
  }

  FilePath inCopy(String name) {
    return area.child("git").resolve(name);
  }

  Set<String> names() {
    return pairs.keySet();
  }

  Pair get(String name) {
    return pairs.getOrDefault(name, UNKNOWN);
  }

  void put(String name, String host, String copy) {
    changed = true;
    if (host.isEmpty() && copy.isEmpty()) {
      pairs.remove(name);
    } else {
      pairs.put(name, new Pair(host, copy));
    }
  }

  /** What the copy's file held when last in step, for the files that get merged. */
  FilePath base(String name) {
    return area.child("base-".concat(Sha256.hex(OsText.encode(name))));
  }

  static boolean isPackedRefs(FilePath path) {
    return path.name().equals("packed-refs");
  }

  /**
   * Sets a file's content aside, for {@link #keepBase(String)} to make it the base once the sides
   * are in step. By then git may have replaced the file.
   */
  void offerBase(String name, FilePath file) throws Errno {
    if (hasBase(name)) {
      ExactFiles.remove(offered());
      // A second name costs no copy, and git replaces these files rather than write to them.
      if (!file.within(area) || !Entries.tryHardLink(file, offered())) {
        Contents.copy(file, offered(), 0600);
      }
    }
  }

  private FilePath offered() {
    return area.child("offered");
  }

  private boolean hasBase(String name) {
    return inCopy(name).name().equals("index") || isPackedRefs(inCopy(name));
  }

  void keepBase(String name) throws Errno {
    if (hasBase(name)) {
      Entries.replace(offered(), base(name));
    }
  }

  void keepBase(String name, String config) throws IOException {
    ExactFiles.replace(base(name), out -> out.write(OsText.encode(config)));
  }

  static byte[] content(FilePath file) throws IOException {
    return ExactFiles.read(file, MAX_SIZE).orElse(new byte[0]);
  }

  static String config(FilePath file) throws IOException {
    return OsText.decode(ExactFiles.read(file, 4 << 20).orElse(new byte[0]));
  }
}
