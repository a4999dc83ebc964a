package dev.berm.policy.setup;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.os.Sha256;
import dev.berm.state.HostEnvironment;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Queue;
import java.util.StringJoiner;

/**
 * Keeps each {@link SetupScan} until what it watches has changed, so that a start need not walk
 * thousands of files. A record is words that end in NUL: a header, the number of watched paths,
 * each of those with its stamp, and then the findings.
 */
public final class SavedScans {
  private static final int MAX_RECORD = 32 << 20;

  /** File times come from a coarse clock: a second write within one tick leaves the same stamp. */
  private static final long TICK_MILLIS = 30;

  private final FilePath folder;
  private final FilePath project;
  private final Queue<Runnable> pendingWrites;

  /** Changes with Berm itself, since another version may find more. */
  private final String header;

  public SavedScans(HostEnvironment host, FilePath project, Queue<Runnable> pendingWrites) {
    this.folder = ResolvedPath.real(host.cacheFolder()).resolve("setups/v1");
    this.project = project;
    this.pendingWrites = pendingWrites;
    long installation = 0;
    for (FilePath part : host.program()) {
      installation += Stat.of(part).map(SavedScans::stamp).orElse(0L);
    }
    this.header = Long.toString(installation);
  }

  /** Takes a real path. */
  public List<SetupFinding> findings(FilePath root, SetupScan.Depth depth) {
    String scope = depth == SetupScan.Depth.REFERENCES ? project.toString() : depth.name();
    FilePath record = folder.child(Sha256.hex(OsText.encode(root + "\0" + scope)));
    long now = System.currentTimeMillis();

    List<String> saved = OsText.words(NoFollowFiles.readIfPossible(record, MAX_RECORD));
    Optional<List<SetupFinding>> current = ifCurrent(saved);
    if (current.isPresent()) {
      return current.get();
    }
    SetupScan scan = new SetupScan(root, depth, project);
    boolean settled = true;
    for (Stat stat : scan.watched.values()) {
      settled &= stat.changed() / 1_000_000 < now - TICK_MILLIS;
    }
    if (settled) {
      pendingWrites.add(() -> save(record, scan));
    }
    return scan.findings;
  }

  private Optional<List<SetupFinding>> ifCurrent(List<String> words) {
    if (words.isEmpty() || !words.getFirst().equals(header) || !words.getLast().equals(header)) {
      return Optional.empty(); // a crash may have cut it short
    }
    int at = 2;
    for (int left = Integer.parseInt(words.get(1)); left > 0; left--, at += 2) {
      Optional<Stat> stat = Stat.of(FilePath.of(words.get(at)));
      if (stat.isEmpty() || stamp(stat.get()) != Long.parseLong(words.get(at + 1))) {
        return Optional.empty();
      }
    }
    List<SetupFinding> findings = new ArrayList<>();
    for (; at < words.size() - 1; at += 3) {
      SetupFinding.Kind kind = SetupFinding.Kind.valueOf(words.get(at));
      findings.add(new SetupFinding(kind, FilePath.of(words.get(at + 1)), words.get(at + 2)));
    }
    return Optional.of(findings);
  }

  private static long stamp(Stat stat) {
    return stat.changed() ^ stat.inode();
  }

  private void save(FilePath record, SetupScan scan) {
    StringJoiner words = new StringJoiner("\0", "", "\0");
    words.add(header).add(Integer.toString(scan.watched.size()));
    scan.watched.forEach(
        (path, stat) -> words.add(path.toString()).add(Long.toString(stamp(stat))));
    for (SetupFinding finding : scan.findings) {
      words.add(finding.kind().name()).add(finding.source().toString()).add(finding.value());
    }
    try {
      NoFollowFiles.replace(record, OsText.encode(words.add(header).toString()));
    } catch (IOException _) {
      // The next start scans again.
    }
  }
}
