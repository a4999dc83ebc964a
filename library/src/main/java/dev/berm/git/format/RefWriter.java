package dev.berm.git.format;

import dev.berm.core.os.OsText;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;

/** Works out which files of a git folder must change, and how, for some refs to change. */
public final class RefWriter {
  private RefWriter() {}

  /** Each file's new content by its path in the git folder, and empty for one that must go. */
  public static NavigableMap<String, Optional<byte[]>> files(
      RefStore store, Collection<RefEdit> edits, GitObjects objects) throws IOException {
    return store.usesTables() ? asTable(store, edits, objects) : asFiles(store, edits);
  }

  private static NavigableMap<String, Optional<byte[]>> asFiles(
      RefStore store, Collection<RefEdit> edits) throws IOException {
    NavigableMap<String, Optional<byte[]>> files = new TreeMap<>();
    Set<String> unpacked = new HashSet<>();
    for (RefEdit edit : edits) {
      String name = edit.name();
      if (edit.moves()) {
        files.put(name, edit.after().map(value -> lines(List.of(value))));
      }
      if (edit.after().isEmpty()) {
        store.packedValue(name).ifPresent(_ -> unpacked.add(name));
        files.put(RefFiles.LOGS + name, Optional.empty());
      } else if (!edit.log().isEmpty()) {
        List<String> log = edit.log().applyTo(store.log(name));
        files.put(RefFiles.LOGS + name, log.isEmpty() ? Optional.empty() : Optional.of(lines(log)));
      }
    }
    if (!unpacked.isEmpty()) {
      byte[] packed = store.view().read(RefFiles.PACKED).orElse(new byte[0]);
      files.put(RefFiles.PACKED, Optional.of(PackedRefs.without(packed, unpacked)));
    }
    RefView present = store.view();
    files.entrySet().removeIf(file -> file.getValue().isEmpty() && !present.has(file.getKey()));
    return files;
  }

  private static NavigableMap<String, Optional<byte[]>> asTable(
      RefStore store, Collection<RefEdit> edits, GitObjects objects) throws IOException {
    ReftableWriter table = new ReftableWriter(store.tables.getLast());
    for (RefEdit edit : edits) {
      String name = edit.name();
      if (edit.moves()) {
        Optional<String> peeled =
            edit.after().map(objects::peel).filter(chain -> chain.size() > 1).map(List::getLast);
        table.setRef(name, edit.after(), peeled.filter(GitObjects::isId));
      }
      List<String> log = edit.after().isEmpty() ? List.of() : edit.log().applyTo(store.log(name));
      table.setLog(name, store.numberedLog(name), log);
    }
    NavigableMap<String, Optional<byte[]>> files = new TreeMap<>();
    if (!table.isEmpty()) {
      List<String> names = new ArrayList<>(store.tableNames());
      names.add(table.newName());
      files.put(RefFiles.TABLES + names.getLast(), Optional.of(table.content()));
      files.put(RefFiles.TABLE_LIST, Optional.of(lines(names)));
    }
    return files;
  }

  private static byte[] lines(List<String> lines) {
    return OsText.encode(String.join("\n", lines) + "\n");
  }
}
