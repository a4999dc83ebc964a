package dev.berm.backend.seatbelt;

import dev.berm.backend.SandboxSpec;
import dev.berm.backend.unmounted.InPlaceLayout;
import dev.berm.core.os.DataFile;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Stat;
import dev.berm.core.plan.Mount;
import dev.berm.core.plan.Plan;
import dev.berm.core.rules.NetworkRules;
import dev.berm.network.Listeners;
import dev.berm.network.PublishedPort;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;

/**
 * A profile for sandbox-exec. A path is never part of its text, where a quote in a name would be
 * code: each is a parameter.
 */
final class SbplProfile {
  private static final String READING = "file-read* file-clone file-map-executable process-exec";
  private static final String WRITING = "file-write* file-link";

  private final StringBuilder text =
      new StringBuilder(DataFile.text(SbplProfile.class, "base.sb").orElseThrow());
  private final List<String> parameters = new ArrayList<>();
  private final Map<FilePath, Mount.Kind> kinds = new HashMap<>();
  private final Set<FilePath> pins = new TreeSet<>();

  /** The helper is the program that sandbox-exec starts. */
  SbplProfile(
      SandboxSpec spec, InPlaceLayout layout, FilePath helper, String mark, Listeners listeners) {
    parameters.add("-DMARK=" + mark);
    Plan plan = layout.plan();
    SandboxSpec.FileAccess files = spec.files();
    List<FilePath> privateFolders = new ArrayList<>();
    for (Mount mount : plan.mounts()) { // parents first, so the innermost holds
      if (mount.kind() == Mount.Kind.READ && files.rules().isProtectedByNameAlone(mount.path())) {
        pin(mount.path()); // a rule for the whole folder would cover its exemptions too
      } else {
        add(mount);
      }
      if (mount.kind().isWritable() && mount.kind() != Mount.Kind.WRITE) {
        privateFolders.add(mount.path());
      }
    }
    rule("allow", READING, "literal", parameter("READ", helper));
    for (Mount denial : layout.absentDenials()) {
      deny(denial);
      pin(denial.path());
    }
    NameRegex.of(files.rules(), privateFolders).forEach(this::deny);
    files.pinnedLinks().forEach(this::pin);
    for (FilePath path : pins) {
      rule("deny", "file-write-unlink", "literal", parameter("PIN", path));
    }
    addPorts(spec.network(), listeners);
    if (spec.logsIn()) { // no other command gets this, since Seatbelt's localhost is any address
      text.append("(allow network-bind network-inbound (local tcp \"localhost:*\"))\n");
    }
  }

  private void add(Mount mount) {
    Mount.Kind kind = mount.kind();
    if (kind == Mount.Kind.LINK) {
      return; // any link can be followed, and its target decides
    }
    if (kind == Mount.Kind.SOCKET) {
      allowSockets(parameter("SOCKET", mount.path()), false);
    } else if (kind.isWritable()) {
      String path = parameter("WRITE", mount.path());
      rule("allow", READING + " " + WRITING, "subpath", path);
      allowSockets(path, true);
    } else if (kind == Mount.Kind.HIDE) {
      deny(mount);
    } else {
      rule("allow", READING, "subpath", parameter("READ", mount.path()));
      if (isWritable(mount.path())) {
        deny(mount);
      }
    }
    kinds.put(mount.path(), kind);
    pin(mount.path());
  }

  private void deny(Mount mount) {
    boolean hidden = mount.kind() == Mount.Kind.HIDE;
    String path = parameter(hidden ? "HIDE" : "PROTECT", mount.path());
    rule("deny", hidden ? READING + " " + WRITING : WRITING, "subpath", path);
    text.append("(deny network-outbound (remote unix-socket (subpath " + path + ")))\n");
  }

  private void deny(NameRegex names) {
    text.append("(deny " + (names.linksOnly() ? "file-write-create" : WRITING) + " (require-all");
    text.append(" (regex " + parameter("NAMES", names.regex()) + ")");
    if (names.linksOnly()) {
      text.append(" (vnode-type SYMLINK)");
    }
    for (FilePath path : names.except()) {
      text.append(" (require-not (subpath " + parameter("EXCEPT", path) + "))");
    }
    text.append("))\n");
  }

  private void allowSockets(String path, boolean listening) {
    text.append("(allow network-outbound (remote unix-socket (subpath " + path + ")))\n");
    if (listening) {
      text.append(
          "(allow network-bind network-inbound (local unix-socket (subpath " + path + ")))\n");
    }
  }

  /** Goes by the rules that have been added so far. */
  private boolean isWritable(FilePath path) {
    FilePath at = path;
    while (!kinds.containsKey(at) && !at.isRoot()) {
      at = at.parent();
    }
    return kinds.getOrDefault(at, Mount.Kind.HIDE).isWritable();
  }

  /**
   * Rules go by name, so a file would leave its rule behind if a folder above it were renamed. The
   * top of a writable grant could be swapped for a link, which the next run would follow.
   */
  private void pin(FilePath path) {
    for (FilePath at = path; !at.isRoot(); at = at.parent()) {
      if (isWritable(at) && Stat.exists(at)) {
        pins.add(at);
      }
    }
  }

  /** The localhost is the host's own, so each port must be named. */
  private void addPorts(NetworkRules rules, Listeners listeners) {
    Set<Integer> reached = new TreeSet<>(rules.hostPorts());
    // Not a published port that was taken, where the sandbox would find a program of the user's.
    List<Integer> published = listeners.published().stream().map(PublishedPort::outside).toList();
    reached.addAll(published);
    reached.add(listeners.proxyPort());
    for (int port : reached) {
      text.append("(allow network-outbound (remote tcp \"localhost:" + port + "\"))\n");
    }
    for (int port : published) {
      text.append("(allow network-bind network-inbound (local tcp \"localhost:" + port + "\"))\n");
    }
  }

  private String parameter(String purpose, Object value) {
    String name = purpose + "_" + parameters.size();
    parameters.add("-D" + name + "=" + value);
    return "(param \"" + name + "\")";
  }

  private void rule(String verdict, String operations, String filter, String path) {
    text.append("(" + verdict + " " + operations + " (" + filter + " " + path + "))\n");
  }

  /** The options for sandbox-exec. */
  List<String> options() {
    List<String> options = new ArrayList<>(List.of("-p", text.toString()));
    options.addAll(parameters);
    return options;
  }
}
