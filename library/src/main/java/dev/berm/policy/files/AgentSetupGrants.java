package dev.berm.policy.files;

import dev.berm.config.MergedSettings;
import dev.berm.config.PolicyKey;
import dev.berm.config.Profiles;
import dev.berm.config.Setting;
import dev.berm.core.os.CurrentProcess;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.core.rules.Glob;
import dev.berm.policy.setup.PathVariables;
import dev.berm.policy.setup.SavedScans;
import dev.berm.policy.setup.SetupFinding;
import dev.berm.policy.setup.SetupFinding.Kind;
import dev.berm.policy.setup.SetupLayout;
import dev.berm.policy.setup.SetupLayout.Part;
import dev.berm.policy.setup.SetupScan;
import dev.berm.policy.setup.SetupScan.Depth;
import dev.berm.policy.setup.SetupTable;
import dev.berm.state.HostEnvironment;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;

/**
 * Makes the user's set-up of each agent readable: the parts that agents.txt lists, and what they
 * link to, import and run. Only a file that the user alone could write grants anything.
 */
final class AgentSetupGrants {
  /** Limits on what is read of each of the project's own files. */
  private static final int MAX_PROJECT_FILE = 256 << 10;

  private static final int MAX_PROJECT_FINDINGS = 200;

  /** Whose work a file or folder is. */
  private enum Origin {
    /** The user's, even if it is a repository. */
    OWN,
    /** The user's, unless it is a repository. */
    LINKED,
    FOREIGN,
    /** Foreign, and perhaps not in use, so that nothing about it is reported. */
    CATALOG
  }

  /**
   * A finding that is still to be followed.
   *
   * @param named the source's path as the agent knows it, before links
   */
  private record Reference(SetupFinding finding, FilePath named, Origin origin) {}

  private final FileRulesBuilder builder;
  private final HostEnvironment host;
  private final WriteHistory history;
  private final AgentSetup setup;
  private final SetupAccess access;
  private final SavedScans scans;
  private final SetupPackages packages;
  private final SetupRefusals refusals;
  private final Set<FilePath> secretFiles;

  private final Set<FilePath> scanned = new HashSet<>();
  private final Set<FilePath> foreign = new HashSet<>();
  private final Map<FilePath, Origin> withKeys = new TreeMap<>();

  /** Links come first: they complete the folders, and so show which of those are foreign. */
  private final Deque<Reference> pending = new ArrayDeque<>();

  private AgentSetupGrants(
      FileRulesBuilder builder,
      WriteHistory history,
      AgentSetup setup,
      List<SetupLayout> layouts,
      Set<FilePath> secretFiles) {
    this.builder = builder;
    this.host = builder.host;
    this.history = history;
    this.setup = setup;
    this.access = new SetupAccess(builder, layouts);
    this.scans = new SavedScans(host, builder.project.root(), builder.pendingWrites);
    this.packages = new SetupPackages(access, scans);
    this.refusals = new SetupRefusals(host, access);
    this.secretFiles = secretFiles;
  }

  /** Adds to {@code secretFiles} the files in the set-up that have the names of such. */
  static AgentSetup add(
      FileRulesBuilder builder, MergedSettings settings, Set<FilePath> secretFiles) {
    WriteHistory history = new WriteHistory(builder);
    AgentSetup setup = new AgentSetup(history);
    List<SetupLayout> layouts = new ArrayList<>();
    for (Setting profile : settings.all(PolicyKey.PROFILES)) {
      if (Profiles.AGENTS.contains(profile.value()) && !builder.project.isHosted()) {
        for (SetupLayout layout : SetupTable.TABLE.layouts()) {
          if (layout.profile().equals(profile.value()) && !layouts.contains(layout)) {
            layouts.add(layout);
          }
        }
      }
    }
    if (!layouts.isEmpty()) {
      new AgentSetupGrants(builder, history, setup, layouts, secretFiles).addAll(layouts);
    }
    return setup;
  }

  private void addAll(List<SetupLayout> layouts) {
    List<FilePath> copied = new ArrayList<>();
    for (SetupLayout layout : layouts) {
      addParts(layout, copied);
    }
    while (!pending.isEmpty()) {
      follow(pending.removeFirst());
    }
    for (FilePath file : copied) {
      if (access.isVisible(file)) { // a dotfile manager keeps it beside the other parts
        withKeys.put(file, Origin.CATALOG);
      }
    }
    withKeys.forEach(this::substitute);
    refusals.lines(copied).forEach(builder::warn);
    access.commit();
  }

  private void addParts(SetupLayout layout, List<FilePath> copied) {
    ResolvedPath resolved = ResolvedPath.of(layout.folder(host));
    FilePath folder = resolved.real();
    if (!resolved.links().isEmpty() && !history.includesLinkOf(resolved)) {
      access.recreateLinks(resolved);
    }
    for (Part part : List.of(Part.READ, Part.PLUGINS, Part.CATALOG)) {
      for (String pattern : layout.patterns(part)) {
        Origin origin =
            part == Part.READ
                ? (Glob.isPattern(pattern) ? Origin.LINKED : Origin.OWN)
                : (part == Part.PLUGINS ? Origin.FOREIGN : Origin.CATALOG);
        for (FilePath entry : matches(folder, pattern)) {
          addEntry(entry, folder, origin);
        }
      }
    }
    for (String name : layout.patterns(Part.ABOVE)) {
      addAboveProject(name, folder);
    }
    for (Part part : List.of(Part.SETTINGS, Part.COPY, Part.STATE)) {
      for (String pattern : layout.patterns(part)) {
        for (FilePath file : matches(folder, pattern)) {
          FilePath real = addSettings(file);
          if (part == Part.SETTINGS) {
            copied.add(real);
          }
        }
      }
    }
    for (String name : layout.patterns(Part.BESIDE)) {
      addSettings(layout.beside(host, name));
    }
    for (String name : layout.patterns(Part.PROJECT)) {
      for (FilePath file : SetupLayout.matches(builder.project.root(), name)) {
        addProjectFile(file);
      }
    }
  }

  private List<FilePath> matches(FilePath folder, String pattern) {
    return pattern.startsWith("~/")
        ? SetupLayout.matches(host.home(), pattern.substring(2))
        : SetupLayout.matches(folder, pattern);
  }

  private void addEntry(FilePath entry, FilePath folder, Origin origin) {
    ResolvedPath resolved = ResolvedPath.of(entry);
    if (admit(entry, resolved, true)) {
      if (entry.within(folder)) {
        access.link(entry, resolved.real());
      } else {
        access.recreateLinks(resolved);
      }
      mount(resolved.real(), entry, origin);
    }
  }

  /** A folder above the project may belong to a repository, such as the one of a submodule. */
  private void addAboveProject(String name, FilePath agentsFolder) {
    FilePath project = builder.project.root();
    for (FilePath above = project; !above.isRoot(); ) {
      above = above.parent();
      Stat stat = Stat.of(above.child(name)).orElse(null);
      if (stat != null && stat.owner() == CurrentProcess.uid()) {
        boolean cloned =
            SecretFiles.repositoryOf(above.child(name))
                .filter(repository -> !host.home().within(repository.workTree()))
                .isPresent();
        if (!cloned || stat.isFile()) {
          addEntry(above.child(name), agentsFolder, cloned ? Origin.FOREIGN : Origin.OWN);
        }
      }
    }
  }

  /** Returns the real path. */
  private FilePath addSettings(FilePath file) {
    ResolvedPath resolved = ResolvedPath.of(file);
    if (history.includesLinkOf(resolved)) {
      builder.warn(
          host.abbreviate(file)
              + " stays outside, since a sandbox could have changed a link on its way; link it straight to its file");
    } else if (Stat.is(resolved.real(), Stat.Kind.FILE)) {
      for (SetupFinding finding : scans.findings(resolved.real(), Depth.REFERENCES)) {
        pending.addLast(new Reference(finding, file, Origin.OWN));
      }
    }
    return resolved.real();
  }

  /** The project's files come with a repository, so the paths that they name are only reported. */
  private void addProjectFile(FilePath file) {
    FilePath real = ResolvedPath.real(file);
    Stat stat = Stat.of(real).orElse(null);
    if (real.within(builder.project.root())
        && stat != null
        && stat.isFile()
        && stat.size() <= MAX_PROJECT_FILE) {
      Depth depth = file.name().endsWith(".md") ? Depth.ALL : Depth.REFERENCES;
      List<SetupFinding> all = scans.findings(real, depth);
      for (SetupFinding finding : all.subList(0, Math.min(all.size(), MAX_PROJECT_FINDINGS))) {
        if (finding.kind() == Kind.IMPORT || finding.kind() == Kind.WORD) {
          pending.addLast(new Reference(finding, file, Origin.FOREIGN));
        }
      }
    }
  }

  /** Whether a path exists and may be granted. A refusal is noted for the user. */
  private boolean admit(FilePath source, ResolvedPath resolved, boolean trusted) {
    FilePath path = resolved.real();
    Stat stat = Stat.of(path).orElse(null);
    if (stat == null || !(stat.isFile() || stat.isFolder())) {
      return false;
    }
    boolean untrusted = !trusted || history.includesLinkOf(resolved);
    for (ResolvedPath.Link link : resolved.links()) {
      untrusted |= isForeign(link.path());
    }
    boolean allowed =
        !untrusted
            && !access.isHidden(path)
            && (access.isVisible(path)
                || (stat.isFolder() ? !access.isTooWide(path) : !isSecretFile(source, path)));
    if (!allowed) {
      refusals.add(source, path, untrusted);
    }
    return allowed;
  }

  private static boolean isSecretFile(FilePath source, FilePath file) {
    boolean named =
        SecretNames.TABLE.mayHoldSecrets(file)
            || (Stat.is(source, Stat.Kind.LINK) && SecretNames.TABLE.mayHoldSecrets(source));
    return named && !SetupTable.TABLE.isManifest(file.name());
  }

  private boolean isForeign(FilePath path) {
    return foreign.contains(path) || (!path.isRoot() && isForeign(path.parent()));
  }

  /** Grants a real path, and queues what is in it. */
  private void mount(FilePath root, FilePath named, Origin origin) {
    access.grant(root);
    setup.parts.add(root);
    boolean own = origin == Origin.OWN || origin == Origin.LINKED;
    if ((!own && access.isOtherwiseVisible(root)) || !scanned.add(root)) {
      return;
    }
    if (!own) {
      foreign.add(root);
    }
    for (SetupFinding finding : scans.findings(root, own ? Depth.ALL : Depth.MANIFESTS)) {
      FilePath source = finding.source();
      switch (finding.kind()) {
        case FOREIGN -> {
          if (origin != Origin.OWN || !source.parent().equals(root)) {
            foreign.add(source.parent());
          }
          if (source.name().equals(".git") && Stat.isFolder(source)) {
            access.hide(source); // its config may hold a token, and its history anything
          }
        }
        case SECRET -> hideSecret(source, origin);
        case KEYS -> withKeys.put(source, origin);
        default -> {
          Reference reference =
              new Reference(finding, source.moved(root, named), own ? Origin.LINKED : origin);
          if (finding.kind() == Kind.LINK) {
            pending.addFirst(reference);
          } else if (origin != Origin.CATALOG) {
            pending.addLast(reference);
          }
        }
      }
    }
  }

  private void hideSecret(FilePath path, Origin origin) {
    if (Stat.isFolder(path)) {
      access.hide(path);
    } else if (!access.isOtherwiseVisible(path)) {
      secretFiles.add(path);
      if (origin != Origin.CATALOG && origin != Origin.FOREIGN) {
        setup.secretFiles.add(path);
      }
    }
  }

  private boolean isTrusted(Reference reference) {
    FilePath source = reference.finding.source();
    // Protection holds back edits to prose, but a checkout of trusted commits still changes it.
    boolean importInProject =
        reference.finding.kind() == Kind.IMPORT
            && builder.isInWritableGrant(source)
            && access.isOtherwiseVisible(source);
    return (reference.origin == Origin.OWN
            || (reference.origin == Origin.LINKED && !isForeign(source)))
        && !importInProject
        && !history.includes(source);
  }

  private void follow(Reference reference) {
    SetupFinding finding = reference.finding;
    switch (finding.kind()) {
      case ADDRESS, VARIABLE, PROGRAM -> setup.needs.add(finding);
      case LINK -> followLink(reference);
      case MEMBER, MANIFEST -> {}
      default -> {
        Map<String, String> used = new HashMap<>();
        String path = PathVariables.expand(finding.value(), host, used).orElse(null);
        if (path == null) {
          return;
        }
        // Agents differ in whether a relative path counts from a link or from its target.
        for (FilePath base : new TreeSet<>(List.of(finding.source(), reference.named))) {
          if (followPath(reference, base.parent(), base.parent().resolve(path))) {
            setup.variables.putAll(used);
          }
        }
      }
    }
  }

  private void followLink(Reference reference) {
    FilePath link = reference.finding.source();
    ResolvedPath resolved = ResolvedPath.of(link);
    if (reference.origin != Origin.CATALOG && admit(link, resolved, isTrusted(reference))) {
      access.recreateLinks(resolved);
      mount(resolved.real(), reference.named, Origin.LINKED);
    }
  }

  /** Returns whether the path has come along. */
  private boolean followPath(Reference reference, FilePath base, FilePath named) {
    Kind kind = reference.finding.kind();
    FilePath source = reference.finding.source();
    if (kind == Kind.PLUGINS && isForeign(named)) {
      return false; // an installed plugin, which is there already
    }
    ResolvedPath resolved = ResolvedPath.of(named);
    FilePath real = resolved.real();
    Stat stat = Stat.of(real).orElse(null);
    if (stat == null || !(stat.isFile() || stat.isFolder())) {
      return false;
    }
    if (!isPartOfSetup(kind, base, named, stat)) {
      refusals.add(source, real, false);
      return false;
    }
    if (!admit(source, resolved, isTrusted(reference) || isWrittenAlike(reference, real))) {
      return false;
    }
    access.recreateLinks(resolved);
    if (stat.isFile() && access.isOtherwiseVisible(real) && !real.within(host.home())) {
      return true; // a program of the system's needs no scan
    }
    if (stat.isFolder() && kind != Kind.FILE) {
      mountParts(real, kind == Kind.PLUGINS ? packages.pluginsIn(real) : List.of(real));
      return true;
    }
    if (kind == Kind.IMPORT) {
      mountPartOfAgentsFolder(real);
    }
    mount(real, named, Origin.LINKED);
    if (stat.isFile() && kind != Kind.IMPORT && kind != Kind.NEIGHBOR) {
      mountParts(real, packages.partsFor(named, real));
    }
    return true;
  }

  /**
   * A command's arguments also name the user's data, such as the folder that a server serves.
   *
   * @param base the folder of the file that names the path
   */
  private boolean isPartOfSetup(Kind kind, FilePath base, FilePath named, Stat stat) {
    String name = named.name();
    boolean script = SetupTable.TABLE.isScript(name);
    boolean program =
        stat.isFile() && !name.startsWith(".") && (script || (stat.mode() & 0100) != 0);
    return switch (kind) {
      case PLUGINS, FILE -> true;
      case IMPORT -> stat.isFile();
      case WORD -> program;
      case PACKAGE -> program || (stat.isFolder() && SetupTable.TABLE.isPackage(named));
      case NEIGHBOR ->
          stat.isFile()
              && !SetupTable.TABLE.isSensitive(name)
              && (script
                  || named.parent().equals(base)
                  || (named.within(base) && !access.isTooWide(base)));
      default -> false;
    };
  }

  /** A sandbox that could write a script could also read and write the scripts in its folder. */
  private boolean isWrittenAlike(Reference reference, FilePath target) {
    FilePath folder = reference.finding.source().parent();
    return reference.finding.kind() == Kind.NEIGHBOR
        && SetupTable.TABLE.isScript(target.name())
        && target.within(folder)
        && !access.isTooWide(folder)
        && history.includes(folder);
  }

  private void mountParts(FilePath source, List<FilePath> parts) {
    for (FilePath part : parts) {
      if (admit(source, ResolvedPath.of(part), true)) {
        mount(part, part, Origin.FOREIGN);
      }
    }
  }

  /** A kit of commands imports hundreds of files from one folder, which then takes one mount. */
  private void mountPartOfAgentsFolder(FilePath file) {
    FilePath folder = access.agentFolderOf(file).orElse(null);
    if (folder != null && !access.isVisible(file)) {
      FilePath part = folder.child(OsText.split(file.relativeTo(folder), '/').getFirst());
      if (!access.isHidden(part)) {
        mount(part, part, Origin.LINKED);
      }
    }
  }

  private void substitute(FilePath file, Origin origin) {
    if (access.isOtherwiseVisible(file) || access.isHidden(file)) {
      return;
    }
    String text = OsText.decode(NoFollowFiles.readIfPossible(file, SetupScan.MAX_TEXT));
    byte[] shown = OsText.encode(SetupScan.keysIn(file, text).withPlaceholders());
    int mode = Stat.of(file).map(Stat::mode).orElse(0);
    access.substitute(file);
    setup.substitutes.put(
        file, new SubstituteFiles(builder.project).store(shown, mode, builder.pendingWrites::add));
    if (origin != Origin.CATALOG) {
      setup.withKeys.add(file);
    }
  }
}
