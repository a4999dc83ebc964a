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
  private static final long NOTABLE_BYTES = 100 << 20;

  private final CopyChannel channel;
  private final VisibleTree tree;
  private final Map<FilePath, CopyEntry> entries;
  private final byte[] chunk = new byte[CopyChannel.CHUNK];

  Upload(CopyChannel channel, VisibleTree tree) {
    this.channel = channel;
    this.tree = tree;
    this.entries = LinkedHashMap.newLinkedHashMap(tree.items.size());
  }

  /**
   * An entry stays only if the remote lists the very stamp that Berm recorded for it. So whatever
   * an earlier run left there is removed or replaced, unless the user has the same here.
   *
   * @return what the remote then has
   */
  Map<FilePath, CopyEntry> run(
      Map<FilePath, CopyEntry> listing, Map<FilePath, CopyEntry> earlier, Diagnostics diagnostics)
      throws IOException {
    for (FilePath path : listing.keySet()) {
      if (!tree.items.containsKey(path)) {
        VisibleTree.Item parent = tree.items.get(path.parent());
        if (parent == null ? path.parent().isRoot() : parent.entry().isFolder()) {
          channel.remove(path);
        }
      }
    }
    List<FilePath> due = new ArrayList<>();
    long bytes = 0;
    for (Map.Entry<FilePath, VisibleTree.Item> item : tree.items.entrySet()) {
      CopyEntry wanted = item.getValue().entry();
      CopyEntry listed = listing.get(item.getKey());
      if (listed != null && isThere(item.getValue(), earlier.get(item.getKey()), listed)) {
        entries.put(item.getKey(), wanted.with(listed.there(), wanted.origin()));
      } else {
        entries.put(item.getKey(), wanted);
        due.add(item.getKey());
        bytes += wanted.size();
      }
    }
    if (bytes >= NOTABLE_BYTES) {
      diagnostics.report(
          "sending " + Quantity.roughSize(bytes) + " in " + Quantity.count(due.size(), "path"));
    }
    for (FilePath path : due) {
      put(path, requireNonNull(tree.items.get(path)));
    }
    channel.endRequests();
    for (FilePath path : due) {
      CopyEntry sent = entries.get(path);
      if (sent != null) {
        entries.put(path, sent.with(channel.readStamp(), sent.origin()));
      }
    }
    channel.readEnd();
    return entries;
  }

  private boolean isThere(VisibleTree.Item item, @Nullable CopyEntry earlier, CopyEntry listed) {
    CopyEntry wanted = item.entry();
    if (wanted.mode() != listed.mode() || wanted.isFolder()) {
      return wanted.mode() == listed.mode();
    }
    if (earlier == null || !earlier.isUnchangedIn(listed)) {
      return false;
    }
    FilePath file = item.file();
    boolean wasFetched = earlier.origin().isHash() && wanted.size() == listed.size();
    return earlier
        .origin()
        .matches(file != null && wasFetched ? hash(file, wanted) : wanted.origin());
  }

  /** Links are not compared, since they cost no more to send. */
  private Stamp hash(FilePath file, CopyEntry entry) {
    try (Fd fd = NoFollowFiles.open(file);
        InputStream content = fd.stream(0, entry.size())) {
      Stamp hash = Stamp.OF_NOTHING;
      for (int length; (length = content.readNBytes(chunk, 0, chunk.length)) > 0; ) {
        hash = hash.then(chunk, length);
      }
      return hash;
    } catch (IOException _) {
      return Stamp.UNKNOWN;
    }
  }

  private void put(FilePath path, VisibleTree.Item item) throws IOException {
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
        forget(path);
      }
    }
  }

  private void putText(FilePath path, CopyEntry entry, String text) throws IOException {
    channel.put(path, entry);
    byte[] content = OsText.encode(text);
    if (entry.kind() == Stat.Kind.FILE) {
      putContent(new ByteArrayInputStream(content));
    } else if (entry.kind() == Stat.Kind.LINK) {
      channel.putChunk(content, content.length);
    }
  }

  private void putFile(FilePath path, CopyEntry entry, FilePath file) throws IOException {
    Fd opened;
    try {
      opened = NoFollowFiles.open(file);
    } catch (Errno e) {
      if (e.isAbsence()) {
        forget(path);
      } else if (e.number() == Errno.EACCES || e.number() == Errno.EPERM) {
        CopyEntry empty = tree.withhold(path, false).entry();
        entries.put(path, empty);
        putText(path, empty, "");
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

  /** For a file that the user has removed since the scan. */
  private void forget(FilePath path) throws IOException {
    entries.remove(path);
    channel.remove(path);
  }
}
