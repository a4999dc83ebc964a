package dev.berm.workspace.migration;

import dev.berm.BermException;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Quantity;
import dev.berm.core.os.Stat;
import dev.berm.os.Diagnostics;
import dev.berm.os.NoFollowDirs;
import dev.berm.state.FolderLock;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import dev.berm.workspace.overlay.FileVersion;
import dev.berm.workspace.overlay.HeldFiles;
import java.io.IOException;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.Optional;

/** Delivers what Berm 0.1.0 left in a project's state folder, which no other code reads. */
public final class Migration {
  private interface EntryMigration {
    void take(FilePath entry) throws IOException;
  }

  private Migration() {}

  /** With nothing left, it costs three failed opens. A failure stops no command. */
  public static void run(HostEnvironment host, Project project, Diagnostics diagnostics) {
    FilePath state = project.state();
    forEach(
        state.child("mirrors"),
        area -> MirrorDelivery.run(project, area, diagnostics),
        diagnostics);
    forEach(state.child("kept"), area -> holdKept(project, area, diagnostics), diagnostics);
    forEach(
        state.child("unswept"),
        note -> PendingSweepRecord.tell(host, project, note, diagnostics),
        diagnostics);
  }

  /** Skips an entry that is locked: by a live 0.1.0, or by another command that migrates it. */
  private static void forEach(FilePath folder, EntryMigration step, Diagnostics diagnostics) {
    for (FilePath path : NoFollowDirs.children(folder)) {
      try (Fd lock = lockIfFree(path).orElse(null)) {
        if (lock != null) {
          step.take(path);
        }
      } catch (IOException | BermException e) {
        if (Stat.exists(path)) {
          String reason =
              e instanceof IOException cause ? BermException.reason(cause) : e.getMessage();
          diagnostics.report(
              "cannot take over what Berm 0.1.0 left in %s: %s; the next command tries again, unless you delete it"
                  .formatted(path, reason));
        }
      }
    }
  }

  /** Berm 0.1.0 locks the parent while it creates a mirror that it has not yet locked. */
  private static Optional<Fd> lockIfFree(FilePath entry) throws Errno {
    try (Fd _ = FolderLock.await(entry.parent())) {
      return FolderLock.ifFree(entry);
    }
  }

  /**
   * Holds the files that a mirror's filter refused. Berm 0.1.0 did not record which git folder they
   * were meant for, so they become new files in a folder of their own.
   */
  private static void holdKept(Project project, FilePath area, Diagnostics diagnostics)
      throws IOException {
    if (Stat.exists(project.state().child("mirrors").child(area.name()))) {
      return; // its run may be adding to it
    }
    String name = name(area, new StringBuilder(area.name()).reverse().toString());
    HeldFiles held = new HeldFiles(project, name);
    holdTree(held, area, project.root().child("berm-kept").child(area.name()));
    int count = held.finish().size();
    NoFollowDirs.removeTree(area);
    if (count > 0) {
      diagnostics.report(
          "Berm 0.1.0 kept %s out of a git folder, now held as new under berm-kept/; see berm diff %s, then berm apply or berm discard"
              .formatted(Quantity.count(count, "file"), name));
    }
  }

  private static void holdTree(HeldFiles held, FilePath from, FilePath to) throws IOException {
    Stat stat = Stat.of(from).orElseThrow(() -> new IOException("it has just changed"));
    if (stat.isFolder()) {
      for (NoFollowFiles.Entry entry : NoFollowFiles.list(from)) {
        holdTree(held, from.child(entry.name()), to.child(entry.name()));
      }
    } else {
      held.hold(to, FileVersion.of(from, stat));
    }
  }

  /** A name of a run's form for held changes. It stays the same if a migration is repeated. */
  static String name(FilePath dated, String ending) {
    Instant time = Instant.EPOCH.plusNanos(Stat.of(dated).map(Stat::modified).orElse(0L));
    return DateTimeFormatter.ofPattern("yyyyMMdd-HHmmss-SSS").format(time.atOffset(ZoneOffset.UTC))
        + ending.substring(0, Math.min(4, ending.length()));
  }
}
