package dev.berm.policy.files;

import static java.util.Objects.requireNonNull;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.rules.FileRule;
import dev.berm.core.rules.FileRules;
import dev.berm.core.rules.RuleSource;
import dev.berm.core.rules.SettingSource;
import dev.berm.policy.setup.SetupLayout;
import dev.berm.policy.setup.SetupTable;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;

/**
 * Decides which paths an agent's set-up may open, and collects their rules. Its answers rest on the
 * rules from before, so it adds its own only in {@link #commit}.
 */
final class SetupAccess {
  private static final String REASON = "your set-up of the agent is readable";
  private static final FileRule GRANT =
      new FileRule(FileRule.Effect.READ, RuleSource.builtIn(REASON));

  /** No built-in grant can end a denial, and the agents' folders are hidden. */
  private static final FileRule GRANT_IN_AGENTS_FOLDER = ofProfile(FileRule.Effect.READ, REASON);

  /** Not built in, since the grant of the same path would cancel that. */
  private static final FileRule KEYS =
      ofProfile(FileRule.Effect.HIDE_AS_EMPTY, "keys in your set-up of the agent are placeholders");

  private static final FileRule HIDE =
      new FileRule(
          FileRule.Effect.HIDE,
          RuleSource.builtIn("repositories and keys in your set-up of the agent are hidden"));

  private final FileRulesBuilder builder;
  private final FileRules before;
  private final List<SetupLayout> inUse;

  /** The real folder of every agent, since one's set-up often links to another's. */
  private final Map<FilePath, SetupLayout> folders = new HashMap<>();

  private final NavigableMap<FilePath, FileRule> grants = new TreeMap<>();
  private final NavigableMap<FilePath, String> links = new TreeMap<>();
  private final Map<FilePath, FileRule> denials = new TreeMap<>();

  SetupAccess(FileRulesBuilder builder, List<SetupLayout> inUse) {
    this.builder = builder;
    this.before = builder.rules();
    this.inUse = inUse;
    for (SetupLayout layout : SetupTable.TABLE.layouts()) {
      folders.put(ResolvedPath.real(layout.folder(builder.host)), layout);
    }
  }

  private static FileRule ofProfile(FileRule.Effect effect, String text) {
    return new FileRule(effect, new RuleSource(text, SettingSource.PROFILE, "the agent's profile"));
  }

  /** Whether the sandbox can read a path without the set-up's grants. */
  boolean isOtherwiseVisible(FilePath path) {
    return !before.effectiveRule(path).hides();
  }

  boolean isVisible(FilePath path) {
    return isGranted(path) || isOtherwiseVisible(path);
  }

  private boolean isGranted(FilePath path) {
    return grants.containsKey(path) || (!path.isRoot() && isGranted(path.parent()));
  }

  /** The real folder of the agent that holds a path. */
  Optional<FilePath> agentFolderOf(FilePath path) {
    if (folders.containsKey(path)) {
      return Optional.of(path);
    }
    return path.isRoot() ? Optional.empty() : agentFolderOf(path.parent());
  }

  /** Whether a path is hidden by any other rule than the one for a whole agent's folder. */
  boolean isHidden(FilePath path) {
    if (isOtherwiseVisible(path)) {
      return false;
    }
    List<FileRule> hiding = hiding(path);
    Optional<FilePath> folder = agentFolderOf(path);
    if (folder.isPresent()) {
      if (requireNonNull(folders.get(folder.get())).isPrivate(path.relativeTo(folder.get()))) {
        return true;
      }
      hiding.subList(0, countCredentialRules(folder.get(), hiding)).clear();
    }
    return !hiding.isEmpty()
        || path.withinAny(FileRules.KERNEL_FOLDERS)
        || SecretNames.TABLE.isInKeyFolder(path);
  }

  private List<FileRule> hiding(FilePath path) {
    List<FileRule> rules = new ArrayList<>(before.denialsOver(path));
    rules.removeIf(rule -> !rule.hides());
    return rules;
  }

  /** How many of the first rules are the built-in ones at or above an agent's folder. */
  private int countCredentialRules(FilePath folder, List<FileRule> rules) {
    int above = hiding(folder).size();
    int count = 0;
    while (count < above && rules.get(count).equals(DefaultFileRules.CREDENTIAL)) {
      count++;
    }
    return count;
  }

  /** Whether a folder holds much more than a part of a set-up. */
  boolean isTooWide(FilePath folder) {
    boolean wide = builder.host.home().within(folder) || builder.project.root().within(folder);
    for (FilePath agents : folders.keySet()) {
      wide |= agents.within(folder);
    }
    return wide;
  }

  void grant(FilePath path) {
    if (!isVisible(path)) {
      grants.put(path, agentFolderOf(path).isPresent() ? GRANT_IN_AGENTS_FOLDER : GRANT);
    }
  }

  void hide(FilePath path) {
    if (!isOtherwiseVisible(path)) {
      denials.put(path, HIDE);
    }
  }

  void substitute(FilePath file) {
    denials.put(file, KEYS);
  }

  /** Makes a path in an agent's folder lead to its target by one link, whatever lies between. */
  void link(FilePath entry, FilePath target) {
    if (!entry.equals(target)) {
      links.put(entry, target.toString());
    }
  }

  /** Makes a path work inside as it is written. */
  void recreateLinks(ResolvedPath resolved) {
    for (ResolvedPath.Link link : resolved.links()) {
      Optional<FilePath> folder = agentFolderOf(link.path().parent());
      if (leadsToPrivateFolder(link.path())) {
        continue;
      }
      if (folder.isEmpty()) {
        links.put(link.path(), link.target());
      } else if (!requireNonNull(folders.get(folder.get()))
          .isPrivate(link.path().relativeTo(folder.get()))) {
        // Not in place of a copy, or of a folder that holds one.
        link(link.path(), ResolvedPath.real(link.path()));
      }
    }
  }

  /** The project's copy of an agent's folder is mounted there, and so cannot be behind a link. */
  private boolean leadsToPrivateFolder(FilePath link) {
    for (SetupLayout layout : inUse) {
      if (layout.folderInside(builder.host).within(link)) {
        return true;
      }
    }
    return false;
  }

  void commit() {
    grants.forEach(builder::add);
    denials.forEach(builder::add);
    List<FilePath> points = new ArrayList<>(grants.keySet());
    points.addAll(links.keySet());
    // Nothing can be mounted beneath a link, and a granted folder brings its own links.
    for (FilePath point : FilePath.outermost(points)) {
      String target = links.get(point);
      if (target != null) {
        builder.links.put(point, target);
      }
      linkFromUsualPlace(point);
    }
  }

  /** An agent whose folder is linked or moved may look for it at the usual place inside. */
  private void linkFromUsualPlace(FilePath path) {
    FilePath folder = agentFolderOf(path.parent()).orElse(null);
    SetupLayout layout = folder == null ? null : folders.get(folder);
    if (folder != null && layout != null && inUse.contains(layout)) {
      FilePath usual = layout.folderInside(builder.host);
      if (!usual.equals(folder)) {
        builder.links.put(path.moved(folder, usual), ResolvedPath.real(path).toString());
      }
    }
  }
}
