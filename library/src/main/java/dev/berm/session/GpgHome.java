package dev.berm.session;

import dev.berm.BermException;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.plan.Mount;
import dev.berm.core.plan.Plan;
import dev.berm.core.rules.FileRules;
import dev.berm.core.rules.RuleSource;
import dev.berm.network.GpgAgent;
import dev.berm.network.KeyAgent;
import dev.berm.os.HostProcess;
import dev.berm.state.Executables;
import dev.berm.state.HostEnvironment;
import dev.berm.state.RunFolder;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;

/**
 * A folder for gpg inside, with the public halves of the user's keys and the way to their agent.
 */
final class GpgHome implements AutoCloseable {
  private static final FilePath INSIDE = FilePath.of("/.berm/gnupg");
  private static final Duration TIME_LIMIT = Duration.ofSeconds(20);

  /** The options of the user's gpg.conf that change a signature. */
  private static final Set<String> SIGNING_OPTIONS =
      Set.of(
          "default-key",
          "local-user",
          "digest-algo",
          "personal-digest-preferences",
          "sig-notation",
          "sig-policy-url",
          "default-sig-expire");

  private final HostEnvironment host;
  private final RuleSource grant;
  private final List<FilePath> searchPath = new ArrayList<>();
  private final Predicate<FilePath> writable;
  private final RunFolder folder;
  private final KeyAgent agent;

  /** Asks the user's gpg, which also starts their agent. */
  GpgHome(ResolvedPolicy resolved, RuleSource grant) {
    this.host = resolved.host();
    this.grant = grant;
    FileRules rules = resolved.policy().files().rules();
    this.writable =
        path -> rules.mayWrite(path).allowed() || path.within(resolved.project().projects());
    searchPath.addAll(host.searchPath());
    searchPath.addAll(Executables.SYSTEM_FOLDERS);
    searchPath.removeIf(programs -> ResolvedPath.of(programs).touches(writable));
    Set<String> fingerprints = new LinkedHashSet<>();
    Set<String> keygrips = new HashSet<>();
    listKeys(fingerprints, keygrips);
    if (keygrips.isEmpty()) {
      throw new BermException(
          grant
              + ": gpg lists no secret key that can sign; make or import one, or remove the grant");
    }
    FilePath socket =
        ResolvedPath.real(
            FilePath.of(
                OsText.decode(run("gpgconf", List.of("--list-dirs", "agent-socket"))).strip()));
    List<String> export = new ArrayList<>(List.of("--batch", "--no-armor", "--export"));
    export.addAll(fingerprints);
    byte[] keyring = run("gpg", export);
    this.folder = new RunFolder(resolved.project());
    try {
      write("pubring.gpg", keyring);
      write("gpg.conf", OsText.encode(options()));
      write("S.gpg-agent", OsText.encode("%Assuan%\nsocket=${" + GpgAgent.VARIABLE + "}\n"));
    } catch (IOException e) {
      folder.close();
      throw new BermException("copy your public keys", e, "make room, or set XDG_STATE_HOME");
    }
    this.agent = new GpgAgent(host, keygrips).open(resolved.project(), socket, grant);
  }

  /**
   * Each key or subkey has a line with its uses, and then one for its fingerprint and its keygrip.
   */
  private void listKeys(Set<String> fingerprints, Set<String> keygrips) {
    boolean signs = false;
    byte[] list =
        run("gpg", List.of("--batch", "--with-colons", "--with-keygrip", "--list-secret-keys"));
    for (String line : OsText.split(OsText.decode(list), '\n')) {
      String[] fields = Arrays.copyOf(line.split(":", -1), 12);
      if (fields[0].equals("sec") || fields[0].equals("ssb")) {
        signs = String.valueOf(fields[11]).contains("s");
      } else if (signs && fields[0].equals("fpr")) {
        fingerprints.add(fields[9]);
      } else if (signs && fields[0].equals("grp")) {
        keygrips.add(fields[9]);
      }
    }
  }

  /** The keyring holds only the user's own keys, which need no web of trust. */
  private String options() {
    StringBuilder text = new StringBuilder("no-autostart\ntrust-model always\n");
    String users = OsText.ofFile(host.folderFrom("GNUPGHOME", ".gnupg").child("gpg.conf"));
    for (String line : OsText.split(users, '\n')) {
      if (SIGNING_OPTIONS.contains(line.strip().split("\\s", 2)[0])) {
        text.append(line.strip()).append('\n');
      }
    }
    return text.toString();
  }

  private void write(String name, byte[] content) throws IOException {
    NoFollowFiles.replace(home().child(name), out -> out.write(content));
  }

  /** A subfolder, since Berm holds a flock on the run's folder. */
  private FilePath home() {
    return folder.path().child("gnupg");
  }

  private byte[] run(String name, List<String> arguments) {
    List<String> command = new ArrayList<>(arguments);
    command.addFirst(
        Executables.find(searchPath, name, writable)
            .orElseThrow(() ->
                new BermException(
                    "%s: there is no %s on your PATH; install GnuPG, or remove the grant"
                        .formatted(grant, name)))
            .toString());
    Map<String, String> variables = new HashMap<>(host.variables());
    variables.put("PATH", HostProcess.searchPath(searchPath));
    try {
      return HostProcess.output(command, variables, TIME_LIMIT, () -> false);
    } catch (IOException e) {
      throw new BermException(
          "ask " + name + " for your keys",
          e,
          "check that gpg --list-secret-keys works, or remove " + grant);
    }
  }

  KeyAgent agent() {
    return agent;
  }

  Plan addTo(Plan plan) {
    Mount mount = new Mount(Mount.Kind.PRIVATE, INSIDE, home().toString(), grant, Optional.empty());
    return plan.plus(List.of(mount), Map.of("GNUPGHOME", INSIDE.toString()));
  }

  @Override
  public void close() {
    folder.close();
  }
}
