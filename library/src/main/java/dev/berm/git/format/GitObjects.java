package dev.berm.git.format;

import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.zip.DeflaterOutputStream;
import org.jspecify.annotations.Nullable;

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
  private static final int MAX_ALTERNATES = 16;
  private static final int MAX_COMMIT = 1 << 20;
  private static final int MAX_TREE = 16 << 20;

  private final List<FilePath> folders;
  private final Function<String, Optional<FilePath>> files;
  private final List<String> moreIndexes;
  private final List<Pack> packs = new ArrayList<>();
  private @Nullable List<Long> packFolderTimes;
  private boolean tooManyPacks;

  /** Takes the real paths of "objects" folders, which need not exist. */
  public GitObjects(List<FilePath> folders) {
    this(folders, _ -> Optional.empty(), List.of());
  }

  /**
   * Also reads object files that are stored elsewhere, such as held ones.
   *
   * @param files finds such a file by its path relative to an objects folder
   * @param moreIndexes the relative paths of the pack indexes among those files
   */
  public GitObjects(
      List<FilePath> folders,
      Function<String, Optional<FilePath>> files,
      List<String> moreIndexes) {
    this.folders = List.copyOf(folders);
    this.files = files;
    this.moreIndexes = moreIndexes;
  }

  /** An objects folder and its alternates, which is where git looks for an object. */
  public static List<FilePath> withAlternates(FilePath objects) {
    return alternates(objects).stream().map(ResolvedPath::real).toList();
  }

  /** The same, as each is spelled. */
  public static List<ResolvedPath> alternates(FilePath objects) {
    List<ResolvedPath> all = new ArrayList<>(List.of(ResolvedPath.of(objects)));
    for (int i = 0; i < all.size(); i++) {
      FilePath folder = all.get(i).real();
      for (String line : OsText.split(OsText.ofFile(folder.resolve("info/alternates")), '\n')) {
        if (!line.startsWith("#") && all.size() < MAX_ALTERNATES) {
          ResolvedPath other = ResolvedPath.of(folder, line);
          if (all.stream().noneMatch(known -> known.real().equals(other.real()))) {
            all.add(other);
          }
        }
      }
    }
    return all;
  }

  /** The path of a loose object in a folder of objects. */
  public static String loosePath(String id) {
    return id.substring(0, 2) + "/" + id.substring(2);
  }

  /** The regular files in one of the 256 folders of loose objects, sorted. */
  public static Set<String> looseNames(FilePath folder) {
    return NoFollowFiles.listIfPossible(folder).stream()
        .filter(entry -> entry.kind() == Stat.Kind.FILE)
        .map(NoFollowFiles.Entry::name)
        .collect(Collectors.toCollection(TreeSet::new));
  }

  /** Whether the object has a loose file or is listed by a pack. The content is not verified. */
  public synchronized boolean has(String id) {
    return isId(id) && (looseFile(id).isPresent() || packOf(id).isPresent());
  }

  public Optional<FilePath> looseFile(String id) {
    return looseFiles(id).stream().filter(file -> Stat.is(file, Stat.Kind.FILE)).findFirst();
  }

  /** Whether the object is certainly absent, which is not known if some packs went unread. */
  public synchronized boolean lacks(String id) {
    return !has(id) && !tooManyPacks;
  }

  /** The index of a pack that lists the object. */
  public synchronized Optional<FilePath> packOf(String id) {
    byte[] name = HexFormat.of().parseHex(id);
    return packs().stream().filter(pack -> pack.lists(name)).findFirst().map(Pack::indexPath);
  }

  /** The content of the file that the object would be if it were loose. */
  public Optional<byte[]> asLoose(String id, int maxSize) throws IOException {
    for (String type : List.of("blob", "tree", "commit", "tag")) {
      Optional<byte[]> content = read(id, type, maxSize);
      if (content.isPresent()) {
        ByteArrayOutputStream file = new ByteArrayOutputStream();
        try (DeflaterOutputStream out = new DeflaterOutputStream(file)) {
          out.write(ObjectFormat.header(type, content.get().length));
          out.write(content.get());
        }
        return Optional.of(file.toByteArray());
      }
    }
    return Optional.empty();
  }

  /** The object, and then whatever it leads to through annotated tags. */
  public List<String> peel(String id) {
    List<String> chain = new ArrayList<>(List.of(id));
    for (Optional<String> next = tagged(id); next.isPresent(); next = tagged(next.get())) {
      chain.add(next.get());
    }
    return chain;
  }

  private Optional<String> tagged(String id) {
    return read(id, "tag", MAX_COMMIT)
        .flatMap(tag -> OsText.decode(tag).lines().findFirst())
        .map(line -> line.substring(line.indexOf(' ') + 1));
  }

  private List<FilePath> looseFiles(String id) {
    List<FilePath> places = new ArrayList<>();
    folders.forEach(folder -> places.add(folder.resolve(loosePath(id))));
    files.apply(loosePath(id)).ifPresent(places::add);
    return places;
  }

  /** Whether a text is a full object id. */
  public static boolean isId(String text) {
    return ID.matcher(text).matches();
  }

  public Optional<byte[]> blob(String id, int maxSize) {
    return read(id, "blob", maxSize);
  }

  /** The commit with this id, or the one that an annotated tag with this id points to. */
  public Optional<Commit> commit(String id) {
    return exactCommit(id).or(() -> tagged(id).flatMap(this::exactCommit));
  }

  /** The commit with this id. Empty for a tag. */
  public Optional<Commit> exactCommit(String id) {
    return read(id, "commit", MAX_COMMIT).map(content -> Commit.parse(id, content));
  }

  /** A folder's entries by their names. */
  public Optional<Map<String, TreeEntry>> tree(String id) {
    return read(id, "tree", MAX_TREE).flatMap(tree -> TreeEntry.parse(tree, id.length() / 2));
  }

  private synchronized Optional<byte[]> read(String id, String type, int maxSize) {
    if (!isId(id)) {
      return Optional.empty();
    }
    Predicate<byte[]> hasId = content -> ObjectFormat.ofId(id).id(type, content).equals(id);
    for (FilePath file : looseFiles(id)) {
      Optional<byte[]> content = loose(file, type, maxSize).filter(hasId);
      if (content.isPresent()) {
        return content;
      }
    }
    byte[] name = HexFormat.of().parseHex(id);
    return packs().stream()
        .flatMap(pack -> pack.read(name, maxSize).filter(hasId).stream())
        .findFirst();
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

  /** Reopens the packs when a pack folder has changed, as after a fetch or a gc. */
  private List<Pack> packs() {
    List<Long> times =
        folders.stream()
            .map(folder -> Stat.of(folder.child("pack")).map(Stat::changed).orElse(0L))
            .toList();
    if (!times.equals(packFolderTimes)) {
      close();
      packFolderTimes = times;
      for (FilePath folder : folders) {
        List<String> names =
            NoFollowFiles.listIfPossible(folder.child("pack")).stream()
                .map(entry -> "pack/" + entry.name())
                .toList();
        openPacks(names, folder::resolve);
      }
      openPacks(moreIndexes, name -> files.apply(name).orElse(FilePath.ROOT));
    }
    return packs;
  }

  private void openPacks(Collection<String> names, Function<String, FilePath> file) {
    List<String> indexes = names.stream().filter(name -> name.endsWith(".idx")).toList();
    int most = MAX_PACKS / Math.max(1, folders.size());
    tooManyPacks |= indexes.size() > most;
    for (String name : indexes.subList(0, Math.min(most, indexes.size()))) {
      Pack.open(file.apply(name), file.apply(name.replaceFirst("idx$", "pack")))
          .ifPresent(packs::add);
    }
  }

  @Override
  public synchronized void close() {
    packs.forEach(Pack::close);
    packs.clear();
    packFolderTimes = null;
    tooManyPacks = false;
  }
}
