package dev.berm.backend.ssh;

import dev.berm.backend.RequiredProgram;
import dev.berm.backend.guest.Transport;
import dev.berm.core.os.ChildProcess;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ResolvedPath;
import dev.berm.os.HostProcess;
import dev.berm.os.Tty;
import dev.berm.state.Executables;
import dev.berm.state.HostEnvironment;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;

/** Runs the user's ssh with their settings, except those that give the other machine anything. */
record SshTransport(FilePath program, String name, Map<String, String> variables)
    implements Transport {
  static final String TARGET = "target";

  /**
   * No terminal, agent, X11, Kerberos ticket, port or tunnel. An existing master is used, but this
   * ssh must not become one: the user's other sessions would end with it.
   */
  private static final String OPTIONS =
      "-T -a -x -oGSSAPIDelegateCredentials=no -oClearAllForwardings=yes -oTunnel=no"
          + " -oPermitLocalCommand=no -oRemoteCommand=none -oControlMaster=no";

  /**
   * To prompt on /dev/tty, ssh must be in Berm's process group, so it must ignore the signals that
   * are meant for the command. EOF on descriptor 3 ends it, however Berm has ended. At a prompt, it
   * restores the terminal's echo before it dies of SIGALRM.
   */
  private static final String WRAPPER =
      """
      trap '' HUP INT QUIT TERM TSTP USR1 USR2
      (read -r _ <&3; kill -ALRM $$; kill -CONT $$) >/dev/null 2>&1 &
      cd / && exec "$@" 3<&-
      """;

  /** The first on PATH, as in the user's shell. */
  static Optional<FilePath> find(HostEnvironment host, FilePath project) {
    return Executables.find(host.searchPath(), "ssh", path -> path.within(project));
  }

  /** Neither ssh nor its ProxyCommand is taken from the project or a {@code writable} folder. */
  static SshTransport of(
      HostEnvironment host, FilePath project, String target, Predicate<FilePath> writable) {
    List<FilePath> folders = new ArrayList<>(host.searchPath());
    folders.removeIf(folder -> {
      ResolvedPath path = ResolvedPath.of(folder);
      return path.touches(part -> part.within(project)) || writable.test(path.real());
    });
    FilePath program =
        Executables.find(folders, "ssh", path -> path.within(project))
            .orElseThrow(() -> RequiredProgram.missing("ssh", "openssh-client"));
    Map<String, String> variables = new HashMap<>(host.variables());
    variables.put("PATH", HostProcess.searchPath(folders));
    return new SshTransport(program, target, variables);
  }

  /** Before 9.6, ssh puts a destination into ProxyCommand's shell unchecked (CVE-2023-51385). */
  static boolean isDestination(String target) {
    for (int i = 0; i < target.length(); i++) {
      char next = target.charAt(i);
      if (!Character.isLetterOrDigit(next) && "._-@:/[]%+=".indexOf(next) < 0) {
        return false;
      }
    }
    return !target.isEmpty()
        && !target.startsWith("-")
        && !target.contains("@-")
        && !target.contains("/-");
  }

  @Override
  public String remedy() {
    return "check that this works"
        + (canPrompt() ? "" : " with no prompt, since there is no terminal")
        + ": ssh "
        + name
        + " true";
  }

  @Override
  public Map<String, String> address() {
    return Map.of(TARGET, name);
  }

  private boolean canPrompt() {
    try (Fd _ = NoFollowFiles.open(FilePath.of("/dev/tty"))) {
      return true;
    } catch (Errno _) {
      return variables.containsKey("SSH_ASKPASS");
    }
  }

  @Override
  public Channel run(String script, Fd stdio, Fd stderr) throws IOException {
    List<String> command = new ArrayList<>(List.of("/bin/sh", "-c", WRAPPER, "sh"));
    command.add(program.toString());
    command.addAll(OsText.split(OPTIONS, ' '));
    if (!canPrompt()) {
      command.add("-oBatchMode=yes"); // or ssh tries empty passwords, which can lock the account
    }
    command.addAll(List.of("--", name, "sh -c '" + script + "'"));
    // A login may print what the user must do, such as to touch a key or to open a page.
    boolean shown = Tty.isTerminal(Fd.standard(2));
    try (Fd.Pair lifetime = Fd.pipe()) {
      List<Fd> fds = List.of(stdio, stdio, shown ? Fd.standard(2) : stderr, lifetime.first());
      ChildProcess ssh =
          ChildProcess.startInThisGroup(command, HostProcess.environment(variables), fds);
      Fd alive = lifetime.second().duplicate();
      return () -> {
        alive.close();
        ssh.await();
      };
    }
  }
}
