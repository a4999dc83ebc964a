package dev.berm.backend.unmounted;

import dev.berm.backend.SandboxSpec;
import dev.berm.core.os.Errno;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.core.os.TerminalEscaper;
import dev.berm.core.plan.Mount;
import dev.berm.core.plan.Plan;
import dev.berm.core.rules.FileRule;
import dev.berm.core.rules.FileRules;
import dev.berm.core.rules.RuleSource;
import dev.berm.core.rules.SettingSource;
import dev.berm.core.rules.Variable;
import dev.berm.git.GitLocations;
import dev.berm.git.format.GitConfig;
import dev.berm.os.FileContents;
import dev.berm.os.NoFollowDirs;
import dev.berm.state.EphemeralHome;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.StringJoiner;
import java.util.TreeMap;

/** Puts what a plan would mount into real folders, and finds the variables that lead there. */
final class Relocation {
  private static final FilePath BERM_FOLDER = FilePath.of("/.berm");
  private static final FilePath ETC = FilePath.of("/etc");
  private static final FilePath SNAP_PROGRAMS = FilePath.of("/snap/bin");

  /** No variable redirects these, and user names and localhost do not resolve without them. */
  private static final Set<String> SYSTEM_FILES =
      Set.of("passwd", "group", "hosts", "nsswitch.conf");

  private final FileRules rules;
  private final Plan plan;
  private final FilePath files;

  private final List<Mount> mounts = new ArrayList<>();
  private final Map<String, String> moved = new HashMap<>();
  private final Map<String, String> variables = new HashMap<>();
  private final Map<String, FilePath> properties = new TreeMap<>();
  private FilePath home;

  /** {@code shown} is the short alias of the run's folder, for paths that may hold sockets. */
  Relocation(SandboxSpec spec, Plan plan, Project project, FilePath folder, FilePath shown)
      throws IOException {
    HostEnvironment host = spec.host();
    this.rules = spec.files().rules();
    this.plan = plan;
    this.files = folder.child("files");

    this.home = host.home();
    addFolder(
        Mount.Kind.OWN_FILE, files, RuleSource.builtIn("Berm's files for this run are readable"));
    FilePath temporary = folder.child("tmp");
    addFolder(Mount.Kind.TEMPORARY, temporary, RuleSource.builtIn("temporary files are private"));
    if (!shown.equals(folder)) {
      mounts.add(Mount.own(Mount.Kind.LINK, shown, folder, "sockets need a short path"));
    }
    variables.put("TMPDIR", shown.child("tmp").toString());

    properties.put("java.io.tmpdir", shown.child("tmp"));

    List<Mount> generated = new ArrayList<>();
    for (Mount mount : plan.mounts()) {
      Mount.Kind kind = mount.kind();
      FilePath path = mount.path();
      if (kind == Mount.Kind.PRIVATE && path.equals(host.home())) {
        home = project.privateHome();
        addFolder(kind, home, mount.rule());
        variables.put("HOME", home.toString());
        properties.put("user.home", home);
      } else if (kind == Mount.Kind.TEMPORARY && path.equals(EphemeralHome.HOME)) {
        home = folder.child("home");
        addFolder(kind, home, mount.rule());
        moved.put(path.toString(), home.toString());
        showSystemFile(ETC.child("profile")); // each command is a login shell, which would complain
        properties.put("user.home", home);
      } else if (kind == Mount.Kind.PRIVATE) {
        addFolder(kind, FilePath.of(mount.source()), mount.rule());
        moved.put(path.toString(), mount.source());
      } else if (kind == Mount.Kind.CACHE_OVERLAY && path.name().equals("repository")) {
        properties.put("maven.repo.local.tail", path); // which Maven reads and never writes
      } else if (kind == Mount.Kind.GENERATED && isSystemFile(path)) {
        showSystemFile(path);
      } else if (kind == Mount.Kind.GENERATED
          && mount.parent().filter(above -> above.kind() == Mount.Kind.PRIVATE).isPresent()) {
        writeInto(mount.parent().get(), mount);
      } else if (kind == Mount.Kind.GENERATED && !path.name().equals("resolv.conf")) {
        generated.add(mount);
        place(path);
      } else if (kind == Mount.Kind.SOCKET) {
        FilePath socket = place(path);
        moved.put(path.toString(), shown.resolve(socket.relativeTo(folder)).toString());
        NoFollowDirs.move(FilePath.of(mount.source()), socket);
        mounts.add(new Mount(kind, socket, socket.toString(), mount.rule(), Optional.empty()));
      } else if (kind == Mount.Kind.OWN_FILE && path.within(BERM_FOLDER)) {
        linkOwnFile(mount);
      } else if (kind == Mount.Kind.OWN_FILE
          && path.name().equals("cacerts")
          && !properties.containsKey("javax.net.ssl.trustStore")) {
        properties.put("javax.net.ssl.trustStore", linkOwnFile(mount));
      }
    }
    for (Mount mount : generated) {
      write(mount);
    }
    redirectVariables();
    linkSnaps();
  }

  /** With no mount over /usr/bin/snap, PATH names copies of the links that lead to it. */
  private void linkSnaps() throws Errno {
    String standIn = moved.get("/usr/bin/snap");
    Variable path = plan.variables().get("PATH");
    if (standIn == null || path == null) {
      return;
    }
    FilePath links = files.child("snap-bin");
    NoFollowDirs.makeFolder(links);
    for (FilePath link : NoFollowDirs.children(SNAP_PROGRAMS)) {
      Optional<String> target = NoFollowFiles.readLink(link);
      if (target.isPresent()) {
        NoFollowDirs.makeLink(
            links.child(link.name()), target.get().endsWith("/snap") ? standIn : target.get());
      }
    }
    String folders = ":" + variables.getOrDefault("PATH", path.value()) + ":";
    folders = folders.replace(":" + SNAP_PROGRAMS + ":", ":" + links + ":");
    variables.put("PATH", folders.substring(1, folders.length() - 1));
  }

  private void addFolder(Mount.Kind kind, FilePath path, RuleSource rule) throws Errno {
    NoFollowFiles.makeFolders(path);
    mounts.add(new Mount(kind, path, path.toString(), rule, Optional.empty()));
  }

  private static boolean isSystemFile(FilePath path) {
    return path.parent().equals(ETC) && SYSTEM_FILES.contains(path.name());
  }

  private void showSystemFile(FilePath named) {

    ResolvedPath trail = ResolvedPath.of(named);
    FilePath real = trail.real();
    boolean denied = false;
    for (FileRule denial : rules.denialsOver(real)) {
      denied |= denial.hides();
    }
    if (!denied
        && rules.effectiveRule(real).hides()
        && !rules.mayRedirect(trail)
        && Stat.exists(real)) {
      mounts.add(Mount.own(Mount.Kind.READ, real, "", "users and names are the host's"));
    }
  }

  /** The folders in /.berm stay apart, since variables such as PATH name them. */
  private FilePath place(FilePath inner) throws Errno {
    FilePath file =
        inner.within(BERM_FOLDER) ? inner.moved(BERM_FOLDER, files) : files.child(inner.name());
    NoFollowFiles.makeFolders(file.parent());
    moved.put(inner.toString(), file.toString());
    return file;
  }

  /** An agent looks for this file in its own folder, where no variable can redirect it. */
  private void writeInto(Mount folder, Mount mount) throws IOException {
    FilePath file = mount.path().moved(folder.path(), FilePath.of(folder.source()));
    if (Stat.is(file, Stat.Kind.FOLDER)) {
      NoFollowDirs.renameAside(file, ".displaced");
    }
    NoFollowFiles.replace(file, OsText.encode(mount.source()));
  }

  /**
   * Hard-links the file. A copy of the refusal log would miss later lines, and its original path is
   * unlinked once the sandbox is built.
   */
  private FilePath linkOwnFile(Mount mount) throws Errno {
    FilePath file = place(mount.path());
    if (!NoFollowDirs.tryHardLink(FilePath.of(mount.source()), file)) {
      FileContents.copy(FilePath.of(mount.source()), file, 0500);
    }
    return file;
  }

  private void write(Mount mount) throws Errno {
    String text = mount.source();
    if (mount.path().name().startsWith(GitLocations.SYSTEM_CONFIG.name())) {
      for (Map.Entry<String, String> move : moved.entrySet()) {
        String value = "= " + GitConfig.quote(move.getValue()) + "\n";
        text = text.replace("= " + GitConfig.quote(move.getKey()) + "\n", value);
      }
      text += mount.path().equals(GitLocations.SYSTEM_CONFIG) ? sshSetting() : "";
    }
    FilePath file = place(mount.path());
    NoFollowDirs.makeFile(file, OsText.encode(text));
    if (text.startsWith("#!")) {
      NoFollowDirs.setMode(file, 0500);
    }
  }

  /** ssh takes the home folder from passwd, and so would look for known hosts in the user's. */
  private String sshSetting() {
    String known = moved.get("/etc/ssh/ssh_known_hosts2");
    if (known == null) {
      return "";
    }
    String lists = "UserKnownHostsFile=\"" + home + "/.known_hosts\" \"" + known + '"';
    String config = moved.get("/etc/ssh/ssh_config");
    List<String> command = new ArrayList<>(List.of("ssh", "-o", lists));
    if (config != null) {
      command.addAll(List.of("-F", config));
    }
    return "[core]\n\tsshCommand = " + GitConfig.quote(TerminalEscaper.command(command)) + "\n";
  }

  private void redirectVariables() {
    // Java ignores HOME and TMPDIR, and prints a notice for each variable that sets properties.
    StringJoiner options = new StringJoiner(" ");
    for (Map.Entry<String, FilePath> property : properties.entrySet()) {
      String quote = property.getValue().toString().contains("\"") ? "'" : "\"";
      options.add("-D" + property.getKey() + "=" + quote + property.getValue() + quote);
    }
    for (Map.Entry<String, Variable> entry : plan.variables().entrySet()) {
      String name = entry.getKey();
      Variable variable = entry.getValue();
      if (name.equals("JAVA_TOOL_OPTIONS")) {
        options.add(variable.value());
      } else if (moved.containsKey(variable.value())) {
        variables.put(name, moved.get(variable.value()));
      } else if (variable.rule().layer() != SettingSource.BUILT_IN
          && !variable.value().equals("/tmp")) {
        variables.remove(name); // the user's own choice of HOME or TMPDIR stands
      }
    }
    variables.put("JAVA_TOOL_OPTIONS", options.toString());
  }

  FilePath home() {
    return home;
  }

  /** At their real paths. */
  List<Mount> mounts() {
    return mounts;
  }

  Map<String, String> variables() {
    return variables;
  }
}
