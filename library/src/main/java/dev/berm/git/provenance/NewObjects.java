package dev.berm.git.provenance;

import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import dev.berm.git.format.GitObjects;
import dev.berm.git.format.PackIndex;
import java.io.IOException;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.LongStream;

/**
 * Finds the objects that a repository lacks, so that repacking the user's objects does not mark
 * them as a sandbox's. Ids are enough: a forged object was noted when it arrived. Whole ids are
 * compared, since a prefix can be matched by brute force.
 */
final class NewObjects {
  /** Git's temporary names can end in ".idx" too, and those may not have been noted yet. */
  private static final Pattern FINAL_NAME = Pattern.compile("(pack|loose)-[0-9a-f]+\\.idx");

  /** A search of an index costs about as much as reading this many of its ids in order. */
  private static final int SEARCH_COST = 500;

  private NewObjects() {}

  static boolean isPresent(FilePath objects, String id) {
    try (Fd loose = NoFollowFiles.open(objects.resolve(GitObjects.loosePath(id)))) {
      return Stat.of(loose).kind() == Stat.Kind.FILE;
    } catch (IOException e) {
      return indexes(objects).stream().anyMatch(index -> lists(index, id));
    }
  }

  private static boolean lists(FilePath indexFile, String id) {
    try (PackIndex index = PackIndex.open(indexFile)) {
      return index.lists(HexFormat.of().parseHex(id));
    } catch (IOException _) {
      return false; // an index that is damaged or has just been removed proves nothing
    }
  }

  /** The prefixes of those ids in an index that the repository has neither packed nor loose. */
  static long[] in(FilePath indexFile, FilePath objects) throws IOException {
    Optional<Long> inode = Stat.of(indexFile).map(Stat::inode);
    try (PackIndex added = PackIndex.open(indexFile)) {
      BitSet packed = new BitSet();
      for (FilePath path : indexes(objects)) {
        try (PackIndex present = PackIndex.open(path)) {
          if (!Stat.of(path).map(Stat::inode).equals(inode)) {
            markShared(added, present, packed);
          }
        } catch (IOException _) {
          // As above.
        }
      }
      Map<String, Set<String>> loose = new HashMap<>();
      LongStream.Builder lacking = LongStream.builder();
      PackIndex.Cursor ids = added.ids();
      for (int i = 0; i < added.count(); i++) {
        byte[] id = ids.next();
        if (!packed.get(i) && !isLoose(objects, id, loose)) {
          lacking.add(IdSet.prefix(id));
        }
      }
      return lacking.build().toArray();
    }
  }

  private static void markShared(PackIndex added, PackIndex present, BitSet shared)
      throws IOException {
    PackIndex.Cursor ids = added.ids();
    PackIndex.Cursor others = present.ids();
    boolean search = added.count() < present.count() / SEARCH_COST;
    int left = present.count();
    byte[] other = {};
    for (int i = 0; i < added.count(); i++) {
      byte[] id = ids.next();
      for (; !search && left > 0 && Arrays.compareUnsigned(other, id) < 0; left--) {
        other = others.next();
      }
      if (search ? present.lists(id) : Arrays.equals(other, id)) {
        shared.set(i);
      }
    }
  }

  private static boolean isLoose(FilePath objects, byte[] id, Map<String, Set<String>> listings) {
    String folder = HexFormat.of().toHexDigits(id[0]);
    Set<String> names =
        listings.computeIfAbsent(folder, _ -> GitObjects.looseNames(objects.child(folder)));
    return !names.isEmpty() && names.contains(HexFormat.of().formatHex(id, 1, id.length));
  }

  private static List<FilePath> indexes(FilePath objects) {
    FilePath folder = objects.child("pack");
    return NoFollowFiles.listIfPossible(folder).stream()
        .filter(entry -> FINAL_NAME.matcher(entry.name()).matches())
        .map(entry -> folder.child(entry.name()))
        .toList();
  }
}
