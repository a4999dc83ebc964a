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
import dev.berm.core.os.TerminalEscaper;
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
import java.util.LinkedHashMap;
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
  private static final int MAX_NOTICES = 12;

  /** How far above a script its package may start. */
  private static final int MAX_PACKAGE_DEPTH = 4;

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

  /** A path that stays outside, and the file that names it. */
  private record Refusal(FilePath source, FilePath target, boolean untrusted) {}

  private final FileRulesBuilder builder;
  private final HostEnvironment host;
  private final WriteHistory history;
  private final AgentSetup setup;
  private final SetupAccess access;
  private final SavedScans scans;
  private final Set<FilePath> secretFiles;

  private final Set<FilePath> scanned = new HashSet<>();
  private final Set<FilePath> foreign = new HashSet<>();
  private final Map<FilePath, Origin> withKeys = new TreeMap<>();
  private final List<Refusal> refusals = new ArrayList<>();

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
    report();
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
    boolean hiddenByUser = resolved.links().isEmpty() && access.isHidden(resolved.real());
    if (!hiddenByUser && admit(entry, resolved, true)) {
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
      builder.warnings.add(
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
    if (real.within(builder.project.root()) && Stat.is(real, Stat.Kind.FILE)) {
      Depth depth = file.name().endsWith(".md") ? Depth.ALL : Depth.REFERENCES;
      for (SetupFinding finding : scans.findings(real, depth)) {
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
      refusals.add(new Refusal(source, path, untrusted));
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
          if (followPath(reference, base.parent().resolve(path))) {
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

  /** Returns whether the path is now readable. */
  private boolean followPath(Reference reference, FilePath named) {
    Kind kind = reference.finding.kind();
    FilePath source = reference.finding.source();
    if ((kind == Kind.PLUGINS && isForeign(named)) || !Stat.exists(named)) {
      return false; // as each installed plugin is, which has come along already
    }
    ResolvedPath resolved = ResolvedPath.of(named);
    FilePath real = resolved.real();
    if (access.isOtherwiseVisible(real)
        && !real.within(host.home())
        && Stat.is(real, Stat.Kind.FILE)) {
      if (admit(source, resolved, isTrusted(reference))) {
        access.recreateLinks(resolved); // a program of the system's needs no scan
      }
      return false;
    }
    if (!isWhatItSeems(kind, named, real)) {
      refusals.add(new Refusal(source, real, false));
      return false;
    }
    if (!admit(source, resolved, isTrusted(reference))) {
      return false;
    }
    access.recreateLinks(resolved);
    if (Stat.isFolder(real)) {
      mountFolder(kind, real, named);
      return true;
    }
    if (kind == Kind.IMPORT) {
      mountPartOfAgentsFolder(real);
    }
    mount(real, named, Origin.LINKED);
    if (kind == Kind.WORD || kind == Kind.PACKAGE || kind == Kind.FILE) {
      mountPackageOf(named, real);
    }
    return true;
  }

  /** A command's arguments also name the user's data, such as the folder that a server serves. */
  private static boolean isWhatItSeems(Kind kind, FilePath named, FilePath real) {
    Stat stat = Stat.of(real).orElse(null);
    if (stat == null || kind == Kind.OUTSIDE) {
      return false;
    }
    if (stat.isFolder()) {
      return kind == Kind.PLUGINS
          || kind == Kind.FILE
          || (kind == Kind.PACKAGE && SetupTable.TABLE.isPackage(real));
    }
    boolean script =
        !named.name().startsWith(".")
            && (SetupTable.TABLE.isScript(named.name()) || (stat.mode() & 0100) != 0);
    return switch (kind) {
      case WORD, PACKAGE -> script;
      case NEIGHBOR -> !SetupTable.TABLE.isSensitive(named.name());
      default -> true;
    };
  }

  private void mountFolder(Kind kind, FilePath folder, FilePath named) {
    for (String name : kind == Kind.PLUGINS ? SetupTable.TABLE.marketplaces() : List.<String>of()) {
      FilePath list = folder.resolve(name);
      if (Stat.is(list, Stat.Kind.FILE)) {
        mountWithin(folder, list.parent());
        for (SetupFinding member : scans.findings(list, Depth.REFERENCES)) {
          if (member.kind() == Kind.MEMBER && member.value().indexOf('\0') < 0) {
            mountWithin(folder, folder.resolve(member.value()));
          }
        }
        return;
      }
    }
    mount(folder, named, kind == Kind.FILE ? Origin.LINKED : Origin.FOREIGN);
  }

  /** Grants a part of somebody else's folder, if no link or ".." leads out of that. */
  private void mountWithin(FilePath folder, FilePath part) {
    ResolvedPath resolved = ResolvedPath.of(part);
    if (resolved.links().isEmpty() && part.within(folder) && admit(folder, resolved, true)) {
      mount(part, part, Origin.FOREIGN);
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

  /** A script needs its package's modules, and a virtual environment's program that environment. */
  private void mountPackageOf(FilePath named, FilePath script) {
    FilePath environment = ResolvedPath.real(named.parent()).parent();
    if (Stat.exists(environment.child("pyvenv.cfg"))) {
      mountWithin(environment, environment);
    }
    int modules = script.toString().indexOf("/node_modules/");
    if (modules > 0) {
      FilePath prefix = FilePath.of(script.toString().substring(0, modules));
      mountWithin(prefix, prefix.child("node_modules"));
      return;
    }
    List<String> parts = SetupTable.TABLE.packageParts(script.name());
    FilePath folder = script.parent();
    for (int left = parts.isEmpty() ? 0 : MAX_PACKAGE_DEPTH;
        left > 0 && !access.isTooWide(folder);
        left--, folder = folder.parent()) {
      if (Stat.exists(folder.child(parts.getFirst()))) {
        for (String part : parts) {
          mountWithin(folder, folder.child(part));
        }
        return;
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

  private void report() {
    Map<FilePath, String> notices = new LinkedHashMap<>();
    for (Refusal refusal : refusals) {
      FilePath target = refusal.target;
      boolean hidden = access.isHidden(target);
      if ((hidden || !access.isVisible(target)) && Stat.exists(target)) {
        String why =
            refusal.untrusted ? ", since a sandbox or a repository could have named it" : "";
        notices.putIfAbsent(
            target,
            host.abbreviate(refusal.source)
                + " needs "
                + host.abbreviate(target)
                + (hidden
                    ? ", which is hidden"
                    : ", which stays outside"
                        + why
                        + "; to bring it in: --read "
                        + TerminalEscaper.shellWord(target.toString())));
      }
    }
    List<String> lines = new ArrayList<>(notices.values());
    builder.warnings.addAll(lines.subList(0, Math.min(lines.size(), MAX_NOTICES)));
    if (lines.size() > MAX_NOTICES) {
      builder.warnings.add(
          (lines.size() - MAX_NOTICES)
              + " more paths of the agent's set-up stay outside; berm run --trace names each as it is used");
    }
  }
}
