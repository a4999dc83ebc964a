package dev.berm.git;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.berm.sys.ExactFiles;
import dev.berm.sys.Fd;
import dev.berm.sys.Stat;
import dev.berm.text.Digest;
import dev.berm.text.FilePath;
import dev.berm.text.OsText;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;

/**
 * Reads git's objects from folders that a sandbox may have written. Whatever is missing, damaged or
 * too large is simply unknown, and an object counts only if it has the hash that was asked for.
 *
 * <p>JGit's own stores are of no use here: they run git to find its settings, write probe files,
 * follow links and alternates, and wait on pipes.
 */
public final class GitObjects implements AutoCloseable {
  private static final Pattern ID = Pattern.compile("[0-9a-f]{40}|[0-9a-f]{64}");
  private static final int MAX_PACKS = 200;
  private static final int MAX_COMMIT = 1 << 20;
  private static final int MAX_TREE = 16 << 20;

  private final List<FilePath> folders;
  private final List<Pack> packs = new ArrayList<>();
  private List<Long> packFolderTimes = List.of();

  /** Takes the real paths of "objects" folders, which need not exist. */
  public GitObjects(List<FilePath> folders) {
    this.folders = List.copyOf(folders);
  }

  /** Whether a text is an object's full name. */
  public static boolean isId(String text) {
    return ID.matcher(text).matches();
  }

  public Optional<byte[]> blob(String id, int maxSize) {
    return read(id, "blob", maxSize);
  }

  /** The commit of this name, or the one that an annotated tag of this name points at. */
  public Optional<Commit> commit(String id) {
    String target =
        read(id, "tag", MAX_COMMIT)
            .flatMap(tag -> OsText.decode(tag).lines().findFirst())
            .map(line -> line.substring(line.indexOf(' ') + 1))
            .orElse(id);
    return read(target, "commit", MAX_COMMIT).map(content -> Commit.parse(target, content));
  }

  /** A folder's entries by their names. */
  public Optional<Map<String, TreeEntry>> tree(String id) {
    return read(id, "tree", MAX_TREE).flatMap(tree -> TreeEntry.parse(tree, id.length() / 2));
  }

  private synchronized Optional<byte[]> read(String id, String type, int maxSize) {
    if (!isId(id)) {
      return Optional.empty();
    }
    for (FilePath folder : folders) {
      Optional<byte[]> content =
          loose(folder.child(id.substring(0, 2)).child(id.substring(2)), type, maxSize);
      if (content.isPresent() && matches(id, type, content.get())) {
        return content;
      }
    }
    for (Pack pack : packs()) {
      Optional<byte[]> content = pack.read(HexFormat.of().parseHex(id), maxSize);
      if (content.isPresent() && matches(id, type, content.get())) {
        return content;
      }
    }
    return Optional.empty();
  }

  private static boolean matches(String id, String type, byte[] content) {
    byte[] header = (type + " " + content.length + "\0").getBytes(US_ASCII);
    return Digest.of(id.length() == 40 ? "SHA-1" : "SHA-256", header, content).equals(id);
  }

  private static Optional<byte[]> loose(FilePath path, String type, int maxSize) {
    try (Fd file = Pack.openFile(path);
        InputStream in = Pack.inflate(file, 0, maxSize + 64L)) {
      StringBuilder header = new StringBuilder();
      for (int b; header.length() < 32 && (b = in.read()) > 0; ) {
        header.append((char) b);
      }
      if (!header.toString().startsWith(type + " ")) {
        return Optional.empty();
      }
      int size = Integer.parseInt(header.substring(type.length() + 1));
      return size > maxSize ? Optional.empty() : Optional.of(in.readNBytes(size));
    } catch (IOException | IllegalArgumentException e) {
      return Optional.empty();
    }
  }

  /** Opens them anew after a fetch or a gc. */
  private List<Pack> packs() {
    List<Long> times =
        folders.stream()
            .map(folder -> Stat.of(folder.child("pack")).map(Stat::changed).orElse(0L))
            .toList();
    if (!times.equals(packFolderTimes)) {
      close();
      packFolderTimes = times;
      for (FilePath folder : folders) {
        ExactFiles.listIfPossible(folder.child("pack")).stream()
            .filter(entry -> entry.name().endsWith(".idx"))
            .limit(MAX_PACKS / folders.size())
            .flatMap(entry -> Pack.open(folder.child("pack").child(entry.name())).stream())
            .forEach(packs::add);
      }
    }
    return packs;
  }

  @Override
  public synchronized void close() {
    packs.forEach(Pack::close);
    packs.clear();
    packFolderTimes = List.of();
  }
}
