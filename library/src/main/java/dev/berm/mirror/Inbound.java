package dev.berm.mirror;

import dev.berm.git.SafeConfig;
import dev.berm.sys.Contents;
import dev.berm.sys.Entries;
import dev.berm.sys.Errno;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import dev.berm.text.OsText;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Brings the host's changes into the copy. */
final class Inbound {
  private final Ledger ledger;
  private final Report report;

  Inbound(Ledger ledger, Report report) {
    this.ledger = ledger;
    this.report = report;
  }

  /** Makes the copy, which nothing uses yet. */
  void fill() throws IOException {
    ExactFiles.makeFolders(ledger.inCopy("."));
    Terms terms = ledger.terms;
    for (Map.Entry<String, String> entry :
        new TreeMap<>(Stamps.scan(terms.folder(), terms.mounted(), false)).entrySet()) {
      String name = entry.getKey();
      try {
        fill(name, entry.getValue());
        ledger.put(name, entry.getValue(), Stamps.of(ledger.inCopy(name)));
      } catch (Errno e) {
        // A file that is gone, changing or closed to the user is left to a later pass.
        if (!e.isAbsence() && e.number() != Errno.EAGAIN && e.number() != Errno.EACCES) {
          throw e;
        }
        ExactFiles.remove(ledger.inCopy(name));
      }
    }
    for (String name : terms.mounted()) {
      ExactFiles.makeFolders(ledger.inCopy(name).parent());
      if (Stat.is(ledger.onHost(name), Stat.Kind.FOLDER)) {
        Entries.makeFolder(ledger.inCopy(name));
      } else {
        ExactFiles.create(ledger.inCopy(name)).close();
      }
    }
  }

  private void fill(String name, String host) throws IOException {
    FilePath target = ledger.inCopy(name);
    if (host.equals(Stamps.FOLDER)) {
      Entries.makeFolder(target);
    } else if (!host.isEmpty()) {
      Contents.copy(ledger.onHost(name), target, mode(name));
      if (Stamps.isFile(host) && ledger.terms.filters(name)) {
        Contents.copy(target, ledger.base(name), 0600);
      }
      ledger.offerBase(name, target);
      ledger.keepBase(name);
    }
  }

  /** Git replaces a read-only file by rename as it does any other, while ">>" fails. */
  private int mode(String name) {
    boolean readOnly =
        ledger.terms.guards(name)
            || (ledger.terms.filters(name) && !ledger.made.contains(Terms.parent(name)));
    return readOnly ? 0444 : (Stat.of(ledger.onHost(name)).map(Stat::mode).orElse(0) & 0777) | 0400;
  }

  void receive(String name, String host, String copy) throws IOException {
    FilePath target = ledger.inCopy(name);
    if (!copy.isEmpty()
        && (host.isEmpty() || Stamps.FOLDER.equals(host) != Stamps.FOLDER.equals(copy))) {
      remove(name, copy);
      ledger.put(name, Stamps.ABSENT, Stamps.of(target).equals(copy) ? copy : Stamps.ABSENT);
      return;
    }
    if (host.isEmpty() || host.equals(Stamps.FOLDER)) {
      if (!host.isEmpty()) {
        ExactFiles.makeFolders(target);
      }
      ledger.put(name, host, host);
      return;
    }
    ExactFiles.makeFolders(target.parent());
    try (Draft draft = new Draft(target, ledger.area, "inbound")) {
      if (Stamps.isFile(host) && ledger.terms.filters(name)) {
        String text = withRefusedKeys(name, Ledger.config(ledger.onHost(name)));
        draft.write(OsText.encode(text), mode(name));
        ledger.put(name, host, draft.commit(copy));
        ledger.keepBase(name, text);
      } else {
        draft.copy(ledger.onHost(name), mode(name));
        ledger.offerBase(name, draft.path());
        ledger.put(name, host, draft.commit(copy));
        ledger.keepBase(name);
      }
    }
  }

  private void remove(String name, String copy) throws IOException {
    FilePath target = ledger.inCopy(name);
    if (!copy.equals(Stamps.FOLDER)) {
      try (Draft draft = new Draft(target, ledger.area, "inbound")) {
        draft.delete(copy);
      }
      ExactFiles.remove(ledger.base(name));
    } else if (ExactFiles.list(target).isEmpty()) {
      Entries.removeFolder(target);
      ledger.made.remove(name);
    }
  }

  /** What the host was spared keeps working inside. */
  private String withRefusedKeys(String name, String host) throws IOException {
    Map<String, List<String>> inside = SafeConfig.values(Ledger.config(ledger.base(name)));
    String text = host;
    for (String key : report.refusedKeys(ledger.onHost(name))) {
      text = SafeConfig.with(text, key, inside.getOrDefault(key, List.of()));
    }
    return text;
  }
}
