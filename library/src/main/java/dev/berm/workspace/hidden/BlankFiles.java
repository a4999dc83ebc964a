package dev.berm.workspace.hidden;

import dev.berm.audit.RefusalFile;
import dev.berm.audit.RemedyText;
import dev.berm.core.linux.LiveMounts;
import dev.berm.core.linux.Mounter;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.plan.Mount;
import dev.berm.core.plan.Plan;
import dev.berm.core.rules.FileRules;
import dev.berm.os.Inotify;
import dev.berm.policy.files.SecretFiles;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * Learns which of the secret files that are shown empty a sandbox has opened. Each such mask is a
 * file of its own in /.berm, and inotify reports an open through any bind mount to that folder.
 */
public final class BlankFiles implements AutoCloseable {
  private static final FilePath MASKS = FilePath.of("/.berm");
  private static final int MAX_EXPLAINED = 20;

  private final List<FilePath> atLaunch = new ArrayList<>();
  private @Nullable Inotify opens;

  /** Also tells the agent why each is empty. Call this before a command starts. */
  public BlankFiles(Plan plan, FileRules rules, Optional<LiveMounts> mounts, RefusalFile refusals) {
    for (Mount mount : plan.mounts()) {
      if (mount.kind() == Mount.Kind.EMPTY_FILE
          && SecretFiles.isSecretFileRule(rules.effectiveRule(mount.path()))) {
        boolean blank = mount.source().isEmpty();
        if (atLaunch.size() < MAX_EXPLAINED) {
          String state = blank ? " reads as empty" : " is shown without its secrets";
          refusals.add(RemedyText.explain(mount.path() + state, rules.mayRead(mount.path())), true);
        }
        if (blank) {
          atLaunch.add(mount.path());
        }
      }
    }
    if (!atLaunch.isEmpty() && mounts.isPresent()) {
      try (Fd folder = mounts.get().open(MASKS)) {
        opens = new Inotify();
        opens.watch(folder, Inotify.OPENED);
      } catch (IOException e) {
        close(); // EMFILE or ENOSPC, at the user's limits for inotify
      }
    }
  }

  /** Those that were shown empty at launch. */
  public List<FilePath> all() {
    return List.copyOf(atLaunch);
  }

  /** Those of the masked files that were opened. Empty where that cannot be told. Call it once. */
  public Optional<List<FilePath>> opened(Set<FilePath> masked) {
    if (opens == null) {
      return Optional.empty();
    }
    Set<String> names = new HashSet<>();
    try {
      opens.read((_, _, name) -> names.add(name));
    } catch (Errno e) {
      return Optional.empty();
    }
    List<FilePath> opened = new ArrayList<>();
    for (FilePath path : new TreeSet<>(masked)) {
      if (names.contains(Mounter.blankFor(path))) {
        opened.add(path);
      }
    }
    return Optional.of(opened);
  }

  /** On another thread, since close(2) waits for an RCU grace period. */
  @Override
  public void close() {
    if (opens != null) {
      Thread.ofPlatform().daemon().start(opens::close);
      opens = null;
    }
  }
}
