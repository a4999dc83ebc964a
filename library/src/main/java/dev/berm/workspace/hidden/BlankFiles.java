package dev.berm.workspace.hidden;

import dev.berm.audit.RefusalFile;
import dev.berm.audit.RemedyText;
import dev.berm.config.PolicyKey;
import dev.berm.core.linux.LiveMounts;
import dev.berm.core.linux.Mounter;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.plan.Mount;
import dev.berm.core.plan.Plan;
import dev.berm.core.rules.FileRule;
import dev.berm.core.rules.RuleDecision;
import dev.berm.core.rules.RuleSource;
import dev.berm.os.Inotify;
import dev.berm.policy.files.SecretFiles;
import java.io.IOException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Tells the agent why a secret file is empty, and learns which of them the sandbox opens. Each such
 * mask is a file of its own in /.berm, so inotify can watch it. Thread-safe.
 */
public final class BlankFiles implements AutoCloseable {
  private static final FilePath MASKS = FilePath.of("/.berm");
  private static final int MAX_EXPLAINED = 20;
  private static final int MAX_WATCHED = 256;

  private final Optional<LiveMounts> mounts;
  private final RefusalFile refusals;
  private final Map<FilePath, RuleSource> blank = new TreeMap<>();
  private final Map<Integer, FilePath> watched = new HashMap<>();
  private @Nullable Inotify opens;
  private int explained;
  private boolean closed;

  /** Call this before a command starts. */
  public BlankFiles(
      Plan plan, HiddenFiles hidden, Optional<LiveMounts> mounts, RefusalFile refusals) {
    this.mounts = mounts;
    this.refusals = refusals;
    for (Mount mount : plan.mounts()) {
      FileRule rule = new FileRule(FileRule.Effect.HIDE_AS_EMPTY, mount.rule());
      if (mount.kind() == Mount.Kind.EMPTY_FILE && SecretFiles.isSecretFileRule(rule)) {
        add(mount.path(), mount.rule(), mount.source().isEmpty());
      }
    }
    hidden.onNewSecret((path, rule) -> add(path, rule, hidden.shownAt(path).isEmpty()));
  }

  private synchronized void add(FilePath path, RuleSource rule, boolean empty) {
    if (explained++ < MAX_EXPLAINED) {
      String state = empty ? " reads as empty" : " is shown without its secrets";
      RuleDecision decision = RuleDecision.deny(rule, PolicyKey.READ.remedy(path.toString()));
      refusals.add(RemedyText.explain(path + state, decision), true);
    }
    if (!empty || closed || blank.size() == MAX_WATCHED) {
      return;
    }
    blank.put(path, rule);
    if (mounts.isPresent()) {
      try (Fd folder = mounts.get().open(MASKS)) {
        opens = opens == null ? new Inotify() : opens;
        watched.put(opens.watch(folder, Mounter.blankFor(path), Inotify.OPENED), path);
      } catch (IOException _) {
        // EMFILE or ENOSPC, at the user's limits for inotify. The file counts as unwatched.
      }
    }
  }

  /** Those that have been opened since the last call, with their rules. */
  public synchronized Map<FilePath, RuleSource> takeOpened() {
    Set<FilePath> opened = new HashSet<>();
    try {
      if (opens != null) {
        opens.read((watch, events, _) -> {
          if ((events & Inotify.OPENED) != 0) {
            opened.add(watched.get(watch));
          }
        });
      }
    } catch (Errno _) {
      // This is only advice.
    }
    Map<FilePath, RuleSource> found = new TreeMap<>(blank);
    found.keySet().retainAll(opened);
    return found;
  }

  /** Those of which nobody can tell whether they were opened, as in a container. */
  public synchronized Map<FilePath, RuleSource> unwatched() {
    Map<FilePath, RuleSource> found = new TreeMap<>(blank);
    watched.values().forEach(found::remove);
    return found;
  }

  /** On another thread, since close(2) waits for an RCU grace period. */
  @Override
  public synchronized void close() {
    closed = true;
    if (opens != null) {
      Thread.ofPlatform().daemon().start(opens::close);
      opens = null;
    }
  }
}
