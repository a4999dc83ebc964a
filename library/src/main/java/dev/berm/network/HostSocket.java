package dev.berm.network;

import dev.berm.BermException;
import dev.berm.config.PolicyKey;
import dev.berm.config.Setting;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.core.os.TerminalEscaper;
import dev.berm.core.plan.Plan;
import dev.berm.core.rules.FileRule;
import dev.berm.core.rules.FileRules;
import dev.berm.core.rules.NetworkMode;
import dev.berm.core.rules.RuleSource;
import dev.berm.core.rules.SettingSource;
import dev.berm.os.UnixSockets;
import dev.berm.policy.EffectivePolicy;
import dev.berm.policy.LiveGrant;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * A Unix socket of this machine's that the user has granted. Its server may restart, so each
 * connection is checked anew, and is made by the real path, through no link.
 */
public final class HostSocket {
  /** What listens at the path may not be reached. The message says why. */
  static final class RefusedException extends IOException {
    RefusedException(String reason) {
      super(reason);
    }
  }

  private static final int ELOOP = 40;
  private static final int ECONNREFUSED = 111;

  final LiveGrant grant;
  final RuleSource rule;
  private final ResolvedPath resolved;
  private final SocketDenylist denylist;
  private volatile Supplier<FileRules> files;

  /** The socket's folder, once a server has been seen to bind there. */
  private Optional<Stat> boundIn = Optional.empty();

  /** Checks the path, and neither connects nor asks whether the socket exists. */
  HostSocket(LiveGrant grant, RuleSource rule, HostEnvironment host, Supplier<FileRules> files) {
    this.grant = grant;
    this.rule = rule;
    this.files = files;
    this.resolved = ResolvedPath.of(FilePath.ROOT, grant.value());
    this.denylist = new SocketDenylist(host.variables());
    try {
      requireHarmlessPath();
    } catch (RefusedException e) {
      throw refusal(e);
    }
  }

  /** The sockets that a policy grants. One in a file may be missing, until its server starts. */
  public static List<HostSocket> configured(
      HostEnvironment host, Project project, EffectivePolicy policy) {
    List<HostSocket> sockets = new ArrayList<>();
    if (policy.network().configured().mode().item() == NetworkMode.NONE) {
      return sockets;
    }
    for (Setting setting : policy.settings().all(PolicyKey.UNIX_SOCKETS)) {
      boolean isFlag = setting.rule().layer() == SettingSource.FLAG;
      FilePath folder = isFlag ? host.folder() : project.root();
      LiveGrant grant =
          LiveGrant.parse(setting.key().flag(), setting.value(), folder, host.namedHome());
      HostSocket socket = new HostSocket(grant, setting.rule(), host, policy.files()::rules);
      if (isFlag || socket.exists()) {
        socket.probe();
      }
      sockets.removeIf(earlier -> earlier.path().equals(socket.path()));
      sockets.add(socket);
    }
    return sockets;
  }

  /** For a socket that was checked before the run's rules could change. */
  void follow(Supplier<FileRules> current) {
    files = current;
  }

  /** With no link in it. */
  public FilePath path() {
    return resolved.real();
  }

  /** The path as the user wrote it, which may pass links. */
  public FilePath named() {
    return FilePath.of(grant.value());
  }

  public boolean exists() {
    return Stat.exists(path());
  }

  /** Whether the sandbox sees the socket's own folder, rather than one of its own in that place. */
  public boolean isInGrant() {
    return files.get().mayRead(path().parent()).allowed();
  }

  void requireSocket() {
    if (!Stat.is(path(), Stat.Kind.SOCKET)) {
      throw refusal(
          new IOException(
              exists()
                  ? "it is not a socket; name the socket itself, like /run/postgresql/.s.PGSQL.5432"
                  : "it does not exist; start its server first, or correct the path"));
    }
  }

  /** Throws unless the path is a socket whose server may be reached, or is not running. */
  void probe() {
    requireSocket();
    try {
      connect(false).close();
    } catch (IOException e) {
      if (!(e instanceof Errno errno)) {
        throw refusal(e);
      }
      if (errno.number() != ECONNREFUSED && errno.number() != Errno.EAGAIN) {
        throw new BermException(
            "connect to " + path(), e, "name a stream socket that you can use outside Berm");
      }
    }
  }

  private BermException refusal(IOException cause) {
    String origin = rule.layer() == SettingSource.FLAG ? "" : rule.source() + ": ";
    return new BermException(origin + "cannot allow " + grant + ": " + cause.getMessage());
  }

  /** A non-blocking connection. Unless it {@code waits}, a full queue gives EAGAIN. */
  Fd connect(boolean waits) throws IOException {
    Fd server;
    try (Fd file = NoFollowFiles.locate(path())) {
      server = UnixSockets.connect(file, waits);
    } catch (Errno e) {
      throw e.number() == ELOOP ? new RefusedException("its path now passes a link") : e;
    }
    try {
      requireHarmlessServer(server);
      server.setNonBlocking();
      return server;
    } catch (IOException e) {
      server.close();
      throw e;
    }
  }

  private void requireHarmlessPath() throws RefusedException {
    requireUnlisted(denylist.reasonForPath(grant.value()));
    FileRules rules = files.get();
    for (ResolvedPath.Link link : resolved.links()) {
      if (rules.isInWritableGrant(link.path())) {
        throw new RefusedException(
            link.path()
                + " is a link that a sandbox could have changed; name the socket's real path");
      }
      requireUnlisted(denylist.reasonForPath(link.path().toString()));
    }
    requireUnlisted(denylist.reasonForPath(path().toString()));
    if (Plan.isProcOrDev(path())) {
      throw new RefusedException("the sandbox has its own /dev and /proc; name another path");
    }
    // The socket's own rule does not count, since every socket in a grant may be hidden as such.
    List<FileRule> denials = new ArrayList<>(rules.denialsOver(path()));
    denials.removeIf(denial -> !denial.isFromUser());
    denials.add(rules.effectiveRule(path().parent()));
    for (FileRule denial : denials) {
      if (denial.hides() && !denial.equals(FileRules.UNGRANTED)) {
        throw new RefusedException("it is hidden by " + denial.rule() + "; use a socket elsewhere");
      }
    }
  }

  private static void requireUnlisted(Optional<String> reason) throws RefusedException {
    if (reason.isPresent()) {
      throw new RefusedException(reason.get() + "; use it outside the sandbox");
    }
  }

  private void requireHarmlessServer(Fd server) throws IOException {
    String bound = UnixSockets.peerName(server);
    requireUnlisted(denylist.reasonForPath(bound));
    FilePath process = FilePath.of("/proc/" + UnixSockets.peer(server).pid());
    List<String> programs = programNames(process);
    for (String program : programs) {
      requireUnlisted(
          denylist
              .reasonForProgram(program)
              .map(why -> TerminalEscaper.shellWord(program) + " listens there, and " + why));
    }
    if (programs.isEmpty() && !denylist.isDatabase(bound)) {
      throw new RefusedException(
          "Berm cannot tell what listens there, since that process has exited or is in another container; start the server in the foreground, or use --host-port");
    }
    requireUnmoved(bound, process);
  }

  /** Empty if the process cannot be seen. Another user's shows all but its executable. */
  private static List<String> programNames(FilePath process) {
    String command = OsText.ofFile(process.child("cmdline"));
    if (command.isEmpty()) { // also a zombie
      return List.of();
    }
    return Stream.of(
            OsText.ofFile(process.child("comm")).strip(),
            NoFollowFiles.readLink(process.child("exe")).orElse("").replace(" (deleted)", ""),
            command.split("\0", 2)[0])
        .map(name -> name.substring(name.lastIndexOf('/') + 1))
        .toList();
  }

  /**
   * In a folder that it can write, a sandbox can put another socket at the path, by link(2) or by
   * renaming that socket or a folder above it. None of those changes the name that was bound.
   * Elsewhere the names may differ, as they do for a server in a container.
   */
  private synchronized void requireUnmoved(String bound, FilePath process) throws RefusedException {
    FileRules rules = files.get();
    Optional<Stat> folder = Stat.of(path().parent());
    boolean here;
    if (bound.startsWith("/")) {
      here = leadsHere(ResolvedPath.of(FilePath.ROOT, bound), rules);
    } else {
      // A working folder follows a rename, so it must also be the folder that was first seen.
      Optional<String> start = NoFollowFiles.readLink(process.child("cwd"));
      here =
          start.filter(path -> path.startsWith("/")).isPresent()
              && leadsHere(ResolvedPath.of(FilePath.of(start.get()), bound), rules)
              && folder.filter(now -> now.isSameFile(boundIn.orElse(now))).isPresent();
    }
    if (here) {
      boundIn = boundIn.or(() -> folder);
    } else if (boundIn.isPresent() || rules.isInWritableGrant(path())) {
      throw new RefusedException(
          "its server made it as %s, and a sandbox could have moved it here; have the server listen at this full path"
              .formatted(TerminalEscaper.shellWord(bound)));
    }
  }

  private boolean leadsHere(ResolvedPath name, FileRules rules) {
    return name.real().equals(path())
        && name.links().stream().noneMatch(link -> rules.isInWritableGrant(link.path()));
  }
}
