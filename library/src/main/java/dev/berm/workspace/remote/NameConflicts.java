package dev.berm.workspace.remote;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.core.os.Darwin;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Stat;
import java.text.Normalizer;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;

/**
 * Finds the new names that the remote tells apart and this machine does not. On APFS, a new ".ENV"
 * would replace the hidden ".env", and ".MCP.json" would be read as the protected ".mcp.json".
 */
final class NameConflicts {
  private static final String SUFFIX = ".berm-conflict";
  private static final int MAX_KEPT_BYTES = 200;

  private final CopyManifest sent;
  private final Set<FilePath> listed;
  private final Predicate<CopyLayer> ignoresCase;
  private final Predicate<FilePath> isProtected;
  private final Map<FilePath, Boolean> ignoresCaseByTop = new HashMap<>();

  /** Folded paths. Those of a folder's files are added when first needed. */
  private final Set<String> taken = new HashSet<>();

  private final Set<FilePath> loaded = new HashSet<>();

  private int renamed;

  NameConflicts(
      CopyManifest sent,
      Set<FilePath> listed,
      Predicate<CopyLayer> ignoresCase,
      Predicate<FilePath> isProtected) {
    this.sent = sent;
    this.listed = listed;
    this.ignoresCase = ignoresCase;
    this.isProtected = isProtected;
  }

  /** Even a case-sensitive APFS takes two Unicode forms of a name for the same. */
  static boolean probe(CopyLayer layer) {
    return Darwin.HERE || hasAlias(layer.lower()) || hasAlias(layer.upper().parent());
  }

  private static boolean hasAlias(FilePath folder) {
    for (NoFollowFiles.Entry entry : NoFollowFiles.listIfPossible(folder)) {
      String upper = entry.name().toUpperCase(Locale.ROOT);
      String other = upper.equals(entry.name()) ? upper.toLowerCase(Locale.ROOT) : upper;
      if (!other.equals(entry.name())) {
        Optional<Long> inode = Stat.of(folder.child(other)).map(Stat::inode);
        return inode.isPresent()
            && inode.equals(Stat.of(folder.child(entry.name())).map(Stat::inode));
      }
    }
    return false;
  }

  /** For a path that was not sent. If it has no conflict, it is taken from now on. */
  boolean has(FilePath path, CopyLayer layer) {
    if (!ignoresCaseByTop.computeIfAbsent(layer.top(), _ -> ignoresCase.test(layer))) {
      return false;
    }
    FilePath folded = layer.top().child(fold(path.relativeTo(layer.top())));
    return !isUtf8(path.name()) // APFS refuses such a name with EILSEQ
        || fold(path.name()).replace(".", "").isEmpty()
        || (!folded.equals(path) && isProtected.test(folded) && !isProtected.test(path))
        || !take(path);
  }

  FilePath freeName(FilePath path, CopyLayer layer) {
    boolean keeps = isUtf8(path.name()) && OsText.encode(path.name()).length <= MAX_KEPT_BYTES;
    while (true) {
      FilePath free = path.parent().child((keeps ? path.name() : "") + SUFFIX + "-" + ++renamed);
      if (!listed.contains(free) && take(free) && !Stat.exists(layer.lowerOf(free))) {
        return free;
      }
    }
  }

  private boolean take(FilePath path) {
    if (taken.isEmpty()) {
      sent.folders().keySet().forEach(folder -> taken.add(fold(folder.toString())));
    }
    FilePath folder = path.parent();
    if (loaded.add(folder)) {
      sent.filesIn(folder).keySet().forEach(name -> taken.add(fold(folder.child(name).toString())));
    }
    return taken.add(fold(path.toString()));
  }

  private static boolean isUtf8(String name) {
    return UTF_8.newEncoder().canEncode(name);
  }

  /** HFS+ also ignores some format characters, such as U+200C. */
  private static String fold(String text) {
    StringBuilder kept = new StringBuilder();
    text.codePoints()
        .filter(point -> Character.getType(point) != Character.FORMAT)
        .forEach(kept::appendCodePoint);
    String lower = kept.toString().toLowerCase(Locale.ROOT);
    return Normalizer.normalize(
        lower.toUpperCase(Locale.ROOT).toLowerCase(Locale.ROOT), Normalizer.Form.NFD);
  }
}
