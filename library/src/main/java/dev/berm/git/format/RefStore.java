package dev.berm.git.format;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** The refs and reflogs of one git folder, whether they are loose, packed or in reftables. */
public final class RefStore {
  private static final int ATTEMPTS = 5;

  private final RefView view;
  private final NavigableMap<String, String> values = new TreeMap<>();
  final List<Reftable> tables = new ArrayList<>();
  private Map<String, String> packed = Map.of();
  private boolean complete = true;
  private @Nullable Map<String, NavigableMap<Long, String>> tableLogs;

  /** A damaged loose ref is passed over, as it is by git. */
  public RefStore(RefView view) throws IOException {
    this.view = view;
    if (usesTables()) {
      readTables();
    } else {
      readFiles();
    }
  }

  /** Reads a git folder, retrying while git compacts its reftables. Fails if it has no HEAD. */
  public static RefStore of(FilePath gitFolder) throws IOException {
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
      RefStore store = new RefStore(RefView.of(gitFolder));
      if (store.isComplete()) {
        return store;
      }
    }
    throw new IOException("its HEAD or one of its reftables is missing");
  }

  /** Like {@link #of}, and empty if the repository is gone or damaged. */
  public static Optional<RefStore> ifReadable(FilePath gitFolder) {
    try {
      return Optional.of(of(gitFolder));
    } catch (IOException e) {
      return Optional.empty();
    }
  }

  private void readFiles() throws IOException {
    List<String> names = new ArrayList<>(view.beneath("refs"));
    names.add(RefFiles.HEAD);
    for (String name : names) {
      if (RefFiles.isLoose(name)) {
        view.read(name).flatMap(RefFiles::value).ifPresent(value -> values.put(name, value));
      }
    }
    packed = PackedRefs.values(view.read(RefFiles.PACKED).orElse(new byte[0]));
    packed.forEach(values::putIfAbsent);
  }

  private void readTables() throws IOException {
    long size = 0;
    for (String name : tableNames()) {
      Optional<byte[]> content = view.read(RefFiles.TABLES + name);
      complete &= content.isPresent();
      if (content.isPresent()) {
        Reftable table = new Reftable(content.get());
        tables.add(table);
        table.refs().forEach((ref, value) -> values.compute(ref, (_, _) -> value.orElse(null)));
        size += content.get().length + table.textSize();
        requireSmall(size);
      }
    }
  }

  private static void requireSmall(long size) throws IOException {
    if (size > 2L * RefFiles.MAX_FILE) {
      throw new IOException("too many refs");
    }
  }

  public List<String> tableNames() throws IOException {
    return Reftable.names(view.read(RefFiles.TABLE_LIST).orElse(new byte[0]));
  }

  public RefView view() {
    return view;
  }

  public boolean usesTables() {
    return view.has(RefFiles.TABLE_LIST);
  }

  /** Whether it has a HEAD, and every table that its list names. */
  public boolean isComplete() {
    return complete && view.has(RefFiles.HEAD) && values.containsKey(RefFiles.HEAD);
  }

  public Optional<String> value(String name) {
    return Optional.ofNullable(values.get(name));
  }

  public NavigableMap<String, String> values() {
    return Collections.unmodifiableNavigableMap(values);
  }

  public Optional<String> packedValue(String name) {
    return Optional.ofNullable(packed.get(name));
  }

  /** The deletions of the refs that have a file/folder conflict with what an edit leaves. */
  public List<RefEdit> deletionsFor(RefEdit edit) {
    String name = edit.name();
    List<String> others = new ArrayList<>(values.subMap(name + "/", name + "0").keySet());
    for (int slash = name.indexOf('/'); slash >= 0; slash = name.indexOf('/', slash + 1)) {
      others.add(name.substring(0, slash));
    }
    return others.stream()
        .filter(other -> edit.after().isPresent() && values.containsKey(other))
        .map(other -> new RefEdit(other, value(other), Optional.empty(), ReflogEdit.NONE))
        .toList();
  }

  /** The names of the refs to which another store gives another value, or none. */
  public Set<String> differingFrom(RefStore other) {
    Set<String> names = new TreeSet<>(values.keySet());
    names.addAll(other.values.keySet());
    names.removeIf(name -> value(name).equals(other.value(name)));
    return names;
  }

  /** The names of the refs that have a log. */
  public Set<String> logged() throws IOException {
    Set<String> names = new TreeSet<>(tableLogs().keySet());
    if (!usesTables()) {
      view.beneath("logs").forEach(file -> names.add(file.substring(RefFiles.LOGS.length())));
    }
    names.removeIf(name -> !RefFiles.isName(name));
    return names;
  }

  /** The lines of a ref's log, the oldest first. */
  public List<String> log(String name) throws IOException {
    return usesTables()
        ? List.copyOf(numberedLog(name).values())
        : OsText.split(OsText.decode(view.read(RefFiles.LOGS + name).orElse(new byte[0])), '\n');
  }

  NavigableMap<Long, String> numberedLog(String name) throws IOException {
    return tableLogs().getOrDefault(name, Collections.emptyNavigableMap());
  }

  private Map<String, NavigableMap<Long, String>> tableLogs() throws IOException {
    if (tableLogs == null) {
      Map<String, NavigableMap<Long, String>> logs = new HashMap<>();
      long size = 0;
      for (Reftable table : tables) {
        for (Reftable.Log log : table.logs()) {
          logs.computeIfAbsent(log.name(), _ -> new TreeMap<>())
              .compute(log.index(), (_, _) -> log.line().orElse(null));
        }
        size += table.textSize();
        requireSmall(size);
      }
      tableLogs = logs;
    }
    return tableLogs;
  }
}
