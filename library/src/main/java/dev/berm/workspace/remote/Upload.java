package dev.berm.workspace.remote;

import static java.util.Objects.requireNonNull;

import dev.berm.BermException;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Quantity;
import dev.berm.core.os.Stat;
import dev.berm.os.Diagnostics;
import dev.berm.workspace.remote.CopyEntry.Stamp;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Makes a remote copy equal to a {@link VisibleTree}, and sends only what differs. */
final class Upload {
  private final CopyChannel channel;
  private final VisibleTree tree;
  private final byte[] chunk = new byte[CopyChannel.CHUNK];

  /** The paths to send, parents first. */
  private final List<FilePath> due = new ArrayList<>();

  private long dueBytes;

  Upload(CopyChannel channel, VisibleTree tree) {
    this.channel = channel;
    this.tree = tree;
  }

  /**
   * An entry stays only if the remote has the very stamp that Berm recorded for it. So whatever an
   * earlier run left there is removed or replaced, unless the user has the same here.
   *
   * @return what the remote then has
   */
  Map<FilePath, CopyFolder> run(
      Map<FilePath, CopyChannel.Listed> listing,
      Map<FilePath, CopyFolder> earlier,
      Diagnostics diagnostics)
      throws IOException {
    for (FilePath path : listing.keySet()) {
      if (!tree.folders.containsKey(path) && tree.folders.containsKey(path.parent())) {
        channel.remove(path);
      }
    }
    Map<FilePath, CopyFolder> folders = new LinkedHashMap<>();
    List<FilePath> changed = new ArrayList<>();
    for (Map.Entry<FilePath, VisibleTree.Folder> entry : tree.folders.entrySet()) {
      FilePath path = entry.getKey();
      CopyFolder before = earlier.getOrDefault(path, CopyFolder.UNKNOWN);
      folders.put(path, before);
      if (compare(path, entry.getValue(), before, listing.get(path))) {
        changed.add(path);
      }
    }
    if (dueBytes >= CopyChannel.NOTABLE_BYTES) {
      diagnostics.report(
          "sending " + Quantity.roughSize(dueBytes) + " in " + Quantity.count(due.size(), "path"));
    }
    for (FilePath path : due) {
      put(path);
    }
    for (FilePath path : changed) {
      channel.list(path);
    }
    channel.endRequests();
    for (FilePath path : changed) {
      folders.put(path, record(path, channel.readFolder()));
    }
    channel.readEnd();
    return folders;
  }

  /** Returns whether the folder's record is out of date. */
  private boolean compare(
      FilePath path,
      VisibleTree.Folder wanted,
      CopyFolder before,
      CopyChannel.@Nullable Listed listed)
      throws IOException {
    boolean changed = listed == null || listed.files().isPresent() || listed.mode() != before.mode;
    if (!changed && tree.unchanged.contains(path)) {
      return false;
    }
    int dueBefore = due.size();
    if (!path.isRoot() && (listed == null || listed.mode() != wanted.mode())) {
      due.add(path);
    }
    Map<String, CopyEntry> known = before.files();
    Map<String, CopyEntry> there = listed == null ? Map.of() : listed.files().orElse(known);
    for (String name : there.keySet()) {
      if (!wanted.files().containsKey(name)) {
        channel.remove(path.child(name));
        changed = true;
      }
    }
    wanted
        .files()
        .forEach((name, item) -> {
          if (!isThere(item, known.get(name), there.get(name))) {
            due.add(path.child(name));
            dueBytes += item.entry().size();
          }
        });
    return changed || due.size() > dueBefore;
  }

  private boolean isThere(
      VisibleTree.Item item, @Nullable CopyEntry known, @Nullable CopyEntry listed) {
    CopyEntry wanted = item.entry();
    if (known == null
        || listed == null
        || wanted.mode() != listed.mode()
        || !known.isUnchangedIn(listed)) {
      return false;
    }
    FilePath file = item.file();
    boolean wasFetched = known.origin().isHash() && wanted.size() == listed.size();
    return known
        .origin()
        .matches(
            file != null && wasFetched ? Stamp.ofContent(file, wanted.size()) : wanted.origin());
  }

  private CopyFolder record(FilePath path, CopyChannel.Listed listed) {
    Map<String, VisibleTree.Item> sent = requireNonNull(tree.folders.get(path)).files();
    Map<String, CopyEntry> files = new LinkedHashMap<>(listed.files().orElse(Map.of()));
    files.keySet().retainAll(sent.keySet());
    files.replaceAll((name, entry) -> entry.with(requireNonNull(sent.get(name)).entry().origin()));
    return CopyFolder.of(listed.mode(), listed.digest(), files);
  }

  private void put(FilePath path) throws IOException {
    VisibleTree.Folder folder = tree.folders.get(path);
    if (folder != null) {
      channel.put(path, CopyEntry.ofFolder(folder.mode()));
      return;
    }
    VisibleTree.Item item = requireNonNull(tree.filesBeside(path).get(path.name()));
    FilePath file = item.file();
    if (file == null) {
      putText(path, item.entry(), item.text());
    } else if (item.entry().kind() == Stat.Kind.FILE) {
      putFile(path, item.entry(), file);
    } else {
      Optional<String> target = NoFollowFiles.readLink(file);
      if (target.isPresent()) {
        putText(path, item.entry(), target.get());
      } else {
        channel.remove(path); // the user has removed it since the scan
      }
    }
  }

  private void putText(FilePath path, CopyEntry entry, String text) throws IOException {
    channel.put(path, entry);
    byte[] content = OsText.encode(text);
    if (entry.kind() == Stat.Kind.FILE) {
      putContent(new ByteArrayInputStream(content));
    } else {
      channel.putChunk(content, content.length);
    }
  }

  private void putFile(FilePath path, CopyEntry entry, FilePath file) throws IOException {
    Fd opened;
    try {
      opened = NoFollowFiles.open(file);
    } catch (Errno e) {
      if (e.isAbsence()) {
        channel.remove(path); // the user has removed it since the scan
      } else if (e.number() == Errno.EACCES || e.number() == Errno.EPERM) {
        tree.withhold(path, false);
        put(path);
      } else {
        throw unreadable(file, e);
      }
      return;
    }
    try (Fd fd = opened) {
      channel.put(path, entry);
      // The size may have changed since the scan, and a file must not arrive cut short.
      putContent(fd.stream(0, Stat.of(fd).size()));
    } catch (Errno e) {
      throw unreadable(file, e);
    }
  }

  private static BermException unreadable(FilePath file, Errno cause) {
    return new BermException("send " + file, cause, "try again, or leave it out with --hide");
  }

  private void putContent(InputStream content) throws IOException {
    for (int length; (length = content.read(chunk)) > 0; ) {
      channel.putChunk(chunk, length);
    }
    channel.putChunk(chunk, 0);
  }
}
