package dev.berm.policy.files;

import dev.berm.BermException;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.core.os.TerminalEscaper;
import dev.berm.core.rules.FileRule;
import dev.berm.git.GitLocations;
import dev.berm.git.filter.ExecutedPaths;
import dev.berm.git.format.ConfigEntry;
import dev.berm.git.format.GitConfig;
import dev.berm.git.format.Repository;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.TreeSet;

/**
 * Makes readable what git's config names outside the grants: hooks, filters, templates and
 * includes. Git passes over most of these in silence when they are missing.
 */
final class GitGrants {
  private static final FileRule GRANT = new FileRule(FileRule.Effect.READ, GitLocations.NAMED);

  /** The keys whose command changes a file, a commit or what is said of them. */
  private static final Set<String> COMMANDS =
      Set.of(
          "filter.*.clean",
          "filter.*.smudge",
          "filter.*.process",
          "merge.*.driver",
          "hook.*.command",
          "diff.*.textconv",
          "diff.*.command",
          "trailer.*.cmd",
          "trailer.*.command",
          "gpg.program",
          "gpg.*.defaultkeycommand",
          "gpg.openpgp.program",
          "gpg.x509.program");

  /** The keys that name a file which git reads. */
  private static final Set<String> FILES =
      Set.of(
          "commit.template",
          "mailmap.file",
          "blame.ignorerevsfile",
          "diff.orderfile",
          "fsck.skiplist",
          "gpg.ssh.allowedsignersfile",
          "gpg.ssh.revocationfile");

  /** The user's own are copied in, so only a repository's need a grant. */
  private static final Set<String> COPIED = Set.of("core.attributesfile", "core.excludesfile");

  /**
   * A repository may have come in an archive, so its config only leads to files with such a name.
   */
  private static final List<String> GIT_WORDS =
      List.of(
          "git", "hook", "husky", "templ", "ignore", "exclude", "attr", "commit", "message",
          "mailmap", "signers", "filter", ".inc");

  private final FileRulesBuilder builder;
  private final List<FilePath> gitFolders;

  /** The files that git's config names and the sandbox can read, by whichever grant. */
  final Set<FilePath> named = new TreeSet<>();

  GitGrants(FileRulesBuilder builder, Set<FilePath> gitFolders) {
    this.gitFolders = List.copyOf(gitFolders);
    this.builder = builder;
  }

  void addUsers(GitConfig global) {
    boolean trusted =
        global.files().stream().noneMatch(file -> file.within(builder.project.root()));
    global.entries().forEach(entry -> add(entry, builder.project.root(), trusted));
    addFile(ResolvedPath.of(FilePath.of("/etc/gitattributes")), true);
  }

  void addOwn(Repository repository) {
    FilePath top = repository.workTree();
    GitConfig config = repository.config(builder.host);
    for (ConfigEntry entry : config.entries()) {
      add(entry, top, false);
      if (COPIED.contains(entry.key())) {
        require(resolve(top, entry.value()), entry.key());
      }
    }
    config.files().forEach(file -> require(ResolvedPath.of(file), "include.path"));
    FilePath common = repository.commonFolder();
    ResolvedPath hooks = ResolvedPath.of(common, "hooks");
    if (hooks.links().isEmpty()) {
      addLinkedHooks(hooks.real());
    } else {
      addHooks(hooks);
    }
    for (String name : List.of("info/attributes", "info/exclude")) {
      require(ResolvedPath.of(common, name), name);
    }
  }

  private void add(ConfigEntry entry, FilePath top, boolean trusted) {
    String key = entry.key();
    if (key.equals("core.hookspath")) {
      addHooks(resolve(top, entry.value()));
    } else if (key.equals("init.templatedir")) {
      ResolvedPath folder = resolve(top, entry.value());
      if (trusted && Stat.is(folder.real(), Stat.Kind.FOLDER) && addFolder(folder)) {
        addLinkedHooks(folder.real().child("hooks"));
      }
    } else if (FILES.contains(key)
        || (key.equals("user.signingkey") && entry.value().endsWith(".pub"))) {
      addFile(resolve(top, entry.value()), trusted);
    } else if (COMMANDS.contains(key) || COMMANDS.contains(entry.shape())) {
      for (ResolvedPath script : ExecutedPaths.scripts(builder.host, top, entry.value())) {
        if (!script.real().within(FilePath.of("/usr"))) { // a container has programs of its own
          addFile(script, trusted || isProgram(script));
        }
      }
    }
  }

  private ResolvedPath resolve(FilePath top, String value) {
    return ResolvedPath.of(top, GitConfig.expand(builder.host, value));
  }

  /** Hooks load files beside them, so the whole folder is granted if its name suggests git. */
  private void addHooks(ResolvedPath folder) {
    if (!Stat.is(folder.real(), Stat.Kind.FOLDER)) {
      return;
    }
    if (!isForGit(folder) || !addFolder(folder)) {
      for (String name : ExecutedPaths.hookNames()) {
        ResolvedPath hook = ResolvedPath.of(folder.real(), name);
        List<ResolvedPath.Link> links = new ArrayList<>(folder.links());
        links.addAll(hook.links());
        addHook(new ResolvedPath(hook.real(), links));
      }
    }
    addLinkedHooks(folder.real());
  }

  private void addLinkedHooks(FilePath folder) {
    for (ResolvedPath hook : ExecutedPaths.linkedHooks(folder)) {
      if (isProgram(hook)
          && hook.real().parent().name().contains("hook")
          && !builder.isInWritableGrant(hook.real())) {
        addFolder(ResolvedPath.of(hook.real().parent()));
      }
      addHook(hook);
    }
  }

  /** The hook may be a link in the project, since no sandbox can create one among hooks. */
  private void addHook(ResolvedPath hook) {
    if (isProgram(hook) && !grant(hook)) {
      refuse(hook, "hook");
    }
  }

  private boolean addFolder(ResolvedPath folder) {
    FilePath real = folder.real();
    if (builder.host.home().within(real) || passesWritableLink(folder) || !grant(folder)) {
      return false;
    }
    for (NoFollowFiles.Entry entry : NoFollowFiles.listIfPossible(real)) {
      FilePath file = real.child(entry.name());
      if (builder.rules().effectiveRule(file).equals(GRANT)
          && (entry.name().equals(".git") || entry.name().startsWith(".env"))) {
        builder.add(file, DefaultFileRules.CREDENTIAL);
      }
    }
    return true;
  }

  private boolean addFile(ResolvedPath file, boolean trusted) {
    return !Stat.is(file.real(), Stat.Kind.FILE)
        || (((trusted || isForGit(file) || isReadable(file)) && !passesWritableLink(file))
            && grant(file));
  }

  private void require(ResolvedPath file, String what) {
    if (!addFile(file, false)) {
      refuse(file, what);
    }
  }

  private void refuse(ResolvedPath file, String what) {
    boolean chosen =
        builder.rules().denialsOver(file.real()).stream()
            .anyMatch(rule -> rule.hides() && rule.isFromUser());
    if (!chosen && !builder.isInWritableGrant(file.real())) {
      String word = TerminalEscaper.shellWord(file.real().toString());
      throw new BermException(
          "git inside would pass over your %s %s, which Berm does not show unasked; pass --read %s, or --hide %s to go without it"
              .formatted(what, file.real(), word, word));
    }
  }

  /** Returns whether the path is now readable. No denial is overridden. */
  private boolean grant(ResolvedPath path) {
    FilePath real = path.real();
    if (isReadable(path)) {
      builder.recreateLinks(path);
    } else if (builder.rules().denialsOver(real).stream().anyMatch(FileRule::hides)) {
      return false;
    } else {
      builder.grant(path, GRANT);
    }
    if (!builder.isInWritableGrant(real)) {
      named.add(real);
    }
    return true;
  }

  private boolean isReadable(ResolvedPath path) {
    return !builder.rules().effectiveRule(path.real()).hides();
  }

  /** No sandbox can make a link in a git folder. */
  private boolean passesWritableLink(ResolvedPath path) {
    return path.links().stream()
            .anyMatch(link ->
                builder.isInWritableGrant(link.path()) && !link.path().withinAny(gitFolders))
        && !isReadable(path);
  }

  private static boolean isForGit(ResolvedPath path) {
    FilePath real = path.real();
    String name =
        (real.parent().name().endsWith("git") ? "git" : real.name()).toLowerCase(Locale.ROOT);
    return GIT_WORDS.stream().anyMatch(name::contains);
  }

  private static boolean isProgram(ResolvedPath path) {
    return Stat.of(path.real())
        .filter(stat -> stat.kind() == Stat.Kind.FILE && (stat.mode() & 0100) != 0)
        .isPresent();
  }
}
