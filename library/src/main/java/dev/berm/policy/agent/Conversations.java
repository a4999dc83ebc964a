package dev.berm.policy.agent;

import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Stat;
import dev.berm.os.FileContents;
import dev.berm.policy.agent.ProjectFolders.Pair;
import dev.berm.state.Json;
import dev.berm.state.StateFile;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Copies a project's conversations in and out, so that each resumes on either side. A transcript
 * only grows, so what one side has added is appended to the other. One that has grown on both sides
 * is left as it is.
 */
final class Conversations {
  private static final int MAX_DEPTH = 4;
  private static final int MAX_SIZE = 256 << 20;
  private static final int CHUNK = 4 << 20;

  /** The key of the time up to which Codex's folder has been searched for this project. */
  private static final String SEARCHED = "searched";

  /** Sizes that no file has, so that nothing more is copied. */
  private static final String DIVERGED = Long.MAX_VALUE + " " + Long.MAX_VALUE;

  /** Codex makes a file a moment before it writes the header. */
  private static final long SLACK_NANOS = 60_000_000_000L;

  private final HistoryExchange exchange;
  private final FilePath file;
  private final Map<String, Object> before;

  /**
   * By its path outside, each transcript's size inside and outside when the two last agreed.
   * Version 0.1.0 wrote only the first.
   */
  private final Map<String, Object> sizes;

  private final boolean sharedFolder;
  private final long searched;
  private boolean sawOthers;
  private @Nullable HiddenValues hidden;

  Conversations(HistoryExchange exchange) {
    this.exchange = exchange;
    this.file = exchange.record("conversations.json");
    this.before = StateFile.read(file);
    this.sizes = new LinkedHashMap<>(before);
    this.sharedFolder = exchange.agent().name().equals("codex");
    this.searched = Long.parseLong(before.getOrDefault(SEARCHED, "0").toString());
  }

  void sync(List<Pair> folders) throws IOException {
    long now = System.currentTimeMillis() * 1_000_000;
    try {
      for (Pair folder : folders) {
        Optional<FilePath> outside = exchange.resolve(folder.outside());
        if (outside.isPresent()) {
          sync(new Pair(folder.inside(), outside.get()), MAX_DEPTH);
        }
      }
      if (sharedFolder && sawOthers) {
        sizes.put(SEARCHED, Long.toString(now - SLACK_NANOS));
      }
    } finally {
      if (!sizes.equals(before)) {
        StateFile.write(file, sizes);
      }
    }
  }

  private void sync(Pair folder, int depth) throws IOException {
    boolean unchanged = depth == 1 && isSearched(folder.outside());
    if (unchanged && !Stat.exists(folder.inside())) {
      return;
    }
    List<FilePath> sides =
        unchanged ? List.of(folder.inside()) : List.of(folder.inside(), folder.outside());
    List<Pair> folders = new ArrayList<>();
    boolean changed = false;
    for (Map.Entry<String, Stat.Kind> entry : HistoryExchange.entries(sides).entrySet()) {
      Pair pair = folder.child(entry.getKey());
      if (entry.getValue() == Stat.Kind.FOLDER) {
        folders.add(pair);
      } else if (entry.getKey().endsWith(".jsonl")) {
        Object last = sizes.get(key(pair));
        syncFile(pair);
        changed |= !Objects.equals(last, sizes.get(key(pair)));
      }
    }
    // Subagents' transcripts, in a folder for each conversation, change only together with that.
    if (depth > 1 && (changed || sharedFolder || depth < MAX_DEPTH)) {
      for (Pair child : folders) {
        sync(child, depth - 1);
      }
    }
  }

  private boolean isSearched(FilePath outside) {
    return Stat.of(outside).map(Stat::changed).orElse(0L) < searched;
  }

  /** Negative if there is no regular file. */
  private static long sizeOf(FilePath file) {
    Optional<Stat> stat = Stat.of(file);
    return stat.isPresent() && stat.get().isFile() ? stat.get().size() : -1;
  }

  private void syncFile(Pair pair) throws IOException {
    long own = sizeOf(pair.inside());
    long users = sizeOf(pair.outside());
    List<String> last = OsText.split(sizes.getOrDefault(key(pair), "").toString(), ' ');
    long lastOwn = last.isEmpty() ? -1 : Long.parseLong(last.getFirst());
    long lastUsers = last.size() < 2 ? -1 : Long.parseLong(last.getLast());
    if (own > MAX_SIZE || users > MAX_SIZE) {
      return;
    }
    if (own < 0) {
      // One that was deleted inside comes again only once it has grown.
      if (users > 0 && users != lastUsers && isThisProjects(pair.outside())) {
        copyIn(pair, 0);
      }
    } else if (users < 0 || lastUsers < 0) {
      // Likewise one that the user has deleted.
      if (users < 0 ? own != lastOwn : isThisProjects(pair.outside())) {
        copyOutWhole(pair);
      }
    } else if (own > lastOwn && users == lastUsers) {
      copyOut(pair, lastOwn);
    } else if (own == lastOwn && users > lastUsers && isThisProjects(pair.outside())) {
      copyIn(pair, lastUsers);
    }
  }

  private static String key(Pair pair) {
    return pair.outside().toString();
  }

  /** Another project's name may give the same folder, and a sandbox can name any file in that. */
  private boolean isThisProjects(FilePath transcript) {
    if (exchange.isHidden(transcript)) {
      return false;
    }
    for (Map<String, Object> record : Transcript.start(transcript)) {
      if ((sharedFolder ? Json.map(record, "payload") : record).get("cwd") instanceof String cwd) {
        boolean own = (cwd + "/").startsWith(exchange.project() + "/");
        sawOthers |= !own;
        return own;
      }
    }
    return !sharedFolder;
  }

  private void copyIn(Pair pair, long start) throws IOException {
    exchange.clearWay(pair.inside());
    NoFollowFiles.makeFolders(pair.inside().parent());
    try (Fd in = NoFollowFiles.open(pair.outside());
        Fd out = NoFollowFiles.openForAppending(pair.inside())) {
      long end = copyLines(in, start, out, this::withoutSecrets);
      // The agents take the latest conversation by this time.
      FileContents.setModeAndTime(out, 0600, Stat.of(in).modified());
      sizes.put(key(pair), Stat.of(out).size() + " " + end);
    }
  }

  private void copyOut(Pair pair, long start) throws IOException {
    try (Fd in = NoFollowFiles.open(pair.inside());
        Fd out = NoFollowFiles.openForAppending(pair.outside())) {
      long end = copyLines(in, start, out, this::withoutSettings);
      sizes.put(key(pair), end + " " + Stat.of(out).size());
    }
  }

  /** With no record of how far the two agree, one must be the start of the other. */
  private void copyOutWhole(Pair pair) throws IOException {
    byte[] lines = NoFollowFiles.readOrEmpty(pair.inside(), MAX_SIZE);
    int end = endOfLines(lines);
    byte[] own = withoutSettings(Arrays.copyOf(lines, end));
    byte[] users = NoFollowFiles.readOrEmpty(pair.outside(), MAX_SIZE);
    int common = Arrays.mismatch(own, users);
    if (common == users.length) {
      NoFollowFiles.replace(pair.outside(), own);
    }
    boolean agree = common < 0 || common == Math.min(own.length, users.length);
    sizes.put(key(pair), agree ? end + " " + own.length : DIVERGED);
  }

  private byte[] withoutSecrets(byte[] lines) {
    hidden = hidden == null ? new HiddenValues(exchange.policy()) : hidden;
    return OsText.encode(hidden.replaceIn(exchange.withPlaceholders(OsText.decode(lines))));
  }

  private byte[] withoutSettings(byte[] lines) {
    return Transcript.withoutSettings(exchange.agent(), lines, exchange.project());
  }

  /** Copies whole lines, since an agent may be writing the last. Returns where those end. */
  private static long copyLines(Fd in, long start, Fd out, UnaryOperator<byte[]> filter)
      throws IOException {
    long size = Math.min(Stat.of(in).size(), MAX_SIZE);
    long at = start;
    for (long wanted = CHUNK; at < size; ) {
      long length = Math.min(wanted, size - at);
      byte[] chunk = in.stream(at, length).readAllBytes();
      int end = endOfLines(chunk);
      if (end == 0 && length == size - at) {
        break;
      }
      out.write(filter.apply(Arrays.copyOf(chunk, end)));
      at += end;
      wanted = end == 0 ? 2 * wanted : CHUNK;
    }
    return at;
  }

  private static int endOfLines(byte[] bytes) {
    int end = bytes.length;
    while (end > 0 && bytes[end - 1] != '\n') {
      end--;
    }
    return end;
  }
}
