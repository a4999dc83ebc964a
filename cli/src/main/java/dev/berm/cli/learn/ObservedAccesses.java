package dev.berm.cli.learn;

import dev.berm.audit.RunLog;
import dev.berm.config.PolicyKey;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.core.os.TerminalEscaper;
import dev.berm.core.rules.Endpoint;
import dev.berm.core.rules.FileRules;
import dev.berm.core.rules.NetworkRules;
import dev.berm.core.rules.Remedy;
import dev.berm.core.rules.RuleDecision;
import dev.berm.session.ResolvedPolicy;
import dev.berm.state.Json;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** What one run's log says that the command was refused, and what it used. */
final class ObservedAccesses {
  private static final int MAX_NEEDS = 5000;
  private static final Set<String> TEMPORARY = Set.of("/tmp", "/var/tmp", "/dev/shm");
  private static final Pattern PRIVATE_ADDRESS =
      Pattern.compile(Pattern.quote(PolicyKey.PRIVATE.flag()) + " ([0-9a-f:.]+)");
  private static final Pattern WRITTEN_DENIAL = Pattern.compile("(--|files\\.)(hide|protect) ");

  /** Real paths that were opened, run or looked up, under a grant on trial. */
  final NavigableSet<FilePath> read = new TreeSet<>();

  /** The folders among them that were opened, and those opened on the way to such a grant. */
  final NavigableSet<FilePath> listed = new TreeSet<>();

  /** For each change that was allowed, the host's path that it would need to be writable. */
  final NavigableSet<FilePath> changed = new TreeSet<>();

  /** The rules that let a connection out. */
  final Set<String> connectedBy = new HashSet<>();

  /** Refusals that no kind of grant is about, with their rules. */
  final Map<String, String> others = new LinkedHashMap<>();

  /** With secrets redacted. */
  String command = "";

  boolean traced;

  private final ResolvedPolicy resolved;
  private final Map<Grant, MissingGrant> needs = new LinkedHashMap<>();
  private final Map<String, String> programs = new HashMap<>();
  private final Set<FilePath> started = new HashSet<>();
  private final NavigableSet<FilePath> written = new TreeSet<>();

  ObservedAccesses(ResolvedPolicy resolved, RunLog run) {
    this.resolved = resolved;
    run.read(this::take);
  }

  /**
   * What the command made for itself in the private home, as it does with caches, is left out: a
   * grant would only put the host's read-only copy in its way.
   */
  List<MissingGrant> needs() {
    return needs.values().stream()
        .filter(need -> !need.probe() || !wroteWithin(need.grant().path()))
        .toList();
  }

  private boolean wroteWithin(FilePath folder) {
    FilePath next = written.ceiling(folder);
    return next != null && next.within(folder);
  }

  private void take(Map<String, Object> event) {
    boolean denied = text(event, "verdict").equals("denied");
    switch (text(event, "kind")) {
      case "start" -> command = TerminalEscaper.command(Json.list(event, "command"));
      case "exec" -> exec(event, denied);
      case "file" -> {
        traced = true;
        FilePath path = FilePath.of(text(event, "path"));
        if (denied) {
          refusedFile(event, path);
        } else {
          usedFile(event, path);
        }
      }
      case "network" -> {
        if (denied) {
          refusedHost(event);
        } else if (text(event, "action").equals("connect")) {
          connectedBy.add(text(event, "rule"));
        }
      }
      default -> {}
    }
  }

  private void exec(Map<String, Object> event, boolean denied) {
    if (denied) {
      other("running " + TerminalEscaper.command(Json.list(event, "command")), event);
      return;
    }
    traced = true;
    FilePath program = FilePath.of(text(event, "program"));
    programs.put(text(event, "pid"), program.name());
    if (started.add(program)) {
      read.add(program);
      interpreterOf(program).ifPresent(named -> interpreter(program, named));
    }
  }

  /** The kernel opens a script's interpreter itself, so the trace never shows it. */
  private void interpreter(FilePath script, FilePath named) {
    FileRules rules = resolved.policy().files().rules();
    ResolvedPath resolvedPath = ResolvedPath.of(named);
    read.add(resolvedPath.real());
    if (Stat.exists(resolvedPath.real()) && !rules.mayRead(resolvedPath.real()).allowed()) {
      Grant grant =
          Grant.of(PolicyKey.READ, rules.mayRedirect(resolvedPath) ? resolvedPath.real() : named);
      add(new MissingGrant(grant, "it is the interpreter of " + script.name()));
    }
  }

  private static Optional<FilePath> interpreterOf(FilePath program) {
    if (!Stat.is(program, Stat.Kind.FILE)) {
      return Optional.empty();
    }
    try (Fd file = NoFollowFiles.open(program)) {
      Matcher line =
          Pattern.compile("#![ \t]*(/[^ \t\n\0]+)").matcher(OsText.decode(file.readUpTo(256)));
      return line.lookingAt() ? Optional.of(FilePath.of(line.group(1))) : Optional.empty();
    } catch (Errno e) {
      return Optional.empty();
    }
  }

  private void refusedFile(Map<String, Object> event, FilePath path) {
    String action = text(event, "action");
    boolean reads = action.equals("read") || action.equals("execute");
    boolean inFolder =
        !reads
            && (!Stat.exists(path)
                || text(event, "line").equals(PolicyKey.WRITE.line(path.parent().toString())));
    Grant grant =
        Grant.of(reads ? PolicyKey.READ : PolicyKey.WRITE, inFolder ? path.parent() : path);
    boolean barred =
        !event.containsKey("line") || WRITTEN_DENIAL.matcher(text(event, "rule")).lookingAt();
    String who = programs.getOrDefault(text(event, "pid"), "the command");
    String verb = action.equals("mkdir") ? "make" : action;
    String why = who + " tried to " + verb + " " + resolved.host().abbreviate(path);
    Optional<String> obstacle = barred ? Optional.of(rule(event)) : Optional.empty();
    add(new MissingGrant(grant, why, event.containsKey("probe"), obstacle));
  }

  private void usedFile(Map<String, Object> event, FilePath path) {
    switch (text(event, "action")) {
      case "look", "execute" -> read.add(path);
      case "read" -> {
        read.add(path);
        if (Stat.is(path, Stat.Kind.FOLDER)) {
          listed.add(path);
        }
      }
      case "delete", "rename" -> changed.add(Stat.nearestExisting(path.parent()));
      default -> {
        written.add(path);
        changed.add(Stat.nearestExisting(path));
      }
    }
    if (event.containsKey("to")) {
      changed.add(Stat.nearestExisting(FilePath.of(text(event, "to")).parent()));
    }
  }

  private void refusedHost(Map<String, Object> event) {
    String action = text(event, "action");
    String target =
        text(event, "host") + (event.containsKey("port") ? ":" + event.get("port") : "");
    if (!event.containsKey("flag") || !(action.equals("lookup") || action.equals("connect"))) {
      other((text(event, "method") + " " + target + text(event, "path")).strip(), event);
      return;
    }
    Endpoint to;
    try {
      to = Endpoint.parse(target);
    } catch (IllegalArgumentException e) {
      other(target, event); // a secret in the name was redacted
      return;
    }
    NetworkRules rules = resolved.policy().network();
    RuleDecision now = action.equals("lookup") ? rules.mayResolve(to.host()) : rules.mayConnect(to);
    Matcher address = PRIVATE_ADDRESS.matcher(text(event, "flag"));
    String why = "the command tried to reach " + target;
    if (now.remedy().isPresent()) {
      Remedy remedy = now.remedy().get();
      add(
          new MissingGrant(
              new Grant(PolicyKey.at(remedy.key()).orElseThrow(), remedy.value()), why));
    } else if (!now.allowed()) {
      others.putIfAbsent(target, now.rule().toString());
    }
    if (address.matches() && (now.allowed() || now.remedy().isPresent())) {
      Grant grant = new Grant(PolicyKey.PRIVATE, address.group(1));
      add(new MissingGrant(grant, why + ", which has that address"));
    }
  }

  private void add(MissingGrant need) {
    if (needs.size() < MAX_NEEDS) {
      needs.putIfAbsent(need.grant(), need);
    }
  }

  private void other(String what, Map<String, Object> event) {
    if (others.size() < MAX_NEEDS) {
      others.putIfAbsent(what, rule(event));
    }
  }

  private static String rule(Map<String, Object> event) {
    return event.get("rule") + " (" + event.get("source") + ")";
  }

  private static String text(Map<String, Object> event, String field) {
    return String.valueOf(event.getOrDefault(field, ""));
  }

  /**
   * Uses of the host's folders that seemed to work, but met the sandbox's private folder of the
   * same name. Dotted ones are left out, since caches and settings are meant to be private.
   */
  List<MissingGrant> missed() {
    return Stream.concat(
            missed(listed, PolicyKey.READ, "the command listed it, and saw only what was granted"),
            missed(changed, PolicyKey.WRITE, "the command wrote there, but only to a private copy"))
        .toList();
  }

  private Stream<MissingGrant> missed(Set<FilePath> paths, PolicyKey key, String why) {
    return paths.stream()
        .filter(this::hasPrivateCopy)
        .map(path -> new MissingGrant(Grant.of(key, path), why));
  }

  boolean hasPrivateCopy(FilePath path) {
    FilePath project = resolved.project().root();
    return !resolved.policy().files().rules().mayRead(path).allowed()
        && !project.within(path)
        && !resolved.host().home().within(path)
        && !TEMPORARY.contains(path.toString())
        && Stream.iterate(path, at -> !project.within(at), FilePath::parent)
            .noneMatch(at -> at.name().startsWith(".") || at.name().startsWith("hsperfdata_"));
  }
}
