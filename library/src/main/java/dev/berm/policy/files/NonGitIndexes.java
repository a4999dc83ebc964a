package dev.berm.policy.files;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Stat;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.HexFormat;
import java.util.Optional;

/** What Mercurial and Subversion track. They would commit a file that is shown empty as empty. */
final class NonGitIndexes {
  /** An entry of .hg/dirstate has a state, a mode, a size, a time, and the length of its path. */
  private static final int BEFORE_LENGTH = 13;

  private NonGitIndexes() {}

  static boolean mercurialTracks(FilePath file) {
    return dirstateEntry(file).isPresent();
  }

  /** By size and time, which a sandbox can forge for a file that it has seen masked. */
  static boolean mercurialHasUnchanged(FilePath file, Stat stat) {
    return dirstateEntry(file)
        .filter(entry ->
            entry.get(0) == 'n'
                && entry.getInt(5) == stat.size()
                && entry.getInt(9) == stat.modified() / 1_000_000_000)
        .isPresent();
  }

  private static Optional<ByteBuffer> dirstateEntry(FilePath file) {
    return topOf(file, ".hg")
        .flatMap(top -> {
          byte[] dirstate = NoFollowFiles.readIfPossible(top.resolve(".hg/dirstate"), 256 << 20);
          byte[] path = OsText.encode(file.relativeTo(top));
          byte[] tail = ByteBuffer.allocate(4 + path.length).putInt(path.length).put(path).array();
          int at = new String(dirstate, ISO_8859_1).indexOf(new String(tail, ISO_8859_1));
          return at < BEFORE_LENGTH
              ? Optional.empty()
              : Optional.of(ByteBuffer.wrap(dirstate).slice(at - BEFORE_LENGTH, BEFORE_LENGTH));
        });
  }

  /** Whether the working copy has a pristine text with this content, which is named by its hash. */
  static boolean subversionHas(FilePath file, int maxSize) {
    FilePath top = topOf(file, ".svn").orElse(null);
    byte[] content = top == null ? new byte[0] : NoFollowFiles.readIfPossible(file, maxSize);
    if (top == null || content.length == 0) {
      return false;
    }
    try {
      String hash = HexFormat.of().formatHex(MessageDigest.getInstance("SHA-1").digest(content));
      return Stat.exists(
          top.resolve(".svn/pristine/" + hash.substring(0, 2) + "/" + hash + ".svn-base"));
    } catch (NoSuchAlgorithmException e) {
      throw new IllegalStateException(e);
    }
  }

  private static Optional<FilePath> topOf(FilePath file, String name) {
    for (FilePath folder = file.parent(); !folder.isRoot(); folder = folder.parent()) {
      if (Stat.isFolder(folder.child(name))) {
        return Optional.of(folder);
      }
    }
    return Optional.empty();
  }
}
