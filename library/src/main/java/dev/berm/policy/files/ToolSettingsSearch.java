package dev.berm.policy.files;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.core.os.TerminalEscaper;
import dev.berm.core.rules.FileRule;
import dev.berm.core.rules.FileRules;
import dev.berm.core.rules.RuleSource;
import dev.berm.os.NoFollowDirs;
import dev.berm.state.HostEnvironment;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Finds the settings of tools.txt that the sandbox may have, and protects their originals. */
final class ToolSettingsSearch {
  private static final RuleSource PROTECTED =
      RuleSource.builtIn("settings that the host runs are read-only");
  private static final FileRule ABOVE =
      new FileRule(
          FileRule.Effect.READ,
          RuleSource.builtIn("tools' settings above the project are readable"));
  private static final int MAX_INCLUDES = 64;

  private final FileRulesBuilder builder;
  private final HostEnvironment host;
  private final FileRules rules;

  /** By the path at which the tool looks for each. */
  private final Map<FilePath, SettingsCopies.Source> sources = new TreeMap<>();

  private final Map<FilePath, String> recordLinks = new TreeMap<>();

  ToolSettingsSearch(FileRulesBuilder builder) {
    this.builder = builder;
    this.host = builder.host;
    this.rules = builder.rules(); // asked only for what hides, and this class adds none of that
  }

  /** {@code hasLayers} also means that the private home is at the path of the real one. */
  void search(List<ToolTable.Tool> tools, boolean hasLayers) {
    Map<String, ToolTable.Tool> above = new HashMap<>();
    for (ToolTable.Tool tool : tools) {
      for (List<String> row : tool.rows("settings")) {
        for (ToolTable.Place place : ToolTable.places(host, row)) {
          addSettings(tool, place, 0);
        }
      }
      for (List<String> row : tool.rows("record")) {
        for (ToolTable.Place place : ToolTable.places(host, row.subList(1, row.size()))) {
          addRecords(tool, row.getFirst(), place);
        }
      }
      for (String name : tool.words("own")) {
        protectIncludes(builder.project.root().resolve(name), new HashSet<>());
      }
      for (String name : tool.words("above")) {
        above.put(name, tool);
      }
    }
    for (FilePath folder = builder.project.root(); !folder.isRoot(); ) {
      folder = folder.parent();
      for (NoFollowFiles.Entry entry : NoFollowFiles.listIfPossible(folder)) {
        ToolTable.Tool tool = above.get(entry.name());
        // A run in a folder above may have made a link there. None runs in the home itself.
        if (tool != null && (entry.kind() == Stat.Kind.FILE || folder.equals(host.home()))) {
          addAbove(tool, folder.child(entry.name()), hasLayers);
        }
      }
    }
  }

  private void addSettings(ToolTable.Tool tool, ToolTable.Place place, int depth) {
    if (!Stat.exists(place.actual()) && !builder.isInWritableGrant(place.actual())) {
      return;
    }
    ResolvedPath resolved = ResolvedPath.of(place.actual());
    boolean changeable = builder.isChangeable(resolved);
    if (changeable) {
      builder.protect(resolved, PROTECTED);
    }
    SettingsCopies.Source source = source(tool, resolved);
    if (source == null || !place.usual().within(host.home())) {
      return;
    }
    sources.put(place.usual(), source);
    builder.settingsFiles.add(source.file());
    List<String> keys = tool.words("include");
    if (!keys.isEmpty() && !changeable && depth < MAX_INCLUDES) {
      for (String path : SettingsRedactor.values(source.text(), keys)) {
        FilePath usual = host.expand(path, place.usual().parent());
        if (path.indexOf(0) < 0 && !sources.containsKey(usual)) {
          FilePath actual = host.expand(path, place.actual().parent());
          addSettings(tool, new ToolTable.Place(usual, actual), depth + 1);
        }
      }
    }
  }

  /** A team keeps shared hooks in a tracked file, which each member's settings include. */
  private void protectIncludes(FilePath file, Set<FilePath> seen) {
    if (!Stat.exists(file) || !seen.add(file) || seen.size() > MAX_INCLUDES) {
      return;
    }
    for (String path : SettingsRedactor.values(OsText.ofFile(file), List.of("%include"))) {
      ResolvedPath included = ResolvedPath.of(file.parent(), host.expand(path.replace("\0", "")));
      if (builder.isChangeable(included)) {
        builder.protect(included, PROTECTED);
      }
      protectIncludes(included.real(), seen);
    }
  }

  /** Null unless it is a regular file that nothing hides, by a way that no sandbox can change. */
  private SettingsCopies.@Nullable Source source(ToolTable.Tool tool, ResolvedPath resolved) {
    FilePath file = resolved.real();
    Stat stat = Stat.of(file).orElse(null);
    if (stat == null
        || !stat.isFile()
        || file.withinAny(FileRules.KERNEL_FOLDERS)
        || builder.writableLink(resolved).isPresent()
        || SecretNames.TABLE.holdsSecrets(file)) {
      return null;
    }
    for (FileRule denial : rules.denialsOver(file)) {
      if (denial.hides()) {
        return null;
      }
    }
    return new SettingsCopies.Source(file, stat, tool.words("omit"));
  }

  /** Where no copy can be at the file's own path, the file is granted if it holds no secret. */
  private void addAbove(ToolTable.Tool tool, FilePath file, boolean hasLayers) {
    if (builder.isInWritableGrant(file)) {
      return;
    }
    if (file.within(host.home())) {
      addSettings(tool, new ToolTable.Place(file, file), 0);
      if (hasLayers) {
        return;
      }
    }
    ResolvedPath resolved = ResolvedPath.of(file);
    SettingsCopies.Source source = source(tool, resolved);
    if (source == null || rules.mayRead(source.file()).allowed()) {
      return;
    }
    if (SettingsRedactor.isClean(source.text(), source.omitted())) {
      builder.grant(resolved, ABOVE);
    } else {
      builder.warn(
          "%s may hold a secret, so tools inside go without it; to show it, pass --read %s"
              .formatted(file, TerminalEscaper.shellWord(file.toString())));
    }
  }

  /** An entry is a link to a folder that it trusts, or is or holds a file that names a path. */
  private void addRecords(ToolTable.Tool tool, String sign, ToolTable.Place place) {
    FilePath root = builder.project.root();
    if (builder.isInWritableGrant(place.actual())) {
      builder.protect(place.actual(), PROTECTED);
    }
    if (!Stat.exists(root.resolve(sign)) && !Stat.exists(host.folder().resolve(sign))) {
      return;
    }
    FilePath folder = ResolvedPath.real(place.actual());
    if (rules.denialsOver(folder).stream().anyMatch(FileRule::hides)) {
      return;
    }
    for (NoFollowFiles.Entry entry : NoFollowFiles.listIfPossible(folder)) {
      FilePath path = folder.child(entry.name());
      FilePath usual = place.usual().child(entry.name());
      if (entry.kind() == Stat.Kind.LINK) {
        FilePath target = folder.resolve(NoFollowFiles.readLink(path).orElse("."));
        if (target.within(root) || root.within(target)) {
          recordLinks.put(usual, target.toString());
        }
        continue;
      }
      List<FilePath> files =
          entry.kind() == Stat.Kind.FOLDER ? NoFollowDirs.children(path) : List.of(path);
      if (namesProject(files)) {
        for (FilePath file : files) {
          SettingsCopies.Source source = source(tool, ResolvedPath.of(file));
          if (source != null) {
            sources.put(file.moved(path, usual), source);
          }
        }
      }
    }
  }

  private boolean namesProject(List<FilePath> files) {
    String project = builder.project.root().toString().concat("/");
    for (FilePath file : files) {
      if (!file.name().endsWith(".toml")
          && OsText.decode(NoFollowFiles.readIfPossible(file, 8192)).contains(project)) {
        return true;
      }
    }
    return false;
  }

  /** Call this last. Nothing can be put behind a link, which leads out of the private home. */
  SettingsCopies copies(FileRules complete) {
    recordLinks.forEach((path, target) -> {
      if (!builder.isBehindLink(path)) {
        builder.links.put(path, target);
      }
    });
    Map<String, SettingsCopies.Source> copies = new HashMap<>();
    sources.forEach((path, source) -> {
      if (!builder.isBehindLink(path)) {
        copies.put(path.relativeTo(host.home()), source);
      }
    });
    return new SettingsCopies(host.home(), complete, copies);
  }
}
